"""The vector operations and what is built on them, against NumPy."""

import numba
import numpy as np
import pytest

from clickwatch.detect import faults, filters, resample
from clickwatch.values.lanes import LANES
from clickwatch.values.logarithm import quick_log

compiled_resample = numba.njit(resample.resample)


def test_height_and_its_place_in_any_stretch():
    rng, height, first_reaching = np.random.default_rng(0), *map(numba.njit, (filters.height, filters.first_reaching))
    x = rng.normal(size=500 + LANES).astype(np.float32)
    for _ in range(200):
        start, stop = np.sort(rng.choice(500, 2, replace=False))
        sizes = np.abs(x[start:stop])
        assert height(x, start, stop) == sizes.max()
        assert first_reaching(x, start, sizes.max()) == start + sizes.argmax()


def test_a_repeat_is_found_wherever_it_lies_and_only_if_it_is_whole():
    rng, repeats = np.random.default_rng(0), numba.njit(faults.repeats)
    for at in range(200 - 2 * faults.PATTERN):
        history = rng.integers(-3, 4, 200 + LANES).astype(np.float32)[:200]
        history[at : at + faults.PATTERN] = history[-faults.PATTERN :]
        assert repeats(history)
        history[at + at % faults.PATTERN] += 1
        assert not repeats(history)


def test_quick_log_is_as_exact_as_a_float32():
    values, compiled = np.geomspace(1e-36, 1e36, 5_001, dtype=np.float32), numba.njit(quick_log)
    assert [compiled(value) for value in values] == pytest.approx(np.log(values.astype(float)), rel=2e-7, abs=2e-7)


@pytest.mark.parametrize(("rate", "quarters"), [(96_000, 8), (200_000, 8), (384_000, 4), (500_000, 3), (1_000_000, 2)])
def test_resampling_keeps_a_tone_in_the_band_in_place_and_stops_rumble(rate, quarters):
    taps, reach = resample.resampling_taps(rate, 10_000, min(90_000, rate / 2), quarters), 301
    seconds = np.arange(-resample.raw_reach(taps, reach), resample.raw_reach(taps, reach)) / rate
    raw = np.sin(2 * np.pi * 30_000 * seconds + 1) + np.sin(2 * np.pi * 300 * seconds) + 10
    out = np.empty(2 * reach + 1, np.float32)
    compiled_resample(taps, raw.astype(np.float32), np.zeros(resample.room(taps, reach), np.float32), out)
    new_seconds = np.arange(-reach, reach + 1) / (rate * quarters / resample.GROUP)
    assert out == pytest.approx(np.sin(2 * np.pi * 30_000 * new_seconds + 1), abs=0.01)
