"""Following a station's endpoint, as any subscriber would."""

import threading
import time
from collections.abc import Iterator
from typing import Any

from clickwatch.publish.client import NewStore, Subscriber
from clickwatch.publish.sockets import Endpoint
from clickwatch.settings.network import NetworkSettings
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event, topics_with
from clickwatch.web.now import Now
from clickwatch.web.sound import SoundClient

RECENT_EVENTS = 4_000  # of topics that are not lasting; about as many as ten busy minutes make
TOO_FAR_BEHIND = 10 * RECENT_EVENTS
STALE_S = 7  # three heartbeats missed
WAKE_S, RETRY_S = 0.2, 2


class Feed:
    """`run` keeps it current, on a thread of its own, until `stopping` is set."""

    def __init__(self, endpoint: str, network: NetworkSettings | None, stopping: threading.Event) -> None:
        self.endpoint = str(Endpoint.parse(endpoint))
        self._network, self._stopping = network, stopping
        self._subscribe("status").close()  # so that missing keys stop the command rather than this thread
        self._lock = threading.Lock()
        self._now, self._sound = Now(), SoundClient(endpoint, network)
        self._heard_at: float | None = None
        self._error: str | None = None
        self.changes = 0

    def _subscribe(self, topics: str | tuple[str, ...], since: int | None = None, **options: Any) -> Subscriber:
        return Subscriber(self.endpoint, topics, since, network=self._network, **options)

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._join()
            except InputError as error:
                self._error = str(error)
                self._stopping.wait(RETRY_S)
        self._sound.close()

    def sound(self, after_us: int) -> dict[str, Any]:
        if not self.status:
            raise InputError("the station has not answered yet")
        return self._sound.ask(self.status["catch_up"], after_us)

    def _join(self) -> None:
        """Returns when it is quicker to join afresh than to catch up."""
        with self._subscribe("status", status=True) as probe:
            if not (status := next(self._events(probe), None)):
                return
        since, store_id, now = max(0, status["last_seq"] - RECENT_EVENTS), status["store_id"], Now()
        now.take(status)
        if since:
            self._recall(now, store_id, since)
        with self._lock:
            self._now, self._error = now, None
        with self._subscribe("", since, store_id=store_id, status=True) as recent:
            for event in self._events(recent):
                if event.get("last_seq", 0) > (recent.seq or 0) + TOO_FAR_BEHIND:
                    return
                with self._lock:
                    now.take(event)
                    self._heard_at = time.monotonic()
                    self.changes += 1

    def _recall(self, now: Now, store_id: str, until_seq: int) -> None:
        """Takes the older events of lasting topics. They all come between the first heartbeat and the second."""
        beats = 0
        with self._subscribe(topics_with("lasting"), 0, store_id=store_id, status=True) as older:
            for event in self._events(older):
                beats += event["topic"] == "status"
                if beats > 1 or (event["seq"] or 0) > until_seq:
                    return
                now.take(event)

    def _events(self, subscriber: Subscriber) -> Iterator[Event]:
        """Until another store answers."""
        while not self._stopping.is_set() and not isinstance(item := subscriber.receive(WAKE_S), NewStore):
            if isinstance(item, dict):
                yield item

    @property
    def status(self) -> Event | None:
        return self._now.status

    def namings(self) -> list[dict[str, str | None]]:
        with self._lock:
            return [self._now.labels.naming(label, *known) for label, known in self._now.species.items()]

    def view(self, sent: dict[str, int]) -> dict[str, Any]:
        """The state, with the clicks and trains that a page lacks. `sent` is the page's own, and is updated."""
        with self._lock:
            silent_s = None if self._heard_at is None else time.monotonic() - self._heard_at
            sent[self.endpoint], events = self._now.trace_after(sent.get(self.endpoint, 0))
            return self._now.summary() | {
                "endpoint": self.endpoint,
                "error": self._error,
                "silent_s": silent_s,
                "stale": silent_s is None or silent_s > STALE_S,
                "events": events,
            }
