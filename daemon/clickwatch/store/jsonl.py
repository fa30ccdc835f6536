"""Events as JSON Lines."""

import json
import mmap
import os
from pathlib import Path

from pydantic_core import to_json

from clickwatch.store.reader import StoreReader
from clickwatch.store.records import Packed
from clickwatch.store.whole_files import is_stream
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event

LINE_START = b'{"topic":'
UNSYNCED_BYTES = 64_000_000


def json_line(event: Event) -> bytes:
    return to_json(event, inf_nan_mode="null") + b"\n"


class EventFile:
    """The file given to `--jsonl`. It is continued if it holds this store's events, and replaced if another's."""

    def __init__(self, path: Path, store: StoreReader, last_seq: int) -> None:
        self.path, self._store = path, store
        path.parent.mkdir(parents=True, exist_ok=True)
        self._seq = _keep_own_lines(path, store, last_seq) if path.is_file() and not is_stream(path) else last_seq
        self._file = path.open("ab", buffering=0)
        self._unwritten = memoryview(b"")

    def write(self, events: list[Packed], after_seq: int) -> None:
        """What a crash or a full disk kept from the file, up to `after_seq`, is first fetched from the store."""
        if self._seq < after_seq:
            for page in self._store.pages(since=self._seq, until=after_seq):
                self._append(page)
            self._seq = after_seq
        self._append(events)

    def _append(self, events: list[Packed]) -> None:
        self._flush()
        if events:
            self._unwritten = memoryview(b"".join([json_line(event.unpack()) for event in events]))
            self._seq = max(self._seq, events[-1].seq)
            self._flush()

    def _flush(self) -> None:
        while self._unwritten:
            self._unwritten = self._unwritten[self._file.write(self._unwritten) :]

    def close(self) -> None:
        self._file.close()


def _keep_own_lines(path: Path, store: StoreReader, last_seq: int) -> int:
    """Cut the file to its whole lines if they are this store's, or else empty it. Returns the seq to go on after."""
    size, line = _last_line(path) if path.stat().st_size else (0, b"")
    try:
        last = json.loads(line) if size else None
        own = last is None or _belongs(last, store)
    except (ValueError, TypeError, KeyError):
        raise InputError(f"the last line of {path} is not an event; give --jsonl another name") from None
    os.truncate(path, size if own else 0)
    if last is None:  # The run that made it was cut off before its first line.
        return 0
    return (own and last["seq"]) or last_seq


def _last_line(path: Path) -> tuple[int, bytes]:
    """Where the last whole line ends, and that line."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if not LINE_START.startswith(text[: len(LINE_START)].rstrip(b"\0")):
            raise InputError(f"{path} exists and does not hold events; give --jsonl another name")
        hole = text.find(b"\0", max(0, len(text) - UNSYNCED_BYTES))  # what a power cut kept from the disk
        size = text.rfind(b"\n", 0, len(text) if hole < 0 else hole) + 1
        return size, text[text.rfind(b"\n", 0, max(size - 1, 0)) + 1 : size]


def _belongs(event: Event, store: StoreReader) -> bool:
    seq = event["seq"]
    if event.get("stored") is False:  # It cannot be checked, and the file may be its only copy.
        return True
    if stored := next(store.events(since=seq - 1, until=seq), None):
        return json.loads(json_line(stored)) == event
    return any(gone.first_seq == seq for gone in store.gone(event["topic"], seq - 1))
