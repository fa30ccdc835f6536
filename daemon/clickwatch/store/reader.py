"""Reading a store, beside its writer or from read-only media."""

import heapq
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from clickwatch.store.click_files import ClickFiles, MissingClickFile
from clickwatch.store.database import DamagedStore, connect, explained, get_state
from clickwatch.store.migration import checkpoint_of
from clickwatch.store.numbers import Numbers
from clickwatch.store.records import (
    AudioFile,
    Clip,
    Gone,
    Packed,
    Run,
    Topics,
    clicks_of,
    frames_of,
    prefixes,
    unpack,
    unpack_fields,
)
from clickwatch.values.clicks import FRAME, Clicks, Heard, join_records
from clickwatch.values.events import Event
from clickwatch.values.nodes import Node
from clickwatch.values.output import Checkpoint

EARLIEST, LATEST = -(2**63), 2**63 - 1
PAGE_BYTES, PAGE_EVENTS, PAGE_FRAMES = 1_000_000, 1000, 100
PAGE_MERGED_EVENTS = 256  # a page of each topic is held at once
PACKED_FINAL = msgpack.packb("final") + msgpack.packb(True)


class StoreReader:
    """Holds nothing open, so any thread may use it, and a slow caller never holds up the writer.

    Time ranges include their start and exclude their end; None leaves that side open.
    """

    def __init__(self, folder: str | Path, damaged: bool = False) -> None:
        self.folder, self._damaged = Path(folder), damaged
        self.store_id: str = self.state("store_id")

    @property
    def original_id(self) -> str:
        """A copy of a store gets an id of its own when it is written to, but keeps this one."""
        return self.store_id.partition(".")[0]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with explained(self.folder), closing(connect(self.folder, damaged=self._damaged)) as db:
            yield db

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self._open() as db:
            return db.execute(query, values).fetchall()

    def _page(self, query: str, *values: Any) -> list[Any]:
        """The first rows, up to a limit on the bytes in their blobs."""
        rows, size = [], 0
        with self._open() as db:
            for row in db.execute(query, values):
                rows.append(row)
                if (size := size + sum(len(cell) for cell in row if type(cell) is bytes)) >= PAGE_BYTES:
                    break
        return rows

    def state(self, key: str, default: Any = None) -> Any:
        with self._open() as db:
            return get_state(db, key, default)

    def topics(self) -> dict[str, int]:
        """Each topic, and how many events it has had."""
        return {topic: count for topic, (count, _) in self.state("topics", {}).items()}

    def last_seq(self) -> int:
        return Numbers(self.state("topics", {})).last_seq

    def events(
        self,
        topic: Topics = "",
        *,
        since: int = 0,
        until: int | None = None,
        start_us: int | None = None,
        end_us: int | None = None,
    ) -> Iterator[Event]:
        """Events in order, after seq `since` and up to seq `until`, whose topic has one of the given prefixes.

        An event's time is its `start_us`, or else its first `time_us`.
        """
        for page in self.pages(topic, since=since, until=until, start_us=start_us, end_us=end_us):
            with explained(self.folder):
                events = [unpack(event.body) for event in page]
            yield from events

    def pages(
        self,
        topic: Topics = "",
        *,
        since: int = 0,
        until: int | None = None,
        start_us: int | None = None,
        end_us: int | None = None,
    ) -> Iterator[list[Packed]]:
        """As `events`, but still packed, and a list at a time."""
        numbers = Numbers(self.state("topics", {}))
        until = numbers.last_seq if until is None else until
        names = [name for name in numbers.topics if name.startswith(prefixes(topic))]
        wanted, values = f"topic IN ({','.join('?' * len(names))})", list[Any](names)
        if start_us is not None or end_us is not None:
            wanted += " AND time_us >= ? AND time_us < ?"
            values += _range(start_us, end_us)
            query = f"SELECT min(seq), max(seq) FROM events INDEXED BY events_by_time WHERE {wanted}"
            ((first, last),) = self._rows(query, *values)
            since, until = max(since, (first or 1) - 1), min(until, last or 0)
        # Most rows are clicks: with them a plain scan is quickest, and without them it is avoided.
        source = "NOT INDEXED WHERE" if "clicks" in names else "INDEXED BY events_by_topic WHERE topic != 'clicks' AND"
        seqs = f"SELECT seq FROM events {source} {wanted} AND seq > ? AND seq <= ? ORDER BY seq LIMIT {PAGE_EVENTS}"
        query = f"SELECT * FROM events WHERE seq IN ({seqs}) ORDER BY seq"
        while names and since < until and (rows := self._page(query, *values, since, until)):
            yield list(map(Packed._make, rows))
            since = rows[-1][0]

    def fields(self, topic: str, names: Sequence[str], since: int, until: int, final: bool = False) -> list[tuple]:
        """These fields of the events of exactly this topic, in order: the quick way to read a year of them.

        With `final`, provisional events are left out before they are unpacked.
        """
        query = (
            "SELECT body FROM events INDEXED BY events_by_topic WHERE topic != 'clicks' AND topic = ?"
            " AND seq > ? AND seq <= ? AND (NOT ? OR instr(body, ?)) ORDER BY seq"
        )
        with self._open() as db:
            rows = db.execute(query, (topic, since, until, final, PACKED_FINAL))
            return [tuple(map(unpack(body).get, names)) for (body,) in rows]

    def events_by_time(
        self, topics: Sequence[str], start_us: int, end_us: int, until: int, final: bool = False
    ) -> Iterator[Event]:
        """Of exactly these topics up to seq `until`, by time and then by seq: archives are replayed in any order."""
        query = f"""SELECT time_us, seq, body FROM events INDEXED BY events_by_time
            WHERE topic = ?1 AND time_us >= ?2 AND (time_us > ?2 OR seq > ?3) AND time_us < ?4 AND seq <= ?5
            AND (NOT ?6 OR instr(body, ?7)) ORDER BY time_us, seq LIMIT {PAGE_MERGED_EVENTS}"""

        def rows(topic: str) -> Iterator[tuple[int, int, bytes]]:
            page = self._rows(query, topic, start_us, 0, end_us, until, final, PACKED_FINAL)
            yield from page
            while len(page) == PAGE_MERGED_EVENTS:
                yield from (page := self._rows(query, topic, *page[-1][:2], end_us, until, final, PACKED_FINAL))

        with explained(self.folder):
            for _, _, body in heapq.merge(*map(rows, topics)):
                yield unpack(body)

    def latest(self, topic: str) -> Event | None:
        """The event of exactly this topic that has the latest time."""
        rows = self._rows("SELECT body FROM events WHERE topic = ? ORDER BY time_us DESC, seq DESC LIMIT 1", topic)
        with explained(self.folder):
            return unpack(rows[0][0]) if rows else None

    def gone(self, topic: Topics = "", since: int = 0) -> list[Gone]:
        """Ranges after seq `since` that were dropped for space or never stored."""
        query = "SELECT topic, max(first_seq, ?1 + 1), last_seq FROM gone WHERE last_seq > ?1 ORDER BY 2, 1"
        return [Gone(*row) for row in self._rows(query, since) if row[0].startswith(prefixes(topic))]

    def clicks(self, start_us: int | None = None, end_us: int | None = None) -> Iterator[Clicks]:
        """Clicks in time order, some thousands at a time. Spectra within a batch have one width."""
        start_us, end_us = _range(start_us, end_us)
        next_us = self._rows("SELECT coalesce(max(first_us), ?1) FROM clicks WHERE first_us <= ?1", start_us)[0][0]
        query = "SELECT * FROM clicks WHERE first_us >= ? AND first_us < ? ORDER BY first_us"
        while rows := self._page(query, next_us, end_us):
            next_us = rows[-1][0] + 1
            # By width and format. A row in a file, whose width shows as 0, is a batch by itself.
            for _, alike in groupby(rows, lambda row: (len(row[4]) // max(row[2], 1) or -row[0], row[6])):
                with explained(self.folder):
                    batch = self._filled(list(alike))
                    clicks = clicks_of(batch).between(start_us, end_us) if batch else Clicks.empty()
                if len(clicks):
                    yield clicks

    def _filled(self, rows: list[tuple]) -> list[tuple]:
        """With their arrays. Noise is thinned, and its file deleted, also while it is being read or backed up."""
        try:
            return list(map(ClickFiles(self.folder).filled, rows))
        except MissingClickFile:
            ((first_us, last_us, *_),) = rows
            now = self._rows("SELECT * FROM clicks WHERE first_us BETWEEN ? AND ? ORDER BY 1", first_us, last_us)
            if now != rows:
                return now
            if any(first <= first_us <= last for first, last in self.state("unsampled", [])):
                return []
            raise

    def clicks_kept_from_us(self) -> int | None:
        """Some or all clicks before this time were dropped for space. None if none were."""
        return self.state("clicks_kept_from_us")

    def nodes(self, start_us: int | None = None, end_us: int | None = None) -> Iterator[Node]:
        """Summary nodes of the bins that start in the range, by bin and then by position."""
        return (node for _, node in self.placed_nodes(start_us, end_us))

    def placed_nodes(self, start_us: int | None = None, end_us: int | None = None) -> Iterator[tuple[int, Node]]:
        """As `nodes`, each with its position in its bin, from 0."""
        start_us, end_us = _range(start_us, end_us)
        query = "SELECT * FROM nodes WHERE (start_us, position) > (?, ?) AND start_us < ? ORDER BY 1, 2"
        position = -1
        while rows := self._page(query, start_us, position, end_us):
            with explained(self.folder):
                placed = [(place, Node(**unpack_fields(body))) for _, place, body in rows]
            yield from placed
            start_us, position, _ = rows[-1]

    def clip_index(self, start_us: int | None = None, end_us: int | None = None) -> list[tuple[int, str]]:
        """The bin's start and the label of each label's evidence clip."""
        return [(bin_us, key) for bin_us, key in self.clip_keys(start_us, end_us) if "/" not in key]

    def clip_keys(self, start_us: int | None = None, end_us: int | None = None) -> list[tuple[int, str]]:
        """As `clip_index`, with the clips of detections and of a label's further clusters. `clip` takes these too."""
        query = "SELECT bin_us, label FROM clips WHERE bin_us >= ? AND bin_us < ? ORDER BY 1, 2"
        return self._rows(query, *_range(start_us, end_us))

    def clip(self, bin_us: int, label: str) -> Clip | None:
        """Its `samples` at `rate`, and its `click_times_us`. `recorded` is false if it was drawn from stored waves."""
        rows = self._rows("SELECT body FROM clips WHERE bin_us = ? AND label = ?", bin_us, label)
        clip = None
        with explained(self.folder), suppress(MissingClickFile):  # it has just been dropped for space
            clip = ClickFiles(self.folder).with_samples(Clip(**unpack_fields(rows[0][0]))) if rows else None
        if clip is None or clip.recorded:
            return clip
        clicks = next(self.clicks(clip.start_us, int(clip.click_times_us[-1]) + 1), None)
        return clip.drawn_from(clicks) if clicks and np.isin(clicks.time_us, clip.click_times_us).any() else None

    def runs(self) -> list[Run]:
        """The settings and library that made the events, from each `first_seq` on."""
        rows = self._rows("SELECT first_seq, version, settings, library FROM runs ORDER BY id")
        return [Run(first_seq, version, self._json(text), library) for first_seq, version, text, library in rows]

    def _json(self, text: str) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            raise DamagedStore(self.folder, "its settings cannot be read") from None

    def settings(self) -> dict[str, Any]:
        """The latest run's settings, as nested plain values."""
        rows = self._rows("SELECT settings FROM runs ORDER BY id DESC LIMIT 1")
        return self._json(rows[0][0]) if rows else {}

    def heard(self) -> list[tuple[int, int]]:
        """Start and end of each stretch of unbroken listening, in order."""
        with self._open() as db:
            spans = db.execute("SELECT * FROM spans").fetchall()
            if last := get_state(db, "span"):
                spans.append(tuple(last))
        merged: list[tuple[int, int]] = []
        for start_us, end_us in sorted(spans):
            if merged and start_us <= merged[-1][1]:
                start_us, end_us = merged[-1][0], max(end_us, merged.pop()[1])
            merged.append((start_us, end_us))
        return merged

    def files(self) -> list[AudioFile]:
        return [AudioFile(*row) for row in self._rows("SELECT * FROM files ORDER BY start_us")]

    def first_file(self, start_us: int, end_us: int) -> AudioFile | None:
        """The earliest that holds some of this time."""
        before = "SELECT coalesce(max(start_us), ?1) FROM files WHERE start_us <= ?1"
        query = f"SELECT * FROM files WHERE start_us >= ({before}) AND start_us < ?2 AND end_us > ?1 ORDER BY start_us"
        return next((AudioFile(*row) for row in self._rows(query, start_us, end_us)), None)

    def checkpoint(self) -> Checkpoint:
        return checkpoint_of(self.state("checkpoint", {}))

    def memory(self) -> bytes | None:
        """What discovery last asked to keep."""
        rows = self._rows("SELECT body FROM memory")
        with explained(self.folder):
            for (body,) in rows:
                unpack(body)  # so that damage is found here, and not by discovery
        return rows[0][0] if rows else None

    def recent(self) -> Iterator[Heard]:
        """All that was heard since the checkpoint's `needs_from_us`."""
        from_us = self.checkpoint().needs_from_us
        rows = self._rows("SELECT frames, format FROM frames WHERE end_us > ?", from_us)
        with explained(self.folder):
            frames = join_records([np.empty(0, FRAME), *(frames_of(*row) for row in rows)])
        frames = frames[frames["end_us"] > from_us]
        breaks = np.flatnonzero(frames["start_us"][1:] != frames["end_us"][:-1]) + 1
        for stretch in filter(len, np.split(frames, sorted({*breaks, *range(0, len(frames), PAGE_FRAMES)}))):
            clicks = self.clicks(int(stretch["start_us"][0]), int(stretch["end_us"][-1]))
            yield Heard(stretch, Clicks.join(list(clicks)))


def _range(start_us: int | None, end_us: int | None) -> tuple[int, int]:
    return EARLIEST if start_us is None else int(start_us), LATEST if end_us is None else int(end_us)
