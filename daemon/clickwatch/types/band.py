"""The frequencies over which spectra are compared."""

from collections.abc import Iterable
from math import ceil, floor
from typing import NamedTuple, Protocol

from clickwatch.values.clicks import HZ_PER_BIN, Clicks

NARROWEST_HZ = 5_000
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
    def compared(cls, clicks: Clicks, wanted: Banded) -> "Band":
        """The wanted part of what was heard, or all of it if the audio does not reach that part."""
        table = clicks.table
        flat_hz = FLAT_SHARE * table["rate"].min() // HZ_PER_BIN * HZ_PER_BIN
        heard = cls(float(table["low_hz"].max()), float(min(table["high_hz"].min(), flat_hz)))
        return shared if (shared := heard & wanted).usable else heard

    def __and__(self, other: Banded) -> "Band":
        return Band.shared((self, other))

    def __str__(self) -> str:
        return f"{self.low_hz / 1000:g}-{self.high_hz / 1000:g} kHz"

    @property
    def usable(self) -> bool:
        return self.high_hz - self.low_hz >= NARROWEST_HZ

    @property
    def columns(self) -> slice:
        return slice(ceil(self.low_hz / HZ_PER_BIN), floor(self.high_hz / HZ_PER_BIN) + 1)
