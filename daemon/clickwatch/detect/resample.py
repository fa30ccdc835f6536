"""Band-passing and resampling, to a whole number of quarters of the sample rate.

A band-pass has fewest taps at the lower rate. So it is part of the filter that raises a rate, and it follows a short
low-pass that lowers one.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.detect.filters import FIR, KAISER_BETA, REACH_CYCLES, WIDEST_EDGE_HZ, apply, band_pass, packed
from clickwatch.values.jit import helper
from clickwatch.values.lanes import LANES, load_alternate, store

TOP = 0.9  # of the band's top, where the gain has halved
TOP_EDGE = 1 / 6  # of the band's top; the edge there is at most about this wide, so it ends by half the rate
EDGE_CYCLES = 1.5  # a low-pass must reach this many cycles of its edge's width


class Resampler(NamedTuple):
    phases: np.ndarray  # a FIR for each new sample of a group, whose offsets are into `rows`
    guard: int  # old samples that they reach to either side
    last: np.ndarray  # one FIR, at the new rate
    margin: int  # its reach
    rows: np.ndarray  # one for each old sample of a group, so that a tap meets many groups' side by side
    scratch: np.ndarray
    resampled: np.ndarray  # before the last filter


def resampler(rate: int, low_hz: float, high_hz: float, quarters: int, reach: int) -> Resampler:
    """One that makes up to `reach` new samples on either side."""
    group, made = (4, quarters) if quarters % 2 else (2, quarters // 2)  # old samples, and the new ones they give
    new_rate, top_hz = rate * made / group, max(TOP * high_hz, (low_hz + high_hz) / 2)
    if new_rate < rate:
        guard = ceil(EDGE_CYCLES * rate / (new_rate - 2 * high_hz))  # from the band's top to what aliases onto it
        taps, last = _phase_taps(group, made, guard, 0, new_rate / rate), band_pass(new_rate, low_hz, top_hz)
    else:
        guard = ceil(REACH_CYCLES * rate / min(low_hz, WIDEST_EDGE_HZ, TOP_EDGE * high_hz))
        taps = _phase_taps(group, made, guard, 2 * low_hz / rate, 2 * top_hz / rate)
        last = packed(np.zeros(1, int), np.ones(1))
    reach += last.reach
    row, places = 2 * ceil(reach / made) + taps.shape[1] // group + 1 + LANES, np.arange(taps.shape[1])
    phases = np.array([packed(places % group * row + places // group, weights) for weights in taps], FIR)
    room = (np.zeros(size, np.float32) for size in ((group, row), 2 * row + LANES, 2 * reach + LANES))
    return Resampler(phases, guard, np.array([last], FIR), int(last.reach), *room)


def _phase_taps(group: int, made: int, guard: int, low: float, high: float) -> np.ndarray:
    """A row for each new sample of a group. The edges are shares of half the old rate."""
    lags = np.arange(-guard, guard + group) - np.arange(made)[:, None] * group / made
    window = np.i0(KAISER_BETA * np.sqrt((1 - (lags / guard) ** 2).clip(0))) * (np.abs(lags) <= guard)
    taps = (high * np.sinc(high * lags) - low * np.sinc(low * lags)) * window
    sums = taps.sum(axis=1, keepdims=True)  # a DC offset must pass every phase alike, or vanish
    return (taps - sums / window.sum(axis=1, keepdims=True) * window) / window.max() if low else taps / sums


@helper
def raw_reach(resampler: Resampler, reach: int) -> int:
    """How many old samples on either side it takes to make `reach` new ones."""
    groups = -(-(reach + resampler.margin) // len(resampler.phases))
    return len(resampler.rows) * (groups + 2) + resampler.guard


@helper
def resample(resampler: Resampler, raw: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, whose length is odd, so that its middle is the middle of `raw`.

    There must be room for LANES after `out`, and for twice that after `raw`.
    """
    rows, sums, resampled = resampler.rows, resampler.scratch, resampler.resampled
    group, made, reach = len(rows), len(resampler.phases), len(out) // 2 + resampler.margin
    half = -(-reach // made)  # in groups
    _deal(raw, len(raw) // 2 - group * half - resampler.guard, rows, 2 * half + 2 + 2 * resampler.guard // group, sums)
    for phase in range(made):
        skipped, at = divmod(phase + reach - half * made, made)
        count = (2 * reach - at + made) // made
        apply(resampler.phases[phase], rows[0], -skipped, (sums if made > 1 else resampled)[:count])
        if made > 1:
            for i in range(count):
                resampled[uint64(at + i * made)] = sums[i]
    apply(resampler.last[0], resampled, resampler.margin, out)


@helper
def _deal(raw: np.ndarray, first: int, rows: np.ndarray, count: int, scratch: np.ndarray) -> None:
    """Give samples to two or four rows in turn, until each has `count`."""
    for place in range(2):
        if len(rows) == 2:
            _take_alternate(raw, first + place, rows[place, :count])
        else:
            _take_alternate(raw, first + place, scratch[: 2 * count])
            for later in range(2):
                _take_alternate(scratch, later, rows[place + 2 * later, :count])


@helper
def _take_alternate(x: np.ndarray, start: int, y: np.ndarray) -> None:
    for i in range(0, len(y), LANES):
        store(y, i, load_alternate(x, start + 2 * i))
