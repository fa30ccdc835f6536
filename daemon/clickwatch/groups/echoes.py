"""Repeats of a click, which must not pass for further evidence. The tracker finds echoes better, but seconds later."""

import numpy as np

from clickwatch.groups.cues import CUE, POSSIBLE
from clickwatch.groups.habits import Habits
from clickwatch.groups.machines import LEAST_CLICKS
from clickwatch.values.jit import helper, kernel, variable
from clickwatch.values.time import SECOND_US

ECHO_DB = 4  # a click that is this much weaker than one just before may be its echo
SAME_LAG_US = 2_500  # by which the swimming and the waves change an echo's lag from one click to the next
LONGEST_LAG_US = 1_500_000  # from the surface, to a hydrophone 1,100 m down
FEW_CLICKS = 100  # among more, too many would keep a lag by chance
FIRST_ROW = variable(0)


def possible(cues: np.ndarray, habits: Habits) -> np.ndarray:
    """The clicks that may be the group's, without those that only repeat the one before."""
    return first_arrivals(cues, habits.repeat_s * SECOND_US, habits.echo_s * SECOND_US)


@helper
def mark_steady_echoes(run: np.ndarray, cues: np.ndarray, echoes: np.ndarray) -> None:
    """Mark the clicks that keep the same lag from three of a run's in a row."""
    if not len(run) + LEAST_CLICKS <= len(cues) <= FEW_CLICKS:
        return
    for place in range(1, len(run) - 1):
        before = after = FIRST_ROW
        for row in range(len(cues)):
            lag_us = cues[row].time_us - run[place].time_us
            if 0 < abs(lag_us) < LONGEST_LAG_US:
                before, is_before = _near(cues, before, run[place - 1].time_us + lag_us)
                after, is_after = _near(cues, after, run[place + 1].time_us + lag_us)
                if is_before and is_after:
                    echoes[before] = echoes[row] = echoes[after] = True


@helper
def _near(cues: np.ndarray, row: int, time_us: int) -> tuple[int, bool]:
    """The first click from `row` on that is not too early for this time, and whether it is near."""
    while row < len(cues) - 1 and cues[row].time_us < time_us - SAME_LAG_US:
        row += 1
    return row, abs(cues[row].time_us - time_us) < SAME_LAG_US


@kernel
def first_arrivals(cues: np.ndarray, repeat_us: float, echo_us: float) -> np.ndarray:
    kept, count = np.empty(len(cues), CUE), 0
    for row in range(len(cues)):
        if cues[row].chance < POSSIBLE:
            continue
        if count:
            last = kept[count - 1]
            lag_us, rise_db = cues[row].time_us - last.time_us, cues[row].energy_db - last.energy_db
            if lag_us < repeat_us and rise_db > ECHO_DB:
                kept[count - 1] = cues[row]
            if lag_us < repeat_us or (lag_us < echo_us and rise_db < -ECHO_DB):
                continue
        kept[count] = cues[row]
        count += 1
    return kept[:count]
