"""A station: the pipeline joined to its store and its subscribers."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from clickwatch.alarm.watch import AlarmWatch
from clickwatch.detect.bearing import BearingCheck
from clickwatch.detect.listener import Listener
from clickwatch.navigation.source import open_fixes, recalled_fixes
from clickwatch.pipeline.analysis import Analysis
from clickwatch.pipeline.measure import GATHER_US
from clickwatch.publish.outlets import Outlets
from clickwatch.service.commits import Clock, Commits
from clickwatch.service.live_sound import LiveSound
from clickwatch.service.measured import Measured
from clickwatch.service.store_health import StoreHealth
from clickwatch.settings import Settings
from clickwatch.store.database import DamagedStore, StoreError
from clickwatch.store.evidence import Evidence, matched_clips
from clickwatch.store.library_file import library_bytes, read_library
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import StoreWriter
from clickwatch.types.library import Library
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.errors import InputError
from clickwatch.values.events import EVENT_VERSION, Event
from clickwatch.values.events.station import InputStatus, StatusEvent
from clickwatch.values.output import Checkpoint
from clickwatch.values.time import BIN_US

STATUS_S = 2


class InputHealth(InputStatus):
    problems: list[str]


class Station:
    """Carries on from where the store stopped. Leaving it stores what was heard, but closes no bin: `finish` does.

    A `live` station outlasts a full disk and a damaged store; any other stops, as its audio can be replayed later.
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
        alarm: bool = False,
        clock: Clock = time,
        health: InputHealth | None = None,
    ) -> None:
        self.settings, self.clock = settings, clock
        self.library = read_library(templates) if isinstance(templates, str | Path) else templates
        self.health = health or InputHealth(problems=[])  # the caller's part of each status
        self.clock_shift_us = 0  # what the caller adds to its clock to date live audio
        self._listener, self._evidence = Listener(settings), Evidence(settings.store.clip_s)
        self._sound = LiveSound()
        self._alarm: AlarmWatch | None = None
        self.bearings = BearingCheck(settings.array)
        self._rate = self._ungathered_us = 0
        self._status_at = clock.monotonic()
        with ExitStack() as stack:
            self._fixes = open_fixes(settings.position)
            if self._fixes:
                stack.callback(self._fixes.close)
            self.store = stack.enter_context(StoreWriter(store_dir, settings, live, clock.monotonic))
            self.reader = self.store.reader
            self.store.begin_run(library_bytes(self.library) if self.library else None)
            try:
                self._restore(live, alarm)
            except DamagedStore as damage:
                if not live:
                    raise
                self.store.set_aside(damage)
                self._restore(live, alarm)
            if self._alarm:
                stack.callback(self._alarm.close)
            self._outlets = Outlets(self.reader, self.store.last_seq(), settings.network, publish, jsonl, live)
            stack.callback(self._outlets.close)
            self.publisher = self._outlets.publisher
            if self.publisher:
                self.publisher.requests.sound = self._sound.answer
            self._commits = Commits(self.store, self._outlets, settings, live, clock)
            self.summary = self._commits.summary
            self._store_health = StoreHealth(self.store, clock.monotonic) if live else None
            if self._store_health:
                stack.callback(self._store_health.close)
            self._gather()
            self._commits.write()
            if self.publisher:
                self.publisher.wait_for_joiners()
            self._heartbeat(now=True)
            self._opened = stack.pop_all()

    def _restore(self, live: bool, alarm: bool) -> None:
        stored, self._analysis = self.reader.checkpoint(), Analysis(self.settings, self.library, self.reader.memory())
        if live and self._fixes:
            positions = self.reader.events("position", start_us=stored.needs_from_us - BIN_US)
            self._analysis.locate(recalled_fixes(positions))
        self._locate(0)
        self._analysis.restore(stored, _readable(damaged) if (damaged := self.store.replaced) else self.reader.recent())
        if damaged:  # A later start could not finish this bin, as its clicks are not in the new store.
            self._analysis.finish()
            self._analysis.take(Break("damaged store"))
        if alarm and self.settings.alarm.enabled:
            now_us = self.clock.time_ns() // 1000
            self._alarm = AlarmWatch(self.settings, self.library, self.reader, self.clock.monotonic, now_us, damaged)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        # Ctrl-C or a fault may have cut a step in half. What is not stored was not published, and is heard again.
        if error is None or (isinstance(error, InputError) and not isinstance(error, StoreError)):
            self.close()
        else:
            self._opened.close()

    def close(self) -> None:
        with self._opened:
            if self._alarm and self.checkpoint.gap:
                self._alarm.stop()
            if not self.commit():
                self._commits.write(retry=True)
            self._heartbeat(now=True)

    @property
    def checkpoint(self) -> Checkpoint:
        return self._analysis.checkpoint

    def feed(self, item: Block | Break) -> list[Heard]:
        """Returns what was heard. The samples are held for a few seconds, and must not be overwritten."""
        if isinstance(item, Block):
            self.note_audio(item)
        found = self._listener.feed(item) if isinstance(item, Block) else [*self._listener.flush(), item]
        for each in found:
            self.take(each)
        return [each for each in found if isinstance(each, Heard)]

    def note_audio(self, block: Block) -> None:
        """A caller that runs the detector itself gives each block here, and then what it found to `take`."""
        self.check_rate(block.rate)
        self._evidence.add_audio(block)
        self._sound.add_audio(block)

    def check_rate(self, rate: int) -> None:
        """Refuse audio that does not reach the library's band."""
        if rate != self._rate and self.library:
            self.library.require_bands(self.settings.detector.bands_at(rate))
        self._rate = rate

    def take(self, item: Heard | Break) -> None:
        if isinstance(item, Break):
            self._analysis.take(item)
        else:
            self._locate(item.end_us)
            unheard = self._analysis.take(item)
            self.bearings.add(item.clicks)
            if unheard:
                self._evidence.add_heard(unheard)
            self._sound.add_clicks(item.clicks)
            if self._alarm and unheard:
                self._alarm.listen(unheard, *self._analysis.audibility.of_stretch(unheard.frames))
            self._commits.note_listening(item.end_us - item.start_us)
            self._ungathered_us += item.end_us - item.start_us
            if self._ungathered_us > GATHER_US:
                self._gather()
        self.poll()

    def take_measured(self, measured: Measured) -> None:
        """Interpret and store what a worker has measured."""
        self._locate(measured.progress.heard_until_us)
        self._analysis.take_measured(measured.measurements, measured.lead_in_trains, measured.progress)
        output = self._analysis.drain()
        output.add(measured.detail)
        self._commits.add(output, measured.clips + matched_clips(output.nodes, measured.excerpts))
        if measured.bearings.problem:
            self.bearings = measured.bearings
        self.commit()
        self.store.space.click_files.discard(measured.drafts)

    def add_event(self, event: Event) -> None:
        """It is stored and published with the next commit."""
        self._commits.add_event(event)

    def wait(self, now_us: int) -> None:
        self._locate(now_us)
        self._analysis.wait(now_us)

    def use(self, library: Library) -> None:
        """Name types with another library from here on. One that does not suit the audio is refused."""
        if self._rate:
            library.require_bands(self.settings.detector.bands_at(self._rate))
        self.commit()
        self._analysis.use(library)
        self.library = library
        self.store.begin_run(library_bytes(library))

    def finish(self) -> None:
        """Close the trains, the bin and the encounter. More audio may follow."""
        for heard in self._listener.flush():
            self.take(heard)
        self._analysis.finish()
        self.commit()

    def rewind(self) -> None:
        """Finish, and then accept audio of any time. The caller leaves out what `reader.heard()` already lists."""
        self.finish()
        usual_levels = self._analysis.audibility.memory
        self._analysis = Analysis(self.settings, self.library, self.reader.memory())
        self._analysis.audibility.recall(usual_levels)
        self._evidence = Evidence(self.settings.store.clip_s)
        self.commit()

    def poll(self) -> None:
        """Call at least five times a second. It is nearly free when nothing is due."""
        self._commits.poll(self._gather, self._sound.is_watched)
        if self._alarm and self._alarm.unannounced:  # which does not wait for `store.hold_s`
            self.commit()
        self._heartbeat()

    def commit(self) -> bool:
        """Store and publish all that was taken so far. False if it could not be stored."""
        self._gather()
        is_stored = self._commits.commit()
        if self._alarm and self._alarm.announce():
            self._heartbeat(now=True)
        return is_stored

    def status(self) -> StatusEvent:
        gps = dict(self._fixes.health()) if self._fixes else None
        no_fix = "no GPS fix" if gps and gps.get("fix") is False else None
        own = self._commits.problem, self._outlets.problem, self._alarm.problem if self._alarm else None, no_fix
        set_aside = self._store_health.problems() if self._store_health else []
        problems = [*self.health["problems"], *filter(None, (*own, self.bearings.problem)), *set_aside]
        return {
            "topic": "status",
            "seq": None,
            "topic_seq": None,
            "station": self.settings.station,
            "version": EVENT_VERSION,
            "time_us": self.clock.time_ns() // 1000,
            "store_id": self.reader.store_id,
            "copied_from": self.store.state["copied_from"],
            "last_seq": self._outlets.last_seq,
            "catch_up": self.publisher.catch_up_endpoint if self.publisher else None,
            "heard_until_us": self.checkpoint.heard_until_us or None,
            "disk": self.store.usage(),
            "level_reference": self.settings.calibration.level_reference,
            "gps": gps,
            "labels": [template.label for template in self.library.templates] if self.library else [],
            "alarm": self._alarm.state() if self._alarm else None,
            **self.health,
            "healthy": not problems,
            "problems": problems,
        }

    def _locate(self, stream_us: int) -> None:
        if self._fixes:
            self._analysis.locate(self._fixes.take(stream_us, self.clock_shift_us))

    def _gather(self) -> None:
        fresh, self._ungathered_us = self._analysis.drain(), 0
        if self._alarm:
            fresh.events += self._alarm.steps(fresh.events)
        self._commits.add(fresh, self._evidence.clips(fresh.nodes, fresh.checkpoint.closed_until_us, fresh.events))

    def _heartbeat(self, now: bool = False) -> None:
        if due := now or self.clock.monotonic() >= self._status_at + STATUS_S:
            self._status_at = self.clock.monotonic()
            self._commits.check_store()
            if self._store_health and self._store_health.replace_if_damaged(self._commits.damage):
                self._analysis.finish()  # as in `_restore`
                self._gather()
                self._commits.write(retry=True)
        if self.publisher and (self.publisher.newcomer() or due):
            self._outlets.relay()  # so that `last_seq` is never behind what a subscriber has fetched
            self.publisher.send_status(self.status())


def _readable(damaged: Path) -> Iterator[Heard]:
    """The open bin of a store that was set aside, up to the damage."""
    with suppress(StoreError):
        yield from StoreReader(damaged, damaged=True).recent()
