"""Band-passing and resampling in one filter, to a whole number of quarters of the sample rate."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.detect.filters import FIR, KAISER_BETA, REACH_CYCLES, WIDEST_EDGE_HZ, apply, packed
from clickwatch.values.jit import helper
from clickwatch.values.lanes import LANES

GROUP = 4  # samples in, for each `quarters` out
TOP = 0.9  # of the band's top, where the gain has halved
TOP_EDGE = 1 / 6  # of the band's top; the edge there is at most about this wide, so it ends by half the rate


class Resampler(NamedTuple):
    phases: np.ndarray  # a FIR for each new sample of a group, whose offsets are into `rows`
    guard: int  # old samples that they reach to either side
    rows: np.ndarray  # each holds every fourth old sample, so that a tap meets many groups' side by side
    sums: np.ndarray


def resampler(rate: int, low_hz: float, high_hz: float, quarters: int, reach: int) -> Resampler:
    """One that makes up to `reach` new samples on either side."""
    guard = ceil(REACH_CYCLES * rate / min(low_hz, WIDEST_EDGE_HZ, TOP_EDGE * high_hz))
    lags = np.arange(-guard, guard + GROUP) - np.arange(quarters)[:, None] * GROUP / quarters
    window = np.i0(KAISER_BETA * np.sqrt((1 - (lags / guard) ** 2).clip(0))) * (np.abs(lags) <= guard)
    low, high = 2 * low_hz / rate, 2 * max(TOP * high_hz, (low_hz + high_hz) / 2) / rate
    taps = (high * np.sinc(high * lags) - low * np.sinc(low * lags)) * window
    leak = taps.sum(axis=1, keepdims=True) / window.sum(axis=1, keepdims=True)  # taken out, so that DC offsets vanish
    half = ceil(reach / quarters)  # in groups
    row = 2 * half + len(lags[0]) // GROUP + 1 + LANES
    places = np.arange(len(lags[0]))
    offsets = places % GROUP * row + places // GROUP
    phases = np.array([packed(offsets, weights) for weights in (taps - leak * window) / window.max()], FIR)
    rows, sums = np.zeros((GROUP, row), np.float32), np.zeros(row, np.float32)
    return Resampler(phases, guard, rows, sums)


@helper
def raw_reach(guard: int, quarters: int, reach: int) -> int:
    """How many old samples on either side it takes to make `reach` new ones."""
    return GROUP * (-(-reach // quarters) + 2) + guard


@helper
def resample(resampler: Resampler, raw: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, whose length is odd, so that its middle is the middle of `raw`."""
    quarters, reach, rows, sums = len(resampler.phases), len(out) // 2, resampler.rows, resampler.sums
    half = -(-reach // quarters)  # in groups
    first = len(raw) // 2 - GROUP * half - resampler.guard
    for group in range(2 * half + 2 + resampler.guard // 2):
        for place in range(GROUP):
            rows[place, group] = raw[uint64(first + GROUP * group + place)]
    for phase in range(quarters):
        skipped, at = divmod(phase + reach - half * quarters, quarters)
        count = (len(out) - at + quarters - 1) // quarters
        apply(resampler.phases[phase], rows[0], -skipped, sums[:count])
        for i in range(count):
            out[uint64(at + i * quarters)] = sums[i]
