"""From samples to sound pressure."""

import numpy as np
from pydantic import Field

from clickwatch.settings.section import Section


class CalibrationSettings(Section):
    """With none of these, levels are dB re full scale."""

    full_scale_db: float | None = Field(None, ge=60, le=280)
    """Level of a sample of 1.0, in dB re 1 µPa."""

    @property
    def calibrated(self) -> bool:
        return self.full_scale_db is not None

    @property
    def level_reference(self) -> str:
        return "dB re 1 uPa" if self.calibrated else "dBFS"

    def full_scale_at(self, hz: np.ndarray) -> np.ndarray:
        """What to add to dB re full scale at each frequency."""
        return np.full(len(hz), self.full_scale_db or 0.0)
