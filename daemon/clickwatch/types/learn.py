"""Phase 2: find types among the summary nodes of one or more sites."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier, ward
from clickwatch.types.band import Band
from clickwatch.types.graph import (
    NO_CLUSTER,
    Clusters,
    by_size,
    chinese_whispers,
    consensus,
    draw,
    members_of,
    normalised_mutual_information,
    strongest_edges,
)
from clickwatch.types.metric import distances, filled, points
from clickwatch.types.sources import group_of
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE
from clickwatch.values.nodes import Node

MAX_NODES = 6_000  # all pairs are compared
PRUNING_LEVELS = (0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)
SEPARATIONS = (0.02, 0.05, 0.08, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)
RESAMPLED = 0.8  # share of the nodes that a sweep clusters again, to see how well the types hold


class Trial(NamedTuple):
    """One clustering of the nodes, with the measures of the paper's Fig. 2."""

    level: float  # of types.pruning in the published method, and of types.separation in the adaptive one
    clusters: Clusters
    isolated: float  # share of nodes left with no edge or in too small a cluster
    similarity: float  # mean within clusters
    nmi: float  # mean between the kept run and the others


def drawn(sites: Sequence[Sequence[Node]], settings: TypeSettings, rng: np.random.Generator) -> list[Node]:
    """An even share of each site, so that a long deployment does not drown a short one, nor dolphins a rare whale."""
    pools = [pool for site in sites for pool in _parts([node for node in site if node.label != NOISE], settings)]
    nodes: list[Node] = []
    for done, pool in enumerate(sorted(pools, key=len)):
        most = max(1, min(settings.nodes_per_site, (MAX_NODES - len(nodes)) // (len(pools) - done)))
        nodes += [pool[row] for row in draw(len(pool), most, rng)]
    return nodes


def find_types(nodes: Sequence[Node], settings: TypeSettings, rng: np.random.Generator) -> list[list[Node]]:
    """The members of each, the commonest first."""
    found = []
    for own, band in _comparable(nodes, settings):
        if settings.published:
            clusters = _published_trial(own, band, settings, rng).clusters
        else:
            clusters = _clusters(filled(points(own, band, group_of(own[0]))), settings)
        found += [[own[row] for row in rows] for rows in clusters]
    return sorted(found, key=len, reverse=True)


def split(members: Sequence[Node], count: int) -> list[list[Node]]:
    """Into this many parts, where Ward's tree divides them. The largest comes first."""
    parts = list(_by_group(members).values())
    if len(parts) == 1:
        found = filled(points(members, Band.shared(members), group_of(members[0])))
        parts = [[members[row] for row in rows] for rows in ward.cut(found, count)]
    return sorted(parts, key=len, reverse=True)


def sweep(nodes: Sequence[Node], settings: TypeSettings, rng: np.random.Generator) -> list[Trial]:
    """The clustering of the commonest group's nodes, at each of several levels."""
    parts = _comparable(nodes, settings)
    if not parts:
        raise InputError(f"a sweep needs {settings.min_nodes} summary nodes of one group")
    nodes, band = max(parts, key=lambda each: len(each[0]))
    trial, levels = (_published_trial, PRUNING_LEVELS) if settings.published else (_adaptive_trial, SEPARATIONS)
    name = swept_setting(settings)
    tried = (settings.model_copy(update={name: level}) for level in sorted({*levels, getattr(settings, name)}))
    return [trial(nodes, band, each, rng) for each in tried]


def swept_setting(settings: TypeSettings) -> str:
    return "pruning" if settings.published else "separation"


def _by_group(nodes: Sequence[Node]) -> dict[str, list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[group_of(node)].append(node)
    return groups


def _parts(nodes: Sequence[Node], settings: TypeSettings) -> list[list[Node]]:
    """Each group's nodes. The published method knows no groups."""
    return [list(nodes)] if settings.published else list(_by_group(nodes).values())


def _comparable(nodes: Sequence[Node], settings: TypeSettings) -> list[tuple[list[Node], Band]]:
    """Each part that has enough nodes, with the band that they share."""
    banded = [(own, Band.shared(own) & settings) for own in _parts(nodes, settings) if len(own) >= settings.min_nodes]
    if banded and not any(band.usable for _, band in banded):
        raise InputError("the stores, types.low_hz and types.high_hz have no band in common")
    return [(own, band) for own, band in banded if band.usable]


def _clusters(found: np.ndarray, settings: TypeSettings) -> Clusters:
    return [rows for rows in ward.cluster(found, settings.separation) if len(rows) >= settings.min_nodes]


def _adaptive_trial(nodes: Sequence[Node], band: Band, settings: TypeSettings, rng: np.random.Generator) -> Trial:
    found = filled(points(nodes, band, group_of(nodes[0])))
    clusters, some = _clusters(found, settings), draw(len(found), round(RESAMPLED * len(found)), rng)
    numbers = np.full((2, len(found)), NO_CLUSTER)
    for row, run in zip(numbers, (clusters, [some[rows] for rows in _clusters(found[some], settings)]), strict=True):
        for number, rows in enumerate(run):
            row[rows] = number
    nmi = normalised_mutual_information(*numbers)
    return _measured(settings.separation, clusters, np.exp(-distances(found, found)), nmi)


def _published_trial(nodes: Sequence[Node], band: Band, settings: TypeSettings, rng: np.random.Generator) -> Trial:
    found = frasier.Points.of(nodes, band)
    similarity = found.similarity(found)
    graph = strongest_edges(similarity, settings.pruning)
    best, nmi = consensus([by_size(chinese_whispers(graph, rng), settings.min_nodes) for _ in range(settings.runs)])
    return _measured(settings.pruning, members_of(best), similarity, nmi)


def _measured(level: float, clusters: Clusters, similarity: np.ndarray, nmi: float) -> Trial:
    within = [(similarity[np.ix_(rows, rows)].sum() - len(rows)) / (len(rows) - 1) for rows in clusters]
    placed = sum(map(len, clusters))
    return Trial(level, clusters, 1 - placed / len(similarity), float(sum(within) / placed) if placed else np.nan, nmi)
