"""The vector operations and what is built on them, against NumPy."""

import numba
import numpy as np
import pytest

from clickwatch.detect import faults, filters
from clickwatch.values.lanes import LANES
from clickwatch.values.logarithm import quick_log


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
