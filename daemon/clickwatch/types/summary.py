"""A bin's clicks, with what its trains say about each, and the summary node of any cluster of them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.graph import spread_over
from clickwatch.types.intervals import SHORTEST_US, find_beat, histogram, modal_interval_s
from clickwatch.types.mean_spectrum import clearest, mean_of_levels_db, mean_spectrum_db
from clickwatch.types.metric import SCATTER, scatters
from clickwatch.values.clicks import GROUP_CODES, Clicks
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node
from clickwatch.values.trains import Train

NODE_CLICKS, TRAIN_CLICKS = 1_000, 60  # enough for the mean spectrum of a cluster, and of a train
SURE_TRAIN = 8  # clicks; snaps fall into shorter trains by chance
NAMED_TRAIN = 6  # clicks; a shorter train gets no type
MOSTLY_IN_TRAINS = 0.35  # of a cluster's clicks; its trains then give its interval


class Cluster(NamedTuple):
    node: Node
    ici_counts: list[int]

    def joined(self, smaller: "Cluster") -> "Cluster":
        """Both as one: spectra are weighted by clicks, and the larger gives the interval."""
        one, other = self.node, smaller.node
        times_us = np.sort(np.concatenate([one.click_times_us, other.click_times_us]))
        count = one.click_count + other.click_count
        spectrum_db = one.spectrum_db + other.click_count / count * (other.spectrum_db - one.spectrum_db)
        spectrum_db -= spectrum_db[Band(one.low_hz, one.high_hz).columns].max()
        node = replace(one, click_count=count, spectrum_db=spectrum_db, click_times_us=times_us)
        ici_counts = np.add(self.ici_counts, smaller.ici_counts).tolist()
        return Cluster(replace(node, modal_ici_s=one.modal_ici_s or other.modal_ici_s), ici_counts)


class BinClicks:
    """Clusters are given as ascending rows of `clicks`."""

    def __init__(self, start_us: int, clicks: Clicks, trains: Sequence[Train], settings: TypeSettings) -> None:
        self.start_us, self.clicks, self.settings = start_us, clicks, settings
        self.times_us = np.ascontiguousarray(clicks.time_us)
        self.echo, self.snrs_db = clicks.table["echo"].copy(), clicks.table["snr_db"]
        echo_rows, echo_owners = self._find([train.echo_times_us for train in trains])
        self.echo[echo_rows] = True
        rows, owners = self._find([train.clicks.time_us for train in trains])
        edges = owners.searchsorted(np.arange(len(trains) + 1)).tolist()
        self.trains = [(train, rows[slice(*span)]) for train, span in zip(trains, pairwise(edges), strict=True)]
        self.in_train, self.machine, tracked = flags = np.zeros((3, len(clicks)), bool)
        of_trains = [(bool(t.group) and len(t.clicks) >= SURE_TRAIN, t.machine, t.tracked) for t in trains]
        for flag, of_each in zip(flags, np.array(of_trains, bool).reshape(-1, 3).T, strict=True):
            flag[rows] = of_each[owners]
        self.typed = tracked if settings.tracked_only else np.ones(len(clicks), bool)
        self.interval_us = np.zeros(len(clicks), np.int64)  # since the click before it in its train, or 0
        self.interval_us[rows[1:]] = np.diff(self.times_us[rows]) * (owners[1:] == owners[:-1])
        self.train_code = np.zeros(len(clicks), np.uint8)  # the group of the train that holds it, or its echo
        codes = np.array([GROUP_CODES.get(train.group or "", 0) for train in trains], np.uint8)
        self.train_code[echo_rows], self.train_code[rows] = codes[echo_owners], codes[owners]

    def _find(self, parts_us: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the clicks at these times, and the number of each one's part. The bin may not hold them all."""
        times_us = np.concatenate([np.empty(0, np.int64), *parts_us])
        rows = self.times_us[:-1].searchsorted(times_us)
        is_held = self.times_us[rows] == times_us
        return rows[is_held], np.repeat(np.arange(len(parts_us)), np.fromiter(map(len, parts_us), int))[is_held]

    def ici_s(self, rows: np.ndarray) -> float | None:
        """From the trains, unless they hold few of the clicks and a beat among all of them explains more."""
        from_trains, share = modal_interval_s(self.interval_us[rows]), np.mean(self.interval_us[rows] > 0)
        if from_trains and share >= MOSTLY_IN_TRAINS:
            return from_trains
        beat = find_beat(self.times_us[rows])
        return from_trains if from_trains and (share > beat.strength or not beat.ici_s) else beat.ici_s

    def summary(self, rows: np.ndarray, band: Band, group: str | None, noise_reason: str | None = None) -> Cluster:
        """Echoes are members of the node, but stay out of its count, spectrum and interval."""
        direct = rows if (echo := self.echo[rows]).all() else rows[~echo]
        intervals_us = self.interval_us[direct]
        if np.mean(intervals_us >= SHORTEST_US) < MOSTLY_IN_TRAINS:
            intervals_us = np.diff(self.times_us[direct])
        spectrum_db = mean_spectrum_db(self.clicks, clearest(self.clicks, direct, NODE_CLICKS), band)
        ici_s = self.ici_s(direct) if group else modal_interval_s(self.interval_us[direct[self.machine[direct]]])
        sample = clearest(self.clicks, direct, TRAIN_CLICKS)
        traits = {SCATTER: scatters(self.clicks.spectra, [sample], band, group).item()} if group else {}
        node = Node(self.start_us, len(direct), *band, spectrum_db, ici_s, UNKNOWN, None, traits)
        node = replace(node, click_times_us=self.times_us[rows], group=group, noise_reason=noise_reason)
        return Cluster(node, histogram(intervals_us))

    def published_summary(self, rows: np.ndarray, band: Band, group: str | None) -> Cluster:
        times_us, spectrum_db = self.times_us[rows], mean_of_levels_db(self.clicks, rows, band)
        node = Node(self.start_us, len(rows), *band, spectrum_db, frasier.modal_ici_s(times_us), UNKNOWN, None)
        return Cluster(replace(node, click_times_us=times_us, group=group), histogram(np.diff(times_us)))


def sketch_train(train: Train, settings: TypeSettings) -> Node | None:
    """A node by which to name the train, unless it is too short."""
    clicks = train.clicks
    if len(clicks) < NAMED_TRAIN:
        return None
    rows = spread_over(np.arange(len(clicks)), TRAIN_CLICKS)
    band = Band.compared(clicks, rows, settings, train.group)
    if settings.published:
        spectrum_db = mean_of_levels_db(clicks, rows, band)
    else:
        spectrum_db = mean_spectrum_db(clicks, clearest(clicks, rows, TRAIN_CLICKS), band)
    return Node(train.start_us, len(clicks), *band, spectrum_db, train.ici_s or None, UNKNOWN, None, group=train.group)
