"""Every second or third click of a dolphin, or those few that look wrong, can pass for a slower whale's."""

from math import exp

import numpy as np

from clickwatch.groups.cues import alike
from clickwatch.groups.habits import Habits
from clickwatch.groups.odds import ENOUGH
from clickwatch.groups.pulses import SERIES
from clickwatch.groups.rhythm import best_run
from clickwatch.groups.statistics import gaps, middle
from clickwatch.values.click_times import NONE, are_among, union
from clickwatch.values.time import SECOND_US

LONGEST_CODA = 10  # clicks
SHORTEST_US = 20_000.0  # interval in a dolphin's train, outside a buzz
MOST_TRAINS = 7


def is_quick(run: np.ndarray, habits: Habits) -> bool:
    return middle(gaps(run["time_us"])) < _quickest_us(run, habits)


def in_quick_trains(shown_us: np.ndarray, window: np.ndarray, habits: Habits) -> np.ndarray:
    """The clicks of long trains that are too quick for the group, if they hold most of the clicks that showed it."""
    if not (habits.usual_s[0] or habits.least_cycles):
        return NONE
    shown = window.take(window["time_us"].searchsorted(shown_us))
    left, quick_us = alike(shown, window.compress(window["pulses"] < SERIES))[1], NONE
    left["chance"] = 1  # whatever they look like
    for _ in range(MOST_TRAINS):
        rows, ratio = best_run(left, SHORTEST_US, 2 * _quickest_us(shown, habits), 1.0, 1.0)
        if ratio < ENOUGH:
            break
        if len(rows) > LONGEST_CODA and is_quick(left.take(rows), habits):
            quick_us = union([quick_us, left["time_us"][rows]])
        left = np.delete(left, rows)
    return quick_us if are_among(shown_us, quick_us).mean() > 0.5 else NONE


def _quickest_us(cues: np.ndarray, habits: Habits) -> float:
    return max(habits.usual_s[0], habits.least_cycles / exp(middle(cues["pitch"]))) * SECOND_US
