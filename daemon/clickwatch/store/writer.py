"""Writing a store: one process runs the pipeline into it, and any other may add events."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from clickwatch.settings import Settings
from clickwatch.store import database
from clickwatch.store.database import StoreError, explained, get_state, put_state, transaction
from clickwatch.store.numbers import Numbers
from clickwatch.store.reader import StoreReader
from clickwatch.store.records import AudioFile, Clip, Packed, click_row, pack_fields
from clickwatch.values.clicks import Clicks, Heard, join_records
from clickwatch.values.events import Event
from clickwatch.values.nodes import Node
from clickwatch.values.output import Checkpoint, Output

ROW_CLICKS = 1024


class StoreWriter:
    """Makes the store if need be, and is its only such writer until closed."""

    def __init__(self, folder: str | Path, settings: Settings) -> None:
        self.folder = Path(folder)
        self._settings = settings
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.folder / "writer.lock", timeout=0, thread_local=False))
            except Timeout:
                raise StoreError(f"the store {self.folder} is in use by another clickwatch") from None
            database.create(self.folder)
            self._db = stack.enter_context(closing(database.connect(self.folder, write=True)))
            self.reader = StoreReader(self.folder)
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def begin_run(self, library: bytes | None = None) -> None:
        """Record the settings and library that make the events from here on, unless they are those of the last run."""
        run = version("clickwatch"), self._settings.model_dump_json(), library
        with explained(self.folder), transaction(self._db):
            last = self._db.execute("SELECT version, settings, library FROM runs ORDER BY id DESC LIMIT 1").fetchone()
            if run != last:
                first_seq = Numbers.stored(self._db).last_seq + 1
                self._db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", (first_seq, *run))

    def add_files(self, files: Iterable[AudioFile]) -> None:
        with explained(self.folder), transaction(self._db):
            self._db.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", files)

    def write(self, output: Output, clips: Sequence[Clip] = ()) -> list[Packed]:
        """Store all or nothing, and sync it to disk. Returns the events with their numbers."""
        db = self._db
        with explained(self.folder), transaction(db):
            events = _add_events(db, output.events, self._settings.station)
            _add_heard(db, output.heard, output.checkpoint)
            _add_nodes(db, output.nodes)
            db.executemany("REPLACE INTO clips VALUES (?, ?, ?)", ((c.bin_us, c.label, pack_fields(c)) for c in clips))
            if output.memory is not None:
                db.execute("REPLACE INTO memory VALUES (1, ?)", (output.memory,))
            put_state(db, "checkpoint", vars(output.checkpoint))
        return events

    def last_seq(self) -> int:
        with explained(self.folder):
            return Numbers.stored(self._db).last_seq


def append_events(folder: str | Path, events: Iterable[Event]) -> list[Event]:
    """Add events to an existing store, from any process. A daemon on that store publishes them in order."""
    reader = StoreReader(folder)
    station = reader.settings().get("station", Settings().station)
    with explained(reader.folder), closing(database.connect(reader.folder, write=True)) as db, transaction(db):
        return [event.unpack() for event in _add_events(db, events, station)]


def _add_events(db: sqlite3.Connection, events: Iterable[Event], station: str) -> list[Packed]:
    numbers = Numbers.stored(db)
    packed = numbers.assign(events, station)
    db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", packed)
    numbers.store(db)
    return packed


def _add_heard(db: sqlite3.Connection, heard: Sequence[Heard], checkpoint: Checkpoint) -> None:
    span = get_state(db, "span")  # The open one lives beside the checkpoint, which saves writing a page.
    for stretch in stretches(heard):
        if span and span[1] != stretch.start_us:
            db.execute("REPLACE INTO spans VALUES (?, ?)", span)
            span = None
        span = [span[0] if span else stretch.start_us, stretch.end_us]
        frames, clicks = stretch.frames, stretch.clicks
        if len(needed := frames[frames["end_us"].searchsorted(checkpoint.needs_from_us, "right") :]):
            db.execute("REPLACE INTO frames VALUES (?, ?, ?)", (stretch.start_us, stretch.end_us, needed.tobytes()))
        rows = (click_row(clicks[first : first + ROW_CLICKS]) for first in range(0, len(clicks), ROW_CLICKS))
        db.executemany("REPLACE INTO clicks VALUES (?, ?, ?, ?, ?)", rows)
    put_state(db, "span", span)
    db.execute("DELETE FROM frames WHERE start_us < ?1 AND end_us <= ?1", (checkpoint.needs_from_us,))
    db.execute("DELETE FROM frames WHERE start_us >= ?", (checkpoint.heard_until_us,))  # left by a rewind


def stretches(heard: Sequence[Heard]) -> Iterator[Heard]:
    """Join what was heard without a break or a change of rate."""
    first, width = 0, 0
    for stop, (part, following) in enumerate(zip_longest(heard, heard[1:]), 1):
        width = part.clicks.spectra.shape[1] if len(part.clicks) else width
        alike = following and (not width or not len(following.clicks) or following.clicks.spectra.shape[1] == width)
        if not (alike and following.start_us == part.end_us):
            parts = heard[first:stop]
            yield Heard(join_records([p.frames for p in parts]), Clicks.join([p.clicks for p in parts]))
            first, width = stop, 0


def _add_nodes(db: sqlite3.Connection, nodes: Iterable[Node]) -> None:
    db.executemany(
        "INSERT INTO nodes SELECT ?1, count(*), ?2 FROM nodes WHERE start_us = ?1",
        ((int(node.start_us), pack_fields(node)) for node in nodes),
    )
