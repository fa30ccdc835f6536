"""Opening the SQLite file, and saying plainly what is wrong with it."""

import fcntl
import os
import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgpack

from clickwatch.store.migration import FORMAT_VERSION, format_of, view_as_current
from clickwatch.store.records import UnreadableRecord, unpack
from clickwatch.values.errors import InputError

FILE_NAME = "clickwatch.sqlite"
LOG_NAME, SHARED_NAME = f"{FILE_NAME}-wal", f"{FILE_NAME}-shm"
NUMBERS_NAME = "unstored"
APPLICATION_ID = int.from_bytes(b"CLKW")
# A live station commits a few rows at a time, and each row rewrites a whole page. A replay commits megabytes.
LIVE_PAGE_BYTES, BULK_PAGE_BYTES = 1024, 16384
SHARED_BYTES = 32 * 1024  # the smallest shared-memory file
BUSY_TIMEOUT_S = 10
LOCK_RETRY_S = 0.005
DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StoreError(InputError):
    """The store cannot be read or written."""


class DamagedStore(StoreError):
    """Its bytes are not what was written. A daemon sets such a store aside, so nothing else may raise this."""

    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(folder, cause)
        self.folder, self.cause = folder, cause

    def __str__(self) -> str:
        return f"the store {self.folder} is damaged: {self.cause}; `clickwatch salvage` recovers what is readable"


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableRecord as error:
        raise DamagedStore(folder, str(error)) from None
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGED or str(error).startswith("Could not decode"):
            raise DamagedStore(folder, str(error)[:100]) from None
        raise StoreError(f"the store {folder} cannot be used: {error}") from None


def create(folder: Path, live: bool) -> None:
    """Make the store unless it exists. The caller holds the writer's lock."""
    if not (folder / FILE_NAME).exists():
        for left_over in (NUMBERS_NAME, LOG_NAME):
            (folder / left_over).unlink(missing_ok=True)
        with new_database(folder / FILE_NAME, live):
            pass


@contextmanager
def new_database(file: Path, live: bool) -> Iterator[sqlite3.Connection]:
    """An empty store to fill. The file appears whole on leaving, or not at all."""
    draft = file.with_name(f"{FILE_NAME}.new")
    draft.unlink(missing_ok=True)
    with explained(file.parent), closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.executescript(
            f"""PRAGMA page_size = {LIVE_PAGE_BYTES if live else BULK_PAGE_BYTES};
            PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF; BEGIN;
            PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};
            {Path(__file__).with_name("schema.sql").read_text()}"""
        )
        put_state(db, "store_id", uuid.uuid4().hex)
        yield db
        db.executescript("PRAGMA journal_mode = WAL")
    draft.rename(file)


def connect(folder: Path, write: bool = False, damaged: bool = False) -> sqlite3.Connection:
    """With `damaged`, a file that has been cut short is read as far as it goes."""
    file = folder / FILE_NAME
    if folder.name == FILE_NAME and folder.is_file():
        raise StoreError(f"a store is a folder: give {folder.parent}, not {folder}")
    if not file.is_file():
        raise StoreError(f"{folder} is not a clickwatch store: it has no {FILE_NAME}")
    mode = "mode=rw" if write else "immutable=1" if _at_rest(folder) and not _may_add_files(folder) else "mode=ro"
    with explained(folder):
        uri = f"{file.absolute().as_uri()}?{mode}"
        db = sqlite3.connect(uri, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True)
        try:
            if damaged:
                db.execute("PRAGMA writable_schema = ON")
            if not write:
                db.execute("BEGIN")  # A reader sees one state of the store, and one format, until it closes.
            _check_format(db, folder)
            if write:  # A backup made by VACUUM INTO has no write-ahead log until it is given one.
                db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF")
            elif format_of(db) < FORMAT_VERSION:
                view_as_current(db)
        except BaseException:
            db.close()
            raise
    return db


def _at_rest(folder: Path) -> bool:
    log = folder / LOG_NAME
    try:
        return not (folder / SHARED_NAME).exists() and not log.stat().st_size
    except FileNotFoundError:
        return True


def _may_add_files(folder: Path) -> bool:
    """Even a reader makes the log and the shared-memory file. Only root's are handed to the database's owner."""
    is_owner = os.geteuid() in (0, (folder / FILE_NAME).stat().st_uid)
    return is_owner and os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > SHARED_BYTES


def reclaim_files(folder: Path) -> None:
    """Replace by our own copies the log and shared-memory file that another user's program has left."""
    for file in (folder / LOG_NAME, folder / SHARED_NAME):
        if file.exists() and not os.access(file, os.W_OK):
            with suppress(OSError):  # SQLite then says what is wrong
                Path(shutil.copyfile(file, f"{file}.new")).replace(file)


@contextmanager
def write_lock(folder: Path, timeout_s: float) -> Iterator[None]:
    """Held around every commit and checkpoint, by every process.

    SQLite from 3.7.0 to 3.51.2 can corrupt a database if one connection commits while another starts a checkpoint
    (sqlite.org/wal.html, "The WAL-Reset Bug"), and its own locks allow that. The folder is what is locked, since a
    lock file would belong to whichever user came first.
    """
    deadline = time.monotonic() + timeout_s
    with ExitStack() as stack:
        try:
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            while not try_lock(descriptor):
                if time.monotonic() >= deadline:
                    raise StoreError(f"the store {folder} cannot be used: another program keeps it locked")
                time.sleep(LOCK_RETRY_S)
        except OSError as error:
            raise StoreError(f"the store {folder} cannot be used: {error.strerror}") from None
        yield


def try_lock(descriptor: int) -> bool:
    """Take the file's lock if it is free. Closing the file gives it up."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _check_format(db: sqlite3.Connection, folder: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DamagedStore(folder, f"{FILE_NAME} is not a clickwatch database")
    if not 1 <= (version := format_of(db)) <= FORMAT_VERSION:
        raise StoreError(
            f"the store {folder} has format {version} and this clickwatch reads format {FORMAT_VERSION}; "
            "use a newer clickwatch"
        )


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def get_state(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
    return unpack(row[0]) if row else default


def put_state(db: sqlite3.Connection, key: str, value: Any) -> None:
    # Unlike REPLACE, this leaves the key's index page, and a value that is the same, unwritten.
    db.execute(
        "INSERT INTO state VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2", (key, msgpack.packb(value))
    )
