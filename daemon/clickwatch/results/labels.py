"""What a cluster is labelled now, and what is known of each label. Later events amend earlier ones."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from clickwatch.results.checks import Checks
from clickwatch.results.identities import Identities
from clickwatch.store.joined import Reader
from clickwatch.types.library import is_automatic
from clickwatch.values.events import NOISE, UNKNOWN, Event, topics_with
from clickwatch.values.nodes import Node

LABEL_TOPICS = (*topics_with("amends"), "discovery")


class Label(NamedTuple):
    label: str  # `corrected` if there is one, or else `automatic`
    automatic: str | None  # from the latest library; None for a type that only a person found
    corrected: str | None = None
    certainty: float | None = None


class _Edit(NamedTuple):
    node: int | None
    label: str
    certainty: float | None = None
    corrected: str | None = None  # None in a relabelling
    confirmed: bool = False
    only_from: str | None = None  # a discovery knows nothing of `reclassify`, so it replaces this label alone


class Labels:
    """Made from the events of `LABEL_TOPICS`, in the order they were stored. A correction outlasts relabelling.

    Every label here is the one that its type has now, whatever the event called it.
    """

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.identities = Identities()
        self._forget()
        self.update(events)

    def _forget(self) -> None:
        self.seq = 0  # of the last event taken
        self.missed: set[tuple[int, str]] = set()  # the bin's start and label of each type that only a person found
        self.checks = Checks()
        self.mentioned: set[str] = set()  # labels that an amendment gave to something
        self.noise_edits: set[int] = set()  # starts of the bins in which a label was changed to or from noise
        self.discovered: dict[str, int] = {}  # the seq of each label's discovery
        self.first_relabel: dict[str, int] = {}  # the first seq at which `reclassify` gave each label
        self.last_relabel = 0
        self.relabelled_with: dict[str, set[str]] = defaultdict(set)  # the labels given, by library file
        self.species: dict[str, tuple[int, str | None]] = {}  # as last discovered or relabelled, with the seq
        self._edits: dict[int, list[_Edit]] = defaultdict(list)
        self._namings: dict[str, Event] = {}

    def read_on(self, reader: Reader, until: int) -> None:
        """Take in what is new in the store, or all of it again if a type has been renamed."""
        revision = self.identities.revision
        self.identities.update(reader, until)
        if revision != self.identities.revision:
            self._forget()
        self.update(reader.events(LABEL_TOPICS, since=self.seq, until=until))

    def update(self, events: Iterable[Event]) -> None:
        for event in map(self.identities.renamed, events):
            self.seq = seq = event.get("seq") or self.seq
            self.checks.take(event)
            match event:
                case {"topic": "relabel", "start_us": start_us, "label": label, "library": "", "previous": previous}:
                    edit = _Edit(event["node"], label, event["certainty"], only_from=previous)
                    self._edit(start_us, edit, previous, label)
                case {"topic": "relabel", "start_us": start_us, "label": label}:
                    self._edit(start_us, _Edit(event["node"], label, event["certainty"]), event.get("previous"), label)
                    self.first_relabel.setdefault(label, seq)
                    self.last_relabel = seq
                    self.relabelled_with[event.get("library", "")].add(label)
                case {"topic": "correction", "start_us": start_us, "label": None, "corrected": None}:
                    removed = event.get("removed")
                    self.missed -= {each for each in self.missed if each[0] == start_us and removed in (None, each[1])}
                case {"topic": "correction", "start_us": start_us, "label": None}:
                    self.missed.add((start_us, event["corrected"]))
                    self.mentioned.add(event["corrected"])
                case {"topic": "correction", "start_us": start_us, "label": label}:
                    corrected = event["corrected"] or label
                    edit = _Edit(event.get("node"), label, None, corrected, bool(event.get("confirmed")))
                    self._edit(start_us, edit, label, corrected)
                case {"topic": "naming", "label": label}:
                    self._namings[label] = self._namings[event.get("type_id") or label] = event
                case {"topic": "discovery", "label": label}:
                    self.discovered[label] = seq
            if event["topic"] in ("relabel", "discovery") and "species" in event:
                self.species[event["label"]] = seq, event["species"]

    def _edit(self, start_us: int, edit: _Edit, before: str | None, after: str) -> None:
        self._edits[start_us].append(edit)
        self.mentioned.add(after)
        if (before == NOISE) != (after == NOISE):
            self.noise_edits.add(start_us)

    def of(
        self, start_us: int, node: int | None, label: str, certainty: float | None = None, type_id: str | None = None
    ) -> Label:
        """Of the cluster at this position in its bin, given the label, certainty and type that it was stored with."""
        label = self.identities.label(label, type_id)
        corrected = confirmed = None
        for edit in self._edits.get(start_us, ()):
            if not (edit.label == label if edit.node is None else edit.node == node) or edit.only_from not in (
                None,
                label,
            ):
                continue
            if edit.corrected is None:
                label, certainty = edit.label, edit.certainty
            else:
                corrected = None if edit.corrected == edit.label else edit.corrected
                confirmed = edit.label if edit.confirmed else None
        # To confirm `unknown` says only that it is an animal, so a better library may still name it.
        if confirmed not in (None, label) and (confirmed != UNKNOWN or label == NOISE):
            corrected = confirmed
        return Label(corrected or label, label, corrected, certainty)

    def of_event(self, event: Event) -> Label:
        """Of a `type.` event."""
        return self.of(
            event["start_us"], event.get("node"), event["label"], event.get("certainty"), event.get("type_id")
        )

    def of_node(self, position: int, node: Node) -> Label:
        return self.of(node.start_us, position, node.label, node.certainty, node.type_id)

    def naming(
        self, label: str, species: str | None, name: str | None = None, type_id: str | None = None
    ) -> dict[str, str | None]:
        """What a person gave overrules the library's species and name. With no store to read, give the type's id."""
        given = self._namings.get(type_id or label) or self._namings.get(label, {})
        if type_id and given.get("type_id") not in (None, type_id) and is_automatic(label):
            given = {}
        return {"label": label, "name": given.get("name") or name, "species": given.get("species") or species}
