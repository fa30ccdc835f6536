"""Turns a method's groups into trains and counts, on the UTC grids and within the promised delay."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.values.clicks import Clicks
from clickwatch.values.events.sounds import AnimalsEvent
from clickwatch.values.time import BIN_US, SECOND_US, floor_to
from clickwatch.values.trains import PART_US, Separated, Train

COUNT_US = 3 * SECOND_US  # each count covers this long
DELAY_US = 2 * SECOND_US  # a count or a part is given out this long after its end
WINDOW_US = 11 * SECOND_US  # a method may regroup clicks up to this old
NO_GROUP = -1
BUZZ_CLICKS, BUZZ_BREAK = 10, 10  # a buzz is defined as this many intervals, with no pause of this many `buzz_ici_s`
REGULAR_INTERVALS = 3  # the fewest outside buzzes whose median can ignore an outlier

IsNoise = Callable[[Train], bool]  # whether a train is from a known false source, such as the ship, and is not counted


class Grouped(NamedTuple):
    groups: np.ndarray  # a name for each of the latest clicks, or NO_GROUP
    growing: set[int]  # groups that may yet get more clicks
    machines: set[int]


class AnimalCount(NamedTuple):
    best: int
    low: int
    high: int | None  # None: there may be any number more


class Method(Protocol):
    def regroup(self, clicks: Clicks, until_us: int, final: bool) -> Grouped:
        """Take the clicks that have come since the last call."""

    def count(self, start_us: int, ignored: list[int]) -> AnimalCount:
        """The animals, bar these groups, in the COUNT_US from a time that lies within WINDOW_US of the last call."""


class Separator:
    def __init__(
        self, settings: TrainSettings, method: Callable[[TrainSettings], Method], is_noise: IsNoise | None
    ) -> None:
        self._settings, self._new_method, self._is_noise = settings, method, is_noise
        self._reset()

    def set_is_noise(self, is_noise: IsNoise | None) -> None:
        """Use this test for the counts from now on, as when the library has changed."""
        self._is_noise = is_noise

    def _reset(self) -> None:
        self._method = self._new_method(self._settings)
        self._arrived: list[Clicks] = []
        self._clicks = Clicks.empty()
        self._groups, self._given = np.empty(0, np.int64), np.empty(0, bool)
        self._ids: dict[int, int] = {}
        self._settled_us = self._until_us = 0

    def step(self, clicks: Clicks, until_us: int) -> Separated:
        """Take all remaining clicks before `until_us`. Call it for each second, with clicks or without."""
        if len(clicks):
            self._arrived.append(clicks)
        elif not self._arrived and not len(self._groups):
            return Separated()
        self._until_us = until_us
        if (until_us - DELAY_US) % COUNT_US:
            return Separated()
        return self._settle(until_us - DELAY_US, final=False)

    def flush(self) -> Separated:
        """The audio has stopped: give out everything and forget it."""
        if not self._arrived and not len(self._groups):
            return Separated()
        separated = self._settle(self._until_us + PART_US, final=True)
        self._reset()
        return separated

    def _settle(self, settled_us: int, final: bool) -> Separated:
        """Regroup with the new clicks, and give out the trains and counts that are complete by that time."""
        self._arrived, self._clicks = [], Clicks.join([self._clicks, *self._arrived])
        grouped = self._regroup(slice(len(self._groups), len(self._clicks)), self._until_us, final)
        self._given = np.concatenate([self._given, np.zeros(len(self._clicks) - len(self._given), bool)])
        cut_us = floor_to(settled_us, PART_US)
        separated = Separated(self._trains(grouped, cut_us), self._counts(settled_us))
        self._settled_us = settled_us
        if settled_us % BIN_US == 0 and not final:
            self._start_afresh()
        self._forget(cut_us)
        return separated

    def _regroup(self, new: slice, until_us: int, final: bool = False) -> Grouped:
        grouped = self._method.regroup(self._clicks[new], until_us, final)
        self._groups = np.concatenate([self._groups[: new.stop - len(grouped.groups)], grouped.groups])
        return grouped

    def _start_afresh(self) -> None:
        """Rebuild the groups from the last PART_US alone, keeping the trains' ids.

        Among many animals, each decision affects the next indefinitely. Rebuilding at each bin's start ends that, so
        that a run resumed from just before the bin finds exactly the same.
        """
        old_groups, old_ids = self._groups, self._ids
        untils_us = range(self._until_us - PART_US, self._until_us + 1, COUNT_US)
        stops = self._clicks.time_us.searchsorted(untils_us).tolist()
        self._method, self._groups, self._ids = self._new_method(self._settings), np.full(stops[0], NO_GROUP), {}
        for until_us, first, stop in zip(untils_us[1:], stops, stops[1:], strict=False):
            self._regroup(slice(first, stop), until_us)
        latest = slice(stops[-2], None)
        shared = Counter(zip(old_groups[latest].tolist(), self._groups[latest].tolist(), strict=True))
        for (old, new), _ in shared.most_common():
            if old in old_ids and new != NO_GROUP and new not in self._ids:
                self._ids[new] = old_ids.pop(old)

    def _forget(self, cut_us: int) -> None:
        old, cut = self._clicks.time_us.searchsorted((min(cut_us, self._until_us - WINDOW_US), cut_us))
        self._given[:cut] = True  # too late for a train, even if one shows later
        self._clicks, self._groups, self._given = self._clicks[old:], self._groups[old:], self._given[old:]
        if old and self._ids:
            remaining = set(np.unique(self._groups).tolist())
            self._ids = {group: train_id for group, train_id in self._ids.items() if group in remaining}

    def _trains(self, grouped: Grouped, cut_us: int) -> list[Train]:
        times, trains = self._clicks.time_us, []
        waiting = (self._groups != NO_GROUP) & ~self._given
        ended = set(np.unique(self._groups[waiting]).tolist()) - grouped.growing
        for group in sorted(ended.union(np.unique(self._groups[waiting & (times < cut_us)]).tolist())):
            members = np.flatnonzero(self._groups == group)
            if len(members) < (2 if group in self._ids else self._settings.min_clicks):
                continue
            rows = members[waiting[members] & ((times[members] < cut_us) | (group in ended))]
            self._given[rows] = True
            train_id = self._ids.setdefault(group, int(times[rows[0]]))
            for part in np.split(rows, np.flatnonzero(np.diff(times[rows] // PART_US)) + 1):
                clicks = self._clicks[part]
                ici_s, buzzes = _describe(clicks, times[members], self._settings.buzz_ici_s)
                trains.append(Train(train_id, clicks, ici_s, group in grouped.machines, buzzes))
        return sorted(trains, key=lambda train: train.start_us)

    def _counts(self, settled_us: int) -> list[AnimalsEvent]:
        times, events = self._clicks.time_us, []
        first, stop = times.searchsorted((self._settled_us, settled_us))
        noise = self._noise_among(self._groups[first:stop])
        for start_us in sorted(set((times[first:stop] // COUNT_US * COUNT_US).tolist())):
            count = self._method.count(start_us, noise)
            events.append(
                AnimalsEvent(
                    topic="animals",
                    start_us=start_us,
                    end_us=min(start_us + COUNT_US, self._until_us),
                    count=count.best,
                    count_low=count.low,
                    count_high=count.high,
                    at_least=count.high is None,
                )
            )
        return events

    def _noise_among(self, groups: np.ndarray) -> list[int]:
        if self._is_noise is None:
            return []
        runs = {group: self._clicks[self._groups == group] for group in set(groups.tolist()) - {NO_GROUP}}
        return [
            group
            for group, clicks in runs.items()
            if len(clicks) > 1
            and self._is_noise(Train(group, clicks, float(np.median(np.diff(clicks.time_us))) / SECOND_US))
        ]


def _describe(part: Clicks, train_times_us: np.ndarray, buzz_ici_s: float) -> tuple[float, list[list[int]]]:
    """A part's median interval, and its buzzes. `train_times_us` adds the train's clicks on either side of it."""
    first, stop = train_times_us.searchsorted((part.time_us[0], part.time_us[-1] + 1))
    intervals = np.diff(train_times_us) / SECOND_US
    buzzing, buzzes = np.zeros(len(intervals), bool), []
    for start, end in _buzzes(intervals, buzz_ici_s):
        buzzing[start:end] = True
        if first <= start < stop:  # a buzz that crosses into the next part is counted once, where it starts
            buzzes.append([int(train_times_us[start]), int(train_times_us[end])])
    around = slice(max(first - 1, 0), stop)
    # A buzz has so many clicks that it would hide the interval by which a type is known.
    regular = intervals[around][~buzzing[around]]
    typical = regular if len(regular) >= REGULAR_INTERVALS else intervals[around]
    return float(np.median(typical)), buzzes


def _buzzes(intervals: np.ndarray, buzz_ici_s: float) -> list[tuple[int, int]]:
    """First and last click of each run of short intervals. A few missed clicks do not end a run."""
    short = np.flatnonzero(intervals < buzz_ici_s)
    if len(short) < BUZZ_CLICKS:
        return []
    elapsed = np.cumsum(intervals)[short]
    runs = np.split(short, np.flatnonzero(np.diff(elapsed) > BUZZ_BREAK * buzz_ici_s) + 1)
    return [(run[0], run[-1] + 1) for run in runs if len(run) >= BUZZ_CLICKS]
