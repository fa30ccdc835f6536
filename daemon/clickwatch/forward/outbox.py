"""The `--state` file: how far the station's events have been read, and those of them not yet delivered.

Events are copied here as they come, so that they outlast a store that is pruned, restored or replaced while the link
is down. Both parts change in one transaction.
"""

import logging
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from itertools import takewhile
from pathlib import Path

from clickwatch.forward.destination import Payload
from clickwatch.values.errors import InputError

log = logging.getLogger(__name__)

APPLICATION_ID, APPLICATION_ID_AT = b"cwfw", 68  # marks the file as ours; the offset is from SQLite's file format
FULL_BYTES = 100_000_000  # past this, further events wait in the station's store
BATCH_BYTES = 64_000  # a dropped link wastes at most this, and common servers take it
SCHEMA = f"""
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    PRAGMA application_id = {int.from_bytes(APPLICATION_ID)};
    CREATE TABLE IF NOT EXISTS place (id INTEGER PRIMARY KEY, json TEXT);
    CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, turn INTEGER, topic TEXT, store_id TEXT, body BLOB);
    CREATE INDEX IF NOT EXISTS in_turn ON messages (turn, id);
    COMMIT;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
"""
URGENT, ORDINARY = 0, 1


class Outbox:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        _require_ours(path)
        try:
            self._db = _connect(path)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "SQLITE_CORRUPT") not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
            aside = path.rename(f"{path}.damaged-{time.time_ns()}")
            log.error("%s is damaged and is now %s; starting again from the store's first event", path, aside.name)
            self._db = _connect(path)
        self.close = self._db.close
        self.size_bytes: int = self._db.execute("SELECT coalesce(sum(length(body)), 0) FROM messages").fetchone()[0]

    def place(self) -> str | None:
        return next((text for (text,) in self._db.execute("SELECT json FROM place")), None)

    def add(self, place: str, messages: Sequence[tuple[int, Payload]]) -> None:
        """Each message comes with its turn, URGENT or ORDINARY."""
        with self._db:
            self._db.execute("REPLACE INTO place VALUES (1, ?)", (place,))
            self._db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?)", [(t, *m) for t, m in messages])
        self.size_bytes += sum(len(message.body) for _, message in messages)

    def first(self, most: int) -> dict[int, Payload]:
        """The next messages to send, by id, all of one store."""
        rows = self._db.execute("SELECT id, topic, store_id, body FROM messages ORDER BY turn, id LIMIT ?", (most,))
        batch: dict[int, Payload] = {}
        size, listed = 0, rows.fetchall()
        for number, *fields in takewhile(lambda row: row[2] == listed[0][2], listed):
            if (size := size + len(fields[-1])) > BATCH_BYTES and batch:
                break
            batch[number] = Payload(*fields)
        return batch

    def remove(self, batch: dict[int, Payload]) -> None:
        with self._db:
            self._db.executemany("DELETE FROM messages WHERE id = ?", [(number,) for number in batch])
        self.size_bytes -= sum(len(message.body) for message in batch.values())


def _require_ours(path: Path) -> None:
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if file.read(APPLICATION_ID_AT + len(APPLICATION_ID))[APPLICATION_ID_AT:] != APPLICATION_ID:
                raise InputError(f"{path} exists and is not the state of `forward`; give --state another name")


def _connect(path: Path) -> sqlite3.Connection:
    with closing(sqlite3.connect(path, timeout=1)) as db:
        if db.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError
    db = sqlite3.connect(path, timeout=1)
    db.executescript(SCHEMA)
    return db
