"""Sequence numbers, which are never given out twice."""

import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgpack

from clickwatch.store.database import get_state, put_state
from clickwatch.store.records import Packed
from clickwatch.values.events import EVENT_VERSION, Event

SPILL_NAME = "unstored"
SPILL_BYTES = 32 * 1024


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

    def assign(self, events: Iterable[Event], station: str) -> list[Packed]:
        pack, seq, packed = msgpack.Packer().pack, self.last_seq, []
        for event in events:
            topic = event["topic"]
            seq += 1
            topic_seq = self.topics[topic][0] + 1 if topic in self.topics else 1
            self.topics[topic] = [topic_seq, seq]
            numbers = {"topic": topic, "seq": seq, "topic_seq": topic_seq, "station": station, "version": EVENT_VERSION}
            packed.append(Packed(seq, topic, topic_seq, _time_of(event), pack({**numbers, **event, **numbers})))
        return packed


def _time_of(event: Event) -> int | None:
    time_us = event.get("start_us", event.get("time_us"))
    return next(iter(time_us), None) if isinstance(time_us, list) else time_us


class Spill:
    """Numbers given out while the database could not be written.

    The file is made in advance and overwritten in place, which a full disk still allows.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / SPILL_NAME

    def prepare(self) -> None:
        if not self._file.exists() or self._file.stat().st_size < SPILL_BYTES:
            self._file.write_bytes(bytes(SPILL_BYTES))

    def read(self) -> Numbers:
        with self._file.open("rb", buffering=0) as file:
            size = int.from_bytes(file.read(4))
            return Numbers(msgpack.unpackb(file.read(size)) if size else {})

    def write(self, numbers: Numbers) -> None:
        body = msgpack.packb(numbers.topics)
        with self._file.open("r+b", buffering=0) as file:
            file.write(len(body).to_bytes(4) + body)
            os.fsync(file.fileno())
