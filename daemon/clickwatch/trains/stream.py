"""Turns a method's sorting of the clicks into trains and counts, on the UTC grids and within the promised delay."""

from collections import Counter
from collections.abc import Callable, Set
from typing import NamedTuple, Protocol

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.intervals import BUZZ_CLICKS, buzzes_of, distinct_buzzes, usual_interval_s
from clickwatch.trains.window import ClickWindow
from clickwatch.values.clicks import GROUPS, Clicks
from clickwatch.values.events.sounds import AnimalsEvent
from clickwatch.values.time import BIN_US, SECOND_US, floor_to
from clickwatch.values.trains import PART_US, Separated, Train

COUNT_US = 3 * SECOND_US  # each count covers this long
DELAY_US = 2 * SECOND_US  # a count or a part is given out this long after its end
WINDOW_US = 14 * SECOND_US  # a method may sort again clicks up to this old: five of the slowest, and a count
GROUP_SHARE = 0.25  # of a train's clicks that must look like a group's; a tenth of snaps look like a dolphin's
NO_TRAIN = -1
FORGOTTEN_US = 1  # stands for the time of an echo's source that is no longer held
NO_ROWS, NO_CLICKS, NOTHING = np.empty(0, np.int64), Clicks.empty(), Separated()

IsNoise = Callable[[Train], bool]  # whether a train is from a known false source, such as the ship, and is not counted
Present = Callable[[int, int], set[str]]  # the groups of toothed whales that are detected near a span of time


class Sorting(NamedTuple):
    """What a method now makes of some of the latest clicks."""

    rows: np.ndarray  # the latest click is -1
    names: np.ndarray  # of each one's train, or NO_TRAIN
    sources_us: np.ndarray  # for an echo, the time of the click that it repeats; otherwise 0
    growing: Set[int] = frozenset()  # trains that may yet get more clicks
    machines: Set[int] = frozenset()


class AnimalCount(NamedTuple):
    best: int
    low: int
    high: int | None  # None: there may be any number more
    group: str | None = None


class Method(Protocol):
    def sort(self, clicks: Clicks, until_us: int) -> list[Sorting]:
        """Take the clicks that have come since the last call."""

    def finish(self, clicks: Clicks, until_us: int) -> list[Sorting]:
        """As `sort`, for the last clicks."""

    def count(self, start_us: int, ignored: list[int]) -> list[AnimalCount]:
        """The animals of each group, bar these trains, in the COUNT_US from a time within the window."""


class Separator:
    def __init__(self, settings: TrainSettings, new_method: Callable[[], Method], is_noise: IsNoise | None) -> None:
        self._settings, self._new_method, self._is_noise = settings, new_method, is_noise
        self._reset()

    def set_is_noise(self, is_noise: IsNoise | None) -> None:
        """Use this test for the counts from now on, as when the library has changed."""
        self._is_noise = is_noise

    def _reset(self) -> None:
        self._method = self._new_method()
        self._window, self._arrived = ClickWindow(), 0  # so many of its clicks have yet to be sorted
        self._times, self._names, self._sources_us, self._given = NO_ROWS, NO_ROWS, NO_ROWS, np.empty(0, bool)
        self._ids: dict[int, int] = {}
        self._settled_us = self._until_us = 0

    def step(self, clicks: Clicks, until_us: int) -> Separated:
        """Take all remaining clicks before `until_us`. Call it for each second, with clicks or without."""
        if len(clicks):
            self._window.add(clicks)
            self._arrived += len(clicks)
        elif not self._arrived and not len(self._times):
            return NOTHING
        self._until_us = until_us
        if (until_us - DELAY_US) % COUNT_US:
            return NOTHING
        return self._settle(until_us - DELAY_US, final=False)

    def flush(self) -> Separated:
        """The audio has stopped: give out everything and forget it."""
        if not self._arrived and not len(self._times):
            return NOTHING
        separated = self._settle(self._until_us + PART_US, final=True)
        self._reset()
        return separated

    def _settle(self, settled_us: int, final: bool) -> Separated:
        """Sort again with the new clicks, and give out the trains, counts and echoes that are complete by that time."""
        self._arrived, new = 0, self._window.latest(self._arrived) if self._arrived else NO_CLICKS
        if len(new):
            self._times = np.concatenate([self._times, new.time_us])
            self._given = np.concatenate([self._given, np.zeros(len(new), bool)])
        sortings = self._sort(new, self._until_us, final)
        growing, machines = set[int](), set[int]()
        for sorting in sortings:
            growing.update(() if final else sorting.growing)
            machines.update(sorting.machines)
        cut_us = floor_to(settled_us, PART_US)
        settled = slice(*self._times.searchsorted((self._settled_us, settled_us)).tolist())
        echoes_us = self._times[settled][self._sources_us[settled] != 0]
        separated = Separated(self._trains(growing, machines, cut_us), self._counts(settled), echoes_us)
        self._settled_us = settled_us
        if settled_us % BIN_US == 0 and not final:
            self._start_afresh()
        self._forget(cut_us)
        return separated

    def _sort(self, new: Clicks, until_us: int, final: bool = False) -> list[Sorting]:
        sortings = (self._method.finish if final else self._method.sort)(new, until_us)
        if len(new):
            zeros = np.zeros(len(new), np.int64)
            self._names = np.concatenate([self._names, zeros + NO_TRAIN])
            self._sources_us = np.concatenate([self._sources_us, zeros])
        for sorting in sortings:
            self._names[sorting.rows], self._sources_us[sorting.rows] = sorting.names, sorting.sources_us
        return sortings

    def _start_afresh(self) -> None:
        """Sort the last PART_US alone again, keeping the trains' ids.

        Among many animals, each decision affects the next indefinitely. Starting afresh with each bin ends that, so
        that a run resumed from just before the bin finds exactly the same.
        """
        old_names, old_ids = self._names, self._ids
        untils_us = range(self._until_us - PART_US, self._until_us + 1, COUNT_US)
        stops, clicks = self._times.searchsorted(untils_us).tolist(), self._window.latest(len(self._times))
        self._method, self._ids = self._new_method(), {}
        self._names, self._sources_us = np.full(stops[0], NO_TRAIN), np.zeros(stops[0], np.int64)
        for until_us, first, stop in zip(untils_us[1:], stops, stops[1:], strict=False):
            self._sort(clicks[first:stop], until_us)
        latest = slice(stops[-3], None)
        shared = Counter(zip(old_names[latest].tolist(), self._names[latest].tolist(), strict=True))
        for (old, new), _ in shared.most_common():
            if old in old_ids and new != NO_TRAIN and new not in self._ids:
                self._ids[new] = old_ids.pop(old)

    def _forget(self, cut_us: int) -> None:
        old, cut = self._times.searchsorted((min(cut_us, self._until_us - WINDOW_US), cut_us)).tolist()
        self._given[:cut] = True  # too late for a train, even if one shows later
        if old:
            self._times, self._given = self._times[old:], self._given[old:]
            self._names, self._sources_us = self._names[old:], self._sources_us[old:]
            self._window.forget(old)
        if not len(self._times):  # otherwise the next bin drops those that have ended
            self._ids = {}

    def _trains(self, growing: set[int], machines: set[int], cut_us: int) -> list[Train]:
        times, trains = self._times, []
        waiting = ((self._names != NO_TRAIN) & ~self._given).nonzero()[0]
        if not len(waiting):
            return []
        names, cut = self._names[waiting], int(times.searchsorted(cut_us))
        ended = set(names.tolist()) - growing
        if not (due := sorted(ended.union(names[: waiting.searchsorted(cut)].tolist()))):
            return []
        echoes_us, sources = self._echoes()
        source_names = self._names[sources]
        for name in due:
            members = (self._names == name).nonzero()[0]
            if len(members) < (2 if name in self._ids else self._settings.min_clicks):
                continue
            rows = members[~self._given[members]]
            rows = rows if name in ended else rows[rows < cut]
            self._given[rows] = True
            self._ids.setdefault(name, int(times[rows[0]]))
            own = (source_names == name).nonzero()[0]
            while len(rows):
                size = times[rows].searchsorted(floor_to(int(times[rows[0]]), PART_US) + PART_US)
                part, rows = rows[:size], rows[size:]
                echoes = echoes_us[own[(sources[own] >= part[0]) & (sources[own] <= part[-1])]]
                trains.append(self._part(name, members, part, echoes, name in machines))
        return sorted(trains, key=lambda train: train.start_us)

    def _part(self, name: int, members: np.ndarray, rows: np.ndarray, echoes_us: np.ndarray, machine: bool) -> Train:
        """Some rows of a train, whose `members` reach to either side of them."""
        times_us, buzz_ici_s = self._times[members], self._settings.buzz_ici_s
        first, last = members.searchsorted((rows[0], rows[-1])).tolist()
        buzzes = buzzes_of(times_us, name, buzz_ici_s)
        ici_s = usual_interval_s(times_us[max(first - 1, 0) : last + 2], buzzes)
        if buzzes:
            near = self._times.searchsorted((buzzes[0].start_us - SECOND_US, buzzes[-1].end_us + SECOND_US))
            others = Counter(self._names[near[0] : near[1]].tolist())
            for other in {other for other, size in others.items() if size >= BUZZ_CLICKS} - {name, NO_TRAIN}:
                buzzes += buzzes_of(self._times[self._names == other], other, buzz_ici_s)
        spans = [
            [buzz.start_us, buzz.end_us]
            for buzz in distinct_buzzes(buzzes, buzz_ici_s)
            if buzz.name == name and times_us[first] <= buzz.start_us <= times_us[last]
        ]
        held = self._window.latest(len(self._times))
        looks = np.bincount(held.table["group"][members], minlength=2)[1:].tolist()
        group = GROUPS[looks.index(max(looks))] if max(looks) > GROUP_SHARE * len(members) else None
        return Train(self._ids[name], held[rows], ici_s, machine, spans, group=group, echo_times_us=echoes_us)

    def _echoes(self) -> tuple[np.ndarray, np.ndarray]:
        """Their times, and the row of the click that each repeats, even if by way of another echo."""
        echoes = (self._sources_us >= self._times[0]).nonzero()[0]
        sources = self._times.searchsorted(self._sources_us[echoes])
        further_us = self._sources_us[sources]
        indirect = further_us >= self._times[0]
        sources[indirect] = self._times.searchsorted(further_us[indirect])
        return self._times[echoes], sources

    def _counts(self, settled: slice) -> list[AnimalsEvent]:
        events, noise, first = [], self._noise_among(self._names[settled]), settled.start
        while first < settled.stop:
            start_us = floor_to(int(self._times[first]), COUNT_US)
            first = self._times.searchsorted(start_us + COUNT_US)
            counts = self._method.count(start_us, noise)
            at_least = any(count.high is None for count in counts)
            events.append(
                AnimalsEvent(
                    topic="animals",
                    start_us=start_us,
                    end_us=min(start_us + COUNT_US, self._until_us),
                    count=sum(count.best for count in counts),
                    count_low=sum(count.low for count in counts),
                    count_high=None if at_least else sum(count.high or 0 for count in counts),
                    at_least=at_least,
                    groups={count.group: count.best for count in counts if count.group and count.best},
                )
            )
        return events

    def _noise_among(self, names: np.ndarray) -> list[int]:
        if self._is_noise is None:
            return []
        held = self._window.latest(len(self._times))
        runs = {name: (self._names == name).nonzero()[0] for name in set(names.tolist()) - {NO_TRAIN}}
        return [
            name
            for name, rows in runs.items()
            if len(rows) > 1 and self._is_noise(Train(name, held[rows], usual_interval_s(self._times[rows], [])))
        ]
