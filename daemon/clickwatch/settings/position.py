"""Where the station is."""

from typing import Self

from pydantic import Field, model_validator

from clickwatch.settings.section import Section


class PositionSettings(Section):
    """A fixed station gives its latitude and longitude; a vessel gives a source of NMEA 0183."""

    latitude: float | None = Field(None, ge=-90, le=90)
    """Degrees north."""
    longitude: float | None = Field(None, ge=-180, le=180)
    """Degrees east."""
    nmea: str | None = Field(None, min_length=1)
    """serial:/dev/ttyUSB0, udp://ADDRESS:PORT to listen on, tcp://HOST:PORT to connect to, or a log's path."""
    baud: int = Field(4800, ge=300, le=921_600)
    """Speed of the serial port."""
    stale_s: float = Field(15, ge=1, le=600)
    """With no newer fix for this long, the position is unknown."""

    @model_validator(mode="after")
    def _one_whole_source(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("latitude and longitude go together")
        if self.nmea and self.latitude is not None:
            raise ValueError("give either latitude and longitude, or nmea")
        return self
