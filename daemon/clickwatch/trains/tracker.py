"""Follows the animals of one group by rhythm, level, spectrum and bearing together, revising recent decisions."""

import math

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.assign import assign
from clickwatch.trains.cues import CUE, SLOW_GROUPS, fill_cues, measure_clutter
from clickwatch.trains.echoes import mark_echoes
from clickwatch.trains.initiation import NEW_TRACK_CLICKS, confirm_tracks, initiate_tracks
from clickwatch.trains.machines import mark_machines
from clickwatch.trains.merges import fill_tracks, merge_tracks
from clickwatch.trains.model import TRACK
from clickwatch.trains.rhythm import LONGEST_FADE_PERIODS
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot
from clickwatch.trains.stream import FORGOTTEN_US, GROUP_SHARE, NO_ROWS, NO_TRAIN, WINDOW_US, Sorting
from clickwatch.trains.window import Window
from clickwatch.values.click_times import are_among
from clickwatch.values.clicks import Clicks
from clickwatch.values.jit import kernel
from clickwatch.values.time import SECOND_US

ELSEWHERE = 2**30  # the `source` of a click that another group's tracker has taken; like an echo, it is then left alone
NONE_SKIPPED = np.zeros(SLOTS + 1, bool)
# Tuned on simulated scenes.
HOP_CLICKS, MOST_HOPS = 40, 3  # new clicks are taken in hops of at least this many, and in at most so many hops
REVISED_S = 0.5  # each hop also decides this long before it again,
FEWEST_REVISED, MOST_REVISED = 10, 100  # but within so many clicks
OLDER_SEEDS = 20  # at the last hop, a slow train may start from any of this many older free clicks
LONGEST_WAIT_S = 4.0  # by then a silent track can no longer be resumed or joined, unless it is very slow
NEW_TRACK, NEW_SCAN = 10.0, 2.0  # the score that starts a track: in general, and for a brief scan of a whale's beam
FURTHER_ANIMAL, FIRST_ANIMAL, FIRST_ANIMAL_AMONG_STRAYS = 10.0, 12.0, 18.0  # log odds that confirm a track
LONE_SCAN, SCAN_CLICKS = 1.0, 40  # and those for a scan: a hop of up to so many clicks that look like a whale's
EVIDENCE_PER_LOG_RATE = 3  # the first animal needs this much more for each e-fold rise in stray clicks a second


class Tracker:
    def __init__(self, settings: TrainSettings, group: str, origin_us: int) -> None:
        self._settings, self.group, self.slow = settings, group, group in SLOW_GROUPS
        self.origin_us = origin_us  # of the cues' times
        self.cues, self.owners = np.empty(0, CUE), NO_ROWS
        self._cue_window, self._state_window = Window(CUE), Window(TRACK)
        # Of each click's track after that click. One more, at the end, is working space.
        self._states = self._state_window.slide(0, 1)
        self._rows = NO_ROWS  # of each click among those of all groups, where the latest is -1
        # One entry more than there are slots, so that FREE indexes a slot that is never confirmed.
        self.names = np.full(SLOTS + 1, NO_TRAIN)
        self.confirmed, self.machine = np.zeros(SLOTS + 1, bool), np.zeros(SLOTS + 1, np.int64)

    def sort(
        self, clicks: Clicks, rows: np.ndarray, starters: np.ndarray, taken_us: np.ndarray, until_us: int
    ) -> list[Sorting]:
        """Take these rows of the new clicks, of which some may start a track. Give up those that another has taken."""
        self._slide(clicks, rows, until_us - WINDOW_US)
        self.cues["starter"][len(self.cues) - len(rows) :] = starters
        if len(taken_us):
            taken = are_among(self.cues["time_us"], taken_us)
            self.cues["source"][taken], self.cues["last_echo"][taken], self.owners[taken] = ELSEWHERE, False, FREE
        cues, owners, now = self.cues, self.owners, (until_us - self.origin_us) / SECOND_US
        times, known = cues["time"], len(cues) - len(rows)
        hops = min(len(rows) // HOP_CLICKS or 1, MOST_HOPS) if len(rows) else 0
        for hop in range(hops):
            new, stop = known + len(rows) * hop // hops, known + len(rows) * (hop + 1) // hops
            revised = new - int(times[:new].searchsorted(times[new] - REVISED_S))
            first = max(new - min(max(revised, FEWEST_REVISED), MOST_REVISED), 0)
            last = stop == len(cues)
            measure_clutter(cues[:stop], new, now if last else times[stop])
            if np.count_nonzero(cues["starter"][:stop]) >= NEW_TRACK_CLICKS or self.has_tracks:
                self._revise(cues[:stop], owners[:stop], first, OLDER_SEEDS * last)
        return [self._sorting(now)] if len(cues) >= NEW_TRACK_CLICKS or self.has_tracks else []

    @property
    def has_tracks(self) -> bool:
        """That are confirmed."""
        return bool(np.count_nonzero(self.confirmed))

    def animals(self, detected: bool) -> np.ndarray:
        """For each slot, whether it holds an animal. With `detected`, enough of its clicks must be `grouped`."""
        animals = self.confirmed > self.machine
        if detected:
            animals[:SLOTS] &= np.bincount(self.owners + 1, self.cues["grouped"] - GROUP_SHARE, SLOTS + 1)[1:] > 0
        return animals

    def taken_us(self) -> np.ndarray:
        """The times of its animals' clicks and echoes that do not look like the group's."""
        cues, own = self.cues, self.animals(detected=True)[self.owners]
        own |= own[np.maximum(np.arange(len(cues)) - cues["source"], 0)]
        return cues["time_us"][own & ~cues["grouped"]]

    def _slide(self, clicks: Clicks, rows: np.ndarray, from_us: int) -> None:
        """Forget the clicks before a time, and add the new ones."""
        old = int(self.cues["time_us"].searchsorted(from_us))
        self.cues, self.owners = self._cue_window.slide(old, len(rows)), self.owners[old:]
        self._states = self._state_window.slide(old, len(rows))
        self._rows = np.concatenate([self._rows[old:], rows]) - len(clicks)
        if len(rows):
            fill_cues(self.cues[-len(rows) :], clicks, rows, self.origin_us, self._settings, self.group)
            self.owners = np.concatenate([self.owners, np.full(len(rows), FREE)])
        elif old:
            self.confirmed[:SLOTS] &= np.bincount(self.owners + 1, minlength=SLOTS + 1)[1:] > 0

    def _revise(self, cues: np.ndarray, owners: np.ndarray, first: int, older_seeds: int) -> None:
        states, confirmed, most_lag = self._states, self.confirmed, self._settings.max_echo_lag_s
        assign(states, cues, owners, first, confirmed)
        mark_echoes(states, cues, owners, owners, NONE_SKIPPED, first, most_lag)
        if self.slow:  # their tracks are often too broken, so all their clicks are also searched as one
            mark_echoes(states, cues, owners, np.where(cues["starter"], 0, FREE), NONE_SKIPPED, first, most_lag)
        least_score, needed = self._thresholds(cues, owners, first)
        index = clicks_by_slot(owners)  # made again after each step that changes an owner
        if initiate_tracks(states, cues, owners, index, first, older_seeds, least_score, self.names):
            mark_echoes(states, cues, owners, owners, confirmed, first, most_lag)
            index = clicks_by_slot(owners)
        while merge_tracks(states, cues, owners, index, first, confirmed):
            index = clicks_by_slot(owners)
        if fill_tracks(states, cues, owners, index, first):
            index = clicks_by_slot(owners)
        confirm_tracks(states, cues, owners, index, confirmed, needed)

    def _thresholds(self, cues: np.ndarray, owners: np.ndarray, first: int) -> tuple[float, float]:
        """The score that starts a track, and the evidence that confirms one.

        Chance gives a train in about 5 exp(evidence) strays. Clicks that look like a whale's are evidence themselves.
        """
        if self.slow:
            return NEW_SCAN, 0.0
        animal, size = self.confirmed > self.machine, len(cues) - first
        scan = size <= SCAN_CLICKS and 2 * np.count_nonzero(cues["grouped"][first:]) > size
        if scan and not animal[owners[first:]].any():
            return NEW_SCAN, min(LONE_SCAN + EVIDENCE_PER_LOG_RATE * self._log_strays(cues, owners), FURTHER_ANIMAL)
        if np.count_nonzero(animal):
            return NEW_TRACK, FURTHER_ANIMAL
        needed = FIRST_ANIMAL + EVIDENCE_PER_LOG_RATE * self._log_strays(cues, owners)
        return NEW_TRACK, min(needed, FIRST_ANIMAL_AMONG_STRAYS)

    @staticmethod
    def _log_strays(cues: np.ndarray, owners: np.ndarray) -> float:
        return math.log1p(np.count_nonzero((owners == FREE) & (cues["source"] == 0)) * SECOND_US / WINDOW_US)

    def _sorting(self, now: float) -> Sorting:
        cues, names = self.cues, np.where(self.confirmed, self.names, NO_TRAIN)[self.owners]
        rows, sources_us = np.empty((2, len(cues)), np.int64)
        growing = np.zeros(SLOTS + 1, bool)
        size = _read_out(self._states, cues, self.owners, now, rows, sources_us, growing)
        sorting = Sorting(self._rows[rows[:size]], names[rows[:size]], sources_us[:size])
        self.machine *= self.confirmed
        if not self.has_tracks:
            return sorting
        live = int(cues["time"].searchsorted(now - LONGEST_WAIT_S))
        mark_machines(cues, self.owners, live, self.confirmed, self.machine)
        machines = frozenset(self.names[self.machine > 0].tolist())
        return sorting._replace(growing=frozenset(self.names[growing].tolist()), machines=machines)


@kernel
def _read_out(
    states: np.ndarray,
    cues: np.ndarray,
    owners: np.ndarray,
    now: float,
    rows: np.ndarray,
    sources_us: np.ndarray,
    growing: np.ndarray,
) -> int:
    """List the clicks that no other tracker has, and the time of any click that each repeats. Returns how many.

    Also mark the slots whose tracks may yet get more clicks.
    """
    size = 0
    for row in range(len(cues)):
        click = cues[row]
        if owners[row] != FREE:
            growing[owners[row]] |= now - click.time <= max(LONGEST_WAIT_S, LONGEST_FADE_PERIODS * states[row].period)
        if click.source != ELSEWHERE:
            source_us = cues[row - click.source].time_us if click.source <= row else FORGOTTEN_US
            rows[size], sources_us[size] = row, source_us if click.source else 0
            size += 1
    return size
