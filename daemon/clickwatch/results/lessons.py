"""What stores and a person's labels give to learn from."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from clickwatch.results.checks import Check
from clickwatch.results.selection import Selection
from clickwatch.settings.types import TypeSettings
from clickwatch.store.reader import StoreReader
from clickwatch.types.classify import COMPARED_MEMBERS, Classifier
from clickwatch.types.discovery import discovered
from clickwatch.types.library import Library, Template, check_label
from clickwatch.types.sources import false_source, group_of
from clickwatch.types.training import ENCOUNTER_GAP_US, Example, Known
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.nodes import Node, without_clicks
from clickwatch.values.time import BIN_US, floor_to


class Lessons(NamedTuple):
    sites: list[list[Node]]  # each store's nodes that nobody has labelled
    examples: list[Example]
    known: Known
    unmatched: int  # labels in the table for which the bin has no cluster


def lessons(readers: Sequence[StoreReader], table: Mapping[int, Sequence[str]], library: Library) -> Lessons:
    """`table` has a person's labels by the start of their bin. It overrules the dashboard in the bins that it lists."""
    sites, labelled, in_stores, shared = [], list[tuple[int, Example]](), list[Template](), []
    for site, reader in enumerate(readers):
        whole, listed, nodes = Selection(reader), defaultdict[int, list[Node]](list), []
        for position, stored in reader.placed_nodes():
            now = whole.labels.of_node(position, stored)
            nodes.append(node := without_clicks(stored, label=now.label))
            if (bin_us := floor_to(node.start_us, BIN_US)) in table:
                listed[bin_us] += [] if false_source(node) else [node]
            elif _teaches(node, whole.labels.checks.of_cluster(node.start_us, position, now.automatic)):
                labelled.append((site, Example(_as_animal(node), node.label, listed=False)))
        for bin_us, animals in listed.items():
            labels = [label for label in table[bin_us] if label != NOISE]
            if len(labels) > 1:
                shared.append((site, animals, labels))
            else:
                labelled += [(site, example) for example in _listed(animals, *labels)]
        sites.append(nodes)
        in_stores += _types_in(whole, nodes)
    labelled += _shared_out(shared, [example for _, example in labelled])
    taken = {id(example.node.spectrum_db) for _, example in labelled}
    sites = [[node for node in site if id(node.spectrum_db) not in taken] for site in sites]
    matched = {(floor_to(each.node.start_us, BIN_US), each.label) for _, each in labelled}
    wanted = {(bin_us, label) for bin_us, labels in table.items() for label in labels if label not in (UNKNOWN, NOISE)}
    return Lessons(sites, _by_encounter(labelled), _known(library, in_stores), len(wanted - matched))


def discovered_types(whole: Selection) -> Library:
    """With the names and species that they have been given on the dashboard."""
    library = discovered(whole.stores[0].memory())
    namings = ((each, whole.naming(whole.labels.identities.of(each))) for each in library.templates)
    named = (replace(each, name=naming["name"], species=naming["species"] or each.species) for each, naming in namings)
    return replace(library, templates=tuple(named))


def _teaches(node: Node, check: Check | None) -> bool:
    """Whether a person has said of it what a library could learn."""
    plainly_noise = node.label == NOISE and false_source(node)
    return bool(check and not check.implied and node.label != UNKNOWN and not plainly_noise)


def _listed(animals: Sequence[Node], label: str = NOISE) -> list[Example]:
    """A bin's one label goes to the cluster that has it already, or else to the largest. Noise goes to them all."""
    chosen = animals if label == NOISE else sorted(animals, key=lambda node: node.label != label)[:1]
    return [Example(node, label, listed=True) for node in chosen if label != UNKNOWN]


def _as_animal(node: Node) -> Node:
    """A person may find an animal in what was taken for noise."""
    return replace(node, group=group_of(node), noise_reason=None, traits={}) if false_source(node) else node


def _shared_out(
    bins: Sequence[tuple[int, list[Node], list[str]]], examples: Sequence[Example]
) -> Iterator[tuple[int, Example]]:
    """In a bin with several labels, each goes to the cluster that has it already or is like its other bins."""
    members = defaultdict(list)
    for example in examples:
        members[example.label].append(example.node)
    types = (
        Template(check_label(label), tuple(nodes[:COMPARED_MEMBERS]))
        for label, nodes in members.items()
        if label != NOISE
    )
    classifier = Classifier(Library(tuple(types) if bins else ()), TypeSettings())
    for site, nodes, labels in bins:
        named = zip(nodes, classifier.name(nodes), strict=True)
        given = {node.label if node.label in labels else verdict.label: node for node, verdict in reversed(list(named))}
        given = {label: node for label, node in given.items() if label in labels}
        others, left = [node for node in nodes if id(node) not in map(id, given.values())], set(labels) - given.keys()
        if len(others) == len(left) == 1:
            given[left.pop()] = others[0]
        # One cluster with two labels may hold both types, and so shows neither.
        if len(nodes) >= len(labels):
            yield from ((site, Example(node, label, True)) for label, node in given.items() if label != UNKNOWN)


def _by_encounter(labelled: Sequence[tuple[int, Example]]) -> list[Example]:
    examples, counts, ends_us = [], Counter[str](), dict[tuple[int, str], int]()
    for site, example in sorted(labelled, key=lambda each: (each[0], each[1].node.start_us)):
        start_us, key = example.node.start_us, (site, example.label)
        counts[example.label] += key not in ends_us or start_us - ends_us[key] >= ENCOUNTER_GAP_US
        examples.append(example._replace(encounter=counts[example.label]))
        ends_us[key] = start_us + BIN_US
    return examples


def _types_in(whole: Selection, nodes: Sequence[Node]) -> Iterator[Template]:
    """Each type that labels the store's nodes or was discovered in it, with the name and species that it has now."""
    identities, members = whole.labels.identities, defaultdict(list)
    for node in nodes:
        members[node.label].append(node)
    for template in discovered(whole.stores[0].memory()).templates:
        members.setdefault(identities.of(template), list(template.members))
    for label, own in members.items():
        if label not in (UNKNOWN, NOISE):
            own = [_as_animal(node) for node in own if (node.low_hz, node.high_hz) == (own[0].low_hz, own[0].high_hz)]
            naming, type_id = whole.naming(label), identities.id_of(label) or ""
            yield Template(label, tuple(own[:COMPARED_MEMBERS]), naming["species"], id=type_id, name=naming["name"])


def _known(library: Library, in_stores: Sequence[Template]) -> Known:
    """The library's own name and species of a type come first, and those from the dashboard fill in for none."""
    by_id = {each.id: each for each in in_stores}
    named = (
        replace(each, species=each.species or by_id[each.id].species, name=each.name or by_id[each.id].name)
        if each.id in by_id
        else each
        for each in library.templates
    )
    return Known(Library(tuple(named)), in_stores)
