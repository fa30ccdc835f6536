"""Which clicks belong to which track. Tracks live in numbered slots, and `owners` holds each click's slot."""

import numpy as np

from clickwatch.values.jit import kernel

FREE = -1  # the owner of a click that is in no track
# These two bound the work, and leave room for a dozen animals and their echoes.
SLOTS = 96  # tracks with clicks in the window
MOST_LIVE = 24  # tracks followed at once


@kernel
def clicks_by_slot(owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slot s holds the clicks `rows[starts[s] : starts[s + 1]]`, in time order. A counting sort."""
    starts, rows = np.empty(SLOTS + 2, np.int64), np.empty(len(owners), np.int64)
    for slot in range(SLOTS + 2):
        starts[slot] = 0
    for owner in owners:
        if owner != FREE:
            starts[owner + 2] += 1
    for slot in range(SLOTS):
        starts[slot + 2] += starts[slot + 1]
    for row in range(len(owners)):
        if owners[row] != FREE:
            rows[starts[owners[row] + 1]] = row
            starts[owners[row] + 1] += 1
    return starts, rows


@kernel
def count_before(rows: np.ndarray, row: int) -> int:
    """How many of these sorted rows come before `row`, which is usually near their end."""
    count = len(rows)
    while count and rows[count - 1] >= row:
        count -= 1
    return count
