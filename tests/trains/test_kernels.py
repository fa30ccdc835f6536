"""The tracker's quick sums against NumPy's."""

import numba
import numpy as np
import pytest

from clickwatch.trains.cues import CUE
from clickwatch.trains.machines import _resultant
from clickwatch.trains.model import TRACK
from clickwatch.trains.shapes import BANDS, shape_distance


def test_the_distance_between_shapes_is_their_squared_difference():
    tracks, cues, rng = np.zeros(1, TRACK), np.zeros(1, CUE), np.random.default_rng(0)
    tracks["shape"], tracks["shape_error"], cues["shape"] = rng.random((3, BANDS))
    distance = numba.njit(lambda tracks, cues: shape_distance(tracks[0], cues[0]))(tracks, cues)
    assert distance == pytest.approx(np.square(tracks["shape"] - cues["shape"]).sum(), rel=1e-5)


def test_turning_phases_gives_each_rates_resultant():
    times, hz = np.random.default_rng(0).uniform(-14, 0, 300), np.arange(45, 55, 0.018)
    expected = np.abs(np.exp(2j * np.pi * np.outer(hz, times)).sum(axis=1))
    assert _resultant(times, hz, 0.018) == pytest.approx(expected, abs=0.05)
