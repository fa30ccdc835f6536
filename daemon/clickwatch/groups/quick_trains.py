"""Every second or third click of a dolphin, or those few that look wrong, can pass for a slower whale's."""

from math import exp

import numpy as np

from clickwatch.groups import sperm
from clickwatch.groups.cues import alike
from clickwatch.groups.habits import Habits
from clickwatch.groups.machines import LEAST_CLICKS
from clickwatch.groups.odds import ENOUGH
from clickwatch.groups.pulses import SERIES
from clickwatch.groups.runs import Run, take_run
from clickwatch.groups.statistics import middle
from clickwatch.values.click_times import NONE, are_among, union
from clickwatch.values.time import SECOND_US

LONGEST_CODA = 10  # clicks
SHORTEST_US = 20_000.0  # interval in a dolphin's train, outside a buzz
MOST_TRAINS = 7
SCHOOL_PITCH = 0.5  # a dolphin's companions and echoes are this near its pitch


def is_too_quick(run: Run, habits: Habits, now_us: int, among_dolphins: bool) -> bool:
    """A quick run may be a sperm whale's coda only if it has ended soon, and its clicks have later pulses.

    Among dolphins that does not do, since a piece of their trains ends too, and the surface gives it a second pulse.
    """
    cues = run.cues
    if len(cues) < LEAST_CLICKS or not habits.usual_s[0] or not _is_quick(run, habits):
        return False
    has_ended = len(cues) <= LONGEST_CODA and now_us - cues["time_us"][-1] >= SECOND_US
    return among_dolphins or not has_ended or not sperm.paired(cues)


def unlike_school(run: Run) -> np.ndarray:
    """The clicks that a dolphin's run leaves, bar those that its companions and echoes could account for."""
    rest = run.rest
    is_louder = rest["energy_db"] > run.cues["energy_db"].max()
    return rest.compress(is_louder | (np.abs(rest["pitch"] - run.pitch) > SCHOOL_PITCH))


def in_quick_trains(shown_us: np.ndarray, window: np.ndarray, habits: Habits) -> np.ndarray:
    """The clicks of long trains that are too quick for the group, if they hold most of the clicks that showed it."""
    if not (habits.usual_s[0] or habits.least_cycles):
        return NONE
    shown = window.take(window["time_us"].searchsorted(shown_us))
    left, quick_us = alike(shown, window.compress(window["pulses"] < SERIES))[1], NONE
    left["chance"] = 1  # whatever they look like
    longest_us = 2 * _quickest_us(middle(shown["pitch"]), habits)
    for _ in range(MOST_TRAINS):
        run = take_run(left, SHORTEST_US, longest_us, 1.0, 1.0)
        if run.evidence < ENOUGH:
            break
        if len(run.cues) > LONGEST_CODA and _is_quick(run, habits):
            quick_us = union([quick_us, run.cues["time_us"]])
        left = run.rest
    return quick_us if are_among(shown_us, quick_us).mean() > 0.5 else NONE


def _is_quick(run: Run, habits: Habits) -> bool:
    return run.interval_us < _quickest_us(run.pitch, habits)


def _quickest_us(pitch: float, habits: Habits) -> float:
    return max(habits.usual_s[0], habits.least_cycles / exp(pitch)) * SECOND_US
