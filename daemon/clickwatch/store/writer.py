"""Writing a store: one process runs the pipeline into it, and any other may add events."""

import logging
import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from clickwatch.settings import Settings
from clickwatch.store import database
from clickwatch.store.database import StoreError, explained, put_state, transaction
from clickwatch.store.heard import add_heard
from clickwatch.store.migration import migrate
from clickwatch.store.numbers import INSERT_EVENT, Numbers, Spill, add_gone
from clickwatch.store.reader import StoreReader
from clickwatch.store.records import AudioFile, Clip, Packed, pack_fields
from clickwatch.store.space import DETAIL_TOPICS, Space
from clickwatch.store.unstored import Unstored
from clickwatch.values.events import Event
from clickwatch.values.output import Output

CLICK_BYTES = 700  # its three arrays and its share of events
LONG_APPEND = 1000  # events; a daemon may tire of waiting for more, and must then find their numbers taken

log = logging.getLogger(__name__)


class StoreWriter:
    """Makes the store if need be, and is its only such writer until closed."""

    def __init__(self, folder: str | Path, settings: Settings, live: bool = False) -> None:
        self.folder = Path(folder)
        self._settings = settings
        self.folder.mkdir(parents=True, exist_ok=True)
        self.space = Space(self.folder, settings.store)
        self.keeps_detail = True
        self._spill = Spill(self.folder)
        self._run: tuple[str, str, bytes | None] | None = None
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.folder / "writer.lock", timeout=0, thread_local=False))
            except Timeout:
                raise StoreError(f"the store {self.folder} is in use by another clickwatch") from None
            if self.space.disk_is_full():
                self.space.drop_ballast()
            database.create(self.folder, live)
            self._db = database.connect(self.folder, write=True)
            stack.callback(self._disconnect)
            self._opened_file = (self.folder / database.FILE_NAME).stat()
            self.space.tune(self._db)
            self._spill.prepare()
            self._given = self._spill.read()  # ahead of the database's numbers while it cannot be written
            self.reader = StoreReader(self.folder)
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _disconnect(self) -> None:
        with ExitStack() as stack:
            if self.folder.exists() and self.space.disk_is_full():
                # The last to close deletes the log, whose room the next start needs; unless it may only read.
                with suppress(StoreError, sqlite3.Error):
                    self._db.execute("PRAGMA wal_checkpoint")
                    stack.enter_context(closing(database.connect(self.folder)))
            self._db.close()

    def require_in_place(self) -> None:
        """SQLite would go on writing to a file that has been deleted, and all of it would be lost."""
        with suppress(FileNotFoundError):
            if os.path.samestat(self._opened_file, (self.folder / database.FILE_NAME).stat()):
                return
        raise StoreError(f"the store {self.folder} was moved, replaced or deleted while in use")

    def begin_run(self, library: bytes | None = None) -> None:
        """The next write records these settings and this library as making the events from there on."""
        self._run = version("clickwatch"), self._settings.model_dump_json(), library

    def add_files(self, files: Iterable[AudioFile]) -> None:
        with explained(self.folder), transaction(self._db):
            self._db.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", files)

    def write(self, output: Output, clips: Sequence[Clip] = (), late: Unstored | None = None) -> list[Packed]:
        """Store all or nothing, and sync it to disk. Returns the events with their numbers.

        With no room left for click detail, its events come back marked as not stored.
        """
        try:
            return self._write(output, clips, late)
        except StoreError:
            if self.space.disk_is_full():
                self.space.drop_ballast()
        with suppress(sqlite3.Error):
            self._db.execute("PRAGMA busy_timeout = 0")  # A program that keeps the lock must not stall every commit.
            self._db.execute("PRAGMA wal_checkpoint")  # lets the log start again, in the room that it has
        return self._write(output, clips, late)

    def _write(self, output: Output, clips: Sequence[Clip], late: Unstored | None) -> list[Packed]:
        db = self._db
        with explained(self.folder):
            click_bytes = CLICK_BYTES * sum(len(heard.clicks) for heard in output.heard)
            self._make_room(click_bytes)
            if clips and not self.space.make_room_for_clips(db, click_bytes + sum(c.samples.nbytes for c in clips)):
                clips = ()
            with transaction(db):
                migrate(db)
                numbers = Numbers.stored(db).caught_up(db, self._given)
                self._add_run(numbers.last_seq + 1)
                if late:
                    late.store(db, self.keeps_detail)
                events = self._add_events(numbers.assign(_add_nodes(db, output), self._settings.station))
                numbers.store(db)
                add_heard(db, output.heard, output.checkpoint, self.keeps_detail)
                rows = ((clip.bin_us, clip.key, pack_fields(clip)) for clip in clips)
                db.executemany("REPLACE INTO clips VALUES (?, ?, ?)", rows)
                if output.memory is not None:
                    db.execute("REPLACE INTO memory VALUES (1, ?)", (output.memory,))
                put_state(db, "checkpoint", vars(output.checkpoint))
            db.execute(f"PRAGMA busy_timeout = {database.BUSY_TIMEOUT_S * 1000}")
        self._run = None
        return events

    def _make_room(self, incoming: int) -> None:
        kept, self.keeps_detail = self.keeps_detail, self.space.make_room(self._db, incoming)
        if kept and not self.keeps_detail:
            log.warning("the store %s has no room for clicks; only bins, types and effort are stored", self.folder)

    def _add_run(self, first_seq: int) -> None:
        last = "SELECT version, settings, library FROM runs ORDER BY id DESC LIMIT 1"
        if self._run and self._run != self._db.execute(last).fetchone():
            self._db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", (first_seq, *self._run))

    def _add_events(self, events: list[Packed]) -> list[Packed]:
        left_out = () if self.keeps_detail else DETAIL_TOPICS
        self._db.executemany(INSERT_EVENT, [event for event in events if event.topic not in left_out])
        for topic in left_out:
            if seqs := [event.seq for event in events if event.topic == topic]:
                add_gone(self._db, topic, seqs[0], seqs[-1])
        return [event.unstored() if event.topic in left_out else event for event in events]

    def number(self, events: Sequence[Event]) -> list[Packed]:
        """Number events that could not be stored. Raises OSError if even the numbers cannot be kept."""
        try:
            with suppress(sqlite3.Error):
                self._db.execute("BEGIN IMMEDIATE")  # keeps `append_events` from taking the same numbers
            with suppress(sqlite3.Error):
                self._given = self._given.merged(Numbers.stored(self._db))
            numbers = self._given.merged(self._spill.read())
            packed = numbers.assign(events, self._settings.station)
            self._spill.write(numbers)
        finally:
            self._db.rollback()
        self._given = numbers
        return packed

    def last_seq(self) -> int:
        """The highest number given out."""
        with explained(self.folder):
            return Numbers.stored(self._db).merged(self._given).last_seq

    def usage(self) -> dict[str, Any]:
        quota_mb = self._settings.store.quota_mb
        return {
            "free_bytes": self.space.free_bytes(),
            "store_bytes": sum(file.stat().st_size for file in self.folder.glob(f"{database.FILE_NAME}*")),
            "quota_bytes": quota_mb and round(quota_mb * 1e6),
        }


def _add_nodes(db: sqlite3.Connection, output: Output) -> list[Event]:
    """Returns the events. If earlier audio has reopened a bin, their `node` counts on from those already stored."""
    count = "SELECT count(*) FROM nodes WHERE start_us = ?1"
    rows = [(int(node.start_us), pack_fields(node)) for node in output.nodes]
    before = {start_us: db.execute(count, (start_us,)).fetchone()[0] for start_us, _ in rows}
    db.executemany(f"INSERT INTO nodes VALUES (?1, ({count}), ?2)", rows)
    if not any(before.values()):
        return output.events
    return [e if e.get("node") is None else {**e, "node": e["node"] + before[e["start_us"]]} for e in output.events]


def append_events(folder: str | Path, events: Iterable[Event]) -> list[Event]:
    """Add events to an existing store, from any process. A daemon on that store publishes them in order."""
    reader, spill, events = StoreReader(folder), Spill(Path(folder)), list(events)
    station = reader.settings().get("station", Settings().station)
    with explained(reader.folder), closing(database.connect(reader.folder, write=True)) as db, transaction(db):
        numbers = Numbers.stored(db).caught_up(db, spill.read())
        packed = numbers.assign(events, station)
        if len(packed) > LONG_APPEND:
            spill.prepare()
            spill.write(numbers)
        db.executemany(INSERT_EVENT, packed)
        numbers.store(db)
    return [event.unpack() for event in packed]
