"""A train's usual interval, and its buzzes."""

from typing import NamedTuple

import numpy as np

from clickwatch.values.time import SECOND_US

BUZZ_CLICKS, BUZZ_BREAK = 10, 10  # a buzz is defined as this many intervals, with no pause of this many `buzz_ici_s`
SAME_PACE = 0.15  # buzzes that meet are one if their intervals differ by less than this share
REGULAR_INTERVALS = 3  # the fewest outside buzzes whose median can ignore an outlier


class Buzz(NamedTuple):
    start_us: int
    end_us: int
    interval_us: float
    name: int  # of its train


def usual_interval_s(times_us: np.ndarray, buzzes: list[Buzz]) -> float:
    """The median, leaving out buzzes: they have so many clicks that they would hide the interval of the type."""
    intervals = regular = times_us[1:] - times_us[:-1]
    if buzzes:
        buzzing = [(times_us[:-1] >= buzz.start_us) & (times_us[1:] <= buzz.end_us) for buzz in buzzes]
        regular = intervals[~np.any(buzzing, axis=0)]
    return _median(regular if len(regular) >= REGULAR_INTERVALS else intervals) / SECOND_US


def buzzes_of(times_us: np.ndarray, name: int, buzz_ici_s: float) -> list[Buzz]:
    """Each run of short intervals in a train. A few missed clicks do not end a run."""
    intervals, longest_us = times_us[1:] - times_us[:-1], buzz_ici_s * SECOND_US
    short = (intervals < longest_us).nonzero()[0]
    if len(short) < BUZZ_CLICKS:
        return []
    runs = np.split(short, np.flatnonzero(np.diff(times_us[short + 1]) > BUZZ_BREAK * longest_us) + 1)
    return [
        Buzz(int(times_us[run[0]]), int(times_us[run[-1] + 1]), _median(intervals[run]), name)
        for run in runs
        if len(run) >= BUZZ_CLICKS
    ]


def distinct_buzzes(buzzes: list[Buzz], buzz_ici_s: float) -> list[Buzz]:
    """Join those that meet at one pace: a buzz that came by two paths, or that passed from one train to another."""
    distinct: list[Buzz] = []
    for buzz in sorted(buzzes):
        for place, earlier in enumerate(distinct):
            meets = buzz.start_us - earlier.end_us < BUZZ_BREAK * buzz_ici_s * SECOND_US
            if meets and abs(buzz.interval_us - earlier.interval_us) < SAME_PACE * earlier.interval_us:
                distinct[place] = earlier._replace(end_us=max(earlier.end_us, buzz.end_us))
                break
        else:
            distinct.append(buzz)
    return distinct


def _median(values: np.ndarray) -> float:
    """NumPy's takes five times as long on a train's few values."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
