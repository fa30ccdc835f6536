"""Sequence numbers, which are never given out twice."""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import msgpack

from clickwatch.store.database import NUMBERS_NAME, get_state, put_state
from clickwatch.store.records import Packed, UnreadableRecord, unpack
from clickwatch.values.events import EVENT_VERSION, Event, time_of_event
from clickwatch.values.packed_event import PackedEvent

NUMBERS_BYTES = 32 * 1024
INSERT_EVENT = "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)"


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
        packer, seq, packed = msgpack.Packer(), self.last_seq, []
        for event in events:
            topic = event["topic"]
            seq += 1
            topic_seq = self.topics[topic][0] + 1 if topic in self.topics else 1
            self.topics[topic] = [topic_seq, seq]
            time_us: int | None
            if type(event) is PackedEvent:
                time_us, body = event.time_us, event.packed(_envelope(topic, seq, topic_seq, station), packer)
            else:
                time_us, body = time_of_event(event), packer.pack(enveloped(event, seq, topic_seq, station))
            packed.append(Packed(seq, topic, topic_seq, time_us, body))
        return packed


def enveloped(event: Event, seq: int | None, topic_seq: int | None, station: str) -> Event:
    common = _envelope(event["topic"], seq, topic_seq, station)
    return {**common, **event, **common}  # They come first, and replace those of an event copied from another store.


def _envelope(topic: str, seq: int | None, topic_seq: int | None, station: str) -> dict[str, Any]:
    return {"topic": topic, "seq": seq, "topic_seq": topic_seq, "station": station, "version": EVENT_VERSION}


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
