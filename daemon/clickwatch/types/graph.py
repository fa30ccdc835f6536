"""Similarity graphs, Chinese Whispers, and the choice among its runs."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from clickwatch.values.jit import kernel

MAX_ROUNDS = 20
NO_CLUSTER = -1

Clusters = list[np.ndarray]  # the rows of each


@dataclass(frozen=True)
class Graph:
    """Node i's edges are those from starts[i] up to starts[i + 1]."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, similarity: np.ndarray, kept: np.ndarray) -> "Graph":
        count = len(kept)
        np.fill_diagonal(kept, False)
        cells = np.flatnonzero(kept)
        starts = cells.searchsorted(np.arange(count + 1) * count)
        return cls(starts, cells % count, similarity.ravel()[cells].astype(np.float32))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def isolated(self) -> np.ndarray:
        return np.diff(self.starts) == 0


def strongest_edges(similarity: np.ndarray, pruning: float) -> Graph:
    """Cut the weakest share of all edges, by one level for the whole graph."""
    weights = similarity[np.tri(len(similarity), k=-1, dtype=bool)]
    weakest_kept = min(round(pruning * len(weights)), len(weights) - 1)
    weights.partition(weakest_kept)
    return Graph.of(similarity, similarity >= weights[weakest_kept])


def chinese_whispers(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """Each node's cluster, numbered from the largest; isolated nodes get NO_CLUSTER."""
    orders = rng.permuted(np.tile(np.arange(len(graph)), (MAX_ROUNDS, 1)), axis=1)
    classes = np.arange(len(graph))
    _whisper(graph.starts, graph.neighbours, graph.weights, orders, classes, np.zeros(len(graph), np.float32))
    classes[graph.isolated] = NO_CLUSTER
    return by_size(classes)


@kernel
def _whisper(
    starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    orders: np.ndarray,
    classes: np.ndarray,
    pull: np.ndarray,
) -> None:
    for turn in range(orders.shape[0]):
        moved = False
        for place in range(orders.shape[1]):
            node = orders[turn, place]
            for edge in range(starts[node], starts[node + 1]):
                pull[classes[neighbours[edge]]] += weights[edge]
            best = classes[node]
            strongest = pull[best]
            for edge in range(starts[node], starts[node + 1]):
                other = classes[neighbours[edge]]
                if pull[other] > strongest:
                    best, strongest = other, pull[other]
                pull[other] = 0
            moved |= best != classes[node]
            classes[node] = best
        if not moved:
            return


def by_size(clusters: np.ndarray, least: int = 1) -> np.ndarray:
    """Renumber clusters from 0, largest first, and dissolve those with fewer than `least` members."""
    sizes = np.bincount(clusters[clusters >= 0])
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= least)]
    numbers = np.full(len(sizes) + 1, NO_CLUSTER)  # the spare last place is where NO_CLUSTER looks
    numbers[order] = np.arange(len(order))
    return numbers[clusters]


def members_of(numbers: np.ndarray) -> Clusters:
    """The rows that have each number from 0 on, if any do."""
    return [np.flatnonzero(numbers == number) for number in np.flatnonzero(np.bincount(numbers[numbers >= 0]))]


def normalised_mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    """2 I(a, b) / (H(a) + H(b)) over the nodes that both partitions place."""
    placed = (first >= 0) & (second >= 0)
    if not placed.any():
        return 0.0
    first, second = first[placed], second[placed]
    apart = _entropy(first) + _entropy(second)
    return 2 * (apart - _entropy(first * (second.max() + 1) + second)) / apart if apart else 1.0


def _entropy(classes: np.ndarray) -> float:
    shares = np.unique_counts(classes).counts / len(classes)
    return float(-shares @ np.log(shares))


def consensus(partitions: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """The partition with the highest mean NMI to the others, and that mean."""
    if len(partitions) == 1:
        return partitions[0], 1.0
    totals = np.zeros(len(partitions))
    for one, other in combinations(range(len(partitions)), 2):
        totals[[one, other]] += normalised_mutual_information(partitions[one], partitions[other])
    return partitions[totals.argmax()], float(totals.max() / (len(partitions) - 1))


def draw(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `most` of the numbers below `count`, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def spread_over(rows: np.ndarray, most: int = 1_000) -> np.ndarray:
    """Evenly spaced rows, enough for a mean or a median."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
