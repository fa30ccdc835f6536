"""Repeats of a click, which must not pass for further evidence. The tracker finds echoes better, but seconds later."""

from typing import Any

import numpy as np

from clickwatch.groups.cues import CUE, POSSIBLE
from clickwatch.groups.habits import Habits
from clickwatch.groups.machines import LEAST_CLICKS
from clickwatch.groups.pulses import SERIES
from clickwatch.values.jit import helper, kernel, variable
from clickwatch.values.time import SECOND_US

ECHO_DB = 4  # a click that is this much weaker than one just before may be its echo
ECHO_PITCH = 0.7  # an octave: an echo left the beam at another angle, but its pitch is within this of its click's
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


@helper
def _may_repeat(cue: Any, earlier: Any) -> bool:
    """An echo has about its click's pitch, and no series of pulses if that had only one."""
    return abs(cue.pitch - earlier.pitch) < ECHO_PITCH and (cue.pulses < SERIES or earlier.pulses > 1)


@kernel
def first_arrivals(cues: np.ndarray, repeat_us: float, echo_us: float) -> np.ndarray:
    """Each click is compared with the last that it may repeat, so that a louder animal's do not blank out another's."""
    kept, count = np.empty(len(cues), CUE), 0
    for cue in cues:
        if cue.chance < POSSIBLE:
            continue
        last = count - 1
        while last >= 0 and cue.time_us - kept[last].time_us < echo_us and not _may_repeat(cue, kept[last]):
            last -= 1
        if last >= 0 and cue.time_us - kept[last].time_us < echo_us:
            lag_us, rise_db = cue.time_us - kept[last].time_us, cue.energy_db - kept[last].energy_db
            if lag_us < repeat_us and rise_db > ECHO_DB:
                count -= 1
                for later in range(last, count):
                    kept[later] = kept[later + 1]
            elif lag_us < repeat_us or rise_db < -ECHO_DB:
                continue
        kept[count] = cue
        count += 1
    return kept[:count]
