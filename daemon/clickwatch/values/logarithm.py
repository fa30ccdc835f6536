"""A logarithm for hot loops. The C library's is a call, which stops a loop from being vectorised."""

import numpy as np

from clickwatch.values.jit import helper

FRACTION_BITS = 23  # of a float32, under its exponent
ROOT_HALF_BITS = np.float32(0.5**0.5).view(np.int32)
ONE, LOG_2 = np.float32(1), np.float32(np.log(2))
DB_PER_LOG = np.float32(10 / np.log(10))  # of a power
SERIES = tuple(np.float32(2 / power) for power in (1, 3, 5, 7))  # of log((1 + z) / (1 - z)), in odd powers of z


@helper
def quick_log(value: np.float32) -> np.float32:
    """The natural logarithm, to the precision of a float32. The value must be finite and over 1e-37."""
    bits = np.float32(value).view(np.int32)
    doublings = np.int32(bits - ROOT_HALF_BITS) >> FRACTION_BITS
    rest = np.int32(bits - (doublings << FRACTION_BITS)).view(np.float32)  # within a factor of √2 of 1
    z = (rest - ONE) / (rest + ONE)
    square = z * z
    series = SERIES[0] + square * (SERIES[1] + square * (SERIES[2] + square * SERIES[3]))
    return np.float32(doublings) * LOG_2 + z * series
