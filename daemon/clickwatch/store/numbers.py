"""Sequence numbers, which are never given out twice."""

import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgpack

from clickwatch.store.database import SPILL_NAME, get_state, put_state
from clickwatch.store.records import Packed
from clickwatch.values.events import EVENT_VERSION, Event, time_of_event

SPILL_BYTES = 32 * 1024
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
        pack, seq, packed = msgpack.Packer().pack, self.last_seq, []
        for event in events:
            topic = event["topic"]
            seq += 1
            topic_seq = self.topics[topic][0] + 1 if topic in self.topics else 1
            self.topics[topic] = [topic_seq, seq]
            packed.append(
                Packed(seq, topic, topic_seq, time_of_event(event), pack(envelope(event, seq, topic_seq, station)))
            )
        return packed


def envelope(event: Event, seq: int | None, topic_seq: int | None, station: str) -> Event:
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


class Spill:
    """Numbers given out while the database could not be written.

    The file is made in advance and overwritten in place, which a full disk still allows.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / SPILL_NAME

    def prepare(self) -> None:
        with self._file.open("ab") as file:
            file.write(bytes(max(0, SPILL_BYTES - file.tell())))

    def read(self) -> Numbers:
        try:
            with self._file.open("rb", buffering=0) as file:
                return Numbers(msgpack.unpackb(file.read(int.from_bytes(file.read(4)))))
        except (FileNotFoundError, ValueError):  # never needed, or left out of a copy
            return Numbers()

    def write(self, numbers: Numbers) -> None:
        body = msgpack.packb(numbers.topics)
        with self._file.open("r+b", buffering=0) as file:
            file.write(len(body).to_bytes(4) + body)
            os.fsync(file.fileno())
