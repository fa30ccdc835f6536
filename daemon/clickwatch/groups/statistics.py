"""Statistics of a run's few values. NumPy would spend far longer on each call than on the sums."""

import numpy as np

from clickwatch.values.jit import helper


def middle(values: np.ndarray) -> float:
    """As `lower_median`, for callers that are not compiled."""
    return float(np.sort(values)[(len(values) - 1) // 2])


def gaps(times_us: np.ndarray) -> np.ndarray:
    return times_us[1:] - times_us[:-1]


@helper
def lower_median(values: np.ndarray) -> float:
    """It is always one of the values. Each that could still be the median narrows the range, so none is moved."""
    low, high = -np.inf, np.inf
    for value in values:
        if low < value < high:
            reached = 0
            for other in range(len(values)):
                reached += values[other] <= value
            low, high = (value, high) if 2 * reached < len(values) else (low, value)
    return high


@helper
def share_agreeing(values: np.ndarray, within: float) -> float:
    """With their median."""
    usual, count = lower_median(values), 0
    for value in values:
        count += abs(value - usual) < within
    return count / len(values)


@helper
def mean(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


@helper
def variance_and_correlation(values: np.ndarray) -> tuple[float, float]:
    """The second is of each value with the next."""
    usual, last, squares, products = mean(values), 0.0, 0.0, 0.0
    for value in values:
        offset = value - usual
        squares, products, last = squares + offset * offset, products + offset * last, offset
    return squares / len(values), products / squares if squares else 0.0


@helper
def remove_line(x: np.ndarray, y: np.ndarray) -> None:
    """Leave of each y how far it lies from the straight line that fits them best."""
    mean_x, mean_y, moment, spread = mean(x), mean(y), 0.0, 0.0
    for i in range(len(x)):
        offset = x[i] - mean_x
        moment, spread = moment + offset * y[i], spread + offset * offset
    for i in range(len(x)):
        y[i] -= mean_y + (x[i] - mean_x) * moment / spread
