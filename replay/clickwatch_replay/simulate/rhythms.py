"""When sources sound. A rhythm yields endless batches of (seconds since its start, gain in dB)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

Batches = Iterator[tuple[np.ndarray, np.ndarray]]
Rhythm = Callable[[np.random.Generator], Batches]
BATCH = 256
SILENT_DB = -np.inf
BUZZ_ICI_S, BUZZ_S, APPROACH_S, PAUSE_S = 0.004, 0.4, 1.0, 0.5


class SmoothRandom:
    """A smooth random curve between -1 and 1 that swings about once in `period_s`."""

    def __init__(self, rng: np.random.Generator, period_s: float) -> None:
        self._speeds = 2 * np.pi / period_s * rng.uniform(0.5, 1.6, (3, 1))
        self._phases = rng.uniform(0, 2 * np.pi, (3, 1))

    def __call__(self, seconds: np.ndarray) -> np.ndarray:
        return np.sin(self._speeds * seconds + self._phases).mean(axis=0)


@dataclass(frozen=True)
class Echolocation:
    """An interval that drifts and jitters, and a level that swings as the animal scans."""

    ici_s: float
    roughness: float
    drift: float
    scan_db: float
    fade_every_s: float | None = None
    fade_s: float = 0.5
    buzz_every_s: float | None = None
    jitter_s: float = 0  # a timer's error, which does not add up from one sound to the next

    def __call__(self, rng: np.random.Generator) -> Batches:
        pace, scan = SmoothRandom(rng, max(8, 40 * self.ici_s)), SmoothRandom(rng, max(3, 15 * self.ici_s))
        fade_phase = rng.random()
        now = rng.uniform(0, self.ici_s)
        while True:
            count = (
                max(2, round(self.buzz_every_s * rng.uniform(0.8, 1.2) / self.ici_s)) if self.buzz_every_s else BATCH
            )
            intervals = self.ici_s * (1 + self.drift * pace(now + self.ici_s * np.arange(count)))
            gain_db = np.zeros(count)
            if self.buzz_every_s:
                intervals = np.concatenate([intervals, self._buzz(intervals[-1])])
                gain_db = np.append(gain_db, 6 * np.log10(np.minimum(intervals[count:] / self.ici_s, 1)))
                intervals[-1] = PAUSE_S
            intervals *= np.exp(rng.normal(0, self.roughness, len(intervals)))
            times = now + np.cumsum(intervals) - intervals
            now += intervals.sum()
            if self.jitter_s:
                times += rng.normal(0, self.jitter_s, len(times))
            gain_db += self.scan_db * (scan(times) + rng.normal(0, 0.1, len(times)))
            if self.fade_every_s:
                turned_away = (times / self.fade_every_s + fade_phase) % 1 < self.fade_s / self.fade_every_s
                gain_db[turned_away] = SILENT_DB
            yield times, gain_db

    @staticmethod
    def _buzz(from_s: float) -> np.ndarray:
        approach = np.geomspace(from_s, BUZZ_ICI_S, max(4, round(3 * APPROACH_S / from_s)))
        return np.append(approach, np.full(round(BUZZ_S / BUZZ_ICI_S), BUZZ_ICI_S))


@dataclass(frozen=True)
class Codas:
    """One pattern of a few clicks, again and again, at a tempo that changes a little each time."""

    intervals_s: tuple[float, ...]
    every_s: float

    def __call__(self, rng: np.random.Generator) -> Batches:
        now = rng.uniform(0, 1)
        while True:
            intervals = np.multiply(self.intervals_s, rng.lognormal(rng.normal(0, 0.05), 0.04, len(self.intervals_s)))
            times = now + np.append(0, intervals.cumsum())
            now = max(times[-1] + 1, now + self.every_s * rng.uniform(0.8, 1.2))
            yield times, rng.normal(rng.normal(0, 2), 1.5, len(times))


@dataclass(frozen=True)
class Impulses:
    """Impulses at random: steadily, bunched at each pass of a propeller blade, or in surges."""

    per_s: float
    spread_db: float
    blade_hz: float | None = None
    surge_s: float | None = None

    def __call__(self, rng: np.random.Generator) -> Batches:
        now = 0.0
        while True:
            times = now + np.cumsum(rng.exponential(1 / self.per_s, BATCH))
            now = times[-1]
            if self.blade_hz:
                # Move impulses towards the middle of each blade's pass. The map only rises, so their order holds.
                turn, phase = np.divmod(times * self.blade_hz, 1)
                times = (turn + 0.5 + 0.15 * (2 * phase - 1) + 0.35 * (2 * phase - 1) ** 9) / self.blade_hz
            gain_db = rng.normal(0, self.spread_db, BATCH)
            if self.surge_s:
                gain_db[rng.random(BATCH) > np.sin(np.pi * times / self.surge_s) ** 6] = SILENT_DB
            yield times, gain_db


@dataclass(frozen=True)
class Bounces:
    """With each wave, a run of knocks that come ever sooner and weaker."""

    wave_s: float

    def __call__(self, rng: np.random.Generator) -> Batches:
        now = rng.uniform(0, self.wave_s / 2)
        while True:
            bounce = np.arange(rng.integers(2, 14))
            intervals = rng.uniform(0.06, 0.25) * rng.uniform(0.75, 0.95) ** bounce
            times = now + np.cumsum(intervals * rng.lognormal(0, 0.08, len(bounce)))
            now = max(times[-1], now + self.wave_s * rng.uniform(0.75, 1.25))
            yield times, rng.normal(-1.2 * bounce, 2)
