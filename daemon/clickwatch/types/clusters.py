"""Phase 1 of the adaptive method: which of a bin's clicks belong together."""

from dataclasses import dataclass

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types.graph import NO_CLUSTER, by_size, chinese_whispers, draw, members_of, nearest_edges
from clickwatch.types.merging import merge_touching
from clickwatch.types.shapes import standardised

NEIGHBOURS = 10
SAME_TYPE = 0.05  # centres this close are two animals of one type
REACH = 5  # in robust standard deviations of the members' correlation with their centre
LEAST_REACH = 0.15
MAX_PASSES = 4


@dataclass(frozen=True)
class Centres:
    """The middle of each cluster, and the least correlation with it that a member has."""

    shapes: np.ndarray
    limits: np.ndarray

    @classmethod
    def of(cls, shapes: np.ndarray, clusters: list[np.ndarray]) -> "Centres":
        centres = standardised(np.stack([shapes[rows].mean(axis=0) for rows in clusters]))
        limits = []
        for rows, centre in zip(clusters, centres, strict=True):
            fits = np.sort(shapes[rows] @ centre)
            low, middle = fits[len(fits) // 6], fits[len(fits) // 2]
            limits.append(middle - max(REACH * (middle - low), LEAST_REACH))
        return cls(centres, np.array(limits, np.float32))

    def assign(self, shapes: np.ndarray) -> np.ndarray:
        fits = shapes @ self.shapes.T
        within = fits >= self.limits
        return np.where(within.any(axis=1), np.where(within, fits, -1).argmax(axis=1), NO_CLUSTER)


def cluster_clicks(shapes: np.ndarray, settings: TypeSettings, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows in each cluster."""
    drawn = draw(len(shapes), settings.sample_clicks, rng)
    sample = shapes[drawn]
    similarity = sample @ sample.T
    patches = chinese_whispers(nearest_edges(similarity, NEIGHBOURS), rng)
    clusters = merge_touching(1 - similarity, patches, SAME_TYPE)
    return members_of(by_size(Centres.of(sample, members_of(clusters)).assign(shapes), settings.min_clicks))
