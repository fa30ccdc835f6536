"""When the pipeline's output is stored. Events are stored first and published second."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from clickwatch.publish.outlets import Outlets
from clickwatch.settings import Settings
from clickwatch.store.database import DamagedStore
from clickwatch.store.outage import LiveWriter
from clickwatch.store.records import Clip, Packed
from clickwatch.store.writer import StoreWriter
from clickwatch.values.events import NOISE, Event
from clickwatch.values.output import Output
from clickwatch.values.time import SECOND_US

REAL_TIME_S, FAST_S = 0.04, 0.4  # the least time between commits: for audio in real time, and for faster audio
FAST_US = 2 * SECOND_US  # more audio than this between two checks is not arriving in real time
BULKY_CLICKS = 10_000  # with so many waiting, a bin is stored as it closes, when its noise can be left out
QUIET_S = 60  # listening that brings no event is stored this often
# Every commit syncs the disk, which wears out an SD card. While no animal is heard, noise is stored this often,
# beyond a burst that lets the first clicks after a silence through at once.
NOISE_S, BURST_COMMITS = 15, 50
ANIMAL_S = 60  # an animal counts as heard for this long after an event that says so


class Clock(Protocol):
    """The `time` module is one."""

    def monotonic(self) -> float: ...
    def time_ns(self) -> int: ...


@dataclass
class RunTotals:
    """What this run has added."""

    heard_s: float = 0
    clicks: int = 0
    events: Counter[str] = field(default_factory=Counter)  # by topic
    types: Counter[str] = field(default_factory=Counter)  # closed bins by label
    encounters: int = 0

    def add(self, output: Output, events: list[Packed]) -> None:
        self.heard_s += sum(heard.end_us - heard.start_us for heard in output.heard) / SECOND_US
        self.clicks += output.click_count
        self.events.update([event.topic for event in events])
        self.types.update(label for _, label in dict.fromkeys((node.start_us, node.label) for node in output.nodes))
        self.encounters += sum(event.unpack()["final"] for event in events if event.topic == "encounter")


class Commits:
    def __init__(self, store: StoreWriter, outlets: Outlets, settings: Settings, live: bool, clock: Clock) -> None:
        self._store, self._outlets, self._hold_s, self._clock = store, outlets, settings.store.hold_s, clock
        self._live = LiveWriter(store, settings.station, clock.monotonic) if live else None
        self._pending, self.summary = Output(store.reader.checkpoint()), RunTotals()
        self._clips: list[Clip] = []
        self._stored, self._unchecked_us = self._pending.checkpoint, 0
        self._stored_at = self._checked_at = self._animal_until = clock.monotonic()
        self._spare_commits: float = BURST_COMMITS
        self._is_urgent = False

    @property
    def damage(self) -> DamagedStore | None:
        return self._live.damage if self._live else None

    @property
    def problem(self) -> str | None:
        if self._live and self._live.problem:
            return f"nothing is being stored: {self._live.problem}"
        if not self._store.keeps_detail:
            return "the store is full: only bins, types and effort are being stored"
        return "the disk is full" if self._store.space.disk_is_full() else None

    def note_listening(self, length_us: int) -> None:
        self._unchecked_us += length_us

    def add(self, output: Output, clips: list[Clip]) -> None:
        self._pending.add(output)
        self._pending.checkpoint = output.checkpoint
        self._clips += clips
        self._is_urgent = self._is_urgent or not all(map(_can_wait, output.events))
        if any(event["topic"] == "detection" and not event.get("retracted") for event in output.events):
            self._animal_until = self._clock.monotonic() + ANIMAL_S

    def add_event(self, event: Event) -> None:
        self.add(Output(self._pending.checkpoint, [event]), [])

    def poll(self, gather: Callable[[], None], is_watched: bool) -> None:
        """Commit if it is time. `gather` must `add` the latest output, and is called only now and then."""
        now, fast = self._clock.monotonic(), self._unchecked_us > FAST_US
        is_bulky = self._pending.nodes and self._pending.click_count >= BULKY_CLICKS
        if is_bulky or now - self._checked_at >= (FAST_S if fast else REAL_TIME_S):
            gather()
            if now - self._stored_at >= (self._hold_s if fast else self._wait_s(now, is_watched)):
                self.commit()
            self._checked_at, self._unchecked_us = self._clock.monotonic() if fast else now, 0

    def _wait_s(self, now: float, is_watched: bool) -> float:
        """From the last commit to the next."""
        if not self._pending.events:
            return QUIET_S
        if self._is_urgent or is_watched or now < self._animal_until:
            return self._hold_s
        return max(self._hold_s, NOISE_S * (1 - self._spare_commits))

    def commit(self) -> bool:
        if self._pending.events or self._pending.heard or self._pending.checkpoint != self._stored:
            self.write()
        return not (self._live and self._live.problem)

    def write(self, retry: bool = False) -> None:
        output, clips = self._pending, self._clips
        events = self._live.write(output, clips, retry) if self._live else self._store.write(output, clips)
        self._pending, self._stored, self._clips = Output(output.checkpoint), output.checkpoint, []
        now = self._clock.monotonic()
        self._spare_commits = max(0, min(self._spare_commits + (now - self._stored_at) / NOISE_S, BURST_COMMITS) - 1)
        self._stored_at, self._is_urgent = now, False
        self.summary.add(output, events)
        self._outlets.send(events)

    def check_store(self) -> None:
        """Notice a store that has gone or has room again, and publish what other processes have added to it."""
        self._store.require_in_place()
        if self._live:
            self._store.space.hold_spare()
            if self._live.problem or not self._store.keeps_detail:
                self.write()
        self._outlets.relay()


def _can_wait(event: Event) -> bool:
    """Whether it is one of the events that never stop on a reef or a ship, and says nothing of an animal."""
    if event["topic"] == "animals":
        return not event["count"]
    return event["topic"] in ("clicks", "position") or event.get("label") == NOISE
