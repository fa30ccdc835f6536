"""Several stores of one station, read as if they were one."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from clickwatch.store.reader import EARLIEST, LATEST, StoreReader
from clickwatch.store.records import AudioFile, Run, Topics
from clickwatch.store.set_aside import present_store
from clickwatch.values.clicks import Clicks
from clickwatch.values.events import Event, time_of_event, type_topic
from clickwatch.values.nodes import Node
from clickwatch.values.spans import Span, holds, merged, overlaps
from clickwatch.values.time import BIN_US, SECOND_US, floor_to
from clickwatch.vessel.log import LOG_TOPICS

ROUNDING_US = SECOND_US  # recorders name their files to the second
SEQS_APART = 2**40  # more events than a store will ever hold
NODES_APART = 1_000  # more clusters than a bin will ever hold
TIMELESS = ("naming", "discovery", "reclassified")  # these say nothing of the audio at their time
LOG = (*LOG_TOPICS, "amendment")
LABEL_FIELDS = ("label", "previous", "corrected", "removed")


def shared_time(spans: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    """As `overlaps`, without the rounding where one store's audio meets the next one's."""
    return [(start_us, end_us) for start_us, end_us in overlaps(spans, others) if end_us - start_us > ROUNDING_US]


def _whole_bins(spans: Iterable[Span]) -> list[Span]:
    return merged((floor_to(start_us, BIN_US), -floor_to(-end_us, BIN_US)) for start_us, end_us in spans)


@dataclass
class _Member:
    """One store, and how its events must change to stand beside the others'."""

    reader: StoreReader
    heard: list[Span]
    own: list[Span]  # all time but the bins that another store gives
    number: int = 0
    shared_bins: list[Span] = field(default_factory=list)  # an earlier store heard another part of these
    renamed: dict[str, str] = field(default_factory=dict)
    ended: dict[str, int] = field(default_factory=dict)  # by topic: when a gap or encounter that it left open ends

    @property
    def first_seq(self) -> int:
        return self.number * SEQS_APART

    def topic(self, stored: str) -> str:
        return next((type_topic(new) for old, new in self.renamed.items() if stored == type_topic(old)), stored)

    def topics(self, wanted: Sequence[str]) -> list[str]:
        """As they are stored."""
        return [stored for stored in self.reader.topics() if self.topic(stored) in wanted]

    def position(self, start_us: int, stored: int) -> int:
        return stored + self.number * NODES_APART * holds(self.shared_bins, start_us)

    def events(self, stored: Iterable[Any]) -> Iterator[Event]:
        for event in stored:
            topic, time_us = event["topic"], time_of_event(event)
            if time_us is not None and topic not in (*TIMELESS, *LOG) and not holds(self.own, time_us):
                continue
            event["seq"] += self.first_seq
            if event.get("node") is not None:
                event["node"] = self.position(event["start_us"], event["node"])
            if self.renamed:
                event |= {name: self.renamed[event[name]] for name in LABEL_FIELDS if event.get(name) in self.renamed}
                event["topic"] = self.topic(topic)
            if topic in self.ended and not event["final"]:
                event |= {"end_us": max(self.ended[topic], event["start_us"]), "final": True, "truncated": True}
            yield event

    def nodes(self, start_us: int | None, end_us: int | None) -> Iterator[tuple[int, Node]]:
        for position, node in self.reader.placed_nodes(start_us, end_us):
            if holds(self.own, node.start_us):
                label = self.renamed.get(node.label, node.label)
                yield self.position(node.start_us, position), replace(node, label=label)


class JoinedReader:
    """Answers the questions that results ask of a `StoreReader`, for the stores as they were when this was made.

    Audio that two stores hold, as a backup does, is read from the one with more events. Each store numbers its own
    discoveries, so a second store's `auto-1` is another type, and becomes `auto-1_2`.
    """

    def __init__(self, readers: Sequence[StoreReader]) -> None:
        members, given = [], list[Span]()
        for reader in sorted(readers, key=StoreReader.last_seq, reverse=True):
            heard = reader.heard()
            edges = [EARLIEST, *chain(*_whole_bins(shared_time(heard, given))), LATEST]
            own = list(zip(edges[::2], edges[1::2], strict=True))
            members.append(_Member(reader, list(overlaps(heard, own)), own))
            given = merged(given + members[-1].heard)
        self._heard, self._members = given, sorted(members, key=lambda member: member.heard[:1])
        self._last_seqs = [member.reader.last_seq() for member in self._members]
        self._tell_apart()
        self.stores = [member.reader for member in self._members]
        originals = [each.reader for each in self._members if present_store(each.reader.folder) == each.reader.folder]
        self._latest = originals[-1] if originals else self._members[-1].reader
        self.folder = self._latest.folder
        self.store_id = " ".join(dict.fromkeys(member.reader.store_id for member in self._members))

    def _tell_apart(self) -> None:
        earlier_bins: list[Span] = []
        first_found: dict[str, int] = {}  # the time of each label's discovery, which a copy of the store shares
        for number, member in enumerate(self._members):
            bins = _whole_bins(member.heard)
            member.number, member.shared_bins = number, list(overlaps(bins, earlier_bins))
            earlier_bins = merged(earlier_bins + bins)
            for event in member.reader.events("discovery"):
                if first_found.setdefault(event["label"], event["start_us"]) != event["start_us"]:
                    member.renamed[event["label"]] = f"{event['label']}_{number + 1}"
        for member, following in pairwise(member for member in self._members if member.heard):
            if following.heard[-1][1] > (end_us := member.heard[-1][1]):
                member.ended = {"encounter": end_us, "gap": following.heard[0][0]}

    def _each(self, until: int | None) -> Iterator[tuple[_Member, int]]:
        """Each store, with the last of its own seqs to read."""
        for member, last_seq in zip(self._members, self._last_seqs, strict=True):
            yield member, last_seq if until is None else min(last_seq, until - member.first_seq)

    def topics(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for member in self._members:
            for topic, count in member.reader.topics().items():
                counts[member.topic(topic)] = counts.get(member.topic(topic), 0) + count
        return counts

    def last_seq(self) -> int:
        return self._members[-1].first_seq + self._last_seqs[-1]

    def events(self, topic: Topics = "", *, since: int = 0, until: int | None = None, **times: Any) -> Iterator[Event]:
        def of(member: _Member, last_seq: int) -> Iterator[Event]:
            stored = member.reader.events(topic, since=max(0, since - member.first_seq), until=last_seq, **times)
            return member.events(stored)

        return _without_copies(chain.from_iterable(of(*each) for each in self._each(until)))

    def events_by_time(
        self, topics: Sequence[str], start_us: int, end_us: int, until: int, final: bool = False
    ) -> Iterator[Event]:
        def of(member: _Member, last_seq: int) -> Iterator[Event]:
            return member.events(member.reader.events_by_time(member.topics(topics), start_us, end_us, last_seq, final))

        return _without_copies(heapq.merge(*(of(*each) for each in self._each(until)), key=time_of_event))  # type: ignore[arg-type]

    def fields(self, topic: str, names: Sequence[str], since: int, until: int, final: bool = False) -> list[tuple]:
        events = (
            event
            for member, last_seq in self._each(until)
            for stored in member.topics([topic])
            for event in member.events(member.reader.events(stored, since=since - member.first_seq, until=last_seq))
        )
        return [
            tuple(map(event.get, names))
            for event in events
            if event["topic"] == topic and event.get("final", True) >= final
        ]

    def latest(self, topic: str) -> Event | None:
        found = ((each, each.reader.latest(stored)) for each in self._members for stored in each.topics([topic]))
        events = (event for member, latest in found if latest for event in member.events([latest]))
        return max(events, key=lambda event: (time_of_event(event), event["seq"]), default=None)

    def clicks(self, start_us: int | None = None, end_us: int | None = None) -> Iterator[Clicks]:
        """No two stores give the same time, so each run of one store's audio is read in turn."""
        wanted = [(EARLIEST if start_us is None else start_us, LATEST if end_us is None else end_us)]
        spans = sorted((*span, member.number) for member in self._members for span in overlaps(wanted, member.heard))
        turns = np.flatnonzero(np.diff([number for _, _, number in spans], prepend=-1, append=-1))
        for first, stop in pairwise(turns):
            yield from self._members[spans[first][2]].reader.clicks(spans[first][0], spans[stop - 1][1])

    def clicks_kept_from_us(self) -> int | None:
        return max(filter(None, (member.reader.clicks_kept_from_us() for member in self._members)), default=None)

    def placed_nodes(self, start_us: int | None = None, end_us: int | None = None) -> Iterator[tuple[int, Node]]:
        streams = (member.nodes(start_us, end_us) for member in self._members)
        return heapq.merge(*streams, key=lambda placed: placed[1].start_us)

    def runs(self) -> list[Run]:
        runs = ((member, run) for member in self._members for run in member.reader.runs())
        return [replace(run, first_seq=member.first_seq + run.first_seq) for member, run in runs]

    def settings(self) -> dict[str, Any]:
        return self._latest.settings()

    def heard(self) -> list[Span]:
        return self._heard

    def files(self) -> list[AudioFile]:
        files = (file for member in self._members for file in member.reader.files() if holds(member.own, file.start_us))
        return sorted(files, key=lambda file: file.start_us)

    def memory(self) -> bytes | None:
        """Of the last store whose discoveries have kept their labels."""
        return next(member.reader.memory() for member in reversed(self._members) if not member.renamed)


def _without_copies(events: Iterable[Event]) -> Iterator[Event]:
    """The log is read from every store, since an entry may be in only one of two copies."""
    seen: dict[tuple, int] = {}
    for event in events:
        if event["topic"] in LOG:
            entry = tuple(repr(value) for name, value in event.items() if name not in ("seq", "topic_seq"))
            if seen.setdefault(entry, event["seq"] // SEQS_APART) != event["seq"] // SEQS_APART:
                continue
        yield event


Reader = StoreReader | JoinedReader
