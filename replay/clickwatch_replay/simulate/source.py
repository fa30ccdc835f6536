"""One thing that makes sounds, and the truth about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from clickwatch.values.time import SECOND_US
from clickwatch_replay.simulate.pulses import ENERGY_KHZ, Pulse, energy_shares
from clickwatch_replay.simulate.rhythms import Rhythm
from clickwatch_replay.simulate.sea import REFLECTION_DB, SOUND_SPEED_M_S, Route, Swim

RECORDED_SHARE = 1e-3  # a pulse with less of its energy under half the sample rate is not recorded at all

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
    rate: int
    group: str | None = None  # of toothed whales
    swim: Swim | None = None  # with one, `level_db` is the source level
    variety_db: float = 1.0  # spread of each mode's strength from click to click
    ripple_db: float = 0.0  # spread of the spectrum's fine shape from click to click
    ringing_s: float = 0.0
    ringing_db: float = -16  # where the ringing starts, against the click's peak
    echoes: tuple[tuple[float, float], ...] = ()  # lag in seconds, and signed gain
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def routes(self) -> list[Route]:
        return list(Route) if self.swim else [Route.DIRECT]

    def sounds(self, route: Route = Route.DIRECT) -> Iterator[np.ndarray]:
        """Batches, in time order, of rows of (seconds into the scene, level, bearing, metres, radians off the beam)."""
        recorded = energy_shares(self.pulse) * (self.rate / 2000 > ENERGY_KHZ)
        for since_start, gain_db in self.rhythm(np.random.default_rng([*self.seed, 0])):
            ended = since_start[-1] + self.start_s >= self.end_s
            made = (since_start + self.start_s < self.end_s) & np.isfinite(gain_db) & (recorded.sum() > RECORDED_SHARE)
            since_start, metres, off_axis = since_start[made], *np.zeros((2, made.sum()))
            seconds = since_start + self.start_s
            level_db = along(self.level_db, seconds) + gain_db[made]
            if self.swim:
                metres, off_axis = self.swim.ray(route, since_start)
                gain = np.abs(self.swim.response(ENERGY_KHZ, metres, off_axis)) ** 2 @ recorded
                level_db += 10 * np.log10(gain + 1e-30) + REFLECTION_DB[route]
                seconds += (metres - self.swim.ray(Route.DIRECT, np.zeros(1))[0]) / SOUND_SPEED_M_S
            rows = np.column_stack([seconds, level_db, along(self.bearing_deg, seconds), metres, off_axis])
            yield rows[seconds < self.end_s]
            if ended:
                return

    @cached_property
    def _all(self) -> np.ndarray:
        return np.concatenate(list(self.sounds()))

    @property
    def times_us(self) -> np.ndarray:
        return self._times_us(self._all)

    @property
    def echo_times_us(self) -> np.ndarray:
        """Of reflections and later pulses."""
        lags_us = np.array([0, *(round(lag_s * SECOND_US) for lag_s, _ in self.echoes)])
        reflected = [self._times_us(rows) for route in self.routes[1:] for rows in self.sounds(route)]
        repeats = [self.times_us[:, None] + lags_us[1:], *(times_us[:, None] + lags_us for times_us in reflected)]
        return np.sort(np.concatenate(repeats, axis=None))

    def _times_us(self, rows: np.ndarray) -> np.ndarray:
        return self.scene_start_us + np.rint(rows[:, 0] * SECOND_US).astype(np.int64)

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
            "group": self.group,
            **self.facts,
            "times_us": self.times_us.tolist(),
            "levels_db": self.levels_db.round(1).tolist(),
            "bearings_deg": self.bearings_deg.round(2).tolist(),
            "echo_times_us": self.echo_times_us.tolist(),
        }
