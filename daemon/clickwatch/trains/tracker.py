"""Follows the animals of one group by rhythm, level, spectrum and bearing together, revising recent decisions."""

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.cues import CUE, SLOW_GROUPS, fill_cues
from clickwatch.trains.initiation import NEW_TRACK_CLICKS
from clickwatch.trains.machines import mark_machines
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
        self._state_window.add_zeros(1)  # It has each click's track after that click. One more is working space.
        self._rows = NO_ROWS  # of each click among those of all groups, where the latest is -1
        # One entry more than there are slots, so that FREE indexes a slot that is never confirmed.
        self.names = np.full(SLOTS + 1, NO_TRAIN)
        self.confirmed, self.machine = np.zeros(SLOTS + 1, bool), np.zeros(SLOTS + 1, np.int64)
        self._grouped = np.zeros(SLOTS + 1)  # by how many the clicks that look like the group's are more than enough
        self.taken_us = NO_ROWS  # the times of its animals' clicks and echoes that do not look like the group's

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
            revise(self._state_window.records, cues, *tracks, len(cues) - len(rows), now, self._settings.max_echo_lag_s)
        self.taken_us = NO_ROWS
        return [self._sorting(now)] if len(cues) >= NEW_TRACK_CLICKS or self.has_tracks else []

    @property
    def has_tracks(self) -> bool:
        """That are confirmed."""
        return bool(np.count_nonzero(self.confirmed))

    def animals(self, detected: bool) -> np.ndarray:
        """For each slot, whether it holds an animal. With `detected`, enough of its clicks must be `grouped`."""
        animals = self.confirmed > self.machine
        return animals & (self._grouped > 0) if detected else animals

    def rows_before(self, time_us: int) -> int:
        return int(self.cues["time_us"].searchsorted(time_us))

    def _slide(self, clicks: Clicks, rows: np.ndarray, from_us: int) -> None:
        """Forget the clicks before a time, and add the new ones."""
        old = self.rows_before(from_us)
        for window in self._cue_window, self._state_window:
            window.forget(old)
            window.add_zeros(len(rows))
        self.cues, self.owners = self._cue_window.records, self.owners[old:]
        self._rows = np.concatenate([self._rows[old:], rows]) - len(clicks)
        if len(rows):
            fill_cues(self.cues[-len(rows) :], clicks, rows, self.origin_us, self._settings, self.group)
            self.owners = np.concatenate([self.owners, np.full(len(rows), FREE)])
        elif old:
            self.confirmed[:SLOTS] &= np.bincount(self.owners + 1, minlength=SLOTS + 1)[1:] > 0

    def _sorting(self, now: float) -> Sorting:
        columns, growing = np.empty((4, len(self.cues)), np.int64), np.zeros(SLOTS + 1, bool)
        tracks = self.owners, self.names, self.confirmed, self.machine, self._grouped
        size, taken = _read_out(self._state_window.records, self.cues, *tracks, self._rows, now, columns, growing)
        self.taken_us = columns[3, :taken]
        growing_names, machines = self.names[growing].tolist(), self.names[self.machine > 0].tolist()
        return Sorting(columns[0, :size], columns[1, :size], columns[2, :size], set(growing_names), set(machines))


@kernel
def _read_out(
    states: np.ndarray,
    cues: np.ndarray,
    owners: np.ndarray,
    names: np.ndarray,
    confirmed: np.ndarray,
    machine: np.ndarray,
    grouped: np.ndarray,
    rows: np.ndarray,
    now: float,
    columns: np.ndarray,
    growing: np.ndarray,
) -> tuple[int, int]:
    """Fill in the columns of a `Sorting` for the clicks that no other tracker has, and in one more, `taken_us`.

    Returns the lengths of both. Also marks the slots whose tracks may yet get more clicks, or are machines'.
    """
    size = taken = 0
    for slot in range(SLOTS + 1):
        grouped[slot] = 0
    for row in range(len(cues)):
        click, slot = cues[row], owners[row]
        if confirmed[slot]:
            growing[slot] |= now - click.time <= max(LONGEST_WAIT_S, LONGEST_FADE_PERIODS * states[row].period)
            grouped[slot] += click.grouped - GROUP_SHARE
        if click.source != ELSEWHERE:
            source_us = cues[row - click.source].time_us if click.source <= row else FORGOTTEN_US
            columns[0, size], columns[1, size] = rows[row], names[slot] if confirmed[slot] else NO_TRAIN
            columns[2, size], size = source_us if click.source else 0, size + 1
    mark_machines(cues, owners, now - LONGEST_WAIT_S, confirmed, machine)
    for row in range(len(cues)):
        if not cues[row].grouped:
            slot = owners[row] if owners[row] != FREE else owners[max(row - cues[row].source, 0)]
            columns[3, taken] = cues[row].time_us
            taken += confirmed[slot] > machine[slot] and grouped[slot] > 0
    return size, taken
