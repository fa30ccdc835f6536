"""Counts impulses that come too fast for the band-pass to separate, and so would pass for background noise."""

import numpy as np
from numba import uint64

from clickwatch.detect.background import GOLDEN, count_under
from clickwatch.values.jit import kernel

PROBES = 61
STORM_SHARE = 0.08  # of the probes that fall on an impulse
STANDS_OUT = 10  # times the median: 7 standard deviations of Gaussian noise
QUIET_SAMPLES = 4  # between two impulses


@kernel
def count_impulses(raw: np.ndarray, least_step: float) -> int:
    """How many there are if they fill much of the time, else 0. The sharpest of filters still sees between them."""
    probes = np.empty(PROBES, np.float32)
    for probe in range(PROBES):
        probes[probe] = _bend(raw, 1 + int(probe * GOLDEN % 1 * (len(raw) - 2)))
    median = 0.0
    for probe in range(PROBES):
        if count_under(probes, probes[probe]) <= PROBES // 2:
            median = max(median, probes[probe])
    level = np.float32(STANDS_OUT * max(median, 2 * least_step))
    if PROBES - count_under(probes, level) < STORM_SHARE * PROBES:
        return 0
    count, last = 0, -QUIET_SAMPLES
    for i in range(1, len(raw) - 1):
        if _bend(raw, i) >= level:
            count += i - last > QUIET_SAMPLES
            last = i
    return count


@kernel
def _bend(raw: np.ndarray, i: int) -> np.float32:
    return abs(raw[uint64(i - 1)] - raw[uint64(i)] - raw[uint64(i)] + raw[uint64(i + 1)])
