"""Stores of format 1.

No row is rewritten. Format 2 adds a column that says which format each row of arrays is in, and the reader converts
the old ones. The change is thus a few pages in one transaction, which a kill or a full disk simply undoes.
"""

import sqlite3
from typing import Any

import numpy as np

from clickwatch.values.audio import LOWEST_RATE
from clickwatch.values.clicks import CLICK, FRAME
from clickwatch.values.output import Checkpoint

FORMAT_VERSION = 2
ARRAY_TABLES = ("clicks", "frames")

_FLOATS_1 = "level_db snr_db excess_db peak_hz bandwidth_hz duration_us sweep_khz_per_ms bearing_deg spectrum_peak_db"
_CLICK_1 = [("time_us", "<i8"), *((name, "<f4") for name in f"{_FLOATS_1} wave_peak low_hz high_hz".split())]
_FRAME_1 = [("start_us", "<i8"), ("end_us", "<i8"), ("noise_db", "<f4"), ("threshold_db", "<f4"), ("thinned", "<i8")]
FORMAT_1 = {
    CLICK: np.dtype([*_CLICK_1, ("rate", "<i4"), ("clipped", "?")], align=True),
    FRAME: np.dtype([*_FRAME_1, ("impaired", "?")]),
}


def format_of(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def migrate(db: sqlite3.Connection) -> None:
    """Within the writer's transaction."""
    if format_of(db) == 1:
        for table in ARRAY_TABLES:
            db.execute(f"ALTER TABLE {table} ADD COLUMN format INTEGER NOT NULL DEFAULT 1")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def view_as_current(db: sqlite3.Connection) -> None:
    """Lets a reader query format 1 as format 2 without writing, so it also works on read-only media."""
    for table in ARRAY_TABLES:
        db.execute(f"CREATE TEMP VIEW {table} AS SELECT *, 1 AS format FROM main.{table}")


def checkpoint_of(fields: dict[str, Any]) -> Checkpoint:
    """From the stored fields of either format. Format 1 had one open encounter, which was of dolphins."""
    if encounter := fields.pop("encounter", None):
        fields["encounters"] = [encounter | {"group": "dolphin"}]
    return Checkpoint(**fields)


def records(data: bytes | bytearray, dtype: np.dtype, version: int) -> np.ndarray:
    """CLICK or FRAME records from the bytes of either format. Fields that format 1 lacks are 0."""
    if version == FORMAT_VERSION:
        return np.frombuffer(data, dtype)
    old = np.frombuffer(data, FORMAT_1[dtype])
    new = np.zeros(len(old), dtype)
    for name in set(old.dtype.names or ()) & set(dtype.names or ()):
        new[name] = old[name]
    if dtype == FRAME:  # It had one band, and did not note the rate or which fault the input had.
        new["rate"], new["low_threshold_db"], new["fault"] = LOWEST_RATE, np.inf, old["impaired"]
    return new
