"""A store's summary nodes with their present labels, and naming them again from another library."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from clickwatch.results.identities import Identities
from clickwatch.results.labels import Label
from clickwatch.results.libraries import reclassified_event
from clickwatch.results.selection import Selection
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import append_events
from clickwatch.types import edits
from clickwatch.types.agreement import Pair, pair_up
from clickwatch.types.band import Band
from clickwatch.types.classify import Classifier
from clickwatch.types.events import relabel_event
from clickwatch.types.library import Library, is_automatic
from clickwatch.values.events import UNKNOWN
from clickwatch.values.events.edits import RelabelEvent
from clickwatch.values.nodes import Node, without_clicks
from clickwatch.values.time import BIN_US, floor_to

BATCH = 5_000  # short transactions, so that a daemon on the store never waits long
MOST = 2 / 3  # of the nodes of an earlier type and of a new one, which make the two the same


class Relabelled(NamedTuple):
    start_us: int
    position: int
    label: Label
    previous: str  # the automatic label before reclassifying
    event: RelabelEvent | None = None  # if anything has changed


def current_nodes(
    reader: StoreReader, start_us: int | None = None, end_us: int | None = None
) -> Iterator[tuple[int, Node]]:
    """Each node's position in its bin, and the node with the label that it has now and without its click times."""
    labels = Selection(reader).labels
    for position, node in reader.placed_nodes(start_us, end_us):
        yield position, without_clicks(node, label=labels.of_node(position, node).label)


def reclassify(reader: StoreReader, classifier: Classifier | None) -> list[Relabelled]:
    """Every node with the label that the classifier would give it."""
    whole, found, bands = Selection(reader), [], set[Band]()
    nodes, id_of = reader.placed_nodes(), cache(whole.labels.identities.id_of)
    while batch := list(islice(nodes, BATCH // 10)):
        verdicts = classifier.name([node for _, node in batch]) if classifier else []
        for row, (position, node) in enumerate(batch):
            now = old = whole.labels.of_node(position, node)
            event, previous = None, old.automatic or node.label
            if classifier:
                verdict = verdicts[row]
                bands.add(Band(node.low_hz, node.high_hz))
                now = Label(old.corrected or verdict.label, verdict.label, old.corrected, verdict.certainty)
                if now != old or id_of(previous) not in (None, verdict.type_id):
                    event = relabel_event(node.start_us, position, previous, verdict)
            found.append(Relabelled(node.start_us, position, now, previous, event))
    if classifier:
        classifier.library.require_bands(sorted(bands))
    return found


def record(reader: StoreReader, nodes: Sequence[Relabelled], library: Library, library_name: str) -> None:
    library = _with_earlier_ids(library, nodes, Selection(reader).labels.identities)
    events = ({**node.event, "library": library_name} for node in nodes if node.event)
    while batch := list(islice(events, BATCH)):
        append_events(reader.folder, batch)
    append_events(reader.folder, [reclassified_event(library, library_name)])


def _with_earlier_ids(library: Library, nodes: Sequence[Relabelled], identities: Identities) -> Library:
    """A numbered type that the library knows under another id becomes that type, so its name stays with its clicks."""
    moves = Counter((node.previous, node.label.automatic) for node in nodes)
    before = Counter(node.previous for node in nodes)
    after = Counter(node.label.automatic for node in nodes if node.previous != UNKNOWN)
    held = {each for template in library.templates for each in (template.id, *template.merged)}
    for (was, now), count in moves.items():
        earlier = identities.id_of(was) if is_automatic(was) and now in library.labels else None
        if now and earlier and earlier not in held and count > MOST * max(before[was], after[now]):
            library = edits.change(library, now, merged=(*library[now].merged, earlier))
    return library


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
    for start_us, label in Selection(reader).labels.missed:
        if (start_us := floor_to(start_us, BIN_US)) not in own:
            found += pair_up([label], [node for node in automatic(start_us) if node[0] == label])
    return found
