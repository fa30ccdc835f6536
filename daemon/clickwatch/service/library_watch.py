"""Reloads the template library when its file changes."""

import logging
from pathlib import Path

from clickwatch.service.station import Station
from clickwatch.store.library_file import read_library
from clickwatch.values.errors import InputError

log = logging.getLogger(__name__)


class LibraryWatch:
    def __init__(self, source: str) -> None:
        self._path = Path(source)
        self._stamp = self._read_stamp()
        self.problem: str | None = None

    def poll(self, station: Station) -> None:
        if (stamp := self._read_stamp()) == self._stamp:
            return
        self._stamp = stamp
        try:
            library = read_library(self._path)
            station.use(library)
        except InputError as error:
            self.problem = f"keeping the previous library: {error}"
            log.error("%s", self.problem)
        else:
            self.problem = None
            log.info("reloaded %s: %d types", self._path, len(library.templates))

    def _read_stamp(self) -> tuple[int, ...] | None:
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_size, stat.st_ctime_ns
