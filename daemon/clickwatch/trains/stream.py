"""Turns a method's groups into trains and counts, on the UTC grids and within the promised delay."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.values.clicks import Clicks
from clickwatch.values.events import Event
from clickwatch.values.time import SECOND_US, floor_to
from clickwatch.values.trains import PART_US, Separated, Train

COUNT_US = 3 * SECOND_US
DELAY_US = 2 * SECOND_US  # a count or a part is given out this long after its end
NO_GROUP = -1


class Method(Protocol):
    """Groups are named by the time of their first click."""

    def regroup(self, clicks: Clicks, groups: np.ndarray, until_us: int, final: bool) -> set[int]:
        """Take new clicks, revise the tail of `groups` (which ends with them), and name the groups that may grow."""

    def count(self, times: np.ndarray, groups: np.ndarray, start_us: int, end_us: int) -> Event:
        """The figures of an `animals` event."""


class Separator:
    def __init__(self, settings: TrainSettings, method: Callable[[TrainSettings], Method]) -> None:
        self._settings, self._new_method = settings, method
        self._reset()

    def _reset(self) -> None:
        self._method = self._new_method(self._settings)
        self._clicks = Clicks.empty()
        self._groups = np.empty(0, np.int64)
        self._given = np.empty(0, bool)
        self._counted_us = self._until_us = 0

    def step(self, clicks: Clicks, until_us: int) -> Separated:
        """Take all remaining clicks before `until_us`. Call it for each second, with clicks or without."""
        if not len(clicks) and not len(self._groups):
            return Separated()
        self._until_us = until_us
        return self._advance(clicks, until_us - DELAY_US, final=False)

    def flush(self) -> Separated:
        """The audio has stopped: give out everything and forget it."""
        if not len(self._groups):
            return Separated()
        separated = self._advance(Clicks.empty(), self._until_us + PART_US, final=True)
        self._reset()
        return separated

    def _advance(self, clicks: Clicks, settled_us: int, final: bool) -> Separated:
        self._clicks = Clicks.join([self._clicks, clicks])
        self._groups = np.concatenate([self._groups, np.full(len(clicks), NO_GROUP)])
        self._given = np.concatenate([self._given, np.zeros(len(clicks), bool)])
        growing = self._method.regroup(clicks, self._groups, self._until_us, final)
        separated = Separated(self._trains(growing, floor_to(settled_us, PART_US)), self._counts(settled_us))
        old = self._clicks.time_us.searchsorted(floor_to(settled_us, PART_US) - COUNT_US)
        self._clicks, self._groups, self._given = self._clicks[old:], self._groups[old:], self._given[old:]
        return separated

    def _trains(self, growing: set[int], cut_us: int) -> list[Train]:
        times, trains = self._clicks.time_us, []
        waiting = (self._groups != NO_GROUP) & ~self._given
        for group in np.unique(self._groups[waiting]).tolist():
            members = self._groups == group
            rows = np.flatnonzero(members & waiting & (times < cut_us if group in growing else True))
            if len(rows) and members.sum() >= self._settings.min_clicks:
                self._given[rows] = True
                ici_s = float(np.median(np.diff(times[members]))) / SECOND_US
                for part in np.split(rows, np.flatnonzero(np.diff(times[rows] // PART_US)) + 1):
                    trains.append(Train(group, self._clicks[part], ici_s))
        return sorted(trains, key=lambda train: train.start_us)

    def _counts(self, settled_us: int) -> list[Event]:
        times, events = self._clicks.time_us, []
        first, stop = times.searchsorted((self._counted_us, floor_to(settled_us, COUNT_US)))
        for start_us in (np.unique(times[first:stop] // COUNT_US) * COUNT_US).tolist():
            self._counted_us = start_us + COUNT_US
            figures = self._method.count(times, self._groups, start_us, self._counted_us)
            end_us = min(self._counted_us, self._until_us)
            events.append({"topic": "animals", "start_us": start_us, "end_us": end_us, **figures})
        return events
