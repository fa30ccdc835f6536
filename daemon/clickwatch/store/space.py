"""Keeping the store within its quota and its disk: clips go first, then click detail, and nothing else."""

import logging
import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from clickwatch.settings.store import StoreSettings
from clickwatch.store.database import get_state, put_state, transaction
from clickwatch.store.numbers import add_gone
from clickwatch.values.events import topics_with
from clickwatch.values.output import Checkpoint
from clickwatch.values.time import SECOND_US

DETAIL_TOPICS = topics_with("detail")
MB = 1_000_000
BALLAST_BYTES = 8 * MB
LOG_BYTES = 4 * MB  # the write-ahead log is folded into the database at this size
STEP_US = 60 * SECOND_US  # of click detail, dropped in one transaction
VACUUM_PAGES = 256

log = logging.getLogger(__name__)


class Space:
    def __init__(self, folder: Path, settings: StoreSettings) -> None:
        self._folder = folder
        self._quota = settings.quota_mb and round(settings.quota_mb * MB)
        whole = shutil.disk_usage(folder).total
        self._disk_reserve = round(min(settings.reserve_mb * MB, whole / 10))
        self._quota_reserve = round(min(settings.reserve_mb * MB, (self._quota or 0) / 10))
        self._ballast = folder / "ballast"
        self._told: set[str] = set()

    def tune(self, db: sqlite3.Connection) -> None:
        """The log has to fit in the reserve."""
        reserve = min(self._disk_reserve, self._quota_reserve or self._disk_reserve)
        size = min(LOG_BYTES, max(64_000, reserve // 4))
        pages = size // _pragma(db, "page_size")
        db.executescript(f"PRAGMA wal_autocheckpoint = {pages}; PRAGMA journal_size_limit = {size * 3 // 2}")

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def disk_is_full(self) -> bool:
        return self.free_bytes() <= self._disk_reserve // 8

    def lay_ballast(self) -> None:
        """Hold a little of the disk, for when another program takes the rest."""
        size = min(BALLAST_BYTES, self._disk_reserve // 2, self._quota_reserve // 4 if self._quota else BALLAST_BYTES)
        if not self._ballast.exists() and self.free_bytes() > self._disk_reserve:
            with suppress(OSError), self._ballast.open("wb") as file:
                file.write(bytes(size))
                os.fsync(file.fileno())

    def drop_ballast(self) -> None:
        with suppress(OSError):
            self._ballast.unlink()

    def make_room(self, db: sqlite3.Connection, incoming: int) -> bool:
        """Drop the oldest until `incoming` bytes fit beside the reserve. False if click detail can no longer be kept.

        When nothing is left to drop, the open bin's detail may take half of the reserve.
        """
        while self._short(db, incoming, share=1) and (self._drop_clip(db) or self._drop_detail(db)):
            pass
        while self._quota and _bytes(db, "page_count") > self._quota - self._quota_reserve // 2:
            if not _bytes(db, "freelist_count"):
                break
            db.executescript(f"PRAGMA incremental_vacuum({VACUUM_PAGES})")
        return not self._short(db, incoming, share=0.5)

    def make_room_for_clips(self, db: sqlite3.Connection, incoming: int) -> bool:
        """New clips push out older ones, but never clicks."""
        while self._short(db, incoming, share=1):
            if not self._drop_clip(db):
                self._tell("evidence clips")
                return False
        return True

    def _short(self, db: sqlite3.Connection, incoming: int, share: float) -> bool:
        spare = _bytes(db, "freelist_count")  # SQLite fills these before it grows the file.
        if self.free_bytes() + spare - incoming < share * self._disk_reserve:
            return True
        used = _bytes(db, "page_count") - spare
        return bool(self._quota and self._quota - used - incoming < share * self._quota_reserve)

    def _drop_clip(self, db: sqlite3.Connection) -> bool:
        oldest = "SELECT rowid FROM clips ORDER BY bin_us LIMIT 1"
        if not db.execute(f"DELETE FROM clips WHERE rowid = ({oldest})").rowcount:
            return False
        self._tell("evidence clips")
        return True

    def _drop_detail(self, db: sqlite3.Connection) -> bool:
        checkpoint = Checkpoint(**get_state(db, "checkpoint", {}))
        # The open bin is finished from its clicks after a crash. Later ones exist if earlier audio was added.
        needed = checkpoint.needs_from_us, checkpoint.heard_until_us
        for first_us, stop_us in ((-(2**62), needed[0]), (needed[1], 2**62)):
            if (oldest_us := _oldest_detail(db, first_us, stop_us)) is not None:
                with transaction(db):
                    _delete_detail(db, oldest_us, min(oldest_us + STEP_US, stop_us), stop_us)
                self._tell("click detail (bins, types and effort are kept)")
                return True
        return False

    def _tell(self, what: str) -> None:
        if what not in self._told:
            self._told.add(what)
            log.warning("the store %s is out of room: dropping the oldest %s", self._folder, what)


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return db.execute(f"PRAGMA {name}").fetchone()[0]


def _bytes(db: sqlite3.Connection, count: str) -> int:
    return _pragma(db, count) * _pragma(db, "page_size")


def _oldest_detail(db: sqlite3.Connection, first_us: int, stop_us: int) -> int | None:
    clicks = "SELECT first_us, last_us FROM clicks WHERE first_us >= ? ORDER BY first_us LIMIT 1"
    times = [first for first, last in db.execute(clicks, (first_us,)) if last < stop_us]
    events = "SELECT time_us FROM events WHERE topic = ? AND time_us >= ? AND time_us < ? ORDER BY time_us LIMIT 1"
    times += [time_us for topic in DETAIL_TOPICS for (time_us,) in db.execute(events, (topic, first_us, stop_us))]
    return min(times, default=None)


def _delete_detail(db: sqlite3.Connection, start_us: int, end_us: int, stop_us: int) -> None:
    rows = "FROM clicks WHERE first_us >= ? AND first_us < ? AND last_us < ?"
    (last_us,) = db.execute(f"SELECT max(last_us) {rows}", (start_us, end_us, stop_us)).fetchone()
    if last_us is not None:
        db.execute(f"DELETE {rows}", (start_us, end_us, stop_us))
        note_dropped_clicks(db, last_us + 1)
    rows = "FROM events WHERE topic = ? AND time_us >= ? AND time_us < ?"
    for topic in DETAIL_TOPICS:
        first, last = db.execute(f"SELECT min(seq), max(seq) {rows}", (topic, start_us, end_us)).fetchone()
        if first:
            db.execute(f"DELETE {rows}", (topic, start_us, end_us))
            add_gone(db, topic, first, last)


def note_dropped_clicks(db: sqlite3.Connection, until_us: int) -> None:
    put_state(db, "clicks_kept_from_us", max(until_us, get_state(db, "clicks_kept_from_us", until_us)))
