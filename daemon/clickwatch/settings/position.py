"""Where the station is."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator, model_validator

from clickwatch.settings.section import Section

LIVE_SCHEMES = ("serial", "udp", "tcp")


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

    @field_validator("nmea")
    @classmethod
    def _known_source(cls, nmea: str | None, info: ValidationInfo) -> str | None:
        if nmea is None:
            return None
        url = urlsplit(nmea)
        if (url.scheme in ("udp", "tcp") and url.hostname and url.port) or (url.scheme == "serial" and url.path):
            return nmea
        if url.scheme in LIVE_SCHEMES or "://" in nmea:
            raise ValueError("write serial:DEVICE, udp://ADDRESS:PORT, tcp://HOST:PORT or the path of a log")
        return str((info.context or {}).get("folder", Path()) / Path(nmea).expanduser())

    @model_validator(mode="after")
    def _one_whole_source(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("latitude and longitude go together")
        if self.nmea and self.latitude is not None:
            raise ValueError("give either latitude and longitude, or nmea")
        return self
