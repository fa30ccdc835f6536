"""A bin's clicks, with what its trains say about each, and the summary node of any cluster of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.graph import spread_over
from clickwatch.types.intervals import SHORTEST_US, Beat, find_beat, histogram, modal_interval_s
from clickwatch.types.shapes import click_shapes, coherence, node_shapes
from clickwatch.types.sources import MOSTLY_IN_TRAINS, cavitating
from clickwatch.values.clicks import DB_PER_STEP, Clicks
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node
from clickwatch.values.trains import Train

LONG_TRAIN = 12  # clicks; shorter runs arise by chance among snaps
SLICES, SLICE_CLICKS = 6, 40  # drift compares up to this many stretches of a bin, each of at least this many clicks
SKETCH_CLICKS = 100  # of a train, enough to name it


class Cluster(NamedTuple):
    node: Node
    ici_counts: list[int]

    def joined(self, smaller: "Cluster") -> "Cluster":
        """Both as one, from their summaries alone: means are weighted by clicks, and the larger gives the interval."""
        one, other = self.node, smaller.node
        times_us = np.sort(np.concatenate([one.click_times_us, other.click_times_us]))
        share = other.click_count / len(times_us)
        spectrum_db = one.spectrum_db + share * (other.spectrum_db - one.spectrum_db)
        spectrum_db -= spectrum_db[Band(one.low_hz, one.high_hz).columns].max()
        traits = {name: round(value + share * (other.traits[name] - value), 3) for name, value in one.traits.items()}
        node = replace(one, click_count=len(times_us), spectrum_db=spectrum_db, traits=traits, click_times_us=times_us)
        ici_counts = np.add(self.ici_counts, smaller.ici_counts).tolist()
        return Cluster(replace(node, modal_ici_s=one.modal_ici_s or other.modal_ici_s), ici_counts)


class BinClicks:
    """Clusters are given as ascending rows of `clicks`."""

    def __init__(self, start_us: int, clicks: Clicks, trains: Sequence[Train], settings: TypeSettings) -> None:
        self.start_us, self.clicks, self.settings = start_us, clicks, settings
        self.band = Band.compared(clicks, settings)
        self.times_us = np.ascontiguousarray(clicks.time_us)
        self.unclipped = ~clicks.table["clipped"]  # whose spectrum can be trusted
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
            tracked[rows] = train.tracked
            self.previous[rows[1:]] = rows[:-1]
        self.interval_us = self.times_us - self.times_us[self.previous]
        self.rows = np.flatnonzero(tracked) if settings.tracked_only else np.arange(len(clicks))

    @cached_property
    def shapes(self) -> np.ndarray:
        return click_shapes(self.clicks.spectra, self.band)

    def spectrum_db(self, rows: np.ndarray) -> np.ndarray:
        """The mean. The adaptive method leaves out the weaker half, which shows more of the sea's noise."""
        rows = self._unclipped(rows)
        if not self.settings.published:
            rows = spread_over(rows)
            rows = rows[np.argsort(self.clicks.table["snr_db"][rows], kind="stable")[len(rows) // 2 :]]
        mean = self.clicks.spectra[rows].mean(axis=0, dtype=np.float32) * np.float32(-DB_PER_STEP)
        return mean - mean[self.band.columns].max()

    def coherence(self, rows: np.ndarray) -> float:
        return coherence(self.shapes[spread_over(self._unclipped(rows))])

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

    def summary(self, rows: np.ndarray) -> Cluster:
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
        return Cluster(node, histogram(intervals_us))

    def sketch(self, ici_s: float | None) -> Node:
        """All the clicks as one node, with no more than a library needs to name it."""
        rows = np.arange(len(self.clicks))
        return Node(
            self.start_us, len(rows), *self.band, self.spectrum_db(rows), ici_s, UNKNOWN, None, self._medians(rows)
        )

    def _medians(self, rows: np.ndarray) -> dict[str, float]:
        rows = spread_over(self._unclipped(rows))
        names = ("duration_us", "sweep_khz_per_ms", "bandwidth_hz", "snr_db")
        return {name: float(np.sort(self.clicks.table[name][rows])[len(rows) // 2]) for name in names}

    def _unclipped(self, rows: np.ndarray) -> np.ndarray:
        unclipped = rows[self.unclipped[rows]]
        return unclipped if len(unclipped) else rows


def sketch_train(train: Train, settings: TypeSettings) -> tuple[Node | None, bool]:
    """A node by which to name the train, unless it is too short, and whether it is a propeller's cavitation."""
    if len(train.clicks) < LONG_TRAIN // 2:
        return None, False
    heard = BinClicks(train.start_us, train.clicks[:: ceil(len(train.clicks) / SKETCH_CLICKS)], [], settings)
    node = heard.sketch(train.ici_s or None)
    return node, not settings.published and cavitating(node, coherence(heard.shapes))
