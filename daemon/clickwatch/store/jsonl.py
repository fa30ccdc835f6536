"""Events as JSON Lines."""

import json
import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from clickwatch.store.reader import StoreReader
from clickwatch.store.records import Packed
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event

LINE_START = b'{"topic":'


def json_line(event: Event) -> bytes:
    return to_json(event, inf_nan_mode="null") + b"\n"


class EventFile:
    """The file given to `--jsonl`. It is continued if it holds this store's events, and replaced if another's."""

    def __init__(self, path: Path, store: StoreReader) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        since = _keep_own_lines(path, store) if path.is_file() and path.stat().st_size else None
        self._file = path.open("ab")
        if since is not None:  # A crash may have come between storing events and writing them here.
            for page in store.pages(since=since):
                self.write(page)

    def write(self, events: Iterable[Packed]) -> None:
        self._file.write(b"".join([json_line(event.unpack()) for event in events]))
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def _keep_own_lines(path: Path, store: StoreReader) -> int | None:
    """Cut the file to its whole lines if they are this store's, and return the last seq; otherwise empty it."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if not LINE_START.startswith(text[: len(LINE_START)].rstrip(b"\0")):
            raise InputError(f"{path} exists and does not hold events; give --jsonl another name")
        size = text.rfind(b"\n") + 1
        line = text[text.rfind(b"\n", 0, max(size - 1, 0)) + 1 : size]
    try:
        last = json.loads(line) if size else None
    except ValueError:
        raise InputError(f"the last line of {path} is damaged; give --jsonl another name") from None
    own = last is not None and _belongs(last, store)
    os.truncate(path, size if own else 0)
    return last["seq"] if own else None


def _belongs(event: Any, store: StoreReader) -> bool:
    seq = event["seq"]
    event.pop("stored", None)
    if stored := next(store.events(since=seq - 1, until=seq), None):
        return json.loads(json_line(stored)) == event
    return any(gone.first_seq == seq for gone in store.gone(event["topic"], seq - 1))
