"""The default method: rhythm, level, spectrum and bearing weighed together, with recent decisions revised."""

import math

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.assign import assign
from clickwatch.trains.counting import count_tracks, untracked_ratio
from clickwatch.trains.cues import CUE, cues_of, measure_clutter
from clickwatch.trains.echoes import mark_echoes
from clickwatch.trains.initiation import NEW_TRACK_CLICKS, confirm_tracks, initiate_tracks
from clickwatch.trains.machines import mark_machines
from clickwatch.trains.merges import fill_thirds, merge_tracks
from clickwatch.trains.model import TRACK
from clickwatch.trains.slots import FREE, SLOTS
from clickwatch.trains.stream import COUNT_US, NO_GROUP, WINDOW_US, AnimalCount, Grouped
from clickwatch.values.clicks import Clicks, join_records
from clickwatch.values.time import SECOND_US

# Tuned on simulated scenes.
HOP_S, REVISED_S = 1.0, 1.5  # each second, the last one and a half are decided again
ECHOES_REVISED_S = 7.0  # which clicks are echoes is decided again this far back
LONGEST_WAIT_S = 4.0  # by then a silent track can no longer be resumed or joined
FURTHER_ANIMAL, FIRST_ANIMAL, FIRST_ANIMAL_AMONG_STRAYS = 10.0, 12.0, 18.0  # log odds that confirm a track
EVIDENCE_PER_LOG_RATE = 3  # the first animal needs this much more for each e-fold rise in stray clicks a second
TOO_MANY, TOO_MANY_WITH_BEARINGS = 6, 10  # counts from here on are only "at least"; see docs/counting.md
SOME_UNTRACKED, MANY_UNTRACKED = 0.15, 0.4  # animal-like clicks in no train, as a share of those in one
HIDING_CLICKS_PER_S = 100  # this many in no train could be a school too dense to follow


class Tracker:
    def __init__(self, settings: TrainSettings) -> None:
        self._settings = settings
        self._cues, self._owners = np.empty(0, CUE), np.empty(0, np.int64)
        self._animals = self._owners  # as `_owners`, but FREE for echoes, machines and tentative tracks
        self._until_us = 0
        self._track = np.zeros(1, TRACK)[0]  # working space: a record made inside a kernel would outlive its array
        # One entry more than there are slots, so that FREE indexes a slot that is never confirmed.
        self._names = np.full(SLOTS + 1, NO_GROUP)
        self._confirmed, self._machine = np.zeros(SLOTS + 1, bool), np.zeros(SLOTS + 1, np.int64)

    def regroup(self, clicks: Clicks, until_us: int, final: bool) -> Grouped:
        old = self._cues["time_us"].searchsorted(until_us - WINDOW_US)
        cues = self._cues = join_records([self._cues[old:], cues_of(clicks, self._settings)])
        owners = self._owners = np.concatenate([self._owners[old:], np.full(len(clicks), FREE)])
        self._confirmed[np.bincount(owners[owners != FREE], minlength=SLOTS + 1) == 0] = False
        times = cues["time"] = (cues["time_us"] - until_us) / SECOND_US
        now = max(self._until_us - until_us, -WINDOW_US) / SECOND_US
        self._until_us = until_us
        while now < 0:
            now = min(now + HOP_S, 0.0)
            first, stop = times.searchsorted((now - REVISED_S, now)).tolist()
            if stop > first:
                self._revise(cues[:stop], owners[:stop], first, now)

        revised, live = times.searchsorted((-ECHOES_REVISED_S, -LONGEST_WAIT_S)).tolist()
        self._machine *= self._confirmed
        tracked = self._confirmed[owners]
        if tracked.any():
            mark_echoes(self._track, cues, owners, revised, self._settings.max_echo_lag_s)
            mark_machines(cues, owners, live, self._confirmed, self._machine)
            tracked &= ~cues["echo"]
        self._animals = np.where(tracked & (self._machine[owners] == 0), owners, FREE)
        growing = [] if final else self._names[owners[live:]].tolist()
        machines = self._names[self._machine > 0].tolist()
        return Grouped(np.where(tracked, self._names[owners], NO_GROUP), set(growing), set(machines))

    def _revise(self, cues: np.ndarray, owners: np.ndarray, first: int, now: float) -> None:
        measure_clutter(cues, first, now)
        if len(cues) < NEW_TRACK_CLICKS and not self._confirmed.any():
            return
        assign(cues, owners, first)
        if initiate_tracks(self._track, cues, owners, first, now == 0, self._names):
            merge_tracks(self._track, cues, owners, first, self._confirmed)
            assign(cues, owners, first)
        merge_tracks(self._track, cues, owners, first, self._confirmed)
        fill_thirds(self._track, cues, owners, first)
        confirm_tracks(self._track, cues, owners, self._confirmed, self._evidence_needed(owners))

    def _evidence_needed(self, owners: np.ndarray) -> float:
        """Chance gives a train in about 5 exp(evidence) strays. A false first animal would open an encounter."""
        if (self._confirmed > self._machine).any():
            return FURTHER_ANIMAL
        strays_per_s = np.count_nonzero(owners == FREE) * SECOND_US / WINDOW_US
        return min(FIRST_ANIMAL + EVIDENCE_PER_LOG_RATE * math.log1p(strays_per_s), FIRST_ANIMAL_AMONG_STRAYS)

    def count(self, start_us: int, ignored: list[int]) -> AnimalCount:
        first, stop = self._cues["time_us"].searchsorted((start_us, start_us + COUNT_US)).tolist()
        unexplained = np.count_nonzero(~self._confirmed[self._owners[first:stop]])
        hidden = unexplained > HIDING_CLICKS_PER_S * COUNT_US / SECOND_US
        if unexplained == stop - first and not self._confirmed.any():
            return AnimalCount(0, 0, None if hidden else 0)
        start = (start_us - self._until_us) / SECOND_US
        end = start + COUNT_US / SECOND_US
        animals = (
            np.where(np.isin(self._names, ignored)[self._owners], FREE, self._animals) if ignored else self._animals
        )
        sure, count, present = count_tracks(self._cues, animals, start, end, self._settings.max_echo_lag_s)
        count = max(count, min(present, 1))
        has_bearings = 2 * np.count_nonzero(np.isnan(self._cues["bearing"][first:stop])) < stop - first
        limit = TOO_MANY_WITH_BEARINGS if has_bearings else TOO_MANY
        left = untracked_ratio(self._cues, animals, first, stop)
        if count >= limit:
            count = max(limit, count - 1)  # among so many, one train may well be made of others' clicks
        high = (
            None if count >= limit or left > MANY_UNTRACKED or hidden else max(present, count + (left > SOME_UNTRACKED))
        )
        return AnimalCount(count, min(max(sure, 1), count), high)
