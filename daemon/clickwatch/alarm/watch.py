"""The alarm joined to a station's audio, clock, store and command."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from clickwatch.alarm.alarms import FINAL_DUE_US, Alarms
from clickwatch.alarm.hearing import Stretch
from clickwatch.alarm.hook import Hook
from clickwatch.settings import Settings
from clickwatch.store.database import StoreError
from clickwatch.store.reader import StoreReader
from clickwatch.types.library import Library
from clickwatch.values.clicks import Heard
from clickwatch.values.errors import InputError
from clickwatch.values.events import EVENT_VERSION, UNKNOWN, Event
from clickwatch.values.events.alarm import AlarmEvent, AlarmState
from clickwatch.values.time import SECOND_US

LOOK_S = 0.5  # between looks in the store for an acknowledgement
START_S = 50  # added to `alarm.no_audio_s` until the first audio, as the daemon may have to compile


def _require_known_types(chosen: Sequence[str], library: Library | None) -> None:
    """A mistyped label would be an alarm that never rises."""
    labels = [template.label for template in library.templates] if library else []
    for label in chosen:
        if label not in (*labels, UNKNOWN) and not re.fullmatch(r"auto-\d+", label):
            known = f"the library has {', '.join(labels)}" if labels else "give a library with --templates"
            raise InputError(f"alarm.types: there is no type {label!r}; {known}")


def _readable_steps(damaged: Path) -> Iterator[Event]:
    with suppress(StoreError):
        yield from StoreReader(damaged, damaged=True).events("alarm")


class AlarmWatch:
    """Carries on with the alarms that stand in the store."""

    def __init__(
        self,
        settings: Settings,
        library: Library | None,
        reader: StoreReader,
        monotonic: Callable[[], float],
        now_us: int,
        damaged: Path | None = None,
    ) -> None:
        """`damaged` is the store that this one has just replaced."""
        _require_known_types(settings.alarm.types, library)
        self._reader, self._monotonic = reader, monotonic
        self._envelope = {"station": settings.station, "version": EVENT_VERSION}
        self._alarms = Alarms(settings.alarm)
        self._hook = Hook(settings.alarm.command) if settings.alarm.command else None
        self._stretches: deque[Stretch] = deque()  # wait here for the events that they led to
        self._heard_at = self._looked_at = monotonic()
        self._heard_until_us, self._allowance_s = now_us, START_S
        self._acknowledged_seq = 0
        stored_until_us = reader.checkpoint().heard_until_us
        detections = reader.events("detection", start_us=stored_until_us - 2 * FINAL_DUE_US)
        # The command hears again of each alarm that stands, as the last daemon may have died before running it.
        steps = _readable_steps(damaged) if damaged else reader.events("alarm")
        self.unannounced = self._alarms.restore(steps, detections, stored_until_us)
        self._stored_in = None if damaged else reader.store_id

    @property
    def problem(self) -> str | None:
        return self._hook.problem if self._hook else None

    def state(self) -> AlarmState:
        return self._alarms.state(self._silent_s)

    def listen(self, heard: Heard, audible_s: dict[str, float], reasons: dict[str, str]) -> None:
        stretch = Stretch(heard.start_us, heard.end_us, audible_s, reasons)
        self._stretches.append(stretch)
        self._heard_at, self._heard_until_us, self._allowance_s = self._monotonic(), stretch.end_us, 0

    def steps(self, events: Sequence[Event]) -> list[AlarmEvent]:
        """What follows from these events of the pipeline, and from the time that has passed. Store, then `announce`."""
        alarms = self._alarms
        if self._stored_in != self._reader.store_id:  # or the next restart would drop them with no all-clear
            self._stored_in = self._reader.store_id
            alarms.restate()
        for event in events:
            until_us = event.get("end_us") or 0
            while self._stretches and self._stretches[0].start_us < until_us and event["topic"] != "gap":
                alarms.listen(self._stretches.popleft())
            alarms.take(event)
        while self._stretches:
            alarms.listen(self._stretches.popleft())
        alarms.wait(self._silent_s - self._allowance_s, self._now_us)
        if alarms.awaits_acknowledgement and self._monotonic() > self._looked_at + LOOK_S:
            self._take_acknowledgements()
        steps = alarms.drain()
        self.unannounced += steps
        return steps

    def stop(self) -> None:
        """No one will be listening, so a lamp or a shore station must not be left showing all clear."""
        self._alarms.lose_input(self._now_us, "daemon stopped")

    def announce(self) -> bool:
        """Returns whether there was anything to announce."""
        steps, self.unannounced = self.unannounced, []
        if self._hook:
            for step in steps:
                self._hook.add({**step, **self._envelope})
        return bool(steps)

    def close(self) -> None:
        if self._hook:
            self._hook.close()

    @property
    def _silent_s(self) -> float:
        return self._monotonic() - self._heard_at

    @property
    def _now_us(self) -> int:
        return self._heard_until_us + round(self._silent_s * SECOND_US)

    def _take_acknowledgements(self) -> None:
        self._looked_at = self._monotonic()
        with suppress(StoreError):  # The writer reports it.
            for event in self._reader.events("acknowledgement", since=self._acknowledged_seq):
                self._alarms.take({**event, "time_us": self._now_us})  # in the audio's time, not the dashboard's
                self._acknowledged_seq = event["seq"]
