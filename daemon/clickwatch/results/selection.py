"""The part of a store that is asked for, and the clusters in it."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import groupby, starmap
from math import inf
from operator import attrgetter, itemgetter
from typing import Any, Generic, NamedTuple, Self, TypeVar

from clickwatch.results.labels import Labels
from clickwatch.results.libraries import Libraries
from clickwatch.store.joined import JoinedReader, Reader
from clickwatch.store.reader import StoreReader
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE
from clickwatch.values.time import BIN_US, SECOND_US, floor_to, format_time

EARLIEST, LATEST = -(2**62), 2**62  # far enough from the ends of int64 to be rounded to any grid
CLUSTER_FIELDS = (
    "start_us",
    "seq",
    "node",
    "label",
    "certainty",
    "type_id",
    "group",
    "click_count",
    "modal_ici_s",
    "peak_hz",
)

Row = dict[str, Any]  # an event's fields, and what was worked out from other events
Item = TypeVar("Item")


class StoredCluster(NamedTuple):
    """A closed bin's summary node without its spectrum, or a type that a person added to the bin."""

    start_us: int  # of its five minutes on the UTC grid
    end_us: int
    part_us: int  # the start of its `bin` event, which is later after a restart
    label: str  # this and the next three as in `Label`
    automatic: str | None
    corrected: str | None
    certainty: float | None = None
    stored: str | None = None  # the label that it was published with
    seq: int = 0
    node: int | None = None
    group: str | None = None  # its label's, or else `stored_group`; None for noise, and where nothing says
    stored_group: str | None = None
    click_count: int | None = None
    modal_ici_s: float | None = None
    peak_hz: float | None = None


class Selection:
    """A time range and some labels, in the store as it was when this was made. No labels means all of them."""

    def __init__(
        self,
        reader: Reader,
        start_us: int | None = None,
        end_us: int | None = None,
        types: Iterable[str] = (),
        labels: Labels | None = None,  # an earlier selection's, so that only newer amendments are read
    ) -> None:
        self.reader = reader
        self.start_us = EARLIEST if start_us is None else start_us
        self.end_us = LATEST if end_us is None else end_us
        if self.start_us > self.end_us:
            raise InputError(f"the start, {format_time(self.start_us)}, is after the end, {format_time(self.end_us)}")
        self.types = sorted(set(types))
        self.last_bin = reader.latest("bin")  # first, so that a growing store has given it a seq up to `last_seq`
        self.last_seq = reader.last_seq()
        self.topics = list(reader.topics())
        self.settings = reader.settings()
        self.station: str = self.settings.get("station", reader.folder.name)
        self.labels = labels or Labels()
        self.labels.read_on(reader, self.last_seq)
        self.libraries = Libraries(reader, self.labels)
        self.all_clusters: list[StoredCluster] | None = (
            None  # set by a caller that holds them, to save reading them again
        )
        self.recounts: dict[tuple, list[Row]] = {}  # encounters found again after corrections, which is slow
        self.day_details: dict[tuple[int, int], Any] = {}  # counted from clicks for one table, and needed by others

    @property
    def stores(self) -> list[StoreReader]:
        """Those that make up the station's record."""
        return self.reader.stores if isinstance(self.reader, JoinedReader) else [self.reader]

    @property
    def published_labels(self) -> list[str]:
        """As their types are called now, in the order that the station first gave them."""
        given = (topic[len("type.") : -1] for topic in self.topics if topic.startswith("type."))
        return list(dict.fromkeys(now for label in given for now in self.labels.identities.labels(label)))

    @property
    def known_labels(self) -> list[str]:
        """All that were heard, given by an amendment, or listened for."""
        return sorted(
            {*self.published_labels, *self.labels.mentioned, *self.labels.discovered, *self.libraries.listened_for}
        )

    @property
    def sought_labels(self) -> list[str]:
        """Those asked for whose absence means something: nothing ever listened for a label that the store lacks."""
        return [label for label in self.known_labels if label != NOISE and self.wants(label)]

    def naming(self, label: str) -> dict[str, str | None]:
        """The `label`, with its current `name` and `species`."""
        return self.labels.naming(label, self.libraries.species(label), self.libraries.name(label))

    def group_of(self, label: str) -> str | None:
        return self.libraries.group(label)

    def group_after(self, stored: str | None, stored_group: str | None, label: str) -> str | None:
        """The group of something that was stored with one label, and now has this one."""
        if label == NOISE:
            return None
        return stored_group if label == stored else self.group_of(label) or stored_group

    def cautions(self, labels: Iterable[str] = ()) -> list[str]:
        """Why there may be less here than the user expects."""
        notes, known = [], self.known_labels
        if missing := [label for label in (*self.types, *labels) if label not in known]:
            notes.append(f"The store has no type {', '.join(missing)}; it has {', '.join(known) or 'none'}.")
        if (self.start_us, self.end_us) != (EARLIEST, LATEST):
            heard = self.reader.heard()
            if self.start_us == self.end_us:
                notes.append("The range is empty, as its end is left out; a day ends at the next day's date.")
            elif heard and not self.overlaps(heard[0][0], heard[-1][1]):
                whole = f"{format_time(heard[0][0])} to {format_time(heard[-1][1])}"
                notes.append(f"Nothing was listened to in this range; the store runs from {whole}.")
        kept_us = self.reader.clicks_kept_from_us()
        if kept_us is not None and kept_us > self.start_us:
            notes.append(f"Clicks and trains before {format_time(kept_us)} were dropped for space; the rest remains.")
        return notes

    def wants(self, label: str | None) -> bool:
        return not self.types or label in self.types

    def overlaps(self, start_us: int, end_us: int | None) -> bool:
        """A null end is still to come."""
        return start_us < self.end_us and (end_us is None or end_us > self.start_us or start_us >= self.start_us)

    def between(self, start_us: int = EARLIEST, end_us: int = LATEST) -> Self:
        """Every type, in another range of the same store."""
        other = copy(self)
        other.start_us, other.end_us, other.types = start_us, min(end_us, LATEST), []
        return other

    def widened(self, grid_us: int = BIN_US) -> Self:
        """Every type, in the whole steps of this grid that the range touches."""
        return self.between(floor_to(self.start_us, grid_us), -floor_to(-self.end_us, grid_us))

    def events(self, *prefixes: str, final: bool = False) -> Iterator[Any]:
        """The records of these topics that start in the range, by time, whatever their label."""
        topics = [topic for topic in self.topics if topic.startswith(prefixes)]
        return self.reader.events_by_time(topics, self.start_us, self.end_us, self.last_seq, final)

    def spans(self, topic: str) -> Iterator[Row]:
        """The latest version of each encounter or gap that overlaps the range. An open one ends at `LATEST`."""
        for _, versions in groupby(self.between(end_us=self.end_us).events(topic), itemgetter("start_us")):
            for event in {each.get("group"): each for each in versions}.values():
                if self.overlaps(event["start_us"], event["end_us"]):
                    yield event if event["final"] else event | {"end_us": LATEST}

    def clusters(self) -> Iterator[StoredCluster]:
        """Those that now have a wanted label, in the bins that the range touches."""
        bins, held = self.widened(), self.all_clusters
        if held is None:
            found = bins.labelled(tuple(map(each.get, CLUSTER_FIELDS)) for each in bins.events("type.", final=True))
        else:
            first, stop = (bisect_left(held, edge, key=itemgetter(0)) for edge in (bins.start_us, bins.end_us))
            found = iter(held[first:stop])
        return (cluster for cluster in found if self.wants(cluster.label))

    def labelled(self, records: Iterable[tuple]) -> Iterator[StoredCluster]:
        """From the `CLUSTER_FIELDS` of final `type.` events in time order, with the types added in the range."""
        found = starmap(self._cluster, records)
        added = [
            StoredCluster(*bin_of(part_us), part_us, label, None, label, group=self.group_of(label))
            for part_us, label in sorted(self.labels.missed)
            if self.start_us <= part_us < self.end_us
        ]
        return heapq.merge(found, added, key=attrgetter("part_us")) if added else found

    def _cluster(
        self,
        part_us: int,
        seq: int,
        node: int,
        label: str,
        certainty: float | None,
        type_id: str | None,
        group: str | None,
        *rest: Any,
    ) -> StoredCluster:
        (start_us, end_us), now = bin_of(part_us), self.labels.of(part_us, node, label, certainty, type_id)
        group_now = self.group_after(label, group, now.label)
        return StoredCluster(start_us, end_us, part_us, *now, label, seq, node, group_now, group, *rest)


class Overlaps(Generic[Item]):
    """Joins two streams in time order, holding few items. No call of `over` may start before the previous one."""

    def __init__(self, items: Iterable[Item], span: Callable = itemgetter("start_us", "end_us")) -> None:
        self._items: Iterator[tuple] = ((*span(item), item) for item in items)
        self._held: list[tuple] = []
        self._reached_us = -inf

    @staticmethod
    def of_tuples(items: Iterable[Item]) -> "Overlaps[Item]":
        """For items that begin with their start and end."""
        return Overlaps(items, itemgetter(0, 1))

    def over(self, start_us: int, end_us: int) -> list[Item]:
        self._held = [entry for entry in self._held if entry[1] > start_us]
        while self._reached_us < end_us:
            entry = next(self._items, None)
            self._reached_us = entry[0] if entry else inf
            if entry and entry[1] > start_us:
                self._held.append(entry)
        return [item for first_us, _, item in self._held if first_us < end_us]


def bin_of(time_us: int) -> tuple[int, int]:
    """The start and end of the five minutes that hold this time."""
    start_us = floor_to(time_us, BIN_US)
    return start_us, start_us + BIN_US


def span_fields(start_us: int, end_us: int) -> Row:
    if end_us == LATEST:
        return {"start_us": start_us, "end_us": None, "duration_s": None}
    return {"start_us": start_us, "end_us": end_us, "duration_s": (end_us - start_us) / SECOND_US}


def by_clicks(clusters: Iterable[StoredCluster]) -> list[str]:
    """Their labels, most clicks first."""
    clicks: Counter[str] = Counter()
    for cluster in clusters:
        clicks[cluster.label] += cluster.click_count or 0
    return [label for label, _ in clicks.most_common()]
