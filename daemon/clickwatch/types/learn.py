"""Phase 2: learn a library from the summary nodes of one or more sites."""

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types.band import Band
from clickwatch.types.graph import (
    by_size,
    chinese_whispers,
    consensus,
    draw,
    members_of,
    nearest_edges,
    strongest_edges,
)
from clickwatch.types.library import Library, Template
from clickwatch.types.merging import merge_touching
from clickwatch.types.points import Points
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE
from clickwatch.values.nodes import Node


def learn(sites: list[list[Node]], settings: TypeSettings, seed: int = 0) -> Library:
    rng = np.random.default_rng(seed)
    sites = [[node for node in site if node.label != NOISE] for site in sites]
    nodes = [site[row] for site in sites for row in draw(len(site), settings.nodes_per_site, rng)]
    if len(nodes) < settings.min_nodes:
        raise InputError(f"training needs at least {settings.min_nodes} summary nodes and has {len(nodes)}")
    points = Points.of(nodes, Band.shared(nodes), settings.published)
    similarity = points.similarity(points)
    graph = strongest_edges(similarity, settings.pruning) if settings.published else nearest_edges(similarity, 4)
    clusters, _ = consensus([by_size(chinese_whispers(graph, rng), settings.min_nodes) for _ in range(settings.runs)])
    if not settings.published:
        clusters = merge_touching(points.distances(points), clusters, 0.02)
    groups = [tuple(nodes[row] for row in rows) for rows in members_of(clusters)]
    templates = tuple(Template(f"T{number}", group) for number, group in enumerate(groups, 1))
    return Library(templates, settings=settings.model_dump() | {"seed": seed})
