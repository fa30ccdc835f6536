"""One thing that makes sounds, and the truth about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from clickwatch.values.time import SECOND_US
from clickwatch_replay.simulate.pulses import Pulse
from clickwatch_replay.simulate.rhythms import Rhythm

# A constant, or a function of seconds since the scene began.
Curve = float | Callable[[np.ndarray], np.ndarray]


def along(curve: Curve, seconds: np.ndarray) -> np.ndarray:
    return curve(seconds) if callable(curve) else np.full(len(seconds), float(curve))


@dataclass
class Source:
    """The truth is for channel 0: the time of each envelope's peak, and the level peak to peak in dB re 1 µPa."""

    kind: str
    label: str | None
    pulse: Pulse
    rhythm: Rhythm
    level_db: Curve
    bearing_deg: Curve
    start_s: float
    end_s: float
    seed: tuple[int, ...]
    scene_start_us: int
    variety_db: float = 1.0  # spread of each mode's strength from click to click
    ringing_s: float = 0.0
    echoes: tuple[tuple[float, float], ...] = ()  # lag in seconds, and signed gain
    facts: dict[str, Any] = field(default_factory=dict)

    def sounds(self) -> Iterator[np.ndarray]:
        """Batches, in time order, of rows of (seconds into the scene, level, bearing)."""
        for since_start, gain_db in self.rhythm(np.random.default_rng([*self.seed, 0])):
            seconds = since_start + self.start_s
            rows = np.column_stack([seconds, along(self.level_db, seconds) + gain_db, along(self.bearing_deg, seconds)])
            yield rows[(seconds < self.end_s) & np.isfinite(gain_db)]
            if seconds[-1] >= self.end_s:
                return

    @cached_property
    def _all(self) -> np.ndarray:
        return np.concatenate(list(self.sounds()))

    @property
    def times_us(self) -> np.ndarray:
        return self.scene_start_us + np.rint(self._all[:, 0] * SECOND_US).astype(np.int64)

    @property
    def echo_times_us(self) -> np.ndarray:
        lags_us = np.array([round(lag_s * SECOND_US) for lag_s, _ in self.echoes], np.int64)
        return np.sort((self.times_us[:, None] + lags_us).ravel())

    @property
    def levels_db(self) -> np.ndarray:
        return self._all[:, 1]

    @property
    def bearings_deg(self) -> np.ndarray:
        return self._all[:, 2]

    def truth(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "label": self.label,
            **self.facts,
            "times_us": self.times_us.tolist(),
            "levels_db": self.levels_db.round(1).tolist(),
            "bearings_deg": self.bearings_deg.round(2).tolist(),
            "echo_times_us": self.echo_times_us.tolist(),
        }
