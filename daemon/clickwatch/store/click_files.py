"""Rows of the `clicks` table whose arrays are in files.

SQLite writes all that it holds twice, and only one process may write it. So bulky rows have empty arrays, and their
first time names a file. That is drafted in `incoming`, by the writer or a worker, and the writer moves it into place
just before it stores the row.
"""

import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from clickwatch.store.click_bytes import arrays_of, compressed, uncompressed
from clickwatch.store.database import StoreError
from clickwatch.store.records import UnreadableRecord
from clickwatch.values.clicks import Clicks
from clickwatch.values.output import ClickFile
from clickwatch.values.time import to_datetime

CLICKS_NAME = "clicks"
FILE_CLICKS = 300  # fewer are quicker to put in the database than to write and sync
IS_IN_FILE = "SELECT 1 FROM clicks WHERE first_us = ? AND NOT length(features)"


class MissingClickFile(UnreadableRecord):
    def __str__(self) -> str:
        return f"{self.args[0]} is missing; a copy of a store needs its `{CLICKS_NAME}` folder too"


class ClickFiles:
    """A daemon `compresses` them: it has time to spare, and a card that wears out."""

    def __init__(self, store: Path, compresses: bool = False) -> None:
        self._folder, self._compresses = store.absolute() / CLICKS_NAME, compresses
        self._incoming = self._folder / "incoming"
        self._dropped: list[int] = []  # the first times of rows that the present transaction deletes

    def path(self, first_us: int) -> Path:
        return self._folder / f"{to_datetime(first_us):%Y-%m-%d}" / str(first_us)

    @cached_property
    def size(self) -> int:
        """In bytes. It is counted once, and then kept up to date."""
        return sum(file.stat().st_size for file in self._folder.glob("[0-9]*/*"))

    def open(self, db: sqlite3.Connection) -> None:
        """For the writer. Deletes the files that a crash left without a row: they are in the folders changed last."""
        with suppress(AttributeError):
            del self.size  # a damaged store's files have been set aside with it
        with suppress(OSError):  # clicks then go in the database
            self.close()
            self._incoming.mkdir(parents=True)
        days = sorted(self._folder.glob("[0-9]*"), key=lambda day: day.stat().st_mtime)
        firsts_us = [int(file.name) for day in days[-2:] for file in day.iterdir() if file.name.isdecimal()]
        self._delete([first_us for first_us in firsts_us if not db.execute(IS_IN_FILE, (first_us,)).fetchone()])

    def close(self) -> None:
        """Deletes what workers wrote for results that were never stored."""
        shutil.rmtree(self._incoming, ignore_errors=True)
        with suppress(OSError):  # it is not empty
            self._folder.rmdir()

    def draft(self, parts: Sequence[Clicks]) -> ClickFile | None:
        """Of unbroken listening. None if the clicks are few or cannot be written, and must go in the row itself."""
        if (count := sum(map(len, parts))) < FILE_CLICKS:
            return None
        parts, path = [part for part in parts if len(part)], self._incoming / uuid.uuid4().hex
        try:
            with path.open("xb") as file:
                file.writelines(compressed(parts) if self._compresses else uncompressed(parts))
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            with suppress(OSError):
                path.unlink()
            return None
        return ClickFile(int(parts[0].time_us[0]), int(parts[-1].time_us[-1]), count, path.name)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Around a transaction that may `adopt` and `drop`, so that no stored row is ever without its file."""
        self._dropped = []
        try:
            yield
        except OSError as error:
            raise StoreError(f"the store {self._folder.parent} cannot be used: {error.strerror}") from None
        self._delete(self._dropped)

    def adopt(self, files: Iterable[ClickFile]) -> None:
        folders = set()
        for file in files:
            draft, path = self._incoming / file.name, self.path(file.first_us)
            if not path.parent.exists():
                path.parent.mkdir()
                folders |= {self._folder, self._folder.parent}
            if draft.exists() or not path.exists():  # a commit that is tried again finds a worker's file in place
                self._delete([file.first_us])  # and one of its own, which may have had fewer clicks
                self.size += draft.stat().st_size
                draft.replace(path)
            folders.add(path.parent)
        for folder in folders:  # the names must be on disk before the rows are
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def drop(self, firsts_us: Iterable[int]) -> None:
        self._dropped += firsts_us

    def _delete(self, firsts_us: Iterable[int]) -> None:
        for path in map(self.path, firsts_us):
            with suppress(OSError):
                self.size -= path.stat().st_size
                path.unlink()

    def filled(self, row: tuple) -> tuple:
        """A row of the `clicks` table, with its arrays read in if they are in a file."""
        first_us, last_us, count, features, _, _, version = row
        if features:
            return row
        try:
            data = self.path(first_us).read_bytes()
        except FileNotFoundError:
            raise MissingClickFile(self.path(first_us)) from None
        return first_us, last_us, count, *arrays_of(data, count), version
