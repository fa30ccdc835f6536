"""Copying all that is readable in a damaged store to a sound one, which declares what is missing."""

import json
import sqlite3
from bisect import bisect_left, bisect_right
from collections import Counter
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from clickwatch.settings import Settings
from clickwatch.store.click_files import ClickFiles
from clickwatch.store.database import (
    BUSY_TIMEOUT_S,
    FILE_NAME,
    LOG_NAME,
    StoreError,
    connect,
    get_state,
    new_database,
    put_state,
    write_lock,
)
from clickwatch.store.numbers import NumberFile, Numbers, add_gone, insert_events
from clickwatch.store.pages import Pages, Value
from clickwatch.store.reader import LATEST, StoreReader
from clickwatch.store.records import Clip, UnreadableRecord, clicks_of, frames_of, pack_fields, unpack, unpack_fields
from clickwatch.store.set_aside import SALVAGED, finish_setting_aside, prepare_replacement
from clickwatch.store.space import DETAIL_TOPICS
from clickwatch.store.writer import sole_writer
from clickwatch.values.events.station import DoubtEvent
from clickwatch.values.spans import Span, merged, overlaps
from clickwatch.values.time import DAY_US, SECOND_US

KEPT_STATE = ("topics", "inherited", "checkpoint", "span", "clicks_kept_from_us", "level_reference", "clock")
RESULT_TOPICS = ("bin", "type.", "detection")  # where one of these is lost, the rest could pass for an absence


@dataclass(frozen=True)
class Salvaged:
    events: int
    clicks: int
    lost: Counter[str]  # events by topic, but for click detail, which may equally have been dropped for space
    doubtful: list[Span]


def salvage(damaged: Path, out: Path) -> Salvaged:
    """The damaged store is only read."""
    if not (damaged / FILE_NAME).is_file():
        raise StoreError(f"{damaged} is not a clickwatch store: it has no {FILE_NAME}")
    if (out / FILE_NAME).exists():
        raise StoreError(f"{out} already holds a store; name another folder")
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        log = stack.enter_context((damaged / LOG_NAME).open("rb")) if (damaged / LOG_NAME).exists() else None
        pages = Pages(stack.enter_context((damaged / FILE_NAME).open("rb")), log)
        db = stack.enter_context(new_database(out / FILE_NAME, live=False))
        for rowid, columns in pages.rows():
            with suppress(UnreadableRecord):
                _insert(db, rowid, columns, ClickFiles(damaged))
        return _account(db, NumberFile(damaged).read())


def set_aside_and_salvage(folder: Path, cause: str) -> tuple[Path, Salvaged]:
    """For a damaged store that no daemon has set aside. Returns where it went, and what was found in it."""
    with sole_writer(folder), TemporaryDirectory(dir=folder) as scratch:
        found, sound = salvage(folder, Path(scratch, SALVAGED)), StoreReader(Path(scratch, SALVAGED))
        run = sound.runs()[-1]
        prepare_replacement(folder, cause, NumberFile(folder).read(), run.settings["station"], live=False)
        place = finish_setting_aside(folder)
        assert place
        sound.folder.rename(place / SALVAGED)
        with write_lock(folder, BUSY_TIMEOUT_S), closing(connect(folder, write=True)) as db:
            db.execute("INSERT INTO runs VALUES (1, 1, ?, ?, ?)", (run.version, json.dumps(run.settings), run.library))
    return place, found


def _insert(db: sqlite3.Connection, rowid: int | None, columns: list[Value], files: ClickFiles) -> None:
    """A page does not say whose it is, but no two tables have columns of the same types. A rowid's column is null."""
    row: tuple[Any, ...] = (rowid, *columns[1:])
    match [rowid, *columns]:
        case [int(), None, str(topic), int(), int() | None, bytes(body)]:
            event = unpack(body)
            table = "events"
            _require(type(event) is dict and (event.get("seq"), event.get("topic")) == (rowid, topic))
        case [int(), None, int(), int(), bytes(), bytes(), bytes(), *version] if version in ([], [1], [2]):
            table, row = "clicks", files.filled((*row[:6], *(version or [1])))
            times_us = clicks_of([row]).time_us
            _require((times_us[0], times_us[-1]) == row[:2] and (times_us[1:] >= times_us[:-1]).all())
        case [int(), None, int(), bytes(), *version] if version in ([], [1], [2]):
            table, row = "frames", (*row[:3], *(version or [1]))
            frames_of(*row[2:])
        case [int(), int(), int() | str() as key, bytes(body)]:
            table, row = "nodes" if isinstance(key, int) else "clips", tuple(columns)
            if (fields := unpack_fields(body)).get("draft"):
                row = (*row[:2], pack_fields(files.with_samples(Clip(**fields))))
        case [int(), None, int()]:
            table = "spans"
        case [int(), None, int(), str(), str(settings), bytes() | None]:
            table = "runs"
            _require(_is_json(settings))
        case [int(), None, bytes(body)]:
            table = "memory"
            unpack(body)
        case [int(), str(key), bytes(body)] if key in KEPT_STATE:
            table, row = "state", (key, body)
            unpack(body)
        case [None, int(start_us), str(path), int(first), int(), int(), int(), int()]:  # the key's columns come first
            table, row = "files", (path, first, start_us, *columns[3:])
        case _:  # an index, or `gone`, which is worked out again
            return
    db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", row)


def _require(is_sound: object) -> None:
    if not is_sound:
        raise UnreadableRecord


def _is_json(text: str) -> bool:
    with suppress(json.JSONDecodeError):
        return isinstance(json.loads(text), dict)
    return False


def _account(db: sqlite3.Connection, given: Numbers) -> Salvaged:
    """Each topic counts its own events, so a jump in `topic_seq` shows where some are missing."""
    query = "SELECT topic, max(topic_seq), seq FROM events GROUP BY topic"
    numbers = Numbers({topic: last for topic, *last in db.execute(query)}).merged(Numbers.stored(db)).merged(given)
    inherited = Numbers(get_state(db, "inherited", {}))  # these events are in the store that this one replaced
    lost, lost_results = Counter[str](), list[Span]()
    for topic, (last_count, last_seq) in numbers.topics.items():
        stored = db.execute("SELECT topic_seq, seq FROM events WHERE topic = ? ORDER BY seq", (topic,))
        pairs = pairwise(chain([(0, 0)], stored, [(last_count + 1, last_seq + 1)]))
        for (count_before, seq_before), (count, seq) in [pair for pair in pairs if pair[1][0] > pair[0][0] + 1]:
            add_gone(db, topic, seq_before + 1, seq - 1)
            missing = count - max(count_before, inherited.topics.get(topic, [0])[0]) - 1
            if missing and topic not in DETAIL_TOPICS:
                lost[topic] += missing
            if missing and topic.startswith(RESULT_TOPICS):
                lost_results.append((max(seq_before, inherited.last_seq) + 1, seq))
    bins = [unpack(body) for (body,) in db.execute("SELECT body FROM events WHERE topic = 'bin' ORDER BY seq")]
    doubtful = _times_of(db, merged(lost_results), bins)
    _restore_listening(db, bins)
    last = db.execute("SELECT body FROM events ORDER BY seq DESC LIMIT 1").fetchone()
    station = unpack(last[0])["station"] if last else Settings().station
    if not db.execute("SELECT 1 FROM runs").fetchone():  # results find a store's station by its settings
        db.execute("INSERT INTO runs VALUES (1, 1, '', ?, NULL)", (Settings(station=station).model_dump_json(),))
    counts = db.execute("SELECT (SELECT count(*) FROM events), (SELECT coalesce(sum(count), 0) FROM clicks)").fetchone()
    cause = "some were lost when the store was damaged"
    doubts = (
        DoubtEvent(topic="doubt", start_us=start_us, end_us=end_us, about="results", cause=cause, retracted=False)
        for start_us, end_us in doubtful
    )
    insert_events(db, numbers.assign(doubts, station))
    numbers.store(db)
    return Salvaged(counts[0], counts[1], lost, doubtful)


def _times_of(db: sqlite3.Connection, seqs: list[Span], bins: list[dict[str, Any]]) -> list[Span]:
    """The bins to which the missing events in these ranges could belong: those stored on either side, and between."""
    stored = chain([0], (seq for (seq,) in db.execute("SELECT seq FROM events ORDER BY seq")), [LATEST])
    missing = [(seq + 1, following) for seq, following in pairwise(stored) if following > seq + 1]
    bin_seqs, spans = [event["seq"] for event in bins], []
    for first, stop in overlaps(seqs, missing):
        around = bins[max(bisect_left(bin_seqs, first) - 1, 0) : bisect_right(bin_seqs, stop - 1) + 1]
        spans += merged(((event["start_us"], event["end_us"]) for event in around), DAY_US)
    return merged(spans)


def _restore_listening(db: sqlite3.Connection, bins: list[dict[str, Any]]) -> None:
    """The record of listening is one row for months of it, so if that is lost it is pieced together again."""
    heard = merged([*db.execute("SELECT * FROM spans"), *filter(None, [tuple(get_state(db, "span") or ())])])
    unrecorded = (event for event in bins if not any(overlaps([(event["start_us"], event["end_us"])], heard)))
    pieces = merged((each["start_us"], each["start_us"] + round(each["effort_s"] * SECOND_US)) for each in unrecorded)
    pieces += db.execute("SELECT start_us, end_us FROM frames")  # of the open bin
    db.execute("DELETE FROM spans")
    db.executemany("INSERT INTO spans VALUES (?, ?)", merged([*heard, *pieces]))
    put_state(db, "span", None)
