"""A library from summary nodes, a person's labels for some of them, and the types that were known before."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import learn
from clickwatch.types.classify import COMPARED_MEMBERS, Classifier
from clickwatch.types.graph import draw, spread_over
from clickwatch.types.inheritance import Inheritance, belong
from clickwatch.types.library import MAX_MEMBERS, MAX_TYPES, Library, Template, check_label
from clickwatch.types.sources import likely_species
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.nodes import Node
from clickwatch.values.time import SECOND_US

MAX_EXAMPLES = 3_000  # clustered beside the other nodes
ENCOUNTER_GAP_US = 900 * SECOND_US  # between the bins of one label, as in Frasier et al. (2017)


class Example(NamedTuple):
    """A node that a person has labelled."""

    node: Node
    label: str  # `noise` for one that they rejected
    listed: bool  # in a table, which is a sample of the type; a correction is more often an exception
    encounter: int = 0  # counts those of its label


class Known(NamedTuple):
    """The types from before."""

    library: Library = Library()  # the one that is being replaced
    in_stores: Sequence[Template] = ()


class Learned(NamedTuple):
    library: Library
    changes: list[str]  # what is new, split or gone, a line each


def train(
    sites: Sequence[Sequence[Node]],
    settings: TypeSettings,
    seed: int = 0,
    examples: Sequence[Example] = (),
    known: Known = Known(),  # noqa: B008
) -> Learned:
    """`sites` holds the nodes that nobody has labelled, each with its present automatic label."""
    rng = np.random.default_rng(seed)
    nodes = learn.drawn(sites, settings, rng)
    if len(nodes) < settings.min_nodes and not examples:
        raise InputError(
            f"too little to learn from: a type needs {settings.min_nodes} summary nodes and there are {len(nodes)}; "
            f"record at least {settings.min_nodes - len(nodes)} more five-minute bins with {settings.min_clicks} "
            "or more clicks of one kind"
        )
    kept = [each for each in known.library.templates if each.picked or each.noise]
    while True:  # a person's type that is not found again is kept as it is, and the rest is learned around it
        found = _types(nodes, examples, kept, known, settings, rng)
        inherited = Inheritance(found, kept, known.library, known.in_stores)
        if not inherited.lost:
            break
        kept += inherited.lost
    if not inherited.templates:
        raise InputError(
            f"no type was found: a type needs {settings.min_nodes} summary nodes that agree (types.min_nodes), and "
            f"these {len(nodes)} do not hold that many; record more bins with clicks"
        )
    description = f"Learned from {len(nodes) + len(examples)} summary nodes"
    description += f", of which a person labelled {len(examples)}." if examples else "."
    library = Library(tuple(inherited.templates), description, settings.model_dump() | {"seed": seed})
    return Learned(library, inherited.changes)


def _types(
    nodes: Sequence[Node],
    examples: Sequence[Example],
    kept: Sequence[Template],
    known: Known,
    settings: TypeSettings,
    rng: np.random.Generator,
) -> list[Template]:
    """A person's types, and then the others, which have no label yet."""
    animals = [example for example in examples if example.label != NOISE]
    clustered = {id(animals[row].node): animals[row] for row in spread_over(np.arange(len(animals)), MAX_EXAMPLES)}
    earlier = {*known.library.labels, *(node.label for node in nodes)}
    joining, others = defaultdict(list), []
    for cluster in learn.find_types([*nodes, *(each.node for each in clustered.values())], settings, rng):
        inside = [clustered[id(node)] for node in cluster if id(node) in clustered]
        rest, labels = [node for node in cluster if id(node) not in clustered], {each.label for each in inside}
        # A table speaks for the whole cluster, and so do enough corrections to a label that is new.
        claimed = any(each.listed for each in inside)
        claimed |= sum(each.label not in earlier for each in inside) >= settings.min_nodes
        for node in rest:
            if node.label in labels or (claimed and len(labels) == 1):
                joining[node.label if node.label in labels else inside[0].label].append(node)
        if not claimed and len(rest := [node for node in rest if node.label not in labels]) >= settings.min_nodes:
            others.append(rest)
    rejected = _nodes(examples, NOISE)
    false_sources = learn.find_types(
        learn.drawn([[replace(node, label=UNKNOWN) for node in rejected]], settings, rng), settings, rng
    )

    others, false_sources = _lacking(kept, others), _lacking([each for each in kept if each.noise], false_sources)

    counts = Counter(example.label for example in animals)
    room = MAX_MEMBERS - sum(len(each.members) for each in kept)
    most = room // max(len(counts) + len(others) + len(false_sources), 1)
    most = max(1, most if settings.published else min(most, COMPARED_MEMBERS))

    def made(label: str, *pools: Sequence[Node]) -> Template:
        members: list[Node] = []
        for pool in pools:
            members += [pool[row] for row in draw(len(pool), most - len(members), rng)]
        return Template(label, tuple(members), likely_species(members))

    listed = {example.label for example in animals if example.listed}
    found = [
        replace(made(check_label(label), _nodes(animals, label), joining[label]), picked=label in listed)
        for label, _ in counts.most_common()
    ]
    found += [made("", members) for members in others]
    found += [replace(made("", members), noise=True, species=None) for members in false_sources]
    return found[: MAX_TYPES - len(kept)]


def _lacking(templates: Sequence[Template], clusters: Sequence[list[Node]]) -> list[list[Node]]:
    classifier = Classifier(Library(tuple(templates)), TypeSettings())
    return [nodes for nodes in clusters if not belong(nodes, classifier)]


def _nodes(examples: Iterable[Example], label: str) -> list[Node]:
    return [example.node for example in examples if example.label == label]
