"""Click group separation."""

from typing import Literal

from pydantic import Field

from clickwatch.settings.section import Section


class HamiltonSettings(Section):
    spectral_match: float = Field(0.9, ge=0, le=1)
    """Least spectral match C between a click and the one it follows."""
    trigger_dbv: float = Field(-34, ge=-120, le=20)
    """The voltage, in dB re 1 V, that the detector's trigger stands for in the paper's amplitude tolerance."""
    interval_change_s: float = Field(10_000 / 96_000, gt=0, le=2)
    """Most that an interval may differ from its group's last."""
    near_trigger_db: float = Field(0.8279, ge=0, le=40)
    """Clicks this close to the trigger (10 %) skip the interval test, as their neighbours may have been missed."""
    look_back: int = Field(30, ge=1, le=200)
    """How many earlier clicks each click is compared with."""
    lprl_percent: float = Field(6, ge=0, le=50)
    """Low percentage removal limit: groups with less than this share of the surrounding seven seconds are dropped."""


class TrainSettings(Section):
    method: Literal["tracker", "hamilton-2021"] = "tracker"
    """`tracker` weighs all cues together; `hamilton-2021` is the published procedure."""
    use_spectrum: bool = True
    """Tell animals apart by spectrum. Switch off for porpoises, whose clicks are all alike."""
    use_level: bool = True
    """Tell animals apart by level."""
    use_interval: bool = True
    """Tell animals apart by rhythm."""
    use_bearing: bool = True
    """Tell animals apart by bearing, where clicks have one."""
    max_echo_lag_s: float = Field(4.0, ge=0, le=8)  # to the seabed and back in 3,000 m of water
    """Longest lag at which a train that copies another is taken for its echo; 0 keeps echoes."""
    buzz_ici_s: float = Field(0.01, ge=0.002, le=0.5)
    """Ten or more intervals in a row under this are a buzz."""
    min_clicks: int = Field(5, ge=2, le=100)
    """Fewest clicks that make a train."""
    hamilton: HamiltonSettings = Field(default_factory=HamiltonSettings)
