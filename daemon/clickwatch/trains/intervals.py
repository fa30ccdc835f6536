"""A train's usual interval, and its buzzes."""

import numpy as np

from clickwatch.values.time import SECOND_US

BUZZ_CLICKS, BUZZ_BREAK = 10, 10  # a buzz is defined as this many intervals, with no pause of this many `buzz_ici_s`
REGULAR_INTERVALS = 3  # the fewest outside buzzes whose median can ignore an outlier


def describe_intervals(
    times_us: np.ndarray, start_us: int, end_us: int, buzz_ici_s: float
) -> tuple[float, list[list[int]]]:
    """The median interval of the part of a train between two of its clicks, and the buzzes that start in that part."""
    first, stop = times_us.searchsorted((start_us, end_us + 1)).tolist()
    intervals = (times_us[1:] - times_us[:-1]) / SECOND_US
    buzzing, buzzes = np.zeros(len(intervals), bool), []
    for start, end in _buzzes(intervals, buzz_ici_s):
        buzzing[start:end] = True
        if first <= start < stop:
            buzzes.append([int(times_us[start]), int(times_us[end])])
    around = slice(max(first - 1, 0), stop)
    # A buzz has so many clicks that it would hide the interval by which a type is known.
    regular = intervals[around][~buzzing[around]]
    typical = np.sort(regular if len(regular) >= REGULAR_INTERVALS else intervals[around])
    return float(typical[len(typical) // 2] + typical[(len(typical) - 1) // 2]) / 2, buzzes


def _buzzes(intervals: np.ndarray, buzz_ici_s: float) -> list[tuple[int, int]]:
    """First and last click of each run of short intervals. A few missed clicks do not end a run."""
    short = (intervals < buzz_ici_s).nonzero()[0]
    if len(short) < BUZZ_CLICKS:
        return []
    elapsed = np.cumsum(intervals)[short]
    runs = np.split(short, np.flatnonzero(np.diff(elapsed) > BUZZ_BREAK * buzz_ici_s) + 1)
    return [(run[0], run[-1] + 1) for run in runs if len(run) >= BUZZ_CLICKS]
