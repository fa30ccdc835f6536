"""Short FIR filters. Unlike recursive ones they vectorise, and need no warm-up."""

from functools import lru_cache
from typing import Any

import numpy as np
from numba import uint64

from clickwatch.values.jit import helper, summing_helper
from clickwatch.values.lanes import (
    LANES,
    add,
    add_scaled,
    eight_on,
    first_lane,
    full,
    largest,
    load,
    multiply,
    pair_sums,
    reaching,
    store,
    sums_of_four,
    zeros,
)

Record = Any  # one row of a structured array, inside a kernel

KAISER_BETA = 4.5  # 50 dB down in the stop band
REACH_CYCLES = 1.2  # of the band's lowest frequency; the stop band then ends at 0.4 of it
WIDEST_EDGE_HZ = 20_000  # a band that starts higher still gets edges as steep as one that starts here
MOST_TAPS = 4_096  # the longest is a bearing's window, of up to 2.3 ms at 1.25 MHz
REGISTER = 16  # floats in a vector register, or in several; taps this far apart share most of what they load
DIGITAL_SILENCE = np.float32(1e-7)  # under any converter's noise, over a filter's rounding of a DC offset
PREFILTER_PAIRS = 3  # of taps, beside the middle one
ALTERNATE_REACH = 2 * PREFILTER_PAIRS  # of the one prefilter that `less_alternate_mean` works out
PREFILTER_MARGIN = 0.92  # lowers its threshold, since its gain is worked out for steady tones and clicks are brief

# y[i] is the sum of weight * x[i + offset] over the taps.
FIR = np.dtype(
    [
        ("reach", "i8"),
        ("taps", "i8"),
        ("coupled", "i8"),  # so many taps come first in twos, a REGISTER apart
        ("offsets", "i4", MOST_TAPS),
        ("weights", "f4", MOST_TAPS),
    ]
)


@lru_cache(maxsize=32)
def band_pass(rate: float, low_hz: float, high_hz: float) -> Record:
    """Linear phase, 6 dB down at both edges. A band that reaches half the rate makes a high-pass."""
    lags, window = _lags_and_window(rate, low_hz)
    low, high = 2 * low_hz / rate, 2 * high_hz / rate
    weights = (high * np.sinc(high * lags) - low * np.sinc(low * lags)) * window
    window = window * (np.abs(weights) > 1e-9)
    leak = (high - low + 2 * weights.sum()) / (1 + 2 * window.sum())  # taken out, so that DC offsets vanish
    return _mirrored(high - low - leak, lags, weights - leak * window, mirror=1)


@lru_cache(maxsize=32)
def quadrature(rate: float, low_hz: float, high_hz: float) -> Record:
    """The Hilbert transform of `band_pass`."""
    lags, window = _lags_and_window(rate, low_hz)
    low, high = 2 * np.pi * low_hz / rate, 2 * np.pi * high_hz / rate
    return _mirrored(0, lags, (np.cos(low * lags) - np.cos(high * lags)) / (np.pi * lags) * window, mirror=-1)


def gain(fir: Record, cycles_per_sample: np.ndarray) -> np.ndarray:
    """The amplitude response of a band-pass."""
    return np.cos(2 * np.pi * np.outer(cycles_per_sample, fir.offsets[: fir.taps])) @ fir.weights[: fir.taps]


@lru_cache(maxsize=32)
def prefilter(rate: float, low_hz: float, high_hz: float) -> Record:
    """Seven taps that say where a band-pass is worth running.

    At every frequency in the band they pass at least what the band-pass does, so a click that would trigger shows.
    Of high-passes and one resonance at the band's middle, this is the one that lets least noise through.
    """
    fir, cycles = band_pass(rate, low_hz, high_hz), np.linspace(low_hz, high_hz, 200) / rate
    taps, wanted = np.arange(-PREFILTER_PAIRS, PREFILTER_PAIRS + 1), gain(fir, cycles)
    choices = [(step, (taps == 0) * 1.0) for step in range(1, max(fir.reach // PREFILTER_PAIRS, 1) + 1)]
    choices.append((1, np.cos(2 * np.pi * cycles.mean() * taps) * np.hanning(len(taps) + 4)[2:-2]))
    scaled = []
    for step, weights in choices:
        weights = weights - weights.mean()
        share = (np.cos(2 * np.pi * step * np.outer(cycles, taps)) @ weights / wanted).min()
        scaled.append((step, weights / (PREFILTER_MARGIN * max(share, 1e-6))))
    step, weights = min(scaled, key=lambda choice: np.linalg.norm(choice[1]))
    return _mirrored(weights[PREFILTER_PAIRS], step * taps[taps > 0], weights[taps > 0], mirror=1)


def _lags_and_window(rate: float, low_hz: float) -> tuple[np.ndarray, np.ndarray]:
    reach = round(REACH_CYCLES * rate / min(low_hz, WIDEST_EDGE_HZ))
    return np.arange(1, reach + 1), np.kaiser(2 * reach + 1, KAISER_BETA)[reach + 1 :]


def _mirrored(centre: float, lags: np.ndarray, weights: np.ndarray, mirror: int) -> Record:
    """The weights are for earlier samples. Later ones get them times `mirror`."""
    return packed(np.concatenate([-lags, [0], lags]), np.concatenate([weights, [centre], mirror * weights]))


def packed(offsets: np.ndarray, weights: np.ndarray) -> Record:
    """A FIR of these taps, bar those whose weight is zero."""
    used = np.abs(weights) > 1e-9
    weight_at = dict(zip(offsets[used].tolist(), weights[used].tolist(), strict=True))
    single, coupled = set(weight_at), []
    for offset in sorted(weight_at):
        if offset in single and offset + REGISTER in single:
            coupled += [offset, offset + REGISTER]
            single -= {offset, offset + REGISTER}
    order = coupled + sorted(single)
    fir = np.zeros(1, FIR).view(np.recarray)[0]
    fir.reach, fir.taps, fir.coupled = np.abs(offsets).max(), len(order), len(coupled)
    fir.offsets[: len(order)], fir.weights[: len(order)] = order, [weight_at[offset] for offset in order]
    return fir


@helper
def apply(fir: Record, x: np.ndarray, start: int, y: np.ndarray) -> None:
    """Fill y with x filtered, from `start` on. Both need room for whole LANES, and x for the filter's reach too."""
    for i in range(0, len(y), LANES):
        store(y, i, filtered_lanes(fir, x, start + i))


@helper
def filtered_lanes(fir: Record, x: np.ndarray, start: int) -> Any:
    total = zeros()
    for couple in range(fir.coupled // 2):
        tap = uint64(2 * couple)
        at = start + fir.offsets[tap]
        total = add_scaled(total, fir.weights[tap], load(x, at))
        total = add_scaled(total, fir.weights[uint64(2 * couple + 1)], load(x, at + REGISTER))
    for single in range(fir.coupled, fir.taps):
        total = add_scaled(total, fir.weights[uint64(single)], load(x, start + fir.offsets[uint64(single)]))
    return total


@helper
def less_alternate_mean(x: np.ndarray, start: int) -> Any:
    """The output of the usual prefilter, divided by the weight of its six outer taps.

    This is quicker than `filtered_lanes`: a sample's three later taps are the earlier ones of the sample eight on.
    """
    earlier = add(add(load(x, start - 6), load(x, start - 4)), load(x, start - 2))
    beyond = add(add(load(x, start + LANES - 6), load(x, start + LANES - 4)), load(x, start + LANES - 2))
    return add_scaled(add(earlier, eight_on(earlier, beyond)), -6, load(x, start))


@helper
def halve(x: np.ndarray, y: np.ndarray, length: int) -> None:
    """Fill that much of y, and up to whole LANES, with the means of pairs.

    What aliases is weaker than it is in its own band, so that band reports it.
    """
    for i in range(0, length, LANES):
        store(y, i, multiply(full(0.5), pair_sums(load(x, 2 * i), load(x, 2 * i + LANES))))


@helper
def quarter(x: np.ndarray, y: np.ndarray, length: int) -> None:
    """Halve twice, in one pass."""
    for i in range(0, length, LANES):
        first, second, third = load(x, 4 * i), load(x, 4 * i + LANES), load(x, 4 * i + 2 * LANES)
        store(y, i, multiply(full(0.25), sums_of_four(first, second, third, load(x, 4 * i + 3 * LANES))))


@helper
def height(x: np.ndarray, start: int, stop: int) -> np.float32:
    """The largest magnitude. There must be room for LANES after `stop`."""
    peak = np.float32(0)
    for at in range(start, stop, LANES):
        peak = max(peak, largest(load(x, at), stop - at))
    return peak


@helper
def first_reaching(x: np.ndarray, start: int, stop: int, level: np.float32) -> int:
    """Where the magnitude first reaches a level, or else `stop`. There must be room for LANES after that."""
    for at in range(start, stop, LANES):
        found = reaching(load(x, at), level)
        if found:
            return min(at + first_lane(found), stop)
    return stop


@summing_helper
def dot(one: np.ndarray, other: np.ndarray) -> np.float32:
    """Over the length of the first."""
    total = np.float32(0)
    for i in range(len(one)):
        total += one[i] * other[i]
    return total
