"""The middles of clusters of clicks, by which clicks outside the sample find theirs."""

from dataclasses import dataclass

import numpy as np

from clickwatch.types.graph import NO_CLUSTER, spread_over

REACH = 4  # standard deviations of the members' correlation with their centre
LEAST_REACH = 0.15


def centre_of(shapes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    total = shapes[spread_over(rows)].sum(axis=0)
    return total / (np.sqrt(total @ total) + np.float32(1e-9))


@dataclass(frozen=True)
class Centres:
    shapes: np.ndarray
    limits: np.ndarray  # the least correlation with each that a member has

    @classmethod
    def of(cls, shapes: np.ndarray, clusters: list[np.ndarray]) -> "Centres":
        centres, limits = np.empty((len(clusters), shapes.shape[1]), np.float32), np.empty(len(clusters), np.float32)
        for number, rows in enumerate(clusters):
            centres[number] = centre_of(shapes, rows)
            fits = np.sort(shapes[spread_over(rows)] @ centres[number])
            low, middle = fits[len(fits) // 6], fits[len(fits) // 2]
            limits[number] = middle - max(REACH * (middle - low), LEAST_REACH)
        return cls(centres, limits)

    def assign(self, shapes: np.ndarray) -> np.ndarray:
        """The nearest centre, if it is within reach."""
        if not len(self.limits):
            return np.full(len(shapes), NO_CLUSTER)
        fits = shapes @ self.shapes.T
        nearest = fits.argmax(axis=1)
        return np.where(fits[np.arange(len(fits)), nearest] >= self.limits[nearest], nearest, NO_CLUSTER)
