"""What each type is called now. A type keeps its id when a library renames, merges or learns it again."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

from clickwatch.store.joined import Reader
from clickwatch.store.library_file import parse_library
from clickwatch.types.library import Template, format_1_id, is_automatic
from clickwatch.values.events import Event

FORMAT_1_LIBRARY = b'{"format":"clickwatch-library","version":1,'  # as a store holds it
LABEL_FIELDS = ("label", "previous", "corrected", "removed")  # of the events that amend others


class Listed(NamedTuple):
    """A type as a library or a discovery gave it."""

    label: str
    id: str
    merged: tuple[str, ...] = ()
    by_label: bool = False  # of format 1, in which a label stood for the same type in every library


class Identities:
    def __init__(self) -> None:
        self.revision = 0  # rises whenever an earlier event may have come to mean another label
        self._labels: dict[str, str] = {}  # by id
        self._meanings: dict[str, list[tuple[int, str]]] = defaultdict(list)  # from which seq a label meant which id
        self._seq = self._runs = 0

    def update(self, reader: Reader, until: int) -> None:
        """Read what is new in the store."""
        for seq, types in sorted(self._listings(reader, until), key=itemgetter(0)):
            self.take(seq, types)
        self._seq = until

    def _listings(self, reader: Reader, until: int) -> Iterator[tuple[int, list[Listed]]]:
        runs = reader.runs()[self._runs :]
        self._runs += len(runs)
        libraries = {content: parse_library(content) for content in {run.library for run in runs} if content}
        for run in runs:
            if run.library:
                old, types = run.library.startswith(FORMAT_1_LIBRARY), libraries[run.library].templates
                yield run.first_seq, [Listed(each.label, each.id, each.merged, old) for each in types if not each.noise]
        for event in reader.events(("discovery", "reclassified"), since=self._seq, until=until):
            if event["topic"] == "reclassified":
                yield event["seq"], [Listed(each["label"], each["type_id"], each["merged"]) for each in event["types"]]
            else:
                type_id = event.get("type_id") or format_1_id(event["label"], event.get("first_us", 0))
                yield event["seq"], [Listed(event["label"], type_id, by_label="type_id" not in event)]

    def take(self, seq: int, types: Iterable[Listed]) -> None:
        """A label that a person chose means one type in every library, but a number may pass to another animal."""
        now: dict[str, str] = {}
        types = list(types)
        for label, type_id, merged, by_label in types:
            same = [*merged, *(self._called(label) if by_label or not is_automatic(label) else ())]
            same += [
                each for one in (type_id, *same) if one in self._labels for each in self._called(self._labels[one])
            ]
            now |= dict.fromkeys(same, label)
        now |= {each.id: each.label for each in types}
        for label, *_ in types:
            if displaced := [each for each in self._called(label) if each not in now]:
                now |= dict.fromkeys(displaced, f"{label}-{displaced[0][:4]}")
        self.revision += any(self._labels.get(type_id, label) != label for type_id, label in now.items())
        for type_id, label in now.items():
            if not (meanings := self._meanings[label]) or now.get(meanings[-1][1]) != label:
                meanings.append((seq, type_id))
        self._labels |= now

    def _called(self, label: str) -> list[str]:
        return [type_id for type_id, now in self._labels.items() if now == label]

    def id_of(self, label: str) -> str | None:
        """Of the type that has this label now."""
        return next(reversed(self._called(label)), None)

    def of(self, template: Template) -> str:
        return self.label(template.label, template.id)

    def label(self, label: str, type_id: str | None = None) -> str:
        """Now, of the type that gave this label. With no id, a label that has meant several types stays as it is."""
        if type_id or not self.revision:
            return self._labels.get(type_id or "", label)
        return labels[0] if len(labels := self.labels(label)) == 1 else label

    def labels(self, label: str) -> list[str]:
        """Now, of every type that has had this label."""
        return list(dict.fromkeys(self._labels[each] for _, each in self._meanings.get(label, ()))) or [label]

    def renamed(self, event: Event) -> Event:
        """An amendment or a discovery, with the labels that its types have now."""
        if not self.revision:
            return event
        now = {name: self._label_at(event[name], event["seq"]) for name in LABEL_FIELDS if event.get(name)}
        if type_id := event.get("type_id"):
            now["label"] = self.label(event["label"], type_id)
        return {**event, **now}

    def _label_at(self, label: str, seq: int) -> str:
        """Now, of the type that had this label when the event with this seq was stored."""
        if not (meanings := self._meanings.get(label)):
            return label
        return self._labels[meanings[max(bisect_right(meanings, seq, key=itemgetter(0)) - 1, 0)][1]]
