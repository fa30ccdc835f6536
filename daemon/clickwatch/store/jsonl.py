"""Events as JSON Lines."""

import errno
import json
import logging
import mmap
import os
import select
import time
from itertools import count
from pathlib import Path

from pydantic_core import to_json

from clickwatch.store.database import DamagedStore
from clickwatch.store.reader import StoreReader
from clickwatch.store.records import Packed
from clickwatch.store.whole_files import STANDARD_OUTPUT, is_stream
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event

LINE_START = b'{"topic":'
UNSYNCED_BYTES = 64_000_000
PIPE_WAIT_S = 0.05  # for each commit

log = logging.getLogger(__name__)


def json_line(event: Event) -> bytes:
    return to_json(event, inf_nan_mode="null") + b"\n"


class EventFile:
    """The file given to `--jsonl`. It is continued if it holds this store's events, and set aside if another's.

    Unless it `waits`, a write raises BlockingIOError when a pipe's reader is slow, and a later one makes up for it.
    """

    def __init__(self, path: Path, store: StoreReader, last_seq: int, waits: bool) -> None:
        self.path, self._store = path, store
        path.parent.mkdir(parents=True, exist_ok=True)
        self._seq = _keep_own_lines(path, store, last_seq) if path.is_file() and not is_stream(path) else last_seq
        self._unwritten, self._deadline, self._pipe = memoryview(b""), 0.0, None
        if path in STANDARD_OUTPUT:  # which cannot be opened by name if it is a socket, as under systemd
            self._file = os.fdopen(os.dup(1), "wb", buffering=0)
        else:  # opening a named pipe only for writing would wait for a reader
            self._file = path.open("r+b" if path.is_fifo() and not waits else "ab", buffering=0)
        if is_stream(path) and not waits:
            self._pipe = select.poll()
            self._pipe.register(self._file, select.POLLOUT)

    def write(self, events: list[Packed], after_seq: int) -> None:
        """What a crash or a full disk kept from the file, up to `after_seq`, is first fetched from the store."""
        self._deadline = time.monotonic() + PIPE_WAIT_S
        self._flush()
        if self._seq < after_seq:
            for page in self._store.pages(since=self._seq, until=after_seq):
                self._append(page)
            self._seq = after_seq
        self._append(events)

    def _append(self, events: list[Packed]) -> None:
        if events:
            self._unwritten = memoryview(b"".join([json_line(event.unpack()) for event in events]))
            self._seq = max(self._seq, events[-1].seq)
            self._flush()

    def _flush(self) -> None:
        while self._unwritten:
            if self._pipe and not self._pipe.poll(max(0, self._deadline - time.monotonic()) * 1000):
                raise BlockingIOError(errno.EAGAIN, "its reader is not keeping up")
            part = self._unwritten[: select.PIPE_BUF] if self._pipe else self._unwritten  # a ready pipe takes this much
            self._unwritten = self._unwritten[self._file.write(part) :]

    def close(self) -> None:
        self._file.close()


def _keep_own_lines(path: Path, store: StoreReader, last_seq: int) -> int:
    """Cut the file to its whole lines if they are this store's, or set it aside. Returns the seq to go on after."""
    size, line = _last_line(path) if path.stat().st_size else (0, b"")
    try:
        last = json.loads(line) if size else None
        own = last is None or _belongs(last, store, last_seq)
    except (ValueError, TypeError, KeyError):
        raise InputError(f"the last line of {path} is not an event; give --jsonl another name") from None
    except DamagedStore:
        own = False
    if not own:  # Its store may have been deleted or restored, and then it is the only copy.
        file = path.resolve()
        kept = next(name for number in count(1) if not (name := file.with_stem(f"{file.stem}.{number}")).exists())
        file.rename(kept)
        log.warning("%s holds events that are not in this store, so it was set aside as %s", path, kept.name)
        return last_seq
    os.truncate(path, size)
    return 0 if last is None else last["seq"] or last_seq  # with none, the run that made it was cut off at once


def _last_line(path: Path) -> tuple[int, bytes]:
    """Where the last whole line ends, and that line."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if not LINE_START.startswith(text[: len(LINE_START)].rstrip(b"\0")):
            raise InputError(f"{path} exists and does not hold events; give --jsonl another name")
        hole = text.find(b"\0", max(0, len(text) - UNSYNCED_BYTES))  # what a power cut kept from the disk
        size = text.rfind(b"\n", 0, len(text) if hole < 0 else hole) + 1
        return size, text[text.rfind(b"\n", 0, max(size - 1, 0)) + 1 : size]


def _belongs(event: Event, store: StoreReader, last_seq: int) -> bool:
    seq = event["seq"]
    if event.get("stored") is False:  # It cannot be checked.
        return (seq or 0) <= last_seq
    if stored := next(store.events(since=seq - 1, until=seq), None):
        return json.loads(json_line(stored)) == event
    is_ahead = store.last_seq() < seq <= last_seq  # of a database that was restored on its own
    return is_ahead or any(gone.first_seq == seq for gone in store.gone(event["topic"], seq - 1))
