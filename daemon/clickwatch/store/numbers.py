"""Sequence numbers, which are never given out twice."""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import msgpack

from clickwatch.store.database import NUMBERS_NAME, get_state, put_state
from clickwatch.store.records import Packed, UnreadableRecord, unpack
from clickwatch.values.events import EVENT_VERSION, TOPICS, Event, time_of_event
from clickwatch.values.packed_event import PackedEvent

NUMBERS_BYTES = 32 * 1024
INSERT_EVENT, ROW = "INSERT OR IGNORE INTO events VALUES ", "(?, ?, ?, ?, ?)"
ROWS_AT_ONCE = 50  # in one statement, which takes a third less time than one each


@dataclass
class Numbers:
    topics: dict[str, list[int]] = field(default_factory=dict)  # each one's last topic_seq and seq

    @classmethod
    def stored(cls, db: sqlite3.Connection) -> "Numbers":
        return cls(get_state(db, "topics", {}))

    def store(self, db: sqlite3.Connection) -> None:
        put_state(db, "topics", self.topics)

    @property
    def last_seq(self) -> int:
        return max((seq for _, seq in self.topics.values()), default=0)

    def merged(self, other: "Numbers") -> "Numbers":
        ahead = {topic: last for topic, last in other.topics.items() if last > self.topics.get(topic, [0, 0])}
        return Numbers(self.topics | ahead)

    def caught_up(self, db: sqlite3.Connection, given: "Numbers") -> "Numbers":
        """Take in numbers that were given out beyond the database's, and record their events as gone."""
        for topic, (_, seq) in given.topics.items():
            if seq > self.last_seq:
                add_gone(db, topic, self.last_seq + 1, seq)
        return self.merged(given)

    def assign(self, events: Iterable[Event], station: str) -> list[Packed]:
        pack, seq, rows = msgpack.Packer().pack, self.last_seq, list[tuple]()
        for event in events:
            topic = event.topic if type(event) is PackedEvent else event["topic"]
            seq += 1
            topic_seq = self.topics[topic][0] + 1 if topic in self.topics else 1
            self.topics[topic] = [topic_seq, seq]
            if type(event) is PackedEvent:
                before, between, after = _around_numbers(topic, station)
                body = b"".join((before, pack(seq), between, pack(topic_seq), after, event.fields))
                rows.append((seq, topic, topic_seq, event.time_us, body))
            else:
                body = pack(enveloped(event, seq, topic_seq, station))
                rows.append((seq, topic, topic_seq, time_of_event(event), body))
        return list(map(Packed._make, rows))


def insert_events(db: sqlite3.Connection, events: list[Packed]) -> None:
    singles = len(events) % ROWS_AT_ONCE
    db.executemany(INSERT_EVENT + ROW, events[:singles])
    if firsts := range(singles, len(events), ROWS_AT_ONCE):
        values = (list(chain.from_iterable(events[first : first + ROWS_AT_ONCE])) for first in firsts)
        db.executemany(INSERT_EVENT + ", ".join([ROW] * ROWS_AT_ONCE), values)


@cache
def _around_numbers(topic: str, station: str) -> list[bytes]:
    """What comes before a PackedEvent's fields, cut where its two numbers go."""
    packer, envelope = msgpack.Packer(), enveloped({"topic": topic}, None, None, station)
    header = packer.pack_map_header(len(envelope) + len(TOPICS[topic].fields))
    pairs = (packer.pack(key) + packer.pack(value) for key, value in envelope.items())
    return b"".join([header, *pairs]).split(packer.pack(None), 2)  # only the topic comes before them


def enveloped(event: Event, seq: int | None, topic_seq: int | None, station: str) -> Event:
    common = {"topic": event["topic"], "seq": seq, "topic_seq": topic_seq, "station": station, "version": EVENT_VERSION}
    return {**common, **event, **common}  # They come first, and replace those of an event copied from another store.


def add_gone(db: sqlite3.Connection, topic: str, first_seq: int, last_seq: int) -> None:
    """Joins it to the range before, unless an event of the topic is still stored between them."""
    query = "SELECT first_seq, last_seq FROM gone WHERE topic = ? AND first_seq <= ? ORDER BY first_seq DESC LIMIT 1"
    if before := db.execute(query, (topic, first_seq)).fetchone():
        between = "SELECT 1 FROM events NOT INDEXED WHERE seq > ? AND seq < ? AND topic = ?"
        if not db.execute(between, (before[1], first_seq, topic)).fetchone():
            first_seq, last_seq = before[0], max(before[1], last_seq)
    db.execute("REPLACE INTO gone VALUES (?, ?, ?)", (topic, first_seq, last_seq))


class NumberFile:
    """The last numbers given out, kept outside the database in case that cannot be written or is rolled back.

    The file is made in advance and overwritten in place, which a full disk still allows.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / NUMBERS_NAME

    def exists(self) -> bool:
        return self._path.exists()

    def prepare(self) -> None:
        with self._path.open("ab") as file:
            file.write(bytes(max(0, NUMBERS_BYTES - file.tell())))

    def read(self) -> Numbers:
        try:
            with self._path.open("rb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                return _read_numbers(file)
        except OSError:  # left out of a copy, perhaps
            return Numbers()

    @contextmanager
    def updating(self, sync: bool) -> Iterator[Numbers]:
        """The numbers, to be changed in place while other processes wait."""
        with self._path.open("r+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield (numbers := _read_numbers(file))
            body = msgpack.packb(numbers.topics)
            os.pwrite(file.fileno(), len(body).to_bytes(4) + body, 0)
            if sync:
                os.fsync(file.fileno())


def _read_numbers(file: BinaryIO) -> Numbers:
    with suppress(UnreadableRecord):  # not yet written, or torn by a power cut
        topics = unpack(file.read(min(int.from_bytes(file.read(4)), os.fstat(file.fileno()).st_size)))
        if type(topics) is dict and all(type(last) is list and len(last) == 2 for last in topics.values()):
            return Numbers(topics)
    return Numbers()
