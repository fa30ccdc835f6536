"""Two faults of GPS receivers that pass the checksum: a jump in place, and a date from before the week rollover."""

from math import isnan

import numpy as np

from clickwatch.navigation.nmea import DAY_US, FASTEST_KN, Reading
from clickwatch.values.fixes import KNOT_M_S
from clickwatch.values.time import SECOND_US
from clickwatch.vessel.earth import offset

ROLLOVER_US = 1024 * 7 * DAY_US  # GPS counts weeks in ten bits
NEAR_US = 366 * DAY_US  # a corrected date must come this close to the known one
SCATTER_M = 50  # between honest fixes of a ship at rest
LONGEST_JUMP = 60  # fixes; a new place that holds for longer is believed


class Reachable:
    """Says of each fix in turn whether the ship could have got there.

    The fix that it is judged from may itself have been wild, so rejected fixes that agree with one another take over
    once they outnumber those before them.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._last = self._rival = Reading(0)
        self._count = self._rival_count = 0

    def __call__(self, fix: Reading) -> bool:
        if isnan(fix.latitude):
            return True
        if not _within_reach(self._last, fix):
            self._rival_count = self._rival_count + 1 if _within_reach(self._rival, fix) else 1
            self._rival = fix
            if self._rival_count <= min(self._count, LONGEST_JUMP):
                self.dropped += 1
                return False
            self._count = self._rival_count - 1
        self._last, self._count, self._rival_count = fix, self._count + 1, 0
        return True


def _within_reach(before: Reading, after: Reading) -> bool:
    if isnan(before.latitude):
        return True
    metres = abs(offset((before.latitude, before.longitude), (after.latitude, after.longitude)))
    return metres <= SCATTER_M + FASTEST_KN * KNOT_M_S * abs(after.time_us - before.time_us) / SECOND_US


def after_rollover(time_us: np.ndarray | int, known_us: int) -> np.ndarray:
    """Times that are a whole number of rollovers before a known one, moved up to it. Others stay."""
    moved_us = time_us + np.maximum((known_us - time_us + ROLLOVER_US // 2) // ROLLOVER_US, 0) * ROLLOVER_US
    return np.where((np.abs(moved_us - known_us) < NEAR_US) & (time_us > NEAR_US), moved_us, time_us)
