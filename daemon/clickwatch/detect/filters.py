"""Short symmetric FIR filters. Unlike recursive ones they vectorise, and need no warm-up."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import int32, uint64

from clickwatch.values.jit import kernel

KAISER_BETA = 4.5  # 50 dB down in the stop band
REACH_CYCLES = 1.2  # of the band's lowest frequency; the stop band then ends at 0.4 of it
PAIRS_PER_PASS = 6  # of taps, written out in `apply`
TAPS = 7  # of the pre-filter, written out in `may_reach`
PREFILTER_MARGIN = 0.92  # lowers its threshold, since its gain is worked out for steady tones and clicks are brief


class Fir(NamedTuple):
    """y[i] = centre * x[i] + the sum of weight * (x[i - lag] + mirror * x[i + lag]). Zero weights are left out."""

    centre: np.float32
    lags: np.ndarray
    weights: np.ndarray
    mirror: np.float32
    reach: int


@lru_cache(maxsize=8)
def band_pass(rate: int, low_hz: float, high_hz: float) -> Fir:
    """Linear phase, 6 dB down at both edges. A band that reaches half the rate makes a high-pass."""
    lags, window = _lags_and_window(rate, low_hz)
    low, high = 2 * low_hz / rate, 2 * high_hz / rate
    weights = (high * np.sinc(high * lags) - low * np.sinc(low * lags)) * window
    window = window * (np.abs(weights) > 1e-9)
    leak = (high - low + 2 * weights.sum()) / (1 + 2 * window.sum())  # taken out, so that DC offsets vanish
    return _packed(high - low - leak, lags, weights - leak * window, mirror=1)


@lru_cache(maxsize=8)
def quadrature(rate: int, low_hz: float) -> Fir:
    """The Hilbert transform, from `low_hz` up."""
    lags, window = _lags_and_window(rate, low_hz)
    return _packed(0, lags, 2 / (np.pi * lags) * (lags % 2) * window, mirror=-1)


def gain(fir: Fir, cycles_per_sample: np.ndarray) -> np.ndarray:
    """The amplitude response of a band-pass."""
    return fir.centre + 2 * np.cos(2 * np.pi * np.outer(cycles_per_sample, fir.lags)) @ fir.weights


def _lags_and_window(rate: int, low_hz: float) -> tuple[np.ndarray, np.ndarray]:
    reach = round(REACH_CYCLES * rate / low_hz)
    return np.arange(1, reach + 1), np.kaiser(2 * reach + 1, KAISER_BETA)[reach + 1 :]


def _packed(centre: float, lags: np.ndarray, weights: np.ndarray, mirror: int) -> Fir:
    used = np.abs(weights) > 1e-9
    padding = (0, -used.sum() % PAIRS_PER_PASS)
    return Fir(
        np.float32(centre),
        np.pad(lags[used], padding).astype(np.uint64),
        np.pad(weights[used], padding).astype(np.float32),
        np.float32(mirror),
        int(lags[-1]),
    )


@kernel
def apply(fir: Fir, x: np.ndarray, y: np.ndarray) -> None:
    """Fill y from x, which is longer by the filter's reach at both ends.

    Unsigned indices spare numba the test for negative ones, which would stop it vectorising.
    """
    reach, mirror, carry = uint64(fir.reach), fir.mirror, fir.centre
    so_far = x[fir.reach :]
    for i in range(len(y)):
        y[i] = carry * so_far[i]
    for k in range(0, len(fir.lags), PAIRS_PER_PASS):
        lags, w = fir.lags, fir.weights
        a, b, c, d, e, f = lags[k], lags[k + 1], lags[k + 2], lags[k + 3], lags[k + 4], lags[k + 5]
        wa, wb, wc, wd, we, wf = w[k], w[k + 1], w[k + 2], w[k + 3], w[k + 4], w[k + 5]
        for i in range(len(y)):
            at = uint64(i) + reach
            y[i] += (
                wa * (x[at - a] + mirror * x[at + a])
                + wb * (x[at - b] + mirror * x[at + b])
                + wc * (x[at - c] + mirror * x[at + c])
            ) + (
                wd * (x[at - d] + mirror * x[at + d])
                + we * (x[at - e] + mirror * x[at + e])
                + wf * (x[at - f] + mirror * x[at + f])
            )


class Prefilter(NamedTuple):
    """A cheap high-pass that says where the band-pass is worth running: a sample less the mean of seven, `step` apart.

    At every frequency in the band it passes over `share` of what the band-pass does, so a click that would trigger
    shows in it. Noise from outside the band only makes the band-pass run more often.
    """

    step: int
    share: float


@lru_cache(maxsize=8)
def prefilter_for(rate: int, low_hz: float, high_hz: float) -> Prefilter:
    fir, cycles = band_pass(rate, low_hz, high_hz), np.linspace(low_hz, high_hz, 200) / rate
    steps = np.arange(1, max(fir.reach // (TAPS // 2), 1) + 1)
    taps = range(-(TAPS // 2), TAPS // 2 + 1)
    mean = sum(np.cos(2 * np.pi * tap * np.outer(steps, cycles)) for tap in taps) / TAPS
    shares = ((1 - mean) / gain(fir, cycles)).min(axis=1)
    return Prefilter(int(steps[shares.argmax()]), PREFILTER_MARGIN * float(shares.max()))


@kernel
def may_reach(prefilter: Prefilter, raw: np.ndarray, start: int, stop: int, level: np.float32) -> bool:
    """Whether the band-passed samples from `start` to `stop` might reach a level."""
    one, two, three = uint64(prefilter.step), uint64(2 * prefilter.step), uint64(3 * prefilter.step)
    limit, count = np.float32(TAPS * prefilter.share * level), int32(0)
    for i in range(stop - start):
        at = uint64(start + i)
        around = (raw[at - one] + raw[at + one]) + (raw[at - two] + raw[at + two]) + (raw[at - three] + raw[at + three])
        count = int32(count + int32(abs(np.float32(TAPS - 1) * raw[at] - around) >= limit))
    return bool(count)
