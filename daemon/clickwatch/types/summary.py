"""A bin's clicks, with what its trains say about each, and the summary node of any cluster of them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.graph import spread_over
from clickwatch.types.intervals import SHORTEST_US, Beat, find_beat, histogram, modal_interval_s
from clickwatch.types.shapes import click_shapes, coherence, node_shapes
from clickwatch.types.sources import MOSTLY_IN_TRAINS
from clickwatch.values.clicks import DB_PER_STEP, Clicks
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node
from clickwatch.values.trains import Train

LONG_TRAIN = 12  # clicks; shorter runs arise by chance among snaps
SLICES, SLICE_CLICKS = 6, 40


class Summary(NamedTuple):
    node: Node
    ici_counts: list[int]


class BinClicks:
    """Clusters are given as ascending rows of `clicks`."""

    def __init__(self, start_us: int, clicks: Clicks, trains: Sequence[Train], settings: TypeSettings) -> None:
        self.start_us, self.clicks, self.settings = start_us, clicks, settings
        self.band = Band.compared(clicks, settings)
        self.times_us = np.ascontiguousarray(clicks.time_us)
        self.sound = ~clicks.table["clipped"]  # whose spectrum can be trusted
        self.in_train, self.machine, tracked = np.zeros((3, len(clicks)), bool)
        self.previous = np.arange(len(clicks))  # the click before it in its train, or itself
        lengths = Counter[int]()
        for train in trains:
            lengths[train.id] += len(train.clicks)
        trains = [train for train in trains if lengths[train.id] >= LONG_TRAIN or train.machine]
        self.trains = [self.times_us[:-1].searchsorted(train.clicks.time_us) for train in trains]
        for train, rows in zip(trains, self.trains, strict=True):
            self.in_train[rows] = True
            self.machine[rows] = train.machine
            tracked[rows] = train.details.get("track_id") is not None
            self.previous[rows[1:]] = rows[:-1]
        self.interval_us = self.times_us - self.times_us[self.previous]
        self.rows = np.flatnonzero(tracked) if settings.tracked_only else np.arange(len(clicks))

    @cached_property
    def shapes(self) -> np.ndarray:
        return click_shapes(self.clicks.spectra, self.band)

    def spectrum_db(self, rows: np.ndarray) -> np.ndarray:
        """The mean. The adaptive method leaves out the weaker half, which shows more of the sea's noise."""
        rows = self._sound(rows)
        if not self.settings.published:
            rows = spread_over(rows)
            rows = rows[np.argsort(self.clicks.table["snr_db"][rows], kind="stable")[len(rows) // 2 :]]
        mean = self.clicks.spectra[rows].mean(axis=0, dtype=np.float32) * np.float32(-DB_PER_STEP)
        return mean - mean[self.band.columns].max()

    def coherence(self, rows: np.ndarray) -> float:
        return coherence(self.shapes[spread_over(self._sound(rows))])

    def drift(self, rows: np.ndarray) -> float:
        """How far apart the mean spectra of different stretches of the bin lie."""
        count = min(SLICES, len(rows) // SLICE_CLICKS)
        if count < 2:
            return 0.0
        slices = np.array_split(spread_over(rows), count)
        shapes = node_shapes(np.array([self.spectrum_db(part)[self.band.columns] for part in slices]))
        return float((1 - shapes @ shapes.T).sum() / (count * (count - 1)))

    def beat(self, rows: np.ndarray) -> Beat:
        """From the trains, unless they hold few of the clicks and a beat among all of them explains more."""
        from_trains, share = modal_interval_s(self.interval_us[rows]), float(self.in_train[rows].mean())
        if from_trains and share >= MOSTLY_IN_TRAINS:
            return Beat(from_trains, share)
        beat = find_beat(self.times_us[rows])
        return Beat(from_trains, beat.strength) if from_trains and (share > beat.strength or not beat.ici_s) else beat

    def summary(self, rows: np.ndarray) -> Summary:
        times_us, intervals_us = self.times_us[rows], self.interval_us[rows]
        if self.settings.published:
            ici_s, traits = frasier.modal_ici_s(times_us), {}
        else:
            ici_s, strength = self.beat(rows)
            traits = {"coherence": self.coherence(rows), "drift": self.drift(rows), "beat": strength}
            traits |= {"in_trains": self.in_train[rows].mean(), "machine": self.machine[rows].mean()}
            traits |= self._medians(rows)
        if self.settings.published or np.mean(intervals_us >= SHORTEST_US) < MOSTLY_IN_TRAINS:
            intervals_us = np.diff(times_us)
        traits = {name: round(float(value), 3) for name, value in traits.items()}
        node = Node(
            self.start_us, len(rows), *self.band, self.spectrum_db(rows), ici_s, UNKNOWN, None, traits, times_us
        )
        return Summary(node, histogram(intervals_us))

    def sketch(self, ici_s: float | None) -> Node:
        """All the clicks as one node, with no more than a library needs to name it."""
        rows = np.arange(len(self.clicks))
        return Node(
            self.start_us, len(rows), *self.band, self.spectrum_db(rows), ici_s, UNKNOWN, None, self._medians(rows)
        )

    def _medians(self, rows: np.ndarray) -> dict[str, float]:
        rows = spread_over(self._sound(rows))
        names = ("duration_us", "sweep_khz_per_ms", "bandwidth_hz", "snr_db")
        return {name: float(np.sort(self.clicks.table[name][rows])[len(rows) // 2]) for name in names}

    def _sound(self, rows: np.ndarray) -> np.ndarray:
        sound = rows[self.sound[rows]]
        return sound if len(sound) else rows
