"""Follows the animals of one group by rhythm, level, spectrum and bearing together, revising recent decisions."""

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.cues import CUE, SLOW_GROUPS, fill_cues
from clickwatch.trains.initiation import NEW_TRACK_CLICKS
from clickwatch.trains.machines import mark_pingers, mark_propellers
from clickwatch.trains.model import TRACK
from clickwatch.trains.revision import revise
from clickwatch.trains.rhythm import LONGEST_FADE_PERIODS
from clickwatch.trains.slots import FREE, SLOTS
from clickwatch.trains.stream import FORGOTTEN_US, GROUP_SHARE, NO_ROWS, NO_TRAIN, WINDOW_US, Sorting
from clickwatch.trains.window import Window
from clickwatch.values.click_times import are_among
from clickwatch.values.clicks import Clicks
from clickwatch.values.jit import kernel
from clickwatch.values.time import SECOND_US

ELSEWHERE = 2**30  # the `source` of a click that another group's tracker has taken; like an echo, it is then left alone
LONGEST_WAIT_S = 4.0  # by then a silent track can no longer be resumed or joined, unless it is very slow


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
        cues, now = self.cues, (until_us - self.origin_us) / SECOND_US
        if len(rows):
            tracks = self.owners, self.names, self.confirmed, self.machine
            revise(self._states, cues, *tracks, len(cues) - len(rows), now, self._settings.max_echo_lag_s)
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

    def _sorting(self, now: float) -> Sorting:
        columns, growing, beats_hz = np.empty((3, len(self.cues)), np.int64), np.zeros(SLOTS + 1, bool), np.zeros(SLOTS)
        tracks = self.owners, self.names, self.confirmed, self.machine
        size = _read_out(self._states, self.cues, *tracks, self._rows, now, columns, growing, beats_hz)
        mark_propellers(self.cues, self.owners, beats_hz, self.machine)
        growing_names, machines = (frozenset(self.names[some].tolist()) for some in (growing, self.machine > 0))
        return Sorting(columns[0, :size], columns[1, :size], columns[2, :size], growing_names, machines)


@kernel
def _read_out(
    states: np.ndarray,
    cues: np.ndarray,
    owners: np.ndarray,
    names: np.ndarray,
    confirmed: np.ndarray,
    machine: np.ndarray,
    rows: np.ndarray,
    now: float,
    columns: np.ndarray,
    growing: np.ndarray,
    beats_hz: np.ndarray,
) -> int:
    """Fill in the columns of a `Sorting` for the clicks that no other tracker has, and return how many there are.

    Also mark the slots whose tracks may yet get more clicks, and test the tracks for machines.
    """
    size = 0
    for row in range(len(cues)):
        click, slot = cues[row], owners[row]
        if confirmed[slot]:
            growing[slot] |= now - click.time <= max(LONGEST_WAIT_S, LONGEST_FADE_PERIODS * states[row].period)
        if click.source != ELSEWHERE:
            source_us = cues[row - click.source].time_us if click.source <= row else FORGOTTEN_US
            columns[0, size], columns[1, size] = rows[row], names[slot] if confirmed[slot] else NO_TRAIN
            columns[2, size], size = source_us if click.source else 0, size + 1
    mark_pingers(cues, owners, now - LONGEST_WAIT_S, confirmed, machine, beats_hz)
    return size
