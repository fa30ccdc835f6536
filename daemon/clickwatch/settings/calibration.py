"""From samples to sound pressure."""

import math
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from clickwatch.settings.curve import read_curve
from clickwatch.settings.section import Section

LOWEST_DB, HIGHEST_DB = 60, 280
LEAST_PLAIN_FULL_SCALE_DB = 120  # under this, a curve could as well be per count
HARP_BITS = 16


class CalibrationSettings(Section):
    """Give one figure, the parts, or a curve. With none of these, levels are dB re full scale."""

    full_scale_db: float | None = Field(None, ge=LOWEST_DB, le=HIGHEST_DB)
    """Level of a sample of 1.0, in dB re 1 µPa: a SoundTrap's end-to-end figure."""
    sensitivity_db: float | None = Field(None, ge=-280, le=-60)
    """The hydrophone's sensitivity, in dB re 1 V/µPa, such as -170. Needs peak_volts."""
    gain_db: float = Field(0, ge=-60, le=120)
    """Gain between the hydrophone and the converter."""
    peak_volts: float | None = Field(None, gt=0, le=100)
    """Volts that give a sample of 1.0: half the converter's peak-to-peak range."""
    curve: str | None = None
    """A HARP .tf file, or a CSV of frequency and dB."""
    curve_kind: Literal["full_scale", "per_count", "sensitivity", "response"] | None = None
    """What the curve's dB are. Needed only when its name and values leave doubt."""
    curve_points: tuple[tuple[float, float], ...] | None = Field(None, min_length=2)
    """The curve as [[Hz, dB], ...]. It is filled from the file, so that a store keeps it."""
    bits: int | None = Field(None, ge=8, le=32)
    """Width of the counts in a per_count curve. Replay takes it from the files; otherwise it is 16."""

    @property
    def calibrated(self) -> bool:
        return any(given is not None for given in (self.full_scale_db, self.sensitivity_db, self.curve_points))

    @property
    def level_reference(self) -> str:
        return "dB re 1 uPa" if self.calibrated else "dBFS"

    def full_scale_at(self, hz: np.ndarray) -> np.ndarray:
        """What to add to dB re full scale at each frequency. Beyond its ends a curve stays level."""
        if self.curve_points is None:
            return np.full(len(hz), self._figure_db())
        curve_hz, curve_db = np.array(sorted(self.curve_points)).T
        db = np.interp(hz, curve_hz, curve_db)
        match self.kind:
            case "per_count":
                return db + 20 * math.log10(2) * ((self.bits or HARP_BITS) - 1)
            case "sensitivity":
                return self._converter_db() - db
            case "response":
                return self._figure_db() - db
        return db

    @property
    def kind(self) -> str | None:
        """What the curve's dB are, if there is one and that is clear."""
        if self.curve_points is None:
            return None
        levels = [db for _, db in self.curve_points]
        if self.curve_kind or (self.curve or "").lower().endswith(".tf"):
            return self.curve_kind or "per_count"
        if max(levels) <= -LOWEST_DB:
            return "sensitivity"
        return "full_scale" if min(levels) >= LEAST_PLAIN_FULL_SCALE_DB else None

    def _converter_db(self) -> float:
        return 20 * math.log10(self.peak_volts or 1) - self.gain_db

    def _figure_db(self) -> float:
        if self.sensitivity_db is not None:
            return self._converter_db() - self.sensitivity_db
        return self.full_scale_db or 0.0

    @field_validator("full_scale_db", mode="before")
    @classmethod
    def _is_not_negated(cls, value: Any) -> Any:
        if str(value).startswith("-"):
            raise ValueError("give it as a positive level; some tools take the same figure negated")
        return value

    @model_validator(mode="before")
    @classmethod
    def _read_curve(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or not given.get("curve") or given.get("curve_points"):
            return given
        path = Path(str(given["curve"])).expanduser()
        beside_settings = (info.context or {}).get("folder", Path()) / path
        path = path if path.exists() and not beside_settings.exists() else beside_settings
        return given | {"curve": str(path), "curve_points": read_curve(path)}

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.curve_points and self.kind is None:
            raise ValueError("set curve_kind to say what the curve's dB are: full_scale, per_count or response")
        if self.curve_kind and not self.curve_points:
            raise ValueError("curve_kind needs a curve")
        figures = (self.full_scale_db is not None) + (self.sensitivity_db is not None)
        if self.kind == "response" and not figures:
            raise ValueError("a response curve needs full_scale_db or sensitivity_db")
        if figures + (self.kind not in (None, "response")) > 1:
            raise ValueError("give only one of full_scale_db, sensitivity_db and curve")
        from_parts = self.sensitivity_db is not None or self.kind == "sensitivity"
        if from_parts and self.peak_volts is None:
            raise ValueError("a sensitivity needs peak_volts, half the converter's peak-to-peak range")
        if not from_parts and (self.peak_volts is not None or self.gain_db):
            raise ValueError("gain_db and peak_volts go only with sensitivity_db or a curve of sensitivities")
        levels = self.full_scale_at(np.array([hz for hz, _ in self.curve_points or [(0, 0)]]))
        if self.calibrated and not LOWEST_DB <= levels.min() <= levels.max() <= HIGHEST_DB + 40:
            raise ValueError(
                f"this puts full scale at {levels.min():.0f} to {levels.max():.0f} dB, which cannot be right"
            )
        return self
