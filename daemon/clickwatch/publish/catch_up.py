"""A subscriber can ask for the events that it missed.

It connects a REQ socket to the port in the status's `catch_up`, on the host that it subscribed to, or for `ipc://` adds
`.catch-up` to the path. Subscribing to `status` by name brings one at once. The request is a msgpack map of at most 16
KiB, such as `{"since": 120, "topics": ["bin", "type."]}`, where `topics` may be left out. The reply's first frame is
`{"error": ...}` or the map below. Each further frame is an event, up to 1,000 or about a megabyte.

- `store_id`: if it has changed, the subscriber's numbers belong to another store.
- `until`: the reply covers up to this `seq`. Ask again from there until it equals `last_seq`.
- `last_seq`: the last in the store.
- `gone`: a list of `{topic, first_seq, last_seq}`, for events that were dropped or never stored.

The dashboard asks for its live spectrogram on this socket too, with `{"sound_after_us": ...}`.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

import msgpack
import zmq
from pydantic import BaseModel, Field

from clickwatch.store.reader import LATEST, StoreReader
from clickwatch.values.errors import InputError

WAKE_MS = 250


class Request(BaseModel, strict=True, defer_build=True):
    since: int = Field(ge=0, lt=LATEST)
    topics: list[str] = Field([""], max_length=100)


class SoundRequest(BaseModel, strict=True, defer_build=True):
    sound_after_us: int


class CatchUp(threading.Thread):
    """Reads only the store, on its own thread, so a subscriber's backlog never delays the pipeline."""

    def __init__(self, socket: zmq.Socket, store: StoreReader) -> None:
        super().__init__(name="catch-up", daemon=True)
        self._socket, self._store = socket, store
        self._stopping = False
        self.last_asked = 0.0
        self.sound: Callable[[int], dict[str, Any]] | None = None  # answers the dashboard's requests for live sound

    def run(self) -> None:
        while not self._stopping:
            if self._socket.poll(WAKE_MS):
                self._socket.send_multipart(self._answer(self._socket.recv_multipart()[0]))

    def stop(self) -> None:
        self._stopping = True
        self.join()

    def _answer(self, message: bytes) -> list[bytes]:
        try:
            request = msgpack.unpackb(message)
            if self.sound and "sound_after_us" in request:
                return [msgpack.packb(self.sound(SoundRequest.model_validate(request).sound_after_us))]
            head, bodies = self._page(Request.model_validate(request))
            self.last_asked = time.monotonic()
        except (ValueError, TypeError):
            head, bodies = {"error": "a request is a msgpack map with `since`, a seq, and `topics`, a list"}, []
        except InputError as error:
            head, bodies = {"error": str(error)}, []
        return [msgpack.packb(head), *bodies]

    def _page(self, request: Request) -> tuple[dict[str, Any], list[bytes]]:
        last_seq = self._store.last_seq()
        page = next(self._store.pages(request.topics, since=request.since, until=last_seq), [])
        until = page[-1].seq if page else last_seq
        # Asked after the events, so that one dropped meanwhile is reported rather than missed.
        gone = [lost._asdict() for lost in self._store.gone(request.topics, request.since) if lost.first_seq <= until]
        return {"store_id": self._store.store_id, "until": until, "last_seq": last_seq, "gone": gone}, [
            e.body for e in page
        ]
