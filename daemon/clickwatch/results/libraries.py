"""What a store's libraries, discoveries and any `reclassify` say of each label, and which clusters met which type."""

from bisect import bisect_right
from functools import cached_property
from math import inf
from typing import Any

from clickwatch.results.labels import Labels
from clickwatch.store.joined import SEQS_APART, Reader
from clickwatch.store.library_file import parse_library
from clickwatch.store.records import Run
from clickwatch.types.library import Library, Template
from clickwatch.values.events import NOISE, UNKNOWN, Event, type_topic
from clickwatch.values.events.types import LibraryType, ReclassifiedEvent


def reclassified_event(library: Library, name: str) -> ReclassifiedEvent:
    types = [_described(template) for template in library.templates if not template.noise]
    return {"topic": "reclassified", "library": name, "types": types}


def _described(template: Template) -> LibraryType:
    return {
        "label": template.label,
        "type_id": template.id,
        "merged": list(template.merged),
        "name": template.name,
        "species": template.species,
        "group": template.group if any(node.group for node in template.members) else None,
        "peak_hz": template.peak_hz,
    }


def _same_store(seq: float, other: float) -> bool:
    return seq // SEQS_APART == other // SEQS_APART


class Libraries:
    def __init__(self, reader: Reader, labels: Labels) -> None:
        self._reader, self._labels, self._identities = reader, labels, labels.identities
        self._groups: dict[str, str | None] = {UNKNOWN: None, NOISE: None}

    @cached_property
    def runs(self) -> list[tuple[Run, Library | None]]:
        runs = self._reader.runs()
        parsed = {content: parse_library(content) for content in {run.library for run in runs} if content}
        return [(run, parsed[run.library] if run.library else None) for run in runs]

    @cached_property
    def reclassified(self) -> list[Event]:
        events = self._reader.events("reclassified")
        return [{**event, "types": list(map(self._renamed, event["types"]))} for event in events]

    def _renamed(self, fields: Event) -> Event:
        return {**fields, "label": self._identities.label(fields["label"], fields["type_id"])}

    @cached_property
    def _labels_in(self) -> dict[Library | None, set[str]]:
        """Now, of each run's types."""
        libraries = {None, *(library for _, library in self.runs)}
        return {each: set(map(self._identities.of, each.templates if each else ())) for each in libraries}

    @property
    def latest(self) -> Library | None:
        """Of the last run that had one."""
        return next((library for _, library in reversed(self.runs) if library), None)

    @cached_property
    def templates(self) -> dict[str, Template]:
        """The animals' types in the latest library."""
        return {self._identities.of(each): each for each in (self.latest or Library()).templates if not each.noise}

    @property
    def listened_for(self) -> set[str]:
        """The animals' types of the latest library, and of the latest `reclassify`."""
        return {*self.templates, *(each["label"] for event in self.reclassified[-1:] for each in event["types"])}

    def species(self, label: str) -> str | None:
        """As the last library to name the label has it."""
        return self._types.get(label, {}).get("species")

    def name(self, label: str) -> str | None:
        return self._types.get(label, {}).get("name")

    def peak_hz(self, label: str) -> float | None:
        return self._types.get(label, {}).get("peak_hz")

    def group(self, label: str) -> str | None:
        """None if the label can be of any group, or nothing says."""
        if label not in self._groups:
            known = self._types.get(label, {}).get("group")
            self._groups[label] = known or (self._reader.latest(type_topic(label)) or {}).get("group")
        return self._groups[label]

    @cached_property
    def _types(self) -> dict[str, dict[str, Any]]:
        """The fields of `LibraryType` for each label, each from its latest source."""
        libraries = {library for _, library in self.runs if library}
        described = {each: [self._renamed(_described(one)) for one in each.templates] for each in libraries}
        said: list[tuple[int, Event]] = [
            *((run.first_seq, each) for run, library in self.runs if library for each in described[library]),
            *((event["seq"], each) for event in self.reclassified for each in event["types"]),
            *((event["seq"], self._identities.renamed(event)) for event in self._reader.events("discovery")),
            *((seq, {"label": label, "species": name}) for label, (seq, name) in list(self._labels.species.items())),
        ]
        types: dict[str, dict[str, Any]] = {}
        for _, fields in sorted(said, key=lambda each: each[0]):
            types.setdefault(fields["label"], {}).update(fields)
        return types

    def might_be(self, seq: int, given: str, label: str) -> bool:
        """Whether the cluster whose `type.` event has this seq, and which was given one label, might be of another."""
        if given == UNKNOWN:
            return not self._compared(seq, label)
        discovered = self._labels.discovered  # two stores may each have discovered the same animal's clicks
        return given in discovered and label in discovered and not _same_store(seq, discovered[label])

    def _compared(self, seq: int, label: str) -> bool:
        for event in reversed(self.reclassified):
            if seq < event["seq"] and _same_store(seq, event["seq"]):
                return any(each["label"] == label for each in event["types"])
        labels, at = self._labels, bisect_right(self.runs, seq, key=lambda each: each[0].first_seq)
        library, discovery = self.runs[at - 1][1] if at else None, labels.discovered.get(label, inf)
        if label in self._labels_in[library] or (discovery < seq and _same_store(discovery, seq)):
            return True
        # Format 1 has no `reclassified` event, so the relabelling itself must show what was compared.
        known_from = min(discovery, self._first_run.get(label, inf), labels.first_relabel.get(label, inf))
        return max(seq, known_from) <= labels.last_relabel and _same_store(seq, labels.last_relabel)

    @cached_property
    def _first_run(self) -> dict[str, int]:
        return {label: run.first_seq for run, library in reversed(self.runs) for label in self._labels_in[library]}
