"""A sperm whale's click bounces to and fro in its head, so it comes out as ever weaker pulses at one spacing."""

import numpy as np

from clickwatch.values.jit import helper

SHORTEST_US, LONGEST_US = 1_800, 10_000  # between pulses, from a calf to the largest male
SAME_US = 200  # by which one whale's measured spacings differ
WEAKER_DB = 3  # each pulse than the one before
SERIES = 3  # pulses, the first included. Two are any sound and its echo.
BY_CHANCE = SAME_US / (LONGEST_US - SHORTEST_US)  # that two unrelated spacings are the same


def same_spacing(cues: np.ndarray) -> np.ndarray:
    """The most of these that could be from one head."""
    spacings_us = np.sort(cues["spacing_us"])
    least_us = spacings_us[(spacings_us.searchsorted(spacings_us + SAME_US, "right") - np.arange(len(cues))).argmax()]
    return cues.compress((cues["spacing_us"] >= least_us) & (cues["spacing_us"] <= least_us + SAME_US))


@helper
def pulses_of(table: np.ndarray, first: int) -> tuple[int, int]:
    """How many such pulses begin at this row, up to SERIES, and their spacing."""
    second = _next_pulse(table, first, LONGEST_US)
    if second == first:
        return 1, 0
    spacing_us = table[second].time_us - table[first].time_us
    third = _next_pulse(table, second, 3 * spacing_us // 2)
    return 2 + (abs(table[third].time_us - table[second].time_us - spacing_us) < SAME_US), spacing_us


@helper
def _next_pulse(table: np.ndarray, row: int, within_us: int) -> int:
    """The loudest that follows, if it is weaker, or else the row itself."""
    best = row
    for later in range(row + 1, len(table)):
        lag_us = table[later].time_us - table[row].time_us
        if lag_us > within_us:
            break
        if lag_us >= SHORTEST_US and (best == row or table[later].level_db > table[best].level_db):
            best = later
    return best if table[best].level_db < table[row].level_db - WEAKER_DB else row
