"""Adding a person's events to a store, with who entered them and when."""

import getpass
import os
import time
from collections.abc import Iterable
from pathlib import Path

from clickwatch.store.writer import append_events
from clickwatch.values.events import Event
from clickwatch.vessel.log import signature


def append_signed(folder: Path, events: Iterable[Event], author: str | None) -> list[Event]:
    """Without an author, it is the user who runs this."""
    signed = signature(author or _user(), time.time_ns() // 1000)
    return append_events(folder, [{**event, **signed} for event in events])


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"user {os.getuid()}"
