"""Which clicks belong to which track. Tracks live in numbered slots, and `owners` holds each click's slot."""

import numpy as np
from numba import uint64

from clickwatch.values.jit import array_helper, helper, variable

FIRST, FORWARD, BACKWARD = variable(0), variable(1), variable(-1)  # a place among a track's clicks; ways along them
FREE = variable(-1)  # the owner of a click that is in no track
# These two bound the work, and leave room for a dozen animals and echoes that are not yet known as such.
SLOTS = 96  # tracks with clicks in the window
MOST_LIVE = 24  # tracks followed at once


@array_helper
def clicks_by_slot(owners: np.ndarray) -> np.ndarray:
    """An index for `clicks_of`: where each slot's rows begin, and then the rows. A counting sort."""
    index = np.empty(SLOTS + 2 + len(owners), np.int64)
    for slot in range(SLOTS + 2):
        index[slot] = 0
    index[0] = SLOTS + 2
    for owner in owners:
        index[uint64(owner + 1)] += 1
    for slot in range(SLOTS + 1):
        index[slot + 1] += index[slot]
    for row in range(len(owners) - 1, -1, -1):
        begin = uint64(owners[uint64(row)] + 1)  # unsigned, since numba would test each index for being negative
        index[begin] -= 1
        index[uint64(index[begin])] = row
    return index


@array_helper
def clicks_of(index: np.ndarray, slot: int) -> np.ndarray:
    """The rows of a slot's clicks, or of the FREE ones, in time order."""
    return index[index[slot + 1] : index[slot + 2]]


@helper
def count_before(rows: np.ndarray, row: int) -> int:
    """How many of these sorted rows come before `row`."""
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) >> 1
        if rows[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low
