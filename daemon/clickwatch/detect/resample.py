"""Band-passing and resampling in one filter, to a whole number of quarters of the sample rate."""

from math import ceil

import numpy as np
from numba import uint64

from clickwatch.detect.filters import KAISER_BETA, REACH_CYCLES, WIDEST_EDGE_HZ
from clickwatch.values.jit import helper
from clickwatch.values.lanes import LANES, add_scaled, load, store, zeros

GROUP = 4  # samples in, for each `quarters` out
TOP = 0.9  # of the band's top, where the gain has halved
TOP_EDGE = 1 / 6  # of the band's top; the edge there is at most about this wide, so it ends by half the rate


def resampling_taps(rate: int, low_hz: float, high_hz: float, quarters: int) -> np.ndarray:
    """A row for each new sample of a group. The group begins at the old sample `_guard` places along the rows."""
    guard = ceil(REACH_CYCLES * rate / min(low_hz, WIDEST_EDGE_HZ, TOP_EDGE * high_hz))
    lags = np.arange(-guard, guard + GROUP) - np.arange(quarters)[:, None] * GROUP / quarters
    window = np.i0(KAISER_BETA * np.sqrt((1 - (lags / guard) ** 2).clip(0))) * (np.abs(lags) <= guard)
    low, high = 2 * low_hz / rate, 2 * max(TOP * high_hz, (low_hz + high_hz) / 2) / rate
    taps = (high * np.sinc(high * lags) - low * np.sinc(low * lags)) * window
    leak = taps.sum(axis=1, keepdims=True) / window.sum(axis=1, keepdims=True)  # taken out, so that DC offsets vanish
    return ((taps - leak * window) / window.max()).astype(np.float32)


def raw_reach(taps: np.ndarray, reach: int) -> int:
    """How many old samples on either side it takes to make `reach` new ones."""
    return GROUP * (ceil(reach / len(taps)) + 2) + _guard(taps)


def room(taps: np.ndarray, reach: int) -> int:
    """A length that is enough for the scratch array and for the result, with LANES to spare."""
    return 2 * max(reach, raw_reach(taps, reach)) + 2 * LANES + 1


@helper
def _guard(taps: np.ndarray) -> int:
    return (taps.shape[1] - GROUP) // 2


@helper
def resample(taps: np.ndarray, raw: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, whose length is odd, so that its middle is the middle of `raw`."""
    quarters, reach = len(taps), len(out) // 2
    half = -(-reach // quarters)  # in groups
    groups, first = 2 * half + 1, len(raw) // 2 - GROUP * half - _guard(taps)
    # Every fourth sample goes in one row, so that a tap meets its samples of many groups side by side.
    row = groups + taps.shape[1] // GROUP
    for group in range(row):
        for place in range(GROUP):
            scratch[uint64(place * row + group)] = raw[uint64(first + GROUP * group + place)]
    sums = scratch[GROUP * row + LANES :]
    for start in range(0, groups, LANES):
        for phase in range(quarters):
            total = zeros()
            for tap in range(taps.shape[1]):
                total = add_scaled(total, taps[phase, tap], load(scratch, tap % GROUP * row + tap // GROUP + start))
            store(sums, 0, total)
            for lane in range(LANES):
                at = (start + lane - half) * quarters + phase + reach
                if 0 <= at < len(out):
                    out[uint64(at)] = sums[lane]
