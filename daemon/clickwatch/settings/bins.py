"""Five-minute bins and encounters."""

from pydantic import Field

from clickwatch.settings.section import Section


class BinSettings(Section):
    reference_level_db: float = Field(120, ge=60, le=250)
    """With a calibration, bins also count clicks from this level, and time when it could not be heard is masked."""
    masking_rise_db: float = Field(10, gt=0, le=100)
    """Without one, time is masked while the threshold is this far above the quietest tenth of the bin."""
    site_rise_db: float = Field(20, gt=0, le=200)
    """Without one, time is also masked while the threshold is this far above the site's usual one."""
    encounter_gap_s: float = Field(900, ge=30, le=86_400)
    """An encounter closes after this long without a detection of its group."""
