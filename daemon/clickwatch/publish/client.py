"""A subscriber that gets every stored event once and in order."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import msgpack
import zmq

from clickwatch.publish.sockets import Endpoint, Sockets
from clickwatch.settings.network import NetworkSettings
from clickwatch.store.records import Gone, Topics, prefixes
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event

__all__ = ["Gone", "Item", "NewStore", "Subscriber"]

MAX_EVENT_BYTES = 16 * 1024 * 1024
QUEUE_EVENTS = 10_000
FIRST_PATIENCE_S, MOST_PATIENCE_S = 2.0, 64.0


@dataclass(frozen=True)
class NewStore:
    """Another store answers at the address, or an older copy of the same one. Its events follow, from its first."""

    store_id: str


Item = Event | Gone | NewStore


class Subscriber:
    """Follows the events whose topic has one of the given prefixes, through stalls and restarts of the daemon.

    Iterating gives each event as a dictionary, a `Gone` for those that are not stored, and a `NewStore` if another
    store answers. It starts after seq `since`, or with None at the moment of joining. To carry on later, keep `seq` and
    `store_id` and pass them back. The `status` heartbeat is given out only with `status=True`. `network` holds the
    settings of that name, for keys.
    """

    def __init__(
        self,
        endpoint: str,
        topic: Topics = "",
        since: int | None = None,
        *,
        store_id: str | None = None,
        status: bool = False,
        network: NetworkSettings | None = None,
    ) -> None:
        self.seq, self.store_id = since, store_id  # of the last event given out
        self._endpoint, self._topics, self._with_status = Endpoint.parse(endpoint), prefixes(topic), status
        with ExitStack() as stack:
            self._sockets = stack.enter_context(Sockets(network))
            self._live = self._sockets.connect(
                zmq.SUB, endpoint, MAX_EVENT_BYTES, {zmq.LINGER: 0, zmq.RCVHWM: QUEUE_EVENTS}
            )
            self.close = stack.pop_all().close
        for prefix in ("status", *self._topics):
            self._live.subscribe(prefix)
        self._known = since  # everything up to here is in `_ready` or was given out
        self._topic_seqs: dict[str, int] = {}
        self._ready: deque[Item] = deque()
        self._waiting: Event | None = None  # a live message that has others missing before it
        self._catch_up: str | None = None
        self._asker: zmq.Socket | None = None
        self._answer_due: float | None = None
        self._patience_s = FIRST_PATIENCE_S
        self._behind = False  # catch-up failed, so queued messages may be from a daemon that has gone
        self._store_id = store_id
        self._reached = (
            (since or 0) if store_id else 0
        )  # the store is known to have had this seq before the next status

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Item]:
        while True:
            if (item := self.receive(1)) is not None:
                yield item

    def receive(self, timeout_s: float) -> Item | None:
        """The next item, or None if none came in time."""
        deadline = time.monotonic() + timeout_s
        while not self._ready:
            wait_s = max(0, deadline - time.monotonic())
            if not (self._fetch(wait_s) if self._waiting else self._listen(wait_s)):
                return None
        item = self._ready.popleft()
        if isinstance(item, NewStore):
            self.seq, self.store_id = 0, item.store_id
        elif isinstance(item, dict):
            self.seq = item["seq"] or self.seq
        return item

    def _listen(self, wait_s: float) -> bool:
        if self._behind and not self._live.poll(0):
            self._behind = False
        try:
            frames = self._live.recv_multipart(zmq.NOBLOCK)
        except zmq.Again:
            return bool(self._live.poll(round(wait_s * 1000)))
        try:
            event = msgpack.unpackb(frames[1])
            if event["topic"] == "status":
                self._take_status(event)
            else:
                self._take_event(event)
        except (ValueError, TypeError, LookupError):
            raise InputError(f"{self._endpoint} sends messages that are not clickwatch events") from None
        return True

    def _take_status(self, status: Event) -> None:
        if self._store_id is None:
            self.store_id = status["store_id"]
        elif not self._carries_on(status):
            self._ready.append(NewStore(status["store_id"]))
            self._known, self._topic_seqs = 0, {}
        elif self.store_id == self._store_id:
            self.store_id = status["store_id"]
        self._store_id, self._reached = status["store_id"], status["last_seq"]
        if self._known is None:
            self.seq = self._known = status["last_seq"]
        if (address := self._reachable(status["catch_up"])) != self._catch_up:
            self._hang_up()
            self._catch_up = address
        if self._with_status:
            self._ready.append(status)
        if status["last_seq"] > self._known and not self._behind:
            self._waiting = status

    def _carries_on(self, status: Event) -> bool:
        """Whether every event that we know of is this store's too, as it is if the store was only moved."""
        if status["store_id"] == self._store_id:
            return status["last_seq"] >= self._reached  # or it was rolled back unawares, with its disk's snapshot
        original_id, shared_seq = status.get("copied_from") or (None, 0)
        return original_id == self._store_id and (self._known or 0) <= shared_seq

    def _take_event(self, event: Event) -> None:
        seq = event["seq"]
        self._reached = max(self._reached, seq or 0)
        if seq is None:
            self._ready.append(event)
        elif self._known is None or (self._catch_up and seq == self._known + 1):
            self._give(event)
        elif seq > self._known and self._catch_up and not self._behind:
            self._waiting = event  # Otherwise the next status brings it back.

    def _give(self, event: Event) -> None:
        self._known = event["seq"]
        self._topic_seqs[event["topic"]] = event["topic_seq"]
        if event["topic"].startswith(self._topics):
            self._ready.append(event)

    def _fetch(self, wait_s: float) -> bool:
        """Get one page of what is missing. Returns False if the wait ran out first."""
        assert self._catch_up and self._waiting
        self._asker = self._asker or self._sockets.connect(zmq.REQ, self._catch_up, MAX_EVENT_BYTES, {zmq.LINGER: 0})
        if self._answer_due is None:
            self._asker.send(msgpack.packb({"since": self._known, "topics": self._topics}))
            self._answer_due = time.monotonic() + self._patience_s
        patience_s = max(0, self._answer_due - time.monotonic())
        if self._asker.poll(round(min(wait_s, patience_s) * 1000)):
            head, *events = map(msgpack.unpackb, self._asker.recv_multipart())
            self._answer_due = None
            self._take_page(head, events)
        elif wait_s < patience_s:
            return False
        else:
            self._give_up()
            self._patience_s = min(2 * self._patience_s, MOST_PATIENCE_S)  # The link may just be slow.
        return True

    def _take_page(self, head: dict[str, Any], events: list[Event]) -> None:
        assert self._waiting and self._known is not None
        if "error" in head:
            raise InputError(f"{self._endpoint} cannot give what was missed: {head['error']}")
        if head["store_id"] != self._store_id:
            self._give_up()
            return
        for gone in (Gone(**lost) for lost in head["gone"]):
            self._ready.append(gone._replace(last_seq=min(gone.last_seq, head["until"])))
            self._topic_seqs.pop(gone.topic or "", None)
        known = max(self._known, head["until"])
        for event in events:
            self._give(event)
        self._known = known
        if head["until"] == head["last_seq"]:
            waiting, self._waiting = self._waiting, None
            if (waiting["seq"] or 0) > known:
                self._take_unstored(waiting, known)

    def _take_unstored(self, event: Event, known: int) -> None:
        """The store ends before this event, so what lies between cannot be fetched."""
        follows_on = event["topic_seq"] == self._topic_seqs.get(event["topic"], 0) + 1
        if event["seq"] > known + 1 and ("" in self._topics or not follows_on):
            self._ready.append(Gone(None if "" in self._topics else event["topic"], known + 1, event["seq"] - 1))
        self._give(event)

    def _give_up(self) -> None:
        self._hang_up()
        self._waiting, self._behind = None, True

    def _hang_up(self) -> None:
        if self._asker:
            self._asker.close()
        self._asker = self._answer_due = None

    def _reachable(self, catch_up: str) -> str:
        """The daemon knows its port, but not the name by which we reach it; and it may not send us elsewhere."""
        given = Endpoint.parse(catch_up)
        return str(self._endpoint.beside("catch-up", given.port))
