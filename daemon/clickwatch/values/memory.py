"""Memory that is fresh from the system must be cleared first, which would take a tenth of a replay's time."""

import numpy as np

LARGEST_REUSED_BYTES = 30 * 2**20  # glibc learns from no block over 32 MiB


def reuse_freed_memory() -> None:
    """Having freed a block, glibc keeps twice its size for reuse; see M_MMAP_THRESHOLD in mallopt(3).

    The block is never written to, so it takes no memory itself.
    """
    np.empty(LARGEST_REUSED_BYTES, np.uint8)
