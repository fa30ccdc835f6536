"""Writing a store: one process runs the pipeline into it, and any other may add events."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from clickwatch.settings import Settings
from clickwatch.store import database
from clickwatch.store.copies import identity
from clickwatch.store.database import DamagedStore, StoreError, explained, put_state, transaction, write_lock
from clickwatch.store.heard import add_heard
from clickwatch.store.migration import migrate
from clickwatch.store.numbers import NumberFile, Numbers, add_gone, insert_events
from clickwatch.store.reader import StoreReader
from clickwatch.store.records import AudioFile, Clip, Packed, pack_fields
from clickwatch.store.set_aside import finish_setting_aside, prepare_replacement
from clickwatch.store.space import CLICK_BYTES, DETAIL_TOPICS, Space
from clickwatch.store.unstored import Unstored
from clickwatch.values.events import Event
from clickwatch.values.output import Output

LIVE_TIMEOUT_S = 2  # for another program's lock; a daemon can hold what it has heard, but must not fall silent

log = logging.getLogger(__name__)


class StoreWriter:
    """Makes the store if need be, and is its only such writer until closed.

    A `live` writer sets aside a store that is too damaged to open; any other refuses it.
    """

    def __init__(
        self,
        folder: str | Path,
        settings: Settings,
        live: bool = False,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.folder, self._settings, self._live = Path(folder), settings, live
        self.folder.mkdir(parents=True, exist_ok=True)
        self.space = Space(self.folder, settings.store, live, monotonic)
        self.keeps_detail = True
        self.state: dict[str, Any] = {}  # rows of the `state` table that every write keeps up to date
        self.replaced: Path | None = None  # the damaged store that this writer last set aside
        self._number_file = NumberFile(self.folder)
        self._given = Numbers()  # ahead of the database's numbers while it cannot be written
        self._run: tuple[str, str, bytes | None] | None = None
        self._is_run_stored = False
        self._connection = ExitStack()
        with ExitStack() as stack:
            stack.enter_context(sole_writer(self.folder))
            stack.callback(self._connection.close)
            stack.callback(self.space.click_files.close)
            self.space.release_spare_if_full()
            finish_setting_aside(self.folder)
            database.create(self.folder, live)
            try:
                self._connect()
                self.reader = StoreReader(self.folder)
                require_same_unit(self.reader, settings)
            except DamagedStore as damage:
                if not live:
                    raise
                self._replace(damage)
                self.reader = StoreReader(self.folder)
            self.reader.store_id = self.state["store_id"]
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> None:
        database.reclaim_files(self.folder)
        self._db = database.connect(self.folder, write=True)
        self._connection.callback(self._disconnect)
        self._opened_file = (self.folder / database.FILE_NAME).stat()
        self._wait_for_locks(True)
        self._number_file.prepare()
        with explained(self.folder):
            self.space.tune(self._db)
            self.space.click_files.open(self._db)
            self._given = self._given.merged(self._number_file.read()).merged(Numbers.stored(self._db))
            self.state |= identity(self._db, self.folder)

    def _disconnect(self) -> None:
        with ExitStack() as stack:
            if self.folder.exists() and self.space.disk_is_full():
                # The last to close deletes the log, whose room the next start needs; unless it may only read.
                with suppress(StoreError), self._writing():
                    self._db.execute("PRAGMA wal_checkpoint")
                    stack.enter_context(closing(database.connect(self.folder)))
            self._db.close()

    def _wait_for_locks(self, waits: bool) -> None:
        self._timeout_s = min(database.BUSY_TIMEOUT_S, LIVE_TIMEOUT_S) if self._live else database.BUSY_TIMEOUT_S
        self._timeout_s *= waits
        self._db.execute(f"PRAGMA busy_timeout = {self._timeout_s * 1000}")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with write_lock(self.folder, self._timeout_s), explained(self.folder):
            yield

    def set_aside(self, damage: DamagedStore) -> None:
        """Go on in a new store. If that cannot be made, this raises StoreError and nothing has changed."""
        self._replace(damage)
        self.reader.store_id = self.state["store_id"]

    def _replace(self, damage: DamagedStore) -> None:
        self.space.release_spare_if_full()
        given = self._given.merged(self._number_file.read())
        prepare_replacement(self.folder, damage.cause, given, self._settings.station, self._live)
        self._connection.close()
        self.replaced, self._is_run_stored = finish_setting_aside(self.folder), False
        log.error("the store is damaged (%s), so it was set aside as %s", damage.cause, self.replaced)
        self._connect()

    def require_in_place(self) -> None:
        """SQLite would go on writing to a file that has been deleted, and all of it would be lost."""
        with suppress(FileNotFoundError):
            if os.path.samestat(self._opened_file, (self.folder / database.FILE_NAME).stat()):
                return
        raise StoreError(f"the store {self.folder} was moved, replaced or deleted while in use")

    def begin_run(self, library: bytes | None = None) -> None:
        """The next write records these settings and this library as making the events from there on."""
        self._run = version("clickwatch"), self._settings.model_dump_json(), library
        self._is_run_stored = False

    def add_files(self, files: Iterable[AudioFile]) -> None:
        with self._writing(), transaction(self._db):
            self._db.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", files)

    def write(self, output: Output, clips: Sequence[Clip] = (), late: Unstored | None = None) -> list[Packed]:
        """Store all or nothing, and sync it to disk. Returns the events with their numbers.

        With no room left for click detail, its events come back marked as not stored.
        """
        try:
            return self._write(output, clips, late)
        except StoreError:
            self.space.release_spare_if_full()
        self._wait_for_locks(False)  # A program that keeps the lock must not stall every commit.
        with suppress(StoreError), self._writing():
            self._db.execute("PRAGMA wal_checkpoint")  # lets the log start again, in the room that it has
        return self._write(output, clips, late)

    def _write(self, output: Output, clips: Sequence[Clip], late: Unstored | None) -> list[Packed]:
        db, files = self._db, self.space.click_files
        with self._writing():
            click_bytes = CLICK_BYTES * sum(len(heard.clicks) for heard in output.heard)
            click_bytes += CLICK_BYTES * sum(file.click_count for file in output.click_files)
            self._make_room(click_bytes)
            if clips and not self.space.make_room_for_clips(db, click_bytes + sum(map(files.clip_bytes, clips))):
                clips = ()
            with files.changing(), transaction(db):
                migrate(db)
                numbers = Numbers.stored(db).caught_up(db, self._given.merged(self._number_file.read()))
                self._add_run(numbers.last_seq + 1)
                if late:
                    late.store(db, self.keeps_detail)
                events = self._add_events(numbers.assign(_add_nodes(db, output), self._settings.station))
                numbers.store(db)
                add_heard(db, files, output, self.keeps_detail, self._settings.store.noise_clicks_per_minute)
                files.adopt({clip.draft: files.clip_path(clip.bin_us, clip.key) for clip in clips if clip.draft})
                rows = ((clip.bin_us, clip.key, pack_fields(clip)) for clip in clips)
                db.executemany("REPLACE INTO clips VALUES (?, ?, ?)", rows)
                if output.memory is not None:
                    db.execute("REPLACE INTO memory VALUES (1, ?)", (output.memory,))
                put_state(db, "checkpoint", vars(output.checkpoint))
                for key, value in self.state.items():
                    put_state(db, key, value)
                if output.heard:
                    put_state(db, "level_reference", self._settings.calibration.level_reference)
            self._given = numbers
            with suppress(OSError), self._number_file.updating(sync=False) as kept:
                kept.topics = kept.merged(numbers).topics
        self._wait_for_locks(True)
        self._is_run_stored = True
        return events

    def _make_room(self, incoming: int) -> None:
        kept, self.keeps_detail = self.keeps_detail, self.space.make_room(self._db, incoming)
        if kept and not self.keeps_detail:
            log.warning("the store %s has no room for clicks; only bins, types and effort are stored", self.folder)

    def _add_run(self, first_seq: int) -> None:
        last = "SELECT version, settings, library FROM runs ORDER BY id DESC LIMIT 1"
        if self._run and not self._is_run_stored and self._run != self._db.execute(last).fetchone():
            self._db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", (first_seq, *self._run))

    def _add_events(self, events: list[Packed]) -> list[Packed]:
        left_out = () if self.keeps_detail else DETAIL_TOPICS
        insert_events(self._db, [event for event in events if event.topic not in left_out])
        for topic in left_out:
            if seqs := [event.seq for event in events if event.topic == topic]:
                add_gone(self._db, topic, seqs[0], seqs[-1])
        return [event.unstored() if event.topic in left_out else event for event in events]

    def number(self, events: Sequence[Event]) -> list[Packed]:
        """Number events that could not be stored. Raises OSError if even the numbers cannot be kept."""
        with self._number_file.updating(sync=True) as numbers:
            numbers.topics = numbers.merged(self._given).topics
            packed = numbers.assign(events, self._settings.station)
        self._given = numbers
        return packed

    def last_seq(self) -> int:
        """The highest number that this writer knows to have been given out."""
        return self._given.last_seq

    def usage(self) -> dict[str, Any]:
        quota_mb = self._settings.store.quota_mb
        return {
            "free_bytes": self.space.free_bytes(),
            "store_bytes": self.space.store_bytes(),
            "quota_bytes": quota_mb and round(quota_mb * 1e6),
        }


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / "writer.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(f"the store {folder} is in use by another clickwatch") from None
    try:
        yield
    finally:
        lock.release()


def require_same_unit(reader: StoreReader, settings: Settings) -> None:
    """Levels in two units would stand in one column. A store of format 1 has its unit only in its bins."""
    stored = reader.state("level_reference") or (reader.latest("bin") or {}).get("level_reference")
    if stored not in (None, unit := settings.calibration.level_reference):
        raise StoreError(
            f"{reader.folder} has levels in {stored}, and these would be in {unit}; "
            "use the same calibration settings, or give another --store"
        )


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
    reader, events = StoreReader(folder), list(events)
    folder, station = reader.folder, reader.settings().get("station", Settings().station)
    with (
        write_lock(folder, database.BUSY_TIMEOUT_S),
        explained(folder),
        closing(database.connect(folder, write=True)) as db,
        transaction(db),
    ):
        number_file = NumberFile(folder)
        # A daemon that tires of waiting for the lock numbers its events from the file, so these go there first.
        with number_file.updating(sync=False) if number_file.exists() else nullcontext(Numbers()) as numbers:
            numbers.topics = Numbers.stored(db).caught_up(db, numbers).topics
            packed = numbers.assign(events, station)
        insert_events(db, packed)
        numbers.store(db)
    return [event.unpack() for event in packed]
