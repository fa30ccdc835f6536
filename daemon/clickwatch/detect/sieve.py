"""A crude, cheap high-pass that says where the band-pass is worth running. Most of the sea is quiet."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import int32, uint64

from clickwatch.detect.filters import band_pass, gain
from clickwatch.values.jit import kernel

TAPS = 7
CAUTION = 0.92


class Sieve(NamedTuple):
    """A sample less the mean of the seven around it, `step` apart.

    At every frequency in the band it passes over `share` of what the band-pass does, so a click that would trigger
    shows in it. Noise from outside the band only makes it say yes more often.
    """

    step: int
    share: float


@lru_cache(maxsize=8)
def sieve_for(rate: int, low_hz: float, high_hz: float) -> Sieve:
    fir, cycles = band_pass(rate, low_hz, high_hz), np.linspace(low_hz, high_hz, 200) / rate
    steps = np.arange(1, max(fir.reach // (TAPS // 2), 1) + 1)
    mean = sum(np.cos(2 * np.pi * tap * np.outer(steps, cycles)) for tap in range(-(TAPS // 2), TAPS // 2 + 1)) / TAPS
    shares = ((1 - mean) / gain(fir, cycles)).min(axis=1)
    return Sieve(int(steps[shares.argmax()]), CAUTION * float(shares.max()))


@kernel
def may_reach(sieve: Sieve, raw: np.ndarray, start: int, stop: int, level: np.float32) -> bool:
    """Whether the band-passed samples from `start` to `stop` might reach a level."""
    one, two, three = uint64(sieve.step), uint64(2 * sieve.step), uint64(3 * sieve.step)
    limit, count = np.float32(TAPS * sieve.share * level), int32(0)
    for i in range(stop - start):
        at = uint64(start + i)
        around = (raw[at - one] + raw[at + one]) + (raw[at - two] + raw[at + two]) + (raw[at - three] + raw[at + three])
        count = int32(count + int32(abs(np.float32(TAPS - 1) * raw[at] - around) >= limit))
    return bool(count)
