"""The loop of `clickwatch forward`: from the station into the outbox, and from the outbox outwards."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from pydantic import BaseModel, Field

from clickwatch.forward import digester
from clickwatch.forward.delivery import Delivery
from clickwatch.forward.destination import Destination, Payload
from clickwatch.forward.digest import AlarmStep, wrapped
from clickwatch.forward.outbox import FULL_BYTES, ORDINARY, URGENT, Outbox
from clickwatch.publish.client import Gone, NewStore, Subscriber
from clickwatch.settings.network import NetworkSettings
from clickwatch.store.jsonl import json_line
from clickwatch.values.events import Event

log = logging.getLogger(__name__)

GATHER_S, GATHER_EVENTS = 1.0, 2_000  # events travel together, which spares the link and the disk
SAVE_S = 60  # between saves when there is nothing to send
SILENT_S = 30  # with no heartbeat, after which the daemon is taken to be down


class Bookmark(BaseModel):
    seq: int | None = 0
    store_id: str | None = None
    digests: digester.Digester = Field(default_factory=digester.Digester)


class Collector:
    """Follows the station. With `topics` None it makes digests."""

    def __init__(
        self, endpoint: str, topics: Sequence[str] | None, outbox: Outbox, from_now: bool, network: NetworkSettings
    ) -> None:
        self._endpoint, self._topics, self._outbox = endpoint, topics, outbox
        saved = outbox.place()
        self._place = place = Bookmark.model_validate_json(saved) if saved else Bookmark(seq=None if from_now else 0)
        wanted = digester.TOPICS if topics is None else tuple(topics) or ""
        self._subscriber = Subscriber(
            endpoint, wanted, place.seq, store_id=place.store_id, status=True, network=network
        )
        self.close = self._subscriber.close
        self._wants_status = any(topic and "status".startswith(topic) for topic in topics or ())
        self._status: Event | None = None
        self._heard_at = self._saved_at = time.monotonic()
        self._is_silent = False

    def collect(self, wait_s: float) -> None:
        messages = [message for event in self._receive(wait_s) for message in self._messages(event)]
        is_new = self._place.store_id != self._subscriber.store_id
        if messages or is_new or time.monotonic() > self._saved_at + SAVE_S:
            self._place.seq, self._place.store_id = self._subscriber.seq, self._subscriber.store_id
            self._outbox.add(self._place.model_dump_json(), messages)
            self._saved_at = time.monotonic()

    def _receive(self, wait_s: float) -> Iterator[Event | None]:
        """Gives None while the daemon is down."""
        deadline = time.monotonic() + wait_s
        for _ in range(GATHER_EVENTS):
            item = self._subscriber.receive(max(0, deadline - time.monotonic()))
            if item is None:
                if time.monotonic() > self._heard_at + SILENT_S:
                    self._note_silence(True)
                    yield None
                return
            self._heard_at = time.monotonic()
            self._note_silence(False)
            if isinstance(item, Gone):
                log.warning("%s events from seq %d to %d are no longer stored", item.topic or "all", *item[1:])
            elif isinstance(item, NewStore):
                log.warning("another store answers at %s; starting from its first event", self._endpoint)
            else:
                yield item
                if item["topic"] == "alarm":
                    deadline = 0

    def _note_silence(self, is_silent: bool) -> None:
        if is_silent != self._is_silent:
            log.warning("no answer from %s; waiting" if is_silent else "%s answers", self._endpoint)
        self._is_silent = is_silent

    def _messages(self, event: Event | None) -> list[tuple[int, Payload]]:
        if self._topics is not None:
            is_chosen = event and (event["topic"] != "status" or self._wants_status)
            return [(ORDINARY, self._message(event))] if event and is_chosen else []
        if event and event["topic"] != "status":
            digests = self._place.digests.take(event)
        else:
            # A heartbeat comes ahead of the events that it shows to be missing, so the one before it is used.
            complete, self._status = self._status if event else None, event
            is_first = event and not complete
            digests = [] if is_first else self._place.digests.pass_time(complete, time.time_ns() // 1000)
        return [
            (URGENT if isinstance(digest.content, AlarmStep) else ORDINARY, self._message(wrapped(digest)))
            for digest in digests
        ]

    def _message(self, event: Event) -> Payload:
        return Payload(event["topic"], self._subscriber.store_id or "", json_line(event).rstrip())


def forward(collector: Collector, outbox: Outbox, destination: Destination) -> None:
    """Runs until interrupted, which is safe at any moment."""
    delivery = Delivery(outbox, destination)
    with closing(collector), closing(destination):
        while True:
            wait_s = min(GATHER_S, delivery.due_in_s)
            if outbox.size_bytes < FULL_BYTES:
                collector.collect(wait_s)
            else:
                time.sleep(wait_s)
            delivery.step()
