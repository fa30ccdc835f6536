"""Each published step, against values worked out by hand or by SciPy."""

from math import exp, log

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.graph import chinese_whispers, consensus, normalised_mutual_information, strongest_edges
from clickwatch.values.nodes import Node


def test_the_method_brings_the_papers_values():
    settings = TypeSettings(method="frasier-2017", runs=3)
    assert (settings.low_hz, settings.high_hz, settings.min_clicks, settings.sample_clicks) == (10e3, 70e3, 100, 5000)
    assert (settings.min_nodes, settings.pruning, settings.min_certainty, settings.runs) == (20, 0.95, 0.3, 3)
    assert TypeSettings(method="frasier-2017", min_clicks=50).min_clicks == 50


def test_spectral_similarity_by_hand():
    # Differences (1, 2, 3), (2, 4, 6), (3, 2, 1) and (1, 3, 2) correlate with the first by 1, 1, -1 and 0.5.
    shapes = frasier.shapes(np.array([[0, 1, 3, 6], [50, 52, 56, 62], [0, 3, 5, 6], [0, 1, 4, 6]], np.float32))
    assert frasier.spectral_similarity(shapes, shapes)[0] == pytest.approx([1, 1, exp(-2), exp(-0.5)], abs=1e-6)


def test_spectral_similarity_agrees_with_scipy():
    spectra = np.random.default_rng(0).normal(100, 8, (40, 121))
    scaled = np.array([(row - row.min()) / (row.max() - row.min()) for row in spectra])
    shapes = frasier.shapes(spectra.astype(np.float32))
    expected = np.exp(-squareform(pdist(np.diff(scaled), "correlation")))
    assert frasier.spectral_similarity(shapes, shapes) == pytest.approx(expected, abs=1e-5)


def test_node_similarity_is_the_product_of_spectrum_and_interval():
    def node(spectrum, ici_s):
        return Node(0, 100, 0, 1500, np.array(spectrum, np.float32), ici_s, "unknown", None)

    points = frasier.Points.of([node([0, 1, 3, 6], 0.065), node([0, 1, 4, 6], 0.165)], Band(0, 1500))
    assert points.similarity(points)[0, 1] == pytest.approx(exp(-0.5) * exp(-0.1), abs=1e-6)


def test_pruning_keeps_the_strongest_twentieth_and_isolates_the_rest():
    similarity = squareform(np.random.default_rng(1).permutation(300) + 1.0)  # 25 nodes; weights 1 to 300
    graph = strongest_edges(similarity, 0.95)
    assert sorted(graph.weights) == sorted([*range(286, 301)] * 2)
    assert (graph.isolated == (similarity.max(axis=1) < 286)).all()


@pytest.mark.parametrize("seed", range(5))
def test_whispers_follow_the_greatest_total_weight(seed):
    similarity = np.zeros((9, 9))
    similarity[:4, :4] = similarity[4:7, 4:7] = 1
    similarity[7, :2] = similarity[:2, 7] = 0.3  # two weak edges outweigh
    similarity[7, 4] = similarity[4, 7] = 0.5  # one stronger edge
    graph = strongest_edges(similarity, 24 / 36)
    assert chinese_whispers(graph, np.random.default_rng(seed)).tolist() == [0, 0, 0, 0, 1, 1, 1, 0, -1]


def test_modal_interval_is_the_centre_of_its_step():
    assert frasier.modal_ici_s(np.cumsum([0, 61_000, 69_000, 64_000, 131_000, 900_000, 2_000])) == 0.065
    assert frasier.modal_ici_s(np.array([0, 600_000])) is None


def test_dense_clicking_takes_the_first_peak():
    intervals = np.repeat([15_000, 25_000, 35_000, 45_000, 55_000, 65_000, 75_000], [50, 20, 10, 14, 5, 18, 2])
    assert frasier.modal_ici_s(np.cumsum(intervals)) == 0.045


def test_normalised_mutual_information_by_hand():
    first, second = np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1])
    information = 0.5 * log(4 / 3) + 0.25 * log(2 / 3) + 0.25 * log(2)
    entropies = log(2) - 0.75 * log(0.75) - 0.25 * log(0.25)
    assert normalised_mutual_information(first, second) == pytest.approx(2 * information / entropies)
    assert normalised_mutual_information(first, 1 - first) == pytest.approx(1)
    assert normalised_mutual_information(first, np.array([0, 1, 0, 1])) == pytest.approx(0)


def test_consensus_keeps_the_run_most_like_the_others():
    odd, usual = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
    best, agreement = consensus([odd, usual, 1 - usual])
    assert best is usual
    assert agreement == pytest.approx(0.5)


def test_certainty_is_the_mean_of_the_edges_that_survive_pruning():
    similarity = np.full((1, 30), 0.4)
    similarity[0, [0, 1, 10]] = 0.9, 0.6, 0.8
    scores = frasier.template_scores(similarity, [slice(0, 10), slice(10, 20), slice(20, 30)])
    assert scores[0] == pytest.approx([0.75, 0.8, 0])
