"""Rows of the `clicks` table whose arrays are in files, so that workers can write them and not the one writer.

Such a row has empty arrays, and its first time names its file. A worker leaves the file in `incoming`, and the writer
moves it into place just before it stores the row.
"""

import os
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from clickwatch.store.records import UnreadableRecord
from clickwatch.values.clicks import CLICK, WAVE_SAMPLES, Clicks
from clickwatch.values.output import ClickFile
from clickwatch.values.time import to_datetime

CLICKS_NAME = "clicks"


class MissingClickFile(UnreadableRecord):
    def __str__(self) -> str:
        return f"{self.args[0]} is missing; a copy of a store needs its `{CLICKS_NAME}` folder too"


class ClickFiles:
    def __init__(self, store: Path) -> None:
        self._folder = store.absolute() / CLICKS_NAME
        self._incoming = self._folder / "incoming"

    def path(self, first_us: int) -> Path:
        return self._folder / f"{to_datetime(first_us):%Y-%m-%d}" / str(first_us)

    @cached_property
    def size(self) -> int:
        """In bytes. `adopt` and `delete` keep it up to date."""
        return sum(file.stat().st_size for file in self._folder.glob("[0-9]*/*"))

    def open_incoming(self) -> None:
        self._incoming.mkdir(parents=True, exist_ok=True)

    def close_incoming(self) -> None:
        """Deletes what workers wrote for results that were never stored."""
        shutil.rmtree(self._incoming, ignore_errors=True)
        with suppress(OSError):  # it is not empty
            self._folder.rmdir()

    def write(self, clicks: Clicks) -> ClickFile | None:
        """None if the worker cannot write to the store, and must send the clicks instead."""
        name = uuid.uuid4().hex
        try:
            with (self._incoming / name).open("xb") as file:
                file.writelines(array.tobytes() for array in (clicks.table, clicks.waves, clicks.spectra))
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            return None
        return ClickFile(int(clicks.time_us[0]), int(clicks.time_us[-1]), len(clicks), name)

    def adopt(self, files: Iterable[ClickFile]) -> None:
        days = set()
        for file in files:
            draft, path = self._incoming / file.name, self.path(file.first_us)
            if draft.exists() or not path.exists():  # a commit that is tried again finds it in place
                self.size += draft.stat().st_size
                path.parent.mkdir(exist_ok=True)
                days.add(draft.replace(path).parent)
        for folder in (*days, self._folder) if days else ():  # the names must be on disk before the rows are
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def delete(self, first_us: int) -> None:
        with suppress(FileNotFoundError):
            self.size -= self.path(first_us).stat().st_size
            self.path(first_us).unlink()

    def filled(self, row: tuple) -> tuple:
        """A row of the `clicks` table, with its arrays read in if they are in a file."""
        first_us, last_us, count, features, _, _, version = row
        if features:
            return row
        try:
            data = self.path(first_us).read_bytes()
        except FileNotFoundError:
            raise MissingClickFile(self.path(first_us)) from None
        waves_at, spectra_at = count * CLICK.itemsize, count * (CLICK.itemsize + WAVE_SAMPLES)
        return first_us, last_us, count, data[:waves_at], data[spectra_at:], data[waves_at:spectra_at], version
