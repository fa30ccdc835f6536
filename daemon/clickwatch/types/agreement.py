"""How often automatic labels agree with a person's, as in Table 5 and Fig. 4 of Frasier et al. (2017)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from clickwatch.values.events import NOISE, UNKNOWN

NOTHING = "(none)"
CERTAINTY_EDGES = (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


class Pair(NamedTuple):
    own: str
    automatic: str
    certainty: float | None


class Level(NamedTuple):
    low: float
    high: float
    nodes: int
    agreed: int


def pair_up(own: Sequence[str], nodes: Sequence[tuple[str, float | None]]) -> list[Pair]:
    """Match all of a person's labels for one bin with its nodes' labels and certainties, largest node first.

    People list the animals that they know, so unknown and noise nodes beside those count for nothing.
    """
    pairs = [Pair(label, label, certainty) for label, certainty in nodes if label in own]
    missed = [label for label in own if label not in dict(nodes)]
    others = sorted(
        (node for node in nodes if node[0] not in own), key=lambda node: (node[0] == NOISE, node[0] == UNKNOWN)
    )
    for label, node in zip_longest(missed, others):
        if label or node[0] not in (UNKNOWN, NOISE):
            pairs.append(Pair(label or NOTHING, *(node or (NOTHING, None))))
    return pairs


def confusion(pairs: Iterable[Pair]) -> Counter[tuple[str, str]]:
    return Counter((pair.own, pair.automatic) for pair in pairs)


def by_certainty(pairs: Sequence[Pair]) -> list[Level]:
    """Of the nodes that a template named. A level includes its lower edge; empty ones are left out."""
    levels = []
    for low, high in pairwise(CERTAINTY_EDGES):
        inside = [pair for pair in pairs if pair.certainty is not None and low <= min(pair.certainty, 0.999) < high]
        if inside:
            levels.append(Level(low, high, len(inside), sum(pair.own == pair.automatic for pair in inside)))
    return levels
