"""Hydrophones in line."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from clickwatch.settings.section import Section

Bearing = Annotated[float, Field(ge=0, le=180)]
WIDEST_M = 20


class ArraySettings(Section):
    """Channel 0 is the forward hydrophone. A bearing of 0° is dead ahead and 180° dead astern, on either side."""

    spacing_m: float | None = Field(None, ge=0.02, le=WIDEST_M)
    """Distance from each hydrophone to the next. Setting it turns bearings on."""
    hydrophones: int = Field(2, ge=2, le=8)
    """How many channels, from channel 0, are in that line. Others are ignored."""
    sound_speed_m_s: float = Field(1500, ge=1350, le=1650)
    """Speed of sound at the array."""
    tow_m: float = Field(0, ge=0, le=5_000)
    """How far the array trails behind the GPS antenna."""
    track_gap_s: float = Field(120, ge=20, le=1800)
    """A bearing track ends after this long without a train."""
    swim_m_s: float = Field(0.5, ge=0, le=10)
    """Typical speed of animals along the ship's track. Bearings cannot show it, so it widens `distance_sd_m`."""
    ship_sector_deg: float = Field(15, ge=0, le=90)
    """The ship lies within this bearing. Trains there with a propeller's spectrum or rhythm are noise."""
    veto_deg: tuple[tuple[Bearing, Bearing], ...] = Field((), max_length=20)
    """Sectors whose clicks are dropped, such as [[0, 10]]."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if (self.spacing_m or 0) * (self.hydrophones - 1) > WIDEST_M:
            raise ValueError(f"the line of hydrophones can be at most {WIDEST_M} m long")
        if any(first >= last for first, last in self.veto_deg):
            raise ValueError("each sector of veto_deg must run from the lower bearing to the higher")
        if self.veto_deg and self.spacing_m is None:
            raise ValueError("veto_deg needs bearings: set spacing_m too")
        return self
