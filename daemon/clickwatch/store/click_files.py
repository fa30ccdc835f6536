"""Rows of the `clicks` table whose arrays are in files.

SQLite writes all that it holds twice, and only one process may write it. So bulky rows have empty arrays, and their
first time names a file. That is drafted in `incoming`, by the writer or a worker, and the writer moves it into place
just before it stores the row. Workers leave the samples of evidence clips in the same way.
"""

import os
import shutil
import sqlite3
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from clickwatch.store.click_bytes import arrays_of, compressed, uncompressed
from clickwatch.store.database import StoreError
from clickwatch.store.records import Clip, Excerpt, UnreadableRecord, raw
from clickwatch.values.clicks import Clicks
from clickwatch.values.output import ClickFile
from clickwatch.values.time import to_datetime

CLICKS_NAME = "clicks"
FILE_CLICKS = 300  # fewer are quicker to put in the database than to write and sync
IS_IN_FILE = "SELECT 1 FROM clicks WHERE first_us = ? AND NOT length(features)"

Sound = TypeVar("Sound", Clip, Excerpt)


class MissingClickFile(UnreadableRecord):
    def __str__(self) -> str:
        return f"{self.args[0]} is missing; a copy of a store needs its `{CLICKS_NAME}` folder too"


class ClickFiles:
    """A daemon `compresses` them: it has time to spare, and a card that wears out."""

    def __init__(self, store: Path, compresses: bool = False) -> None:
        self._folder, self._compresses = store.absolute() / CLICKS_NAME, compresses
        self._incoming = self._folder / "incoming"
        self._dropped: list[Path] = []  # of the rows that the present transaction deletes

    def path(self, first_us: int) -> Path:
        return self._folder / f"{to_datetime(first_us):%Y-%m-%d}" / str(first_us)

    def clip_path(self, bin_us: int, key: str) -> Path:
        return self.path(bin_us).with_name(f"{bin_us}-{key.encode().hex()}")  # some disks ignore a label's case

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
        files = [file for day in days[-2:] for file in day.iterdir() if file.name.isdecimal()]
        self._delete([file for file in files if not db.execute(IS_IN_FILE, (int(file.name),)).fetchone()])

    def close(self) -> None:
        """Deletes what workers wrote for results that were never stored."""
        shutil.rmtree(self._incoming, ignore_errors=True)
        with suppress(OSError):  # it is not empty
            self._folder.rmdir()

    def draft(self, parts: Sequence[Clicks]) -> ClickFile | None:
        """Of unbroken listening. None if the clicks are few or cannot be written, and must go in the row itself."""
        if (count := sum(map(len, parts))) < FILE_CLICKS:
            return None
        parts = [part for part in parts if len(part)]
        name = self._draft(compressed(parts) if self._compresses else uncompressed(parts))
        return ClickFile(int(parts[0].time_us[0]), int(parts[-1].time_us[-1]), count, name) if name else None

    def draft_samples(self, clip: Sound) -> Sound:
        """The same without its samples, if they could be written."""
        name = self._draft([raw(clip.samples)]) if clip.recorded else None
        return replace(clip, samples=np.empty(0, clip.samples.dtype), draft=name) if name else clip

    def clip_bytes(self, clip: Clip) -> int:
        """That storing it would add."""
        with suppress(OSError):  # a commit that is tried again has moved the draft already
            if clip.draft:
                return (self._incoming / clip.draft).stat().st_size
        return clip.samples.nbytes

    def _draft(self, data: Iterable[bytes | memoryview]) -> str | None:
        path = self._incoming / uuid.uuid4().hex
        try:
            with path.open("xb") as file:
                file.writelines(data)
                file.flush()
                os.fsync(file.fileno())
                if sys.platform == "linux":  # It is seldom read again, so the next file may as well reuse its memory.
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        except OSError:
            with suppress(OSError):
                path.unlink()
            return None
        return path.name

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Around a transaction that may `adopt` and `drop`, so that no stored row is ever without its file."""
        self._dropped = []
        try:
            yield
        except OSError as error:
            raise StoreError(f"the store {self._folder.parent} cannot be used: {error.strerror}") from None
        self._delete(self._dropped)

    def adopt(self, paths: Mapping[str, Path]) -> None:
        """Move the drafts of these names into place."""
        folders = set()
        for name, path in paths.items():
            draft = self._incoming / name
            if not path.parent.exists():
                path.parent.mkdir()
                folders |= {self._folder, self._folder.parent}
            if draft.exists() or not path.exists():  # a commit that is tried again finds a worker's file in place
                self._delete([path])  # and one of its own, which may have had fewer clicks
                self.size += draft.stat().st_size
                draft.replace(path)
            folders.add(path.parent)
        for folder in folders:  # the names must be on disk before the rows are
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def discard(self, names: Iterable[str]) -> None:
        """Delete those of these drafts that were not adopted."""
        for name in names:
            (self._incoming / name).unlink(missing_ok=True)

    def drop(self, paths: Iterable[Path]) -> None:
        self._dropped += paths

    def _delete(self, paths: Iterable[Path]) -> None:
        for path in paths:
            with suppress(OSError):
                self.size -= path.stat().st_size
                path.unlink()

    def filled(self, row: tuple) -> tuple:
        """A row of the `clicks` table, with its arrays read in if they are in a file."""
        first_us, last_us, count, features, _, _, version = row
        if features:
            return row
        return first_us, last_us, count, *arrays_of(_read(self.path(first_us)), count), version

    def with_samples(self, clip: Clip) -> Clip:
        if not clip.draft:
            return clip
        data, dtype = _read(self.clip_path(clip.bin_us, clip.key)), clip.samples.dtype
        return replace(clip, samples=np.frombuffer(bytearray(data), dtype, len(data) // dtype.itemsize), draft=None)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise MissingClickFile(path) from None
