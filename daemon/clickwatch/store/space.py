"""Keeping the store within its quota and its disk: clips go first, then click detail, and nothing else."""

import logging
import os
import shutil
import sqlite3
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from math import inf
from pathlib import Path

from clickwatch.settings.store import StoreSettings
from clickwatch.store.click_files import ClickFiles
from clickwatch.store.database import FILE_NAME, LOG_NAME, SHARED_NAME, get_state, put_state, transaction
from clickwatch.store.migration import checkpoint_of
from clickwatch.store.numbers import add_gone
from clickwatch.values.events import topics_with
from clickwatch.values.time import SECOND_US

DETAIL_TOPICS = topics_with("detail")
MB = 1_000_000
CLICK_BYTES, EVENT_BYTES = 700, 50  # a click's three arrays with its share of events, and that share alone
SPARE_BYTES = 8 * MB
LASTING_S = 600  # longer than a download or a backup holds its temporary files, and a reef fills a third of the reserve
FIRST_LOOK_S = 30  # the same after a start, and shorter, since a station on a timer may only run for minutes
RECONSIDER_S = 60  # counting what could be dropped reads much of a small store
DETAIL_SHARE, RESULTS_SHARE = 0.5, 0.002  # of the reserve: what must be free to store clicks, and to store the rest
LOG_BYTES = 4 * MB  # the write-ahead log is folded into the database at this size
KEPT_LOG_BYTES = 32 * MB  # and is then cut back to this, which holds a worker's task: growing it again is slow
STEP_US = 60 * SECOND_US  # of click detail, dropped in one transaction
VACUUM_PAGES = 256

log = logging.getLogger(__name__)


class Space:
    """Another program's use of the disk counts only once it has lasted, since what is dropped never comes back."""

    def __init__(self, folder: Path, settings: StoreSettings, live: bool, monotonic: Callable[[], float]) -> None:
        self._folder, self._monotonic = folder, monotonic
        self._quota = settings.quota_mb and round(settings.quota_mb * MB)
        whole = shutil.disk_usage(folder).total
        self._disk_reserve = round(min(settings.reserve_mb * MB, whole / 10))
        self._quota_reserve = round(min(settings.reserve_mb * MB, (self._quota or 0) / 10))
        self._spare_file, self.click_files = folder / "ballast", ClickFiles(folder, compresses=live)
        self._told: set[str] = set()
        self._judges_from = monotonic() + (FIRST_LOOK_S if live else 0)
        self._rooms: deque[tuple[float, int]] = deque()  # the largest recent ones, each with when it was last true
        self._newly_taken = 0.0  # bytes, by other programs
        self._share, self._share_until = 1.0, 0.0  # of the disk's reserve, that dropping can keep free

    def tune(self, db: sqlite3.Connection) -> None:
        """The log has to fit in the reserve."""
        reserve = min(self._disk_reserve, self._quota_reserve or self._disk_reserve)
        size = min(LOG_BYTES, max(64_000, reserve // 4))
        pages = size // _pragma(db, "page_size")
        kept = min(KEPT_LOG_BYTES, max(size * 3 // 2, reserve // 4))
        db.executescript(f"PRAGMA wal_autocheckpoint = {pages}; PRAGMA journal_size_limit = {kept}")

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def store_bytes(self) -> int:
        return self.click_files.size + sum(_size(self._folder / name) for name in (FILE_NAME, LOG_NAME, SHARED_NAME))

    def disk_is_full(self) -> bool:
        return self.free_bytes() <= self._disk_reserve // 8

    def hold_spare(self) -> None:
        """Hold a little of the disk, for when another program takes the rest."""
        size = min(SPARE_BYTES, self._disk_reserve // 2, self._quota_reserve // 4 if self._quota else SPARE_BYTES)
        if not self._spare_file.exists() and self.free_bytes() > self._disk_reserve:
            with suppress(OSError), self._spare_file.open("wb") as file:
                file.write(bytes(size))
                os.fsync(file.fileno())

    def release_spare_if_full(self) -> None:
        with suppress(OSError):
            if self.disk_is_full():
                self._spare_file.unlink()

    def make_room(self, db: sqlite3.Connection, incoming: int) -> bool:
        """Drop the oldest until `incoming` bytes fit beside the reserve. False if click detail can no longer be kept.

        When nothing is left to drop, the open bin's detail may take half of the reserve.
        """
        self._measure_room()
        self._choose_share(db, incoming)
        while self._must_drop(db, incoming) and (self._drop_clip(db) or self._drop_detail(db)):
            pass
        while self._quota and _bytes(db, "page_count") + self.click_files.size > self._quota - self._quota_reserve // 2:
            if not _bytes(db, "freelist_count"):
                break
            db.executescript(f"PRAGMA incremental_vacuum({VACUUM_PAGES})")
        return max(self._disk_lacks(db, incoming, DETAIL_SHARE), self._quota_lacks(db, incoming, DETAIL_SHARE)) <= 0

    def make_room_for_clips(self, db: sqlite3.Connection, incoming: int) -> bool:
        """New clips push out older ones, but never clicks."""
        while self._share < DETAIL_SHARE or self._must_drop(db, incoming):
            if self._share < DETAIL_SHARE or not self._drop_clip(db):
                self._tell("evidence clips")
                return False
        return True

    def _measure_room(self) -> None:
        """The room is what the store has and could have, so only other programs change it."""
        now, rooms = self._monotonic(), self._rooms
        room = self.free_bytes() + self.store_bytes() + _size(self._spare_file)
        if rooms:
            rooms.append((now, rooms.pop()[1]))
        while rooms and rooms[-1][1] <= room:
            rooms.pop()
        rooms.append((now, room))
        while rooms[0][0] < now - LASTING_S:
            rooms.popleft()
        self._newly_taken = inf if now < self._judges_from else rooms[0][1] - room

    def _choose_share(self, db: sqlite3.Connection, incoming: int) -> None:
        """Aim only at what dropping can reach: the whole reserve, or room for new clicks, or else room for results."""
        if self._monotonic() >= self._share_until:
            lacks = {share: self._disk_lacks(db, incoming, share) for share in (1, DETAIL_SHARE)}
            reachable = (share for share, size in lacks.items() if _can_drop(db, size - self.click_files.size))
            self._share = next(reachable, RESULTS_SHARE)
            self._share_until = self._monotonic() + (RECONSIDER_S if self._share < 1 else 0)

    def _must_drop(self, db: sqlite3.Connection, incoming: int) -> bool:
        on_disk = self._disk_lacks(db, incoming if self._share >= DETAIL_SHARE else 0, self._share)
        return max(on_disk, self._quota_lacks(db, incoming, 1)) > 0

    def _disk_lacks(self, db: sqlite3.Connection, incoming: int, share: float) -> float:
        """Bytes short of this share of the reserve. SQLite fills its free pages before it grows the file."""
        free = self.free_bytes() + self._newly_taken + _bytes(db, "freelist_count")
        return share * self._disk_reserve + incoming - free

    def _quota_lacks(self, db: sqlite3.Connection, incoming: int, share: float) -> float:
        if not self._quota:
            return 0
        used = _bytes(db, "page_count") - _bytes(db, "freelist_count") + self.click_files.size
        return share * self._quota_reserve + incoming + used - self._quota

    def _drop_clip(self, db: sqlite3.Connection) -> bool:
        if not (oldest := db.execute("SELECT bin_us, label FROM clips ORDER BY bin_us LIMIT 1").fetchone()):
            return False
        with self.click_files.changing():
            db.execute("DELETE FROM clips WHERE bin_us = ? AND label = ?", oldest)
            self.click_files.drop([self.click_files.clip_path(*oldest)])
        self._tell("evidence clips")
        return True

    def _drop_detail(self, db: sqlite3.Connection) -> bool:
        checkpoint = checkpoint_of(get_state(db, "checkpoint", {}))
        # The open bin is finished from its clicks after a crash. Later ones exist if earlier audio was added.
        needed = checkpoint.needs_from_us, checkpoint.heard_until_us
        for first_us, stop_us in ((-(2**62), needed[0]), (needed[1], 2**62)):
            if (oldest_us := _oldest_detail(db, first_us, stop_us)) is not None:
                with self.click_files.changing(), transaction(db):
                    in_files = _delete_detail(db, oldest_us, min(oldest_us + STEP_US, stop_us), stop_us)
                    self.click_files.drop(map(self.click_files.path, in_files))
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


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0


def _can_drop(db: sqlite3.Connection, size: float) -> bool:
    """Whether the clips and the click detail in the database come to this many bytes."""
    clicks = f"SELECT count * CASE length(features) WHEN 0 THEN {EVENT_BYTES} ELSE {CLICK_BYTES} END FROM clicks"
    sizes = f"SELECT length(body) FROM clips UNION ALL {clicks}"
    return size <= 0 or any(total >= size for total in accumulate(row[0] for row in db.execute(sizes)))


def _oldest_detail(db: sqlite3.Connection, first_us: int, stop_us: int) -> int | None:
    clicks = "SELECT first_us, last_us FROM clicks WHERE first_us >= ? ORDER BY first_us LIMIT 1"
    times = [first for first, last in db.execute(clicks, (first_us,)) if last < stop_us]
    events = "SELECT time_us FROM events WHERE topic = ? AND time_us >= ? AND time_us < ? ORDER BY time_us LIMIT 1"
    times += [time_us for topic in DETAIL_TOPICS for (time_us,) in db.execute(events, (topic, first_us, stop_us))]
    return min(times, default=None)


def _delete_detail(db: sqlite3.Connection, start_us: int, end_us: int, stop_us: int) -> list[int]:
    """Returns the first times of the deleted rows that have files."""
    rows = "FROM clicks WHERE first_us >= ? AND first_us < ? AND last_us < ?"
    in_files = db.execute(f"SELECT first_us {rows} AND NOT length(features)", (start_us, end_us, stop_us)).fetchall()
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
    return [first_us for (first_us,) in in_files]


def note_dropped_clicks(db: sqlite3.Connection, until_us: int) -> None:
    put_state(db, "clicks_kept_from_us", max(until_us, get_state(db, "clicks_kept_from_us", until_us)))
