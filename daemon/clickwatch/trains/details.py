"""What a `train` event says besides its clicks."""

import numpy as np

from clickwatch.values.clicks import Clicks
from clickwatch.values.time import SECOND_US

BUZZ_CLICKS = 10


def describe(part: Clicks, train_times_us: np.ndarray, buzz_ici_s: float) -> tuple[float, list[list[int]]]:
    """A part's median interval, and its buzzes. `train_times_us` adds the train's clicks on either side of it."""
    first, stop = train_times_us.searchsorted((part.time_us[0], part.time_us[-1] + 1))
    intervals = np.diff(train_times_us) / SECOND_US
    buzzing, buzzes = np.zeros(len(intervals), bool), []
    for start, end in _buzzes(intervals, buzz_ici_s):
        buzzing[start:end] = True
        if first <= start < stop:  # a buzz that crosses into the next part is counted once, where it starts
            buzzes.append([int(train_times_us[start]), int(train_times_us[end])])
    around = slice(max(first - 1, 0), stop)
    # A buzz has so many clicks that it would hide the interval by which a type is known.
    regular = intervals[around][~buzzing[around]]
    typical = regular if len(regular) >= 3 else intervals[around]
    return float(np.median(typical)), buzzes


def _buzzes(intervals: np.ndarray, buzz_ici_s: float) -> list[tuple[int, int]]:
    """First and last click of each run of short intervals. A few missed clicks do not end a run."""
    short = np.flatnonzero(intervals < buzz_ici_s)
    if len(short) < BUZZ_CLICKS:
        return []
    elapsed = np.cumsum(intervals)[short]
    runs = np.split(short, np.flatnonzero(np.diff(elapsed) > 10 * buzz_ici_s) + 1)
    return [(run[0], run[-1] + 1) for run in runs if len(run) >= BUZZ_CLICKS]
