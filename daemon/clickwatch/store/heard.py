"""Storing what was heard: spans of listening, the frames that restoring needs, and the clicks."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from clickwatch.store.click_files import ClickFiles, MissingClickFile
from clickwatch.store.database import get_state, put_state
from clickwatch.store.migration import FORMAT_VERSION
from clickwatch.store.records import click_row, clicks_of
from clickwatch.store.space import note_dropped_clicks
from clickwatch.values.clicks import Clicks, join_records, unbroken_runs
from clickwatch.values.output import ClickFile, Output
from clickwatch.values.time import MINUTE_US

ROW_CLICKS = 512
INSERT_CLICKS = "REPLACE INTO clicks VALUES (?, ?, ?, ?, ?, ?, ?)"

Run = list[Clicks]  # the parts of some unbroken listening, within one minute; none is empty


def add_heard(
    db: sqlite3.Connection, files: ClickFiles, output: Output, with_clicks: bool, noise_per_minute: int | None
) -> None:
    checkpoint, by_minute = output.checkpoint, defaultdict[int, list[Run]](list)
    span = get_state(db, "span")  # The open one lives beside the checkpoint, which saves writing a page.
    for run in unbroken_runs(output.heard):
        start_us, end_us = run[0].start_us, run[-1].end_us
        if span and span[1] != start_us:
            db.execute("REPLACE INTO spans VALUES (?, ?)", span)
            span = None
        span = [span[0] if span else start_us, end_us]
        parts = [heard.clicks for heard in run if len(heard.clicks)]
        if (parts or output.click_files) and not with_clicks:
            # Its frames stay out too: restored without their clicks, they would pass for a quiet sea.
            note_dropped_clicks(db, end_us)
            continue
        frames = join_records([heard.frames for heard in run])
        if len(needed := frames[frames["end_us"].searchsorted(checkpoint.needs_from_us, "right") :]):
            db.execute("REPLACE INTO frames VALUES (?, ?, ?, ?)", (start_us, end_us, needed.tobytes(), FORMAT_VERSION))
        for minute, its_parts in _by_minute(parts).items():
            by_minute[minute].append(its_parts)
    put_state(db, "span", span)
    db.execute("DELETE FROM frames WHERE start_us < ?1 AND end_us <= ?1", (checkpoint.needs_from_us,))
    db.execute("DELETE FROM frames WHERE start_us >= ?", (checkpoint.heard_until_us,))  # left by a rewind
    if noise_per_minute is not None:
        _sample_noise(db, files, by_minute, checkpoint.needs_from_us // MINUTE_US, noise_per_minute)
    if with_clicks:
        drafts = [*output.click_files, *_draft_or_insert(db, files, chain(*by_minute.values()))]
        files.adopt({draft.name: files.path(draft.first_us) for draft in drafts})
        db.executemany(INSERT_CLICKS, [(*draft[:3], b"", b"", b"", FORMAT_VERSION) for draft in drafts])


def sampled(parts: Sequence[Clicks], most: int) -> list[Clicks]:
    """Of a minute with no animal: `most` of the clicks that look like a whale's, and as many of the rest, evenly."""
    whale_like = np.concatenate([part.table["group"] for part in parts]) > 0
    kept = np.zeros(len(whale_like), bool)
    for rows in (np.flatnonzero(whale_like), np.flatnonzero(~whale_like)):
        kept[rows if len(rows) <= most else rows[np.arange(most) * len(rows) // max(most, 1)]] = True
    masks = np.split(kept, np.cumsum([len(part) for part in parts])[:-1])
    return [part[mask] for part, mask in zip(parts, masks, strict=True)]


def _by_minute(parts: Iterable[Clicks]) -> dict[int, Run]:
    by_minute = defaultdict[int, Run](list)
    for clicks in parts:
        while len(clicks):
            minute = int(clicks.time_us[0]) // MINUTE_US
            stop = clicks.time_us.searchsorted((minute + 1) * MINUTE_US)
            by_minute[minute].append(clicks[:stop])
            clicks = clicks[stop:]
    return by_minute


def _draft_or_insert(db: sqlite3.Connection, files: ClickFiles, runs: Iterable[Run]) -> Iterator[ClickFile]:
    for run in runs:
        if draft := files.draft(run):
            yield draft
        else:
            _insert(db, run)


def _insert(db: sqlite3.Connection, run: Run) -> None:
    clicks = Clicks.join(run)
    rows = (clicks[first : first + ROW_CLICKS] for first in range(0, len(clicks), ROW_CLICKS))
    db.executemany(INSERT_CLICKS, map(click_row, rows))


def _sample_noise(
    db: sqlite3.Connection, files: ClickFiles, by_minute: dict[int, list[Run]], needed_minute: int, most: int
) -> None:
    """Thin each minute without a detection, once restoring no longer needs it, and take it out of `by_minute`.

    Only times listed in the state are touched, so that clicks stored under other rules stay whole.
    """
    whole = {first_us // MINUTE_US: (first_us, last_us) for first_us, last_us in get_state(db, "unsampled", [])}
    for minute, runs in by_minute.items():
        first_us, last_us = int(runs[0][0].time_us[0]), int(runs[-1][-1].time_us[-1])
        whole[minute] = min(whole.get(minute, (first_us,))[0], first_us), last_us
    rows = "FROM clicks WHERE first_us BETWEEN ? AND ?"
    detected = "SELECT 1 FROM events WHERE topic = 'detection' AND time_us >= ?1 AND time_us < ?1 + ?2"
    for minute in [minute for minute in whole if minute < needed_minute]:
        times_us = whole.pop(minute)
        (stored,) = db.execute(f"SELECT total(count) {rows}", times_us).fetchone()
        if (
            stored + sum(map(len, chain(*by_minute.get(minute, [])))) > most
            and not db.execute(detected, (minute * MINUTE_US, MINUTE_US)).fetchone()
        ):
            earlier = db.execute(f"SELECT * {rows} ORDER BY first_us", times_us).fetchall()
            db.execute(f"DELETE {rows}", times_us)
            files.drop(files.path(row[0]) for row in earlier if not row[3])
            parts = [*_still_there(files, earlier), *map(Clicks.join, by_minute.pop(minute, []))]
            for sample in sampled(parts, most) if parts else ():
                _insert(db, [sample])  # not in a file, whose name could be that of one that is still needed
    put_state(db, "unsampled", list(whole.values()))


def _still_there(files: ClickFiles, rows: list[tuple]) -> Iterator[Clicks]:
    """A backup of a running store lacks the files that were thinned while it was being made."""
    for row in rows:
        with suppress(MissingClickFile):
            yield clicks_of([files.filled(row)])
