"""Opening the SQLite file, and saying plainly what is wrong with it."""

import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgpack

from clickwatch.store.migration import FORMAT_VERSION, format_of, view_as_current
from clickwatch.values.errors import InputError

FILE_NAME = "clickwatch.sqlite"
SPILL_NAME = "unstored"
APPLICATION_ID = int.from_bytes(b"CLKW")
# A live station commits a few rows at a time, and each row rewrites a whole page. A replay commits megabytes.
LIVE_PAGE_BYTES, BULK_PAGE_BYTES = 1024, 8192
SHARED_BYTES = 32 * 1024  # the smallest shared-memory file
BUSY_TIMEOUT_S = 10
DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StoreError(InputError):
    """The store cannot be read or written."""


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        problem = "is damaged" if getattr(error, "sqlite_errorcode", DAMAGED[0]) & 0xFF in DAMAGED else "cannot be used"
        raise StoreError(f"the store {folder} {problem}: {error}") from None


def create(folder: Path, live: bool) -> None:
    """Make the store unless it exists. It appears whole or not at all. The caller holds the writer's lock."""
    if (folder / FILE_NAME).exists():
        return
    draft = folder / f"{FILE_NAME}.new"
    for left_over in (draft, folder / SPILL_NAME, folder / f"{FILE_NAME}-wal"):
        left_over.unlink(missing_ok=True)
    with explained(folder), closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.executescript(
            f"""PRAGMA page_size = {LIVE_PAGE_BYTES if live else BULK_PAGE_BYTES};
            PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF; BEGIN;
            PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};
            {Path(__file__).with_name("schema.sql").read_text()}"""
        )
        put_state(db, "store_id", uuid.uuid4().hex)
        db.executescript("PRAGMA journal_mode = WAL")
    draft.rename(folder / FILE_NAME)


def connect(folder: Path, write: bool = False) -> sqlite3.Connection:
    file = folder / FILE_NAME
    if folder.name == FILE_NAME and folder.is_file():
        raise StoreError(f"a store is a folder: give {folder.parent}, not {folder}")
    if not file.is_file():
        raise StoreError(f"{folder} is not a clickwatch store: it has no {FILE_NAME}")
    mode = "mode=rw" if write else "mode=ro"
    if (
        not write
        and _at_rest(folder)
        and not (os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > SHARED_BYTES)
    ):
        mode = "immutable=1"  # SQLite could not make its shared-memory file here.
    with explained(folder):
        uri = f"{file.absolute().as_uri()}?{mode}"
        db = sqlite3.connect(uri, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True)
        try:
            if not write:
                db.execute("BEGIN")  # A reader sees one state of the store, and one format, until it closes.
            _check_format(db, folder)
            if write:
                db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF")
            elif format_of(db) < FORMAT_VERSION:
                view_as_current(db)
        except BaseException:
            db.close()
            raise
    return db


def _at_rest(folder: Path) -> bool:
    log = folder / f"{FILE_NAME}-wal"
    return not (folder / f"{FILE_NAME}-shm").exists() and not (log.exists() and log.stat().st_size)


def _check_format(db: sqlite3.Connection, folder: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StoreError(f"the store {folder} is damaged: {FILE_NAME} is not a clickwatch database")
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
    return msgpack.unpackb(row[0]) if row else default


def put_state(db: sqlite3.Connection, key: str, value: Any) -> None:
    # Unlike REPLACE, this leaves the key's index page, and a value that is the same, unwritten.
    db.execute(
        "INSERT INTO state VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2", (key, msgpack.packb(value))
    )
