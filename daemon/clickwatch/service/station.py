"""A station: the pipeline joined to its store and its subscribers. Events are stored first and published second."""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from clickwatch.detect.listener import Listener
from clickwatch.pipeline.analysis import Analysis
from clickwatch.settings import Settings
from clickwatch.store.jsonl import EventFile
from clickwatch.store.library_file import read_library
from clickwatch.store.records import Packed
from clickwatch.store.writer import StoreWriter
from clickwatch.types.library import Library
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.events import EVENT_VERSION, Event
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.time import SECOND_US

STATUS_S = 2
PACED_S, FLAT_OUT_S = 0.04, 0.4  # the least time between commits
FLAT_OUT_US = 2 * SECOND_US  # more audio than this between commits is not arriving in real time
QUIET_S = 60  # listening that brings no event is stored this often


@dataclass
class Summary:
    """What this run has added."""

    heard_s: float = 0
    clicks: int = 0
    events: Counter[str] = field(default_factory=Counter)  # by topic
    types: Counter[str] = field(default_factory=Counter)  # closed bins by label
    encounters: int = 0

    def add(self, output: Output) -> None:
        self.heard_s += sum(heard.end_us - heard.start_us for heard in output.heard) / SECOND_US
        self.clicks += sum(len(heard.clicks) for heard in output.heard)
        self.events.update([event["topic"] for event in output.events])
        for event in output.events:
            if event.get("final"):
                self.encounters += event["topic"] == "encounter"
                self.types.update([event["label"]] if event["topic"].startswith("type.") else [])


class Station:
    """Carries on from where the store stopped. Leaving it stores what was heard, but closes no bin: `finish` does.

    A `live` station outlasts a full disk; any other stops, as its audio can be replayed later.
    """

    def __init__(
        self,
        settings: Settings,
        store_dir: str | Path,
        templates: str | Path | Library | None = None,
        publish: str | None = None,
        jsonl: str | Path | None = None,
        *,
        live: bool = False,
    ) -> None:
        self.settings = settings
        self.library = read_library(templates) if isinstance(templates, str | Path) else templates
        self.summary = Summary()
        self.health: dict[str, Any] = {}  # merged into each status; its `problems` are added to the station's own
        self.last_heard: Heard | None = None
        with ExitStack() as stack:
            self.store = stack.enter_context(StoreWriter(store_dir, settings))
            self.reader = self.store.reader
            self.publisher = None
            if publish:
                from clickwatch.publish.publisher import Publisher

                self.publisher = Publisher(publish, settings.network, self.reader)
                stack.callback(self.publisher.close)
            self._event_file = EventFile(Path(jsonl), self.reader) if jsonl else None
            if self._event_file:
                stack.callback(self._event_file.close)
            self.store.begin_run()
            self._last_seq = self.store.last_seq()
            self._listener = Listener(settings)
            self._analysis = Analysis(settings, self.library, self.reader.memory())
            self._stored = self.reader.checkpoint()
            self._analysis.restore(self._stored, self.reader.recent())
            self._opened = stack.pop_all()
        self._pending = Output(self._stored)
        self._rate = 0
        self._between_steps = True
        self._committed_at = self._status_at = time.monotonic()
        self._unseen_us = 0
        if self.publisher:
            self.publisher.wait_for_joiners()
            self._beat(now=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._opened:
            if self._between_steps:  # Ctrl-C inside a step leaves half of it, which is better heard again.
                self.commit()
                self._beat(now=True)

    @property
    def checkpoint(self) -> Checkpoint:
        return self._analysis.checkpoint

    def feed(self, item: Block | Break) -> None:
        if isinstance(item, Break):
            found = [*self._listener.flush(), item]
        else:
            self._check_rate(item.rate)
            found = self._listener.feed(item)
        for heard in found:
            self.take(heard)

    def take(self, item: Heard | Break) -> None:
        """For callers that run the detector themselves."""
        self._between_steps = False
        self._analysis.take(item)
        self._between_steps = True
        if isinstance(item, Heard):
            self.last_heard = item
            self._unseen_us += item.end_us - item.start_us
        self.poll()

    def wait(self, now_us: int) -> None:
        self._analysis.wait(now_us)

    def use(self, library: Library) -> None:
        self.commit()
        self._analysis.use(library)
        self.library = library

    def finish(self) -> None:
        """Close the trains, the bin and the encounter. More audio may follow."""
        for heard in self._listener.flush():
            self.take(heard)
        self._between_steps = False
        self._analysis.finish()
        self._between_steps = True
        self.commit()

    def rewind(self) -> None:
        """Finish, and then accept audio of any time. The caller leaves out what `reader.heard()` already lists."""
        self.finish()
        self._analysis = Analysis(self.settings, self.library, self.reader.memory())
        self.commit()

    def poll(self) -> None:
        """Call at least five times a second. It is nearly free when nothing is due."""
        waited_s = time.monotonic() - self._committed_at
        if waited_s >= max(self.settings.store.hold_s, FLAT_OUT_S if self._unseen_us > FLAT_OUT_US else PACED_S):
            self._gather()
            if self._pending.events or waited_s >= QUIET_S or self._unseen_us > FLAT_OUT_US:
                self.commit()
            self._unseen_us = 0
        self._beat()

    def commit(self) -> bool:
        """Store and publish all that was taken so far. False if it could not be stored."""
        self._gather()
        output = self._pending
        if output.events or output.heard or output.checkpoint != self._stored:
            self._between_steps = False
            events = self.store.write(output)
            self._between_steps = True
            self._pending, self._stored = Output(output.checkpoint), output.checkpoint
            self.summary.add(output)
            self._announce(events)
        self._committed_at = time.monotonic()
        return True

    def status(self) -> Event:
        problems = self.health.get("problems", [])
        return {
            "topic": "status",
            "seq": None,
            "topic_seq": None,
            "station": self.settings.station,
            "version": EVENT_VERSION,
            "time_us": time.time_ns() // 1000,
            "store_id": self.reader.store_id,
            "last_seq": self._last_seq,
            "catch_up": self.publisher.catch_up_endpoint if self.publisher else None,
            "heard_until_us": self.checkpoint.heard_until_us or None,
            **self.health,
            "healthy": not problems,
            "problems": problems,
        }

    def _check_rate(self, rate: int) -> None:
        if rate != self._rate and self.library:
            self.library.require_band(*self.settings.detector.band_at(rate))
        self._rate = rate

    def _gather(self) -> None:
        fresh, pending = self._analysis.drain(), self._pending
        pending.checkpoint, pending.memory = fresh.checkpoint, fresh.memory or pending.memory
        pending.events += fresh.events
        pending.heard += fresh.heard
        pending.nodes += fresh.nodes

    def _announce(self, events: list[Packed]) -> None:
        if events:
            self._relay(events[0].seq - 1)
            self._send(events)

    def _relay(self, until: int) -> None:
        """Pass on what other processes have added to the store."""
        if until > self._last_seq:
            for page in self.reader.pages(since=self._last_seq, until=until):
                self._send(page)

    def _send(self, events: list[Packed]) -> None:
        self._last_seq = events[-1].seq
        if self.publisher:
            self.publisher.send(events)
        if self._event_file:
            self._event_file.write(events)

    def _beat(self, now: bool = False) -> None:
        due = now or time.monotonic() >= self._status_at + STATUS_S
        if due:
            self._status_at = time.monotonic()
            self._relay(self.store.last_seq())
        if self.publisher and (self.publisher.newcomer() or due):
            self.publisher.send_status(self.status())
