"""Events that were published while the database could not be written."""

import sqlite3
from collections import deque
from collections.abc import Iterable

from clickwatch.store.numbers import add_gone, insert_events
from clickwatch.store.records import Packed
from clickwatch.store.space import DETAIL_TOPICS, note_dropped_clicks

HELD_BYTES = 10_000_000  # of click detail, and as much again of the rest


class Unstored:
    def __init__(self) -> None:
        self.clicks_dropped_until_us: int | None = None
        self._first_seq: int | None = None
        self._held: tuple[deque[Packed], deque[Packed]] = deque(), deque()  # the rest, and click detail
        self._bytes = [0, 0]
        self._dropped: dict[str, int] = {}  # each topic's last seq that was let go

    def hold(self, events: Iterable[Packed]) -> None:
        for event in events:
            self._first_seq = self._first_seq or event.seq
            kind = event.topic in DETAIL_TOPICS
            self._held[kind].append(event)
            self._bytes[kind] += len(event.body)
            while self._bytes[kind] > HELD_BYTES:
                oldest = self._held[kind].popleft()
                self._bytes[kind] -= len(oldest.body)
                self._dropped[oldest.topic] = oldest.seq

    def store(self, db: sqlite3.Connection, with_detail: bool) -> None:
        """Put them in their places. Until now the database has had them all as gone."""
        if self.clicks_dropped_until_us:
            note_dropped_clicks(db, self.clicks_dropped_until_us)
        if self._first_seq is None:
            return
        db.execute("DELETE FROM gone WHERE first_seq >= ?", (self._first_seq,))
        db.execute("UPDATE gone SET last_seq = ?1 - 1 WHERE last_seq >= ?1", (self._first_seq,))
        rest, detail = self._held
        insert_events(db, [*rest, *detail] if with_detail else list(rest))
        for topic, seq in (self._dropped | ({} if with_detail else {e.topic: e.seq for e in detail})).items():
            add_gone(db, topic, self._first_seq, seq)
