"""The recipe of Frasier et al. (2017), as published."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types.band import Band
from clickwatch.types.graph import by_size, chinese_whispers, draw, members_of, strongest_edges
from clickwatch.types.library import spectra_of
from clickwatch.types.metric import unit
from clickwatch.values.clicks import Clicks
from clickwatch.values.nodes import Node

ICI_EDGES_US = np.arange(10_000, 500_001, 10_000)
CLASSIFYING_PRUNING = 0.9


def shapes(spectra_db: np.ndarray) -> np.ndarray:
    """First differences of the spectra scaled to 0-1, as rows whose dot products are Pearson's r."""
    span = np.ptp(spectra_db, axis=1, keepdims=True)
    scaled = (spectra_db - spectra_db.min(axis=1, keepdims=True)) / np.where(span > 0, span, 1)
    slopes = np.diff(scaled, axis=1)
    return unit(slopes - slopes.mean(axis=1, keepdims=True))


def spectral_similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """exp(-D), where D is the correlation distance between two `shapes`."""
    similarity = first @ second.T
    similarity -= 1
    return np.exp(similarity, out=similarity)


def ici_similarity(first_s: np.ndarray, second_s: np.ndarray) -> np.ndarray:
    """exp(-|difference|). A node with no modal interval is compared by its spectrum alone."""
    return np.exp(-np.nan_to_num(np.abs(first_s[:, None] - second_s), copy=False))


@dataclass(frozen=True)
class Points:
    """Summary nodes, as the recipe compares them."""

    shapes: np.ndarray
    ici_s: np.ndarray

    @classmethod
    def of(cls, nodes: Sequence[Node], band: Band) -> "Points":
        return cls(shapes(spectra_of(nodes, band)), np.array([node.modal_ici_s for node in nodes], np.float32))

    def similarity(self, other: "Points") -> np.ndarray:
        similarity = spectral_similarity(self.shapes, other.shapes)
        similarity *= ici_similarity(self.ici_s, other.ici_s)
        return similarity


def cluster_clicks(clicks: Clicks, band: Band, settings: TypeSettings, rng: np.random.Generator) -> list[np.ndarray]:
    """Phase 1: the rows in each cluster. Clicks that were not drawn belong to none."""
    drawn = draw(len(clicks), settings.sample_clicks, rng)
    vectors = shapes(clicks[drawn].relative_spectra_db()[:, band.columns])
    graph = strongest_edges(spectral_similarity(vectors, vectors), settings.pruning)
    return [drawn[rows] for rows in members_of(by_size(chinese_whispers(graph, rng), settings.min_clicks))]


def modal_ici_s(times_us: np.ndarray) -> float | None:
    """The centre of the fullest 10 ms step, or of the first peak where dense clicking piles up in the lowest."""
    counts = np.histogram(np.diff(times_us), ICI_EDGES_US)[0]
    if not counts.any():
        return None
    step = int(counts.argmax())
    if step == 0:
        peaks = np.flatnonzero((counts[1:-1] > counts[:-2]) & (counts[1:-1] >= counts[2:]))
        step = peaks[0] + 1 if len(peaks) else 0
    return float(ICI_EDGES_US[step : step + 2].mean() / 1e6)


def template_scores(similarity: np.ndarray, templates: list[slice]) -> np.ndarray:
    """Each node's mean similarity to each template's columns, over the strongest tenth of the node's edges."""
    weakest_kept = min(round(CLASSIFYING_PRUNING * similarity.shape[1]), similarity.shape[1] - 1)
    kept = similarity >= np.partition(similarity, weakest_kept, axis=1)[:, weakest_kept, None]
    starts = [columns.start for columns in templates]
    edges = np.add.reduceat(kept, starts, axis=1, dtype=np.int32)
    return np.add.reduceat(similarity * kept, starts, axis=1) / np.maximum(edges, 1)
