"""Summary nodes as points, and how far apart they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.library import spectra_of
from clickwatch.types.shapes import node_shapes
from clickwatch.types.sources import family
from clickwatch.values.nodes import Node

ICI_WEIGHT = 0.2  # for each squared natural logarithm of the ratio of two intervals
LONGEST_DISTINCT_ICI_S = 0.6  # one sperm whale's interval ranges from here to 2 s
ONE_TYPE = 0.06  # the distance within which animals of one type find a neighbour
NEAREST = 3


@dataclass(frozen=True)
class Points:
    """As the adaptive method sees nodes."""

    shapes: np.ndarray
    rhythms: np.ndarray  # NaN where a node has no interval
    families: np.ndarray
    drifts: np.ndarray

    @classmethod
    def of(cls, nodes: Sequence[Node], band: Band) -> "Points":
        ici_s = np.minimum(np.array([node.modal_ici_s for node in nodes], np.float32), LONGEST_DISTINCT_ICI_S)
        return cls(
            node_shapes(spectra_of(nodes, band)),
            np.log(ici_s) * ICI_WEIGHT**0.5,
            np.array([family(node) for node in nodes], np.int8),
            np.array([node.traits.get("drift", 0) for node in nodes], np.float32).clip(0, 1),
        )

    def __getitem__(self, rows: slice | np.ndarray) -> "Points":
        return Points(self.shapes[rows], self.rhythms[rows], self.families[rows], self.drifts[rows])

    def distances(self, other: "Points") -> np.ndarray:
        distances = self.rhythms[:, None] - other.rhythms
        np.fmax(np.square(distances, out=distances), 0, out=distances)
        distances += self.families[:, None] != other.families
        distances -= self.shapes @ other.shapes.T
        distances += 1
        return distances

    @property
    def reach(self) -> float:
        """How far apart nodes of one type may be. Real clicks change with the animal's heading, even within a bin."""
        return ONE_TYPE + float(np.sort(self.drifts)[len(self.drifts) // 2])

    def isolation(self) -> np.ndarray:
        """Each node's mean distance to its nearest others."""
        count = min(NEAREST, len(self.shapes) - 1)
        return np.partition(self.distances(self), count, axis=1)[:, : count + 1].sum(axis=1) / max(count, 1)


@dataclass(frozen=True)
class PublishedPoints:
    shapes: np.ndarray
    ici_s: np.ndarray

    @classmethod
    def of(cls, nodes: Sequence[Node], band: Band) -> "PublishedPoints":
        return cls(frasier.shapes(spectra_of(nodes, band)), np.array([node.modal_ici_s for node in nodes], np.float32))

    def similarity(self, other: "PublishedPoints") -> np.ndarray:
        similarity = frasier.spectral_similarity(self.shapes, other.shapes)
        similarity *= frasier.ici_similarity(self.ici_s, other.ici_s)
        return similarity
