"""Events by their own time. Their numbers follow the order of storing, and archives are replayed in any order."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgpack

from clickwatch.store.database import StoreError, connect, explained
from clickwatch.values.events import Event

PAGE_EVENTS = 256
QUERY = """SELECT time_us, seq, body FROM events INDEXED BY events_by_time
    WHERE topic = ?1 AND time_us >= ?2 AND (time_us > ?2 OR seq > ?3) AND time_us < ?4 AND seq <= ?5
    ORDER BY time_us, seq LIMIT ?6"""


def events_in_time(folder: Path, topics: Iterable[str], start_us: int, end_us: int, last_seq: int) -> Iterator[Event]:
    """Of exactly these topics, by time and then by seq."""

    def rows(topic: str) -> Iterator[tuple[int, int, bytes]]:
        time_us, seq = start_us, 0
        while True:
            with explained(folder), closing(connect(folder)) as db:
                page = db.execute(QUERY, (topic, time_us, seq, end_us, last_seq, PAGE_EVENTS)).fetchall()
            yield from page
            if len(page) < PAGE_EVENTS:
                return
            time_us, seq, _ = page[-1]

    try:
        for _, _, body in heapq.merge(*map(rows, topics)):
            yield msgpack.unpackb(body)
    except (ValueError, TypeError):
        raise StoreError(f"the store {folder} is damaged: an event cannot be read") from None
