"""What a summary node is called now. Stored events never change, so later ones amend them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from clickwatch.values.events import Event

LABEL_TOPICS = ("relabel", "correction", "naming")


class Label(NamedTuple):
    automatic: str | None  # from the latest library; None for a type that only a person found
    certainty: float | None
    corrected: str | None = None

    @property
    def current(self) -> str:
        return self.corrected or self.automatic or ""


class _Edit(NamedTuple):
    node: int | None
    label: str
    certainty: float | None = None
    corrected: str | None = None  # None in a relabelling


class Labels:
    """Made from the events of `LABEL_TOPICS`, in the order they were stored; others are ignored.

    - `relabel` (start_us, node, label, certainty, species) replaces a node's automatic label.
    - `correction` (start_us, node, label, corrected) overrules a node, or with no `node` all in the bin whose automatic
      label is then `label`, and outlasts later relabelling. Correcting a label to itself takes the correction back.
      With a null `label` it adds a type that was missed, and a null `corrected` takes that back.
    - `naming` (label, name, species) describes a label.
    """

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.added: dict[int, str] = {}  # by the bin's start
        self._edits: dict[int, list[_Edit]] = defaultdict(list)
        self.mentioned: set[str] = set()  # labels that an amendment gave to something
        self._namings: dict[str, Event] = {}
        self._library_species: dict[str, str | None] = {}
        self.update(events)

    def update(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case {"topic": "relabel", "start_us": start_us}:
                    self._edits[start_us].append(_Edit(event["node"], event["label"], event["certainty"]))
                    self._library_species[event["label"]] = event.get("species")
                    self.mentioned.add(event["label"])
                case {"topic": "correction", "start_us": start_us, "label": None, "corrected": None}:
                    self.added.pop(start_us, None)
                case {"topic": "correction", "start_us": start_us, "label": None}:
                    self.added[start_us] = event["corrected"]
                    self.mentioned.add(event["corrected"])
                case {"topic": "correction", "start_us": start_us}:
                    corrected = event["corrected"] or event["label"]
                    self._edits[start_us].append(_Edit(event.get("node"), event["label"], corrected=corrected))
                    self.mentioned.add(corrected)
                case {"topic": "naming"}:
                    self._namings[event["label"]] = event

    def of(self, start_us: int, node: int | None, label: str, certainty: float | None = None) -> Label:
        """Of the node at this position in its bin, given the label and certainty that it was stored with."""
        corrected = None
        for edit in self._edits.get(start_us, ()):
            if not (edit.label == label if edit.node is None else edit.node == node):
                continue
            if edit.corrected is None:
                label, certainty = edit.label, edit.certainty
            else:
                corrected = None if edit.corrected == edit.label else edit.corrected
        return Label(label, certainty, corrected)

    def of_event(self, event: Event) -> Label:
        """Of a `type.` event."""
        return self.of(event["start_us"], event.get("node"), event["label"], event.get("certainty"))

    def name(self, label: str) -> str | None:
        return self._namings.get(label, {}).get("name") or None

    def species(self, label: str) -> str | None:
        return self._namings.get(label, {}).get("species") or self._library_species.get(label)
