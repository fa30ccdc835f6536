"""Looking for damage in the parts of a store that a daemon does not otherwise read."""

import sqlite3
import threading
import time
from pathlib import Path

from clickwatch.store.database import DamagedStore, StoreError, connect, explained
from clickwatch.store.records import clicks_of, frames_of, unpack, unpack_fields

LEAST_REST_S = 10
REST_PER_CHECK, MOST_REST_S = 500, 7 * 86_400  # times its duration, so that a large store is not read all the time
# SQLite's check follows every link between pages, but cannot tell if the last page of a long row has been blanked.
ENDS_BLANK = "SELECT {0} FROM {1} WHERE length({0}) > 500 AND substr({0}, -64) = zeroblob(64)"
SUSPECT_ROWS = (
    (ENDS_BLANK.format("body", "events"), unpack),
    (ENDS_BLANK.format("body", "nodes"), unpack_fields),
    (ENDS_BLANK.format("body", "clips"), unpack_fields),
    (ENDS_BLANK.format("body", "memory"), unpack),
    (ENDS_BLANK.format("value", "state"), unpack),
    ("SELECT * FROM clicks WHERE format = 0", lambda *row: clicks_of([row])),
    ("SELECT frames, format FROM frames", frames_of),
)


def check(db: sqlite3.Connection, folder: Path) -> None:
    """Read the whole store, and raise DamagedStore if it is not sound. Nearly all of it runs outside Python."""
    with explained(folder):
        if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise DamagedStore(folder, verdict.splitlines()[-1])
        for query, decode in SUSPECT_ROWS:
            for row in db.execute(query):
                decode(*row)


class IntegrityWatch(threading.Thread):
    """Checks at once and then now and again, until it finds `damage` or is closed."""

    def __init__(self, folder: Path) -> None:
        super().__init__(name="integrity", daemon=True)
        self._folder, self._stopping = folder, threading.Event()
        self._db: sqlite3.Connection | None = None
        self._closing = threading.Lock()  # a connection must not be interrupted while it closes
        self.damage: DamagedStore | None = None
        self.start()

    def run(self) -> None:
        rest_s = 0.0
        while not (self._stopping.wait(rest_s) or self.damage):
            began = time.monotonic()
            try:
                self._db = connect(self._folder)
                check(self._db, self._folder)
            except DamagedStore as damage:
                self.damage = damage
            except (StoreError, OSError):  # interrupted, or a passing fault that the writer reports
                pass
            finally:
                with self._closing:
                    if self._db:
                        self._db.close()
                    self._db = None
            rest_s = min(max(LEAST_REST_S, REST_PER_CHECK * (time.monotonic() - began)), MOST_REST_S)

    def close(self) -> None:
        self._stopping.set()
        while self.is_alive():
            with self._closing:
                if self._db:
                    self._db.interrupt()
            self.join(0.01)
