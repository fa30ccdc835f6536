"""A store's summary nodes with their present labels, and naming them again from another library."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from clickwatch.results.labels import Label
from clickwatch.results.selection import Selection
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import append_events
from clickwatch.types.agreement import Pair, pair_up
from clickwatch.types.band import Band
from clickwatch.types.classify import Classifier
from clickwatch.values.errors import InputError
from clickwatch.values.events.edits import RelabelEvent
from clickwatch.values.nodes import Node
from clickwatch.values.time import BIN_US, floor_to

BATCH = 5_000  # short transactions, so that a daemon on the store never waits long


class Relabelled(NamedTuple):
    start_us: int
    position: int
    label: Label
    previous: str | None  # the automatic label before reclassifying
    species: str | None = None


def current_nodes(
    reader: StoreReader, start_us: int | None = None, end_us: int | None = None
) -> Iterator[tuple[int, Node]]:
    """Each node's position in its bin, and the node with the label that it has now and without its click times."""
    labels = Selection(reader).labels
    for position, node in reader.placed_nodes(start_us, end_us):
        label = labels.of(node.start_us, position, node.label, node.certainty)
        yield position, replace(node, label=label.label, click_times_us=node.click_times_us[:0].copy())


def reclassify(reader: StoreReader, classifier: Classifier | None) -> tuple[list[Relabelled], list[Relabelled]]:
    """Every node with the label that the classifier would give it, and those of them that would change."""
    whole, everything, changed = Selection(reader), [], []
    nodes = reader.placed_nodes()
    while batch := list(islice(nodes, BATCH // 10)):
        verdicts = classifier.name([node for _, node in batch]) if classifier else []
        for row, (position, node) in enumerate(batch):
            old = whole.labels.of(node.start_us, position, node.label, node.certainty)
            entry = Relabelled(node.start_us, position, old, old.automatic)
            if classifier:
                if reason := classifier.library.refusal(Band(node.low_hz, node.high_hz)):
                    raise InputError(reason)
                label, certainty, template, _ = verdicts[row]
                species = template.species if template and not template.noise else None
                now = Label(old.corrected or label, label, old.corrected, certainty)
                entry = entry._replace(label=now, species=species)
                if entry.label != old or species != whole.libraries.species(label):
                    changed.append(entry)
            everything.append(entry)
    return everything, changed


def record(reader: StoreReader, changed: Sequence[Relabelled], library_name: str) -> None:
    for first in range(0, len(changed), BATCH):
        events: Iterator[RelabelEvent] = (
            {
                "topic": "relabel",
                "start_us": node.start_us,
                "node": node.position,
                "label": node.label.automatic or "",
                "certainty": node.label.certainty,
                "species": node.species,
                "previous": node.previous,
                "library": library_name,
            }
            for node in changed[first : first + BATCH]
        )
        append_events(reader.folder, events)


def pairs(reader: StoreReader, nodes: Sequence[Relabelled], own: Mapping[int, Sequence[str]]) -> list[Pair]:
    """Automatic labels beside a person's: `own` for the bins that it lists, and the store's corrections for others."""
    bins: dict[int, list[Label]] = defaultdict(list)
    for node in nodes:
        bins[floor_to(node.start_us, BIN_US)].append(node.label)

    def automatic(start_us: int) -> list[tuple[str, float | None]]:
        return [(label.automatic or "", label.certainty) for label in bins.get(start_us, ())]

    found = [pair for start_us, labels in own.items() for pair in pair_up(labels, automatic(start_us))]
    for start_us in bins.keys() - own.keys():
        found += [Pair(theirs, given or "", certainty) for _, given, theirs, certainty in bins[start_us] if theirs]
    for start_us, label in Selection(reader).labels.added.items():
        if (start_us := floor_to(start_us, BIN_US)) not in own:
            found += pair_up([label], [node for node in automatic(start_us) if node[0] == label])
    return found
