"""Storing what was heard: spans of listening, the frames that restoring needs, and the clicks."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from clickwatch.store.database import get_state, put_state
from clickwatch.store.migration import FORMAT_VERSION
from clickwatch.store.records import click_row, clicks_of
from clickwatch.store.space import note_dropped_clicks
from clickwatch.values.clicks import Clicks, stretches
from clickwatch.values.output import ClickFile, Output
from clickwatch.values.time import MINUTE_US

ROW_CLICKS = 512
INSERT_CLICKS = "REPLACE INTO clicks VALUES (?, ?, ?, ?, ?, ?, ?)"


def add_heard(db: sqlite3.Connection, output: Output, with_clicks: bool, noise_per_minute: int | None) -> None:
    checkpoint, by_minute = output.checkpoint, defaultdict[int, list[Clicks]](list)
    span = get_state(db, "span")  # The open one lives beside the checkpoint, which saves writing a page.
    for stretch in stretches(output.heard, ROW_CLICKS):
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
        for minute, part in _minutes_of(clicks):
            by_minute[minute].append(part)
    put_state(db, "span", span)
    db.execute("DELETE FROM frames WHERE start_us < ?1 AND end_us <= ?1", (checkpoint.needs_from_us,))
    db.execute("DELETE FROM frames WHERE start_us >= ?", (checkpoint.heard_until_us,))  # left by a rewind
    if noise_per_minute is not None:
        _sample_noise(db, by_minute, checkpoint.needs_from_us // MINUTE_US, noise_per_minute)
    for parts in by_minute.values():
        rows = (part[first : first + ROW_CLICKS] for part in parts for first in range(0, len(part), ROW_CLICKS))
        db.executemany(INSERT_CLICKS, map(click_row, rows))
    _add_files(db, output.click_files, with_clicks)


def sampled(parts: Sequence[Clicks], most: int) -> list[Clicks]:
    """Of a minute with no animal: `most` of the clicks that look like a whale's, and as many of the rest, evenly."""
    whale_like = np.concatenate([part.table["group"] for part in parts]) > 0
    kept = np.zeros(len(whale_like), bool)
    for rows in (np.flatnonzero(whale_like), np.flatnonzero(~whale_like)):
        kept[rows if len(rows) <= most else rows[np.arange(most) * len(rows) // max(most, 1)]] = True
    masks = np.split(kept, np.cumsum([len(part) for part in parts])[:-1])
    return [part[mask] for part, mask in zip(parts, masks, strict=True)]


def _minutes_of(clicks: Clicks) -> Iterator[tuple[int, Clicks]]:
    minutes = clicks.time_us // MINUTE_US
    for first, stop in pairwise([0, *np.flatnonzero(np.diff(minutes)) + 1, len(clicks)] if len(clicks) else ()):
        yield int(minutes[first]), clicks[first:stop]


def _sample_noise(db: sqlite3.Connection, by_minute: dict[int, list[Clicks]], needed_minute: int, most: int) -> None:
    """Thin each minute without a detection, once restoring no longer needs it. Changes the rows and `by_minute`.

    Only times listed in the state are touched, so that clicks stored under other rules stay whole.
    """
    whole = {first_us // MINUTE_US: (first_us, last_us) for first_us, last_us in get_state(db, "unsampled", [])}
    for minute, parts in by_minute.items():
        first_us, last_us = int(parts[0].time_us[0]), int(parts[-1].time_us[-1])
        whole[minute] = min(whole.get(minute, (first_us,))[0], first_us), last_us
    rows = "FROM clicks WHERE first_us BETWEEN ? AND ? AND length(features)"
    detected = "SELECT 1 FROM events WHERE topic = 'detection' AND time_us >= ?1 AND time_us < ?1 + ?2"
    for minute in [minute for minute in whole if minute < needed_minute]:
        times_us, fresh = whole.pop(minute), by_minute.get(minute, [])
        (stored,) = db.execute(f"SELECT total(count) {rows}", times_us).fetchone()
        if (
            stored + sum(map(len, fresh)) > most
            and not db.execute(detected, (minute * MINUTE_US, MINUTE_US)).fetchone()
        ):
            earlier = [clicks_of([row]) for row in db.execute(f"SELECT * {rows} ORDER BY first_us", times_us)]
            db.execute(f"DELETE {rows}", times_us)
            by_minute[minute] = sampled([*earlier, *fresh], most)
    put_state(db, "unsampled", list(whole.values()))


def _add_files(db: sqlite3.Connection, files: Sequence[ClickFile], with_clicks: bool) -> None:
    if with_clicks:
        db.executemany(INSERT_CLICKS, [(*file[:3], b"", b"", b"", FORMAT_VERSION) for file in files])
    elif files:
        note_dropped_clicks(db, files[-1].last_us + 1)
