"""The default method: rhythm, level, spectrum and bearing weighed together, with decisions revised for two seconds."""

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.assign import assign
from clickwatch.trains.births import found_tracks
from clickwatch.trains.census import census
from clickwatch.trains.cues import CUE, cues_of, measure_crowds
from clickwatch.trains.echoes import mark_echoes
from clickwatch.trains.machines import mark_machines
from clickwatch.trains.merges import merge_best, review
from clickwatch.trains.model import TRACK
from clickwatch.trains.roster import FREE, SLOTS
from clickwatch.trains.stream import COUNT_US, NO_GROUP, WINDOW_US, Count, Grouped
from clickwatch.values.clicks import Clicks, join_records
from clickwatch.values.time import SECOND_US

HOP_S, REVISED_S = 1.0, 2.0  # each second, the last two are decided again
ECHOES_REVISED_S = 7.0
LONGEST_WAIT_S = 4.0  # by then a silent track can no longer be resumed or joined
CONFIRMING_EVIDENCE = 12.0


class Tracker:
    def __init__(self, settings: TrainSettings) -> None:
        self._settings = settings
        self._cues, self._owners = np.empty(0, CUE), np.empty(0, np.int64)
        self._animals = self._owners
        self._until_us = 0
        self._track = np.zeros(1, TRACK)[0]  # working space: a record made inside a kernel would outlive its array
        # One entry more than there are slots, so that FREE indexes a slot that is never confirmed.
        self._names = np.full(SLOTS + 1, NO_GROUP)
        self._confirmed, self._machine = np.zeros(SLOTS + 1, bool), np.zeros(SLOTS + 1, bool)

    def regroup(self, clicks: Clicks, until_us: int, final: bool) -> Grouped:
        old = self._cues["time_us"].searchsorted(until_us - WINDOW_US)
        cues = self._cues = join_records([self._cues[old:], cues_of(clicks, self._settings)])
        owners = self._owners = np.concatenate([self._owners[old:], np.full(len(clicks), FREE)])
        self._confirmed[np.bincount(owners[owners != FREE], minlength=SLOTS + 1) == 0] = False
        times = cues["time"] = (cues["time_us"] - until_us) / SECOND_US
        now = max(self._until_us - until_us, -WINDOW_US) / SECOND_US
        self._until_us = until_us
        while now < 0 and len(cues) >= self._settings.min_clicks:
            now = min(now + HOP_S, 0.0)
            first, stop = times.searchsorted((now - REVISED_S, now)).tolist()
            if stop > first:
                self._revise(cues[:stop], owners[:stop], first, now)

        tracked = self._confirmed[owners]
        if tracked.any():
            mark_echoes(
                self._track, cues, owners, int(times.searchsorted(-ECHOES_REVISED_S)), self._settings.max_echo_lag_s
            )
            self._machine &= self._confirmed
            mark_machines(cues, owners, self._machine)
            tracked &= ~cues["echo"]
        self._animals = np.where(tracked & ~self._machine[owners], owners, FREE)
        growing = [] if final else self._names[owners[times > -LONGEST_WAIT_S]].tolist()
        machines = self._names[self._machine & self._confirmed].tolist()
        return Grouped(np.where(tracked, self._names[owners], NO_GROUP), set(growing), set(machines))

    def _revise(self, cues: np.ndarray, owners: np.ndarray, first: int, now: float) -> None:
        measure_crowds(cues, first, now)
        assign(cues, owners, first)
        if found_tracks(self._track, cues, owners, first, self._names):
            self._merge(cues, owners, first)
            assign(cues, owners, first)
        self._merge(cues, owners, first)
        # The more clicks there are, the more chains chance offers.
        needed = CONFIRMING_EVIDENCE + np.log1p(np.count_nonzero(owners[first:] == FREE) / 10)
        review(self._track, cues, owners, self._confirmed, needed)

    def _merge(self, cues: np.ndarray, owners: np.ndarray, first: int) -> None:
        while merge_best(self._track, cues, owners, first, self._confirmed):
            pass

    def count(self, start_us: int) -> Count:
        start = (start_us - self._until_us) / SECOND_US
        sure, count, present = census(self._cues, self._animals, start, start + COUNT_US / SECOND_US)
        count = max(count, min(present, 1))
        return Count(count, max(sure, min(count, 1)), present)
