"""Faults of the input that leave it unable to hear, though samples keep coming."""

import numpy as np
from numba import int32

from clickwatch.detect.background import SPREAD, count_under
from clickwatch.values.audio import CLIPPED, TOO_CLIPPED
from clickwatch.values.clicks import FAULTS
from clickwatch.values.jit import helper
from clickwatch.values.lanes import LANES, equal, load

SOUND, CLIPPING, DITHER, REPEATED = range(1 + len(FAULTS))
FLAT_SHARE = 0.2  # of samples at the frame's own extremes, which is clipping at any level
PROBES = len(SPREAD)  # samples in which the extremes and the different values are sought
DITHER_VALUES = 5  # two steps either side of zero hold no sound
LONGEST_BUFFER = 2**15  # samples; sound cards and recorders use buffers of 2**6 to 2**14
PATTERN = 16  # samples that must recur exactly; the faintest noise does so once in a million searches
AT_ONCE = 2  # of those, which are enough to rule out nearly every place


@helper
def level_fault(frame: np.ndarray, scratch: np.ndarray) -> int:
    if len(frame) - count_under(frame, np.float32(CLIPPED)) > TOO_CLIPPED * len(frame):
        return CLIPPING
    if _has_few_values(frame, scratch):
        return DITHER
    lowest = highest = frame[0]
    for value in frame[:: len(frame) // PROBES + 1]:
        lowest, highest = min(lowest, value), max(highest, value)
    return CLIPPING if _count_equal(frame, lowest) + _count_equal(frame, highest) > FLAT_SHARE * len(frame) else SOUND


@helper
def repeats(history: np.ndarray) -> bool:
    """Whether the last samples have come before. There must be room for LANES after them."""
    last = len(history) - PATTERN
    if last <= 0 or _count_equal(history[last:], history[last]) == PATTERN:
        return False
    for start in range(0, last, LANES):
        places, k = -1 if last - start >= LANES else (1 << last - start) - 1, 0  # a bit for each that matches so far
        while places and k < PATTERN:
            for _ in range(AT_ONCE):
                places &= equal(load(history, start + k), history[last + k])
                k += 1
        if places:
            return True
    return False


@helper
def is_constant(values: np.ndarray) -> bool:
    return values[0] == values[len(values) // 2] and _count_equal(values, values[0]) == len(values)


@helper
def _has_few_values(frame: np.ndarray, seen: np.ndarray) -> bool:
    count = 0
    for place in SPREAD:
        seen[count] = frame[int(place * len(frame))]
        count += _count_equal(seen[:count], seen[count]) == 0
        if count > DITHER_VALUES:
            return False
    return True


@helper
def _count_equal(values: np.ndarray, value: np.float32) -> int:
    count = int32(0)
    for i in range(len(values)):
        count = int32(count + int32(values[i] == value))
    return int(count)
