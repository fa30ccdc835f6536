"""Phase 2: learn a library from the summary nodes of one or more sites."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types.band import Band
from clickwatch.types.classify import COMPARED_MEMBERS
from clickwatch.types.graph import (
    by_size,
    chinese_whispers,
    consensus,
    draw,
    members_of,
    merge_touching,
    nearest_edges,
    strongest_edges,
)
from clickwatch.types.library import MAX_TYPES, Library, Template
from clickwatch.types.points import Points, PublishedPoints
from clickwatch.types.sources import likely_species
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE
from clickwatch.values.nodes import Node

MAX_NODES = 6_000  # all pairs are compared
PRUNING_LEVELS = (0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)
RARE_PASSES = 3


class Trial(NamedTuple):
    """One clustering of the nodes, with the measures of the paper's Fig. 2."""

    pruning: float
    clusters: list[np.ndarray]
    isolated: float  # share of nodes left with no edge or in too small a cluster
    similarity: float  # mean within clusters
    nmi: float  # mean between the kept run and the others


def nodes_per_site(site_count: int, settings: TypeSettings) -> int:
    return max(1, min(settings.nodes_per_site, MAX_NODES // site_count))


def learn(sites: list[list[Node]], settings: TypeSettings, seed: int = 0) -> Library:
    """Types are labelled T1, T2 and so on, from the commonest."""
    rng = np.random.default_rng(seed)
    nodes, band = _drawn(sites, settings, rng)
    if settings.published:
        clusters = _trial(nodes, band, settings, rng).clusters
    else:
        clusters = _types(Points.of(nodes, band), settings, rng)
    if not clusters:
        raise InputError(
            f"no type was found: a type needs {settings.min_nodes} summary nodes that agree (types.min_nodes), and "
            f"these {len(nodes)} do not hold that many; record more bins with clicks"
        )
    templates = []
    for number, rows in enumerate(sorted(clusters, key=len, reverse=True)[:MAX_TYPES], 1):
        kept = rows if settings.published else rows[draw(len(rows), COMPARED_MEMBERS, rng)]
        members = tuple(nodes[row] for row in kept)
        templates.append(Template(f"T{number}", members, likely_species(members)))
    description = f"Learned from {len(nodes)} summary nodes, of which {sum(map(len, clusters))} formed types."
    return Library(tuple(templates), description, settings.model_dump() | {"seed": seed})


def sweep(sites: list[list[Node]], settings: TypeSettings, seed: int = 0) -> list[Trial]:
    """The first clustering pass of `learn`, at each of several pruning levels."""
    rng = np.random.default_rng(seed)
    nodes, band = _drawn(sites, settings, rng)
    levels = sorted({*PRUNING_LEVELS, settings.pruning})
    return [_trial(nodes, band, settings.model_copy(update={"pruning": level}), rng) for level in levels]


def _drawn(sites: list[list[Node]], settings: TypeSettings, rng: np.random.Generator) -> tuple[list[Node], Band]:
    sites = [[node for node in site if node.label != NOISE] for site in sites]
    nodes = [site[row] for site in sites for row in draw(len(site), nodes_per_site(len(sites), settings), rng)]
    if len(nodes) < settings.min_nodes:
        raise InputError(
            f"too little to learn from: a type needs {settings.min_nodes} summary nodes and there are {len(nodes)}; "
            f"record at least {settings.min_nodes - len(nodes)} more five-minute bins with {settings.min_clicks} "
            "or more clicks of one kind"
        )
    band = Band.shared(nodes) & settings
    if not band.usable:
        raise InputError("the stores, types.low_hz and types.high_hz have no band in common")
    return nodes, band


def _trial(nodes: Sequence[Node], band: Band, settings: TypeSettings, rng: np.random.Generator) -> Trial:
    if settings.published:
        points = PublishedPoints.of(nodes, band)
        similarity = points.similarity(points)
        graph = strongest_edges(similarity, settings.pruning)
        runs = [by_size(chinese_whispers(graph, rng), settings.min_nodes) for _ in range(settings.runs)]
        best, nmi = consensus(runs)
        clusters = members_of(best)
    else:
        adaptive = Points.of(nodes, band)
        clusters, nmi = _clusters(adaptive, settings, rng)
        similarity = np.exp(-adaptive.distances(adaptive))
    within = [(similarity[np.ix_(rows, rows)].sum() - len(rows)) / (len(rows) - 1) for rows in clusters]
    placed = sum(map(len, clusters))
    return Trial(
        settings.pruning, clusters, 1 - placed / len(nodes), float(sum(within) / placed) if placed else np.nan, nmi
    )


def _clusters(points: Points, settings: TypeSettings, rng: np.random.Generator) -> tuple[list[np.ndarray], float]:
    distances = points.distances(points)
    neighbours = max(round(max(1 - settings.pruning, 0.01) * len(distances)), settings.min_nodes - 1)
    # Weights fall steeply, so that a few close neighbours outvote many distant ones.
    graph = nearest_edges(np.exp(np.maximum(distances * np.float32(-3 / points.reach), -60)), neighbours)
    patches, nmi = consensus([chinese_whispers(graph, rng) for _ in range(settings.runs)])
    return members_of(by_size(merge_touching(distances, patches, points.reach * 2 / 3), settings.min_nodes)), nmi


def _types(points: Points, settings: TypeSettings, rng: np.random.Generator) -> list[np.ndarray]:
    """Each pass sets aside the types that it found, so that rarer ones show in the next."""
    types: list[np.ndarray] = []
    rest = np.arange(len(points.shapes))
    for _ in range(RARE_PASSES):
        if len(rest) < settings.min_nodes or not (found := _split(points, rest, settings, rng)):
            break
        rest = np.setdiff1d(rest, np.concatenate(found))
        for rows in sorted(found, key=len, reverse=True):
            home = next((number for number, known in enumerate(types) if _fringe(points, rows, known)), None)
            if home is None:
                types.append(rows)
            else:
                types[home] = np.union1d(types[home], rows)
    return types


def _split(points: Points, rows: np.ndarray, settings: TypeSettings, rng: np.random.Generator) -> list[np.ndarray]:
    """Cluster again within each cluster. There a node keeps fewer edges, which parts similar types."""
    clusters = [rows[members] for members in _clusters(points[rows], settings, rng)[0]]
    if len(clusters) > 1:
        return [part for cluster in clusters for part in _split(points, cluster, settings, rng)]
    cores = [cluster[points[cluster].isolation() <= 1.5 * points[cluster].reach] for cluster in clusters]
    return [core for core in cores if len(core) >= settings.min_nodes]


def _fringe(points: Points, rows: np.ndarray, known: np.ndarray) -> bool:
    """Whether these are only the outskirts of a known type, as one animal that stays for many bins can be."""
    return bool(np.median(points[rows].distances(points[known]).min(axis=1)) < points[known].reach)
