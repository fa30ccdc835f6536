"""The tracker's quick sums against NumPy's."""

import numba
import numpy as np
import pytest

from clickwatch.trains.cues import CUE
from clickwatch.trains.machines import _phases, _sum_and_turn
from clickwatch.trains.model import TRACK
from clickwatch.trains.shapes import BANDS, shape_distance


def test_the_distance_between_shapes_is_their_squared_difference():
    tracks, cues, rng = np.zeros(1, TRACK), np.zeros(1, CUE), np.random.default_rng(0)
    tracks["shape"], tracks["shape_error"], cues["shape"] = rng.random((3, BANDS))
    distance = numba.njit(lambda tracks, cues: shape_distance(tracks[0], cues[0]))(tracks, cues)
    assert distance == pytest.approx(np.square(tracks["shape"] - cues["shape"]).sum(), rel=1e-5)


def test_turning_phases_gives_each_rates_resultant():
    cues, hz = np.zeros(300, CUE), np.arange(45, 55, 0.018)
    cues["time"] = np.sort(np.random.default_rng(0).uniform(0, 14, len(cues)))
    expected = np.abs(np.exp(2j * np.pi * np.outer(hz, cues["time"])).sum(axis=1))
    phases = _phases(cues.view(np.recarray), np.arange(len(cues)), hz[0], 0.018)
    assert [_sum_and_turn(phases) for _ in hz] == pytest.approx(expected, abs=0.05)
