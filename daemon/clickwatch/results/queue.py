"""The items that a person may check, in the order in which to check them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from clickwatch.results.checks import CLUSTER, DETECTION, Check
from clickwatch.results.selection import EARLIEST, LATEST
from clickwatch.results.summary import Summary
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events import NOISE

Kind = Literal["cluster", "detection", "quiet"]
Order = Literal["random", "uncertain", "time"]


class Item(NamedTuple):
    kind: str
    start_us: int  # of a cluster's `bin` event, or of the minute
    which: int  # a cluster's node, or else the group's place in GROUPS


@dataclass(frozen=True)
class Queue:
    """Items go by their automatic label or group, so that checking them does not change what is sampled."""

    kind: Kind
    order: Order
    group: str | None = None
    label: str | None = None  # of clusters; with none, all but noise
    start_us: int | None = None
    end_us: int | None = None
    seed: int = 0

    def unchecked(self, summary: Summary, count: int) -> tuple[list[Item], int, int]:
        """The next items, how many are left, and how many there are in all."""
        starts_us, which, certainty = self._clusters(summary) if self.kind == CLUSTER else self._minutes(summary)
        first_us, end_us = EARLIEST if self.start_us is None else self.start_us, self.end_us or LATEST
        within, keys = (starts_us >= first_us) & (starts_us < end_us), starts_us + which
        left = np.flatnonzero(within & ~np.isin(keys, self._checked_keys(summary)))
        ranks = (certainty if self.order == "uncertain" else keys)[left]
        if self.order == "random":
            ranks = random_ranks(ranks, self.seed)
        near = np.flatnonzero(ranks <= np.partition(ranks, count)[count]) if len(ranks) > count else slice(None)
        first = left[near][np.argsort(ranks[near], kind="stable")[:count]]
        items = [Item(self.kind, *each) for each in zip(starts_us[first].tolist(), which[first].tolist(), strict=True)]
        return items, len(left), int(within.sum())

    def _clusters(self, summary: Summary) -> tuple[np.ndarray, ...]:
        """One that no template matched is the least certain."""
        found = [
            (each.part_us, each.node, each.certainty or 0)
            for each in summary.clusters
            if each.stored
            and (each.automatic == self.label if self.label else each.automatic != NOISE)
            and self.group in (None, each.stored_group)
        ]
        table = np.array(found, "i8, i8, f8")
        return table["f0"], table["f1"], table["f2"]

    def _minutes(self, summary: Summary) -> tuple[np.ndarray, ...]:
        """The fewer its clicks, the less certain a detection is."""
        clicks = summary.minutes.published_clicks
        wanted = clicks > 0 if self.kind == DETECTION else (clicks == 0) & (summary.minutes.audible_s > 0)
        wanted[:, [self.group not in (None, each) for each in GROUPS]] = False
        rows, groups, minutes = np.nonzero(wanted)
        return summary.minutes.starts_us(rows, minutes), groups, clicks[wanted]

    def _checked_keys(self, summary: Summary) -> np.ndarray:
        checks = summary.whole.labels.checks
        if self.kind == CLUSTER:
            found = [(start_us, node or 0, check) for (start_us, node), check in list(checks.clusters.items())]
        else:
            found = [
                (start_us, GROUPS.index(group), check) for (start_us, group), check in list(checks.minutes.items())
            ]
        return np.array([start_us + which for start_us, which, check in found if self._is_done(check)], np.int64)

    def _is_done(self, check: Check) -> bool:
        """A random sample that passed over items checked for being doubtful would flatter the detector."""
        return (self.start_us, self.end_us) in check.samples if self.order == "random" else not check.implied


def random_ranks(keys: np.ndarray, seed: int) -> np.ndarray:
    """SplitMix64's mixing of each key. An item keeps its place however the store grows or the queue is narrowed."""
    mixed = keys.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed ^ mixed >> np.uint64(31)
