"""Storing what was heard: clicks, spans of listening, and the frames that restoring needs."""

import sqlite3
from collections.abc import Sequence

from clickwatch.store.database import get_state, put_state
from clickwatch.store.migration import FORMAT_VERSION
from clickwatch.store.records import click_row
from clickwatch.store.space import note_dropped_clicks
from clickwatch.values.clicks import Heard, stretches
from clickwatch.values.output import Checkpoint

ROW_CLICKS = 512


def add_heard(db: sqlite3.Connection, heard: Sequence[Heard], checkpoint: Checkpoint, with_clicks: bool) -> None:
    span = get_state(db, "span")  # The open one lives beside the checkpoint, which saves writing a page.
    for stretch in stretches(heard):
        if span and span[1] != stretch.start_us:
            db.execute("REPLACE INTO spans VALUES (?, ?)", span)
            span = None
        span = [span[0] if span else stretch.start_us, stretch.end_us]
        frames, clicks = stretch.frames, stretch.clicks
        if len(clicks) and not with_clicks:
            # Its frames stay out too: restored without their clicks, they would pass for a quiet sea.
            note_dropped_clicks(db, stretch.end_us)
            continue
        if len(needed := frames[frames["end_us"].searchsorted(checkpoint.needs_from_us, "right") :]):
            row = stretch.start_us, stretch.end_us, needed.tobytes(), FORMAT_VERSION
            db.execute("REPLACE INTO frames VALUES (?, ?, ?, ?)", row)
        rows = (click_row(clicks[first : first + ROW_CLICKS]) for first in range(0, len(clicks), ROW_CLICKS))
        db.executemany("REPLACE INTO clicks VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    put_state(db, "span", span)
    db.execute("DELETE FROM frames WHERE start_us < ?1 AND end_us <= ?1", (checkpoint.needs_from_us,))
    db.execute("DELETE FROM frames WHERE start_us >= ?", (checkpoint.heard_until_us,))  # left by a rewind
