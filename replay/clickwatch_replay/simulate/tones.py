"""Whistles and alarms, which last too long to be rendered as pulses."""

from dataclasses import dataclass
from math import floor

import numpy as np

from clickwatch_replay.simulate.render import Recorder
from clickwatch_replay.simulate.source import Curve, along


@dataclass(frozen=True)
class Tones:
    """One tone in each `every_s`, whose pitch swings about `khz` by up to `swing_khz`."""

    level_db: Curve  # rms
    start_s: float
    end_s: float
    seed: tuple[int, ...]
    khz: float
    swing_khz: float
    length_s: float
    every_s: float
    edge_s: float  # the time that it takes to rise and to fall

    def add(self, second: np.ndarray, at_s: int, recorder: Recorder, _rng: np.random.Generator) -> None:
        if self.khz + self.swing_khz >= recorder.rate / 2000:
            return
        for number in range(floor(at_s / self.every_s), floor((at_s + 1) / self.every_s) + 1):
            rng = np.random.default_rng([*self.seed, number])
            begin_s = number * self.every_s + rng.uniform(0, self.every_s - self.length_s)
            if not self.start_s <= begin_s <= self.end_s - self.length_s:
                continue
            edges = np.ceil((begin_s - at_s + np.array([0, self.length_s])) * recorder.rate)
            first, stop = edges.clip(0, recorder.rate).astype(int)
            t = at_s - begin_s + np.arange(first, stop) / recorder.rate
            speed, phase = rng.uniform(2, 9) / self.length_s, rng.uniform(0, 2 * np.pi)
            cycles = 1000 * (self.khz * t + self.swing_khz / speed * np.sin(speed * t + phase))
            edge = np.clip(np.minimum(t, self.length_s - t) / self.edge_s, 0, 1)
            height = np.sqrt(2) * recorder.counts(along(self.level_db, np.array([begin_s])))
            second[:, first:stop] += height * np.sin(np.pi / 2 * edge) ** 2 * np.sin(2 * np.pi * cycles)
