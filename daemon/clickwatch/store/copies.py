"""Telling a store from its copies. A restored backup gives out `seq` numbers again, so it needs an id of its own."""

import logging
import sqlite3
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from clickwatch.store.database import get_state
from clickwatch.store.numbers import Numbers

IDENTITY_NAME = "identity"

log = logging.getLogger(__name__)


def identity(db: sqlite3.Connection, folder: Path) -> dict[str, Any]:
    """The rows of the `state` table that say which store this is.

    The database remembers the change time of an empty file beside it, which no way of copying can preserve.
    """
    file, known_ns = folder / IDENTITY_NAME, get_state(db, "identity_ns")
    store_id, copied_from, changed_ns = get_state(db, "store_id"), get_state(db, "copied_from"), None
    with suppress(OSError):  # a full disk
        if not file.exists():
            file.touch()
        changed_ns = file.stat().st_ctime_ns
    if known_ns not in (None, changed_ns):
        log.info("the store %s has been copied or restored, so it gets a new id", folder)
        copied_from = [store_id, Numbers.stored(db).last_seq]
        store_id = f"{store_id.partition('.')[0]}.{uuid.uuid4().hex[:12]}"
    return {"store_id": store_id, "copied_from": copied_from, "identity_ns": changed_ns}
