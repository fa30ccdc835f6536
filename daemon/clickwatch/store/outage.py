"""Outlasting a store that cannot be written: events are numbered and published, and held until they can be stored."""

import logging
from collections.abc import Callable, Sequence

import msgpack

from clickwatch.store.database import DamagedStore, StoreError
from clickwatch.store.numbers import enveloped
from clickwatch.store.records import Clip, Packed
from clickwatch.store.unstored import Unstored
from clickwatch.store.writer import StoreWriter
from clickwatch.values.clicks import Clicks, Heard
from clickwatch.values.events import Event
from clickwatch.values.output import Output

RETRY_S = 2
HELD_CLICKS, HELD_STRETCHES, HELD_NODES = 50_000, 5_000, 5_000

log = logging.getLogger(__name__)


class LiveWriter:
    """Writes as `StoreWriter` does, but never fails. What it holds in memory is bounded."""

    def __init__(self, store: StoreWriter, station: str, monotonic: Callable[[], float]) -> None:
        self._store, self._station, self._monotonic = store, station, monotonic
        self.problem: str | None = None
        self.damage: DamagedStore | None = None  # if that is the problem
        self._held = Output()
        self._late = Unstored()
        self._tried_at = 0.0

    def write(self, output: Output, clips: Sequence[Clip] = (), retry: bool = False) -> list[Packed]:
        held = self._held
        held.checkpoint, held.events, held.memory = output.checkpoint, output.events, output.memory or held.memory
        held.heard += output.heard
        held.nodes += output.nodes
        if retry or not self.problem or self._monotonic() >= self._tried_at + RETRY_S:
            try:
                return self._store_held(clips)
            except StoreError as error:
                if not self.problem:
                    log.error("%s; events are still published, marked as not stored", error)
                self.problem, self._tried_at = str(error), self._monotonic()
                self.damage = error if isinstance(error, DamagedStore) else None
                self._trim_held()
        return self._number(output.events)

    def _store_held(self, clips: Sequence[Clip]) -> list[Packed]:
        events = self._store.write(self._held, clips, self._late)
        if self.problem:
            log.warning("the store %s can be written again", self._store.folder)
        self.problem, self.damage, self._held, self._late = None, None, Output(), Unstored()
        return events

    def _number(self, events: list[Event]) -> list[Packed]:
        try:
            packed = self._store.number(events) if events else []
        except OSError:  # A number might be given out again after a restart, so they get none.
            bodies = (enveloped({**event, "stored": False}, None, None, self._station) for event in events)
            return [Packed(0, body["topic"], 0, None, msgpack.packb(body)) for body in bodies]
        self._late.hold(packed)
        return [event.unstored() for event in packed]

    def _trim_held(self) -> None:
        """Of closed bins' listening, keep only when it was."""
        held = self._held
        del held.nodes[:-HELD_NODES]
        if len(held.heard) <= HELD_STRETCHES and sum(len(heard.clicks) for heard in held.heard) <= HELD_CLICKS:
            return
        kept: list[Heard] = []
        for heard in held.heard:
            if heard.end_us > held.checkpoint.needs_from_us:
                kept.append(heard)
                continue
            if len(heard.clicks):
                self._late.clicks_dropped_until_us = heard.end_us
            span = heard.frames[:1].copy()
            span["start_us"] = kept.pop().start_us if kept and kept[-1].end_us == heard.start_us else heard.start_us
            span["end_us"] = heard.end_us
            kept.append(Heard(span, Clicks.empty()))
        held.heard = kept
