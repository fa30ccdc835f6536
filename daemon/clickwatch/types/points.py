"""Summary nodes as points, and how far apart they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.library import spectra_of
from clickwatch.types.shapes import node_shapes
from clickwatch.values.nodes import Node

ICI_WEIGHT = 0.1  # distance for each squared natural logarithm of the ratio of two intervals


@dataclass(frozen=True)
class Points:
    shapes: np.ndarray
    ici_s: np.ndarray  # NaN where a node has none
    published: bool

    @classmethod
    def of(cls, nodes: Sequence[Node], band: Band, published: bool = False) -> "Points":
        shapes = (frasier.shapes if published else node_shapes)(spectra_of(list(nodes), band))
        return cls(shapes, np.array([node.modal_ici_s for node in nodes], np.float32), published)

    def similarity(self, other: "Points") -> np.ndarray:
        if not self.published:
            return np.exp(-self.distances(other))
        return frasier.spectral_similarity(self.shapes, other.shapes) * frasier.ici_similarity(self.ici_s, other.ici_s)

    def distances(self, other: "Points") -> np.ndarray:
        rhythm = np.log(self.ici_s)[:, None] - np.log(other.ici_s)
        return 1 - self.shapes @ other.shapes.T + np.fmax(ICI_WEIGHT * rhythm**2, 0)
