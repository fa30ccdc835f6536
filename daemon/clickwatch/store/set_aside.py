"""Damaged stores, which are kept in numbered folders inside the store that took their place."""

import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from clickwatch.store.click_files import CLICKS_NAME
from clickwatch.store.database import (
    FILE_NAME,
    LOG_NAME,
    NUMBERS_NAME,
    SHARED_NAME,
    StoreError,
    new_database,
    put_state,
)
from clickwatch.store.numbers import Numbers, insert_events
from clickwatch.store.reader import StoreReader
from clickwatch.values.events import Event
from clickwatch.values.events.station import SetAsideEvent
from clickwatch.values.output import Checkpoint

SET_ASIDE, SALVAGED = "set-aside", "salvaged"
REPLACEMENT_NAME = f"{FILE_NAME}.next"
CARRIED_STATE = ("clock", "level_reference")


def damaged_stores(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(file.parent for file in folder.glob(f"{SET_ASIDE}/*/{FILE_NAME}"))


def unsalvaged(folder: Path) -> list[Path]:
    return [damaged for damaged in damaged_stores(folder) if not (damaged / SALVAGED / FILE_NAME).exists()]


def station_stores(folder: Path) -> list[Path]:
    """The stores that make up a station's record, oldest first: those salvaged, and then the present one."""
    return [*sorted(file.parent for file in folder.glob(f"{SET_ASIDE}/*/{SALVAGED}/{FILE_NAME}")), folder]


def present_store(folder: Path) -> Path:
    """The store whose record a salvaged one belongs to. Any other store is its own."""
    return folder.parents[2] if folder.match(f"{SET_ASIDE}/*/{SALVAGED}") else folder


def prepare_replacement(folder: Path, cause: str, given: Numbers, station: str, live: bool) -> None:
    """Make the store that will take a damaged one's place.

    It carries on the damaged one's numbers, its place in time and its discovered types, as far as those can be read.
    """
    with new_database(folder / REPLACEMENT_NAME, live) as db:
        stored, checkpoint = _carry_over(folder, db)
        numbers = Numbers().caught_up(db, given.merged(stored))
        put_state(db, "inherited", numbers.topics)
        time_us, place = checkpoint.heard_until_us or time.time_ns() // 1000, _next_place(folder).relative_to(folder)
        events: list[Event] = [SetAsideEvent(topic="set_aside", time_us=time_us, folder=str(place), cause=cause)]
        insert_events(db, numbers.assign(events, station))
        numbers.store(db)


def finish_setting_aside(folder: Path) -> Path | None:
    """Put a prepared replacement in place, and return where the damaged store went. A kill only postpones this."""
    if not (folder / REPLACEMENT_NAME).exists():
        return None
    if (folder / FILE_NAME).exists():
        (place := _next_place(folder)).mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            shutil.copy(folder / NUMBERS_NAME, place)
        (folder / FILE_NAME).rename(place / FILE_NAME)
    place = damaged_stores(folder)[-1]
    for name in (LOG_NAME, CLICKS_NAME):
        with suppress(FileNotFoundError):
            (folder / name).rename(place / name)
    (folder / SHARED_NAME).unlink(missing_ok=True)
    (folder / REPLACEMENT_NAME).rename(folder / FILE_NAME)
    return place


def _next_place(folder: Path) -> Path:
    taken = [int(place.name) for place in folder.glob(f"{SET_ASIDE}/[0-9][0-9][0-9][0-9]") if _holds_a_store(place)]
    return folder / SET_ASIDE / f"{max(taken, default=0) + 1:04}"


def _holds_a_store(place: Path) -> bool:
    return (place / FILE_NAME).exists() or (place / SALVAGED).exists()


def _carry_over(folder: Path, db: sqlite3.Connection) -> tuple[Numbers, Checkpoint]:
    numbers, checkpoint = Numbers(), Checkpoint()
    with suppress(StoreError):
        damaged = StoreReader(folder, damaged=True)
        with suppress(StoreError):
            numbers = Numbers(damaged.state("topics", {}))
        with suppress(StoreError):
            put_state(db, "checkpoint", vars(checkpoint := damaged.checkpoint()))
        for key in CARRIED_STATE:
            put_state(db, key, damaged.state(key))
        if memory := damaged.memory():
            db.execute("INSERT INTO memory VALUES (1, ?)", (memory,))
    return numbers, checkpoint
