"""Repeats of a click, which must not pass for further evidence. The tracker finds echoes better, but seconds later."""

import numpy as np

from clickwatch.groups.cues import POSSIBLE
from clickwatch.groups.habits import Habits
from clickwatch.groups.machines import LEAST_CLICKS
from clickwatch.values.jit import kernel
from clickwatch.values.time import SECOND_US

ECHO_DB = 4  # a click that is this much weaker than one just before may be its echo
SAME_LAG_US = 2_500  # by which the swimming and the waves change an echo's lag from one click to the next
LONGEST_LAG_US = 1_500_000  # from the surface, to a hydrophone 1,100 m down
FEW_CLICKS = 100  # among more, too many would keep a lag by chance


def possible(cues: np.ndarray, habits: Habits) -> np.ndarray:
    """The clicks that may be the group's, without those that only repeat the one before."""
    return cues.take(first_arrivals(cues, habits.repeat_s * SECOND_US, habits.echo_s * SECOND_US))


def steady_echoes(run: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """Which clicks keep the same lag from three of a run's in a row."""
    times_us, run_us, echoes = cues["time_us"], run["time_us"], np.zeros(len(cues), bool)
    if len(run) + LEAST_CLICKS <= len(cues) <= FEW_CLICKS:
        lags_us = times_us - run_us[1:-1, None]
        wanted_us = lags_us + np.stack([run_us[:-2], run_us[2:]])[:, :, None]
        rows = times_us.searchsorted(wanted_us - SAME_LAG_US).clip(max=len(cues) - 1)
        steady = (np.abs(times_us[rows] - wanted_us) < SAME_LAG_US).all(axis=0)
        steady &= (np.abs(lags_us) < LONGEST_LAG_US) & (lags_us != 0)
        echoes[rows[:, steady]] = True
        echoes |= steady.any(axis=0)
    return echoes


@kernel
def first_arrivals(cues: np.ndarray, repeat_us: float, echo_us: float) -> np.ndarray:
    rows, count = np.empty(len(cues), np.int64), 0
    for row in range(len(cues)):
        if cues[row].chance < POSSIBLE:
            continue
        if count:
            last = cues[rows[count - 1]]
            lag_us, rise_db = cues[row].time_us - last.time_us, cues[row].energy_db - last.energy_db
            if lag_us < repeat_us and rise_db > ECHO_DB:
                rows[count - 1] = row
            if lag_us < repeat_us or (lag_us < echo_us and rise_db < -ECHO_DB):
                continue
        rows[count] = row
        count += 1
    return rows[:count]
