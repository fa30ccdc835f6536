"""Short symmetric FIR filters. Unlike recursive ones they vectorise, and need no warm-up."""

from functools import lru_cache
from typing import Any

import numpy as np
from numba import int32, uint64

from clickwatch.values.jit import helper, summing_helper
from clickwatch.values.lanes import LANES, add_scaled, first_lane, largest, load, reaching, store, zeros

Record = Any  # one row of a structured array, inside a kernel

KAISER_BETA = 4.5  # 50 dB down in the stop band
REACH_CYCLES = 1.2  # of the band's lowest frequency; the stop band then ends at 0.4 of it
WIDEST_EDGE_HZ = 20_000  # a band that starts higher still gets edges as steep as one that starts here
MOST_PAIRS = 600  # of taps: the reach for 2 kHz at a rate of 1 MHz
DIGITAL_SILENCE = np.float32(1e-7)  # under any converter's noise, over a filter's rounding of a DC offset
DB_PER_DOUBLING = 6.02
PREFILTER_PAIRS = 3  # written out in `prefiltered`
PREFILTER_MARGIN = 0.92  # lowers its threshold, since its gain is worked out for steady tones and clicks are brief

# y[i] = centre * x[i] + the sum of weight * (x[i - lag] + mirror * x[i + lag]). Zero weights are left out.
FIR = np.dtype(
    [
        ("reach", "i8"),
        ("pairs", "i8"),
        ("centre", "f4"),
        ("mirror", "f4"),
        ("lags", "u4", MOST_PAIRS),
        ("weights", "f4", MOST_PAIRS),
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
    return _packed(high - low - leak, lags, weights - leak * window, mirror=1)


@lru_cache(maxsize=32)
def quadrature(rate: float, low_hz: float, high_hz: float) -> Record:
    """The Hilbert transform of `band_pass`."""
    lags, window = _lags_and_window(rate, low_hz)
    low, high = 2 * np.pi * low_hz / rate, 2 * np.pi * high_hz / rate
    return _packed(0, lags, (np.cos(low * lags) - np.cos(high * lags)) / (np.pi * lags) * window, mirror=-1)


def gain(fir: Record, cycles_per_sample: np.ndarray) -> np.ndarray:
    """The amplitude response of a band-pass."""
    lags, weights = fir.lags[: fir.pairs], fir.weights[: fir.pairs]
    return fir.centre + 2 * np.cos(2 * np.pi * np.outer(cycles_per_sample, lags)) @ weights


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
    return _packed(weights[PREFILTER_PAIRS], step * taps[taps > 0], weights[taps > 0], mirror=1)


def _lags_and_window(rate: float, low_hz: float) -> tuple[np.ndarray, np.ndarray]:
    reach = round(REACH_CYCLES * rate / min(low_hz, WIDEST_EDGE_HZ))
    return np.arange(1, reach + 1), np.kaiser(2 * reach + 1, KAISER_BETA)[reach + 1 :]


def _packed(centre: float, lags: np.ndarray, weights: np.ndarray, mirror: int) -> Record:
    used = np.abs(weights) > 1e-9
    fir = np.zeros(1, FIR).view(np.recarray)[0]
    fir.reach, fir.pairs, fir.centre, fir.mirror = lags[-1], used.sum(), centre, mirror
    fir.lags[: fir.pairs], fir.weights[: fir.pairs] = lags[used], weights[used]
    return fir


@helper
def apply(fir: Record, x: np.ndarray, start: int, y: np.ndarray) -> None:
    """Fill y with x filtered, from `start` on. Both need room for whole LANES, and x for the filter's reach too."""
    for i in range(0, len(y), LANES):
        store(y, i, filtered_lanes(fir, x, start + i))


@helper
def filtered_lanes(fir: Record, x: np.ndarray, start: int) -> Any:
    total = add_scaled(zeros(), fir.centre, load(x, start))
    for k in range(fir.pairs):
        pair = add_scaled(load(x, start - fir.lags[k]), fir.mirror, load(x, start + fir.lags[k]))
        total = add_scaled(total, fir.weights[k], pair)
    return total


@helper
def prefiltered(taps: Record, x: np.ndarray, start: int, stop: int) -> tuple[np.float32, float]:
    """The largest magnitude that a `prefilter` gives over at most 1,024 samples, and the sum of all their levels in dB.

    A float's bits, read as an integer, are its logarithm to within 0.3 dB, and cost nothing.
    Unsigned indices spare numba the test for negative ones, which would stop it vectorising.
    """
    a, b, c = taps.lags[0], taps.lags[1], taps.lags[2]
    centre, wa, wb, wc = taps.centre, taps.weights[0], taps.weights[1], taps.weights[2]
    peak = total = int32(0)
    least = np.float32(DIGITAL_SILENCE).view(np.int32)  # whole-numbered samples often give exactly 0
    for i in range(stop - start):
        at = uint64(start + i)
        size = abs(
            centre * x[at] + wa * (x[at - a] + x[at + a]) + wb * (x[at - b] + x[at + b]) + wc * (x[at - c] + x[at + c])
        )
        bits = np.float32(size).view(np.int32)
        peak, total = max(peak, bits), int32(total + int32(max(bits, least) >> 10))
    return np.int32(peak).view(np.float32), (total * 2.0**-13 - 127 * (stop - start)) * DB_PER_DOUBLING


@helper
def halve(x: np.ndarray, y: np.ndarray) -> None:
    """Fill y with the means of pairs. What aliases is weaker than it is in its own band, so that band reports it."""
    for i in range(len(y)):
        y[i] = np.float32(0.5) * (x[uint64(2 * i)] + x[uint64(2 * i + 1)])


@helper
def quarter(x: np.ndarray, y: np.ndarray) -> None:
    """Halve twice, in one pass."""
    for i in range(len(y)):
        early, late = x[uint64(4 * i)] + x[uint64(4 * i + 1)], x[uint64(4 * i + 2)] + x[uint64(4 * i + 3)]
        y[i] = np.float32(0.25) * (early + late)


@helper
def height(x: np.ndarray, start: int, stop: int) -> np.float32:
    """The largest magnitude. There must be room for LANES after `stop`."""
    peak = np.float32(0)
    for at in range(start, stop, LANES):
        peak = max(peak, largest(load(x, at), stop - at))
    return peak


@helper
def first_reaching(x: np.ndarray, start: int, level: np.float32) -> int:
    """Where the magnitude first reaches a level, which it must do."""
    while not reaching(load(x, start), level):
        start += LANES
    return start + first_lane(reaching(load(x, start), level))


@summing_helper
def dot(one: np.ndarray, other: np.ndarray) -> np.float32:
    """Over the length of the first."""
    total = np.float32(0)
    for i in range(len(one)):
        total += one[i] * other[i]
    return total
