import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwatch.groups.statistics import lower_median, middle, remove_line, variance_and_correlation


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-5, 5) | st.integers(-(10**9), 10**9), min_size=1, max_size=40))
def test_the_middle_is_the_lower_median(values):
    assert middle(np.array(values)) == lower_median(np.array(values)) == statistics.median_low(values)


def test_a_line_is_removed_by_least_squares():
    x, y = np.random.default_rng(0).normal(50, 10, (2, 30))
    expected = y - np.polyval(np.polyfit(x, y, 1), x)
    remove_line(x, y)
    assert y == pytest.approx(expected)


def test_a_slow_swing_correlates_from_value_to_value_and_noise_does_not():
    swing, noise = np.sin(np.arange(400) / 10), np.random.default_rng(0).normal(7, 2, 400)
    assert variance_and_correlation(swing) == pytest.approx((swing.var(), 1), abs=0.01)
    assert variance_and_correlation(noise) == pytest.approx((noise.var(), 0), abs=0.1)
