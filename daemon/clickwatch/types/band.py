"""The frequencies over which spectra are compared."""

from collections.abc import Iterable
from math import ceil, floor
from typing import NamedTuple, Protocol

import numpy as np

from clickwatch.values.clicks import HIGH_BAND, HZ_PER_BIN, LOW_BAND, MAIN_BAND, Clicks

NARROWEST_HZ = 5_000
USUAL_MAIN_HZ = (10_000, 90_000)
OWN_BANDS = {"sperm": LOW_BAND, "nbhf": HIGH_BAND}  # of the detector's; all other clicks are compared in the main one
FLAT_SHARE = 0.46  # of the sample rate; above it a recorder's anti-alias filter shapes the spectrum


class Banded(Protocol):
    @property
    def low_hz(self) -> float: ...
    @property
    def high_hz(self) -> float: ...


class Band(NamedTuple):
    low_hz: float
    high_hz: float

    @classmethod
    def shared(cls, parts: Iterable[Banded]) -> "Band":
        lows, highs = zip(*((part.low_hz, part.high_hz) for part in parts), strict=True)
        return cls(float(max(lows)), float(min(highs)))

    @classmethod
    def compared(cls, clicks: Clicks, rows: np.ndarray, wanted: Banded, group: str | None = None) -> "Band":
        """The wanted part of the band in which these clicks' group is heard, or all of it if they share too little."""
        table, bands = clicks.table, clicks.table["band"][rows].tobytes()
        own = next((band for band in (OWN_BANDS.get(group or "", MAIN_BAND), MAIN_BAND) if band in bands), None)
        row = rows[0 if own is None else bands.index(own)]
        # Every spectrum spans all the bands, whichever of them reported its click.
        low_hz, high_hz = USUAL_MAIN_HZ if own is None and group else (table["low_hz"][row], table["high_hz"][row])
        top = min(FLAT_SHARE * int(table["rate"][rows].min()) // HZ_PER_BIN, clicks.spectra.shape[1] - 1)
        heard = cls(float(low_hz), min(float(high_hz), float(top * HZ_PER_BIN)))
        return shared if (shared := heard & wanted).usable else heard

    def __and__(self, other: Banded) -> "Band":
        return Band(float(max(self.low_hz, other.low_hz)), float(min(self.high_hz, other.high_hz)))

    def __str__(self) -> str:
        return f"{self.low_hz / 1000:g}-{self.high_hz / 1000:g} kHz"

    @property
    def width_hz(self) -> float:
        return self.high_hz - self.low_hz

    @property
    def usable(self) -> bool:
        return self.width_hz >= NARROWEST_HZ

    @property
    def columns(self) -> slice:
        return slice(ceil(self.low_hz / HZ_PER_BIN), floor(self.high_hz / HZ_PER_BIN) + 1)
