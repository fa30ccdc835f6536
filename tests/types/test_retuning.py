"""Animals of one type differ in size, which moves all of their sharp peaks together."""

import numpy as np
import pytest

from clickwatch.settings.types import TypeSettings
from clickwatch.types.classify import Classifier
from clickwatch.types.training import train
from clickwatch.values.nodes import Node

KHZ = np.arange(201) / 2
PEAKS_KHZ = (22, 26, 33)


def node(pitch, rng, peaks_khz=PEAKS_KHZ):
    khz = KHZ / pitch
    spectrum_db = -(((khz - 32) / 12) ** 2) + sum(7 * np.exp(-0.5 * (khz - peak) ** 2) for peak in peaks_khz)
    spectrum_db = (spectrum_db - spectrum_db.max() + rng.normal(0, 0.2, len(khz))).astype(np.float32)
    return Node(int(rng.integers(2**40)), 300, 10_000, 90_000, spectrum_db, 0.12, "unknown", None, group="dolphin")


def library_of(pitches, rng):
    return train([[node(pitch, rng) for pitch in pitches]], TypeSettings()).library


@pytest.mark.parametrize("seed", range(8))
def test_a_spread_of_sizes_is_one_type(seed):
    rng = np.random.default_rng(seed)
    assert len(library_of(rng.normal(1, 0.015, 24), rng).templates) == 1


def test_two_pitches_with_a_gap_between_them_stay_two_types():
    rng = np.random.default_rng(0)
    assert len(library_of(np.repeat([1, 1.04], 20) + rng.normal(0, 0.002, 40), rng).templates) == 2


def test_an_unusually_small_or_large_animal_is_named_and_other_peaks_are_not():
    rng = np.random.default_rng(0)
    classifier = Classifier(library_of(rng.normal(1, 0.005, 24), rng), TypeSettings())
    verdicts = classifier.name([node(1.035, rng), node(0.965, rng), node(1, rng, (19, 29, 37))])
    assert [verdict.label for verdict in verdicts] == ["T1", "T1", "unknown"]
