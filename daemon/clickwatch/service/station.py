"""A station: the pipeline joined to its store and its subscribers. Events are stored first and published second."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from clickwatch.detect.listener import Listener
from clickwatch.navigation.source import open_fixes, recalled_fixes
from clickwatch.pipeline.analysis import Analysis
from clickwatch.publish.outlets import Outlets
from clickwatch.service.summary import Summary
from clickwatch.settings import Settings
from clickwatch.store.database import StoreError
from clickwatch.store.evidence import Evidence
from clickwatch.store.library_file import library_bytes, read_library
from clickwatch.store.outage import PatientWriter
from clickwatch.store.records import Clip
from clickwatch.store.writer import StoreWriter
from clickwatch.types.library import Library
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.errors import InputError
from clickwatch.values.events import EVENT_VERSION, Event
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.time import BIN_US, SECOND_US

STATUS_S = 2
PACED_S, FLAT_OUT_S = 0.04, 0.4  # the least time between commits
FLAT_OUT_US = 2 * SECOND_US  # more audio than this between two looks is not arriving in real time
GATHER_US = 60 * SECOND_US  # flat out, closed bins give up their candidate clips this often
QUIET_S = 60  # listening that brings no event is stored this often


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
        self.impaired = False  # the caller's word that the input is too poor for silence to mean anything
        self.clock_shift_us = 0  # what the caller adds to its clock to date live audio
        self._listener, self._evidence = Listener(settings), Evidence(settings.store.clip_s)
        self._rate = self._unseen_us = self._ungathered_us = 0
        self._clips: list[Clip] = []
        self._committed_at = self._looked_at = self._status_at = time.monotonic()
        with ExitStack() as stack:
            self._fixes = open_fixes(settings.position)
            if self._fixes:
                stack.callback(self._fixes.close)
            self.store = stack.enter_context(StoreWriter(store_dir, settings, live))
            self.reader = self.store.reader
            self._patient = PatientWriter(self.store, settings.station) if live else None
            self._pending = Output(self.reader.checkpoint())
            self._committed = self._pending.checkpoint
            self.store.begin_run(library_bytes(self.library) if self.library else None)
            self._outlets = Outlets(self.reader, self.store.last_seq(), settings.network, publish, jsonl, live)
            stack.callback(self._outlets.close)
            self.publisher = self._outlets.publisher
            self._analysis = Analysis(settings, self.library, self.reader.memory())
            if live and self._fixes:
                positions = self.reader.events("position", start_us=self._committed.needs_from_us - BIN_US)
                self._analysis.locate(recalled_fixes(positions))
            self._locate(0)
            self._analysis.restore(self._committed, self.reader.recent())
            self._write()
            if self.publisher:
                self.publisher.wait_for_joiners()
            self._beat(now=True)
            self._opened = stack.pop_all()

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
            if not self.commit():
                self._write(retry=True)
            self._beat(now=True)

    @property
    def checkpoint(self) -> Checkpoint:
        return self._analysis.checkpoint

    def feed(self, item: Block | Break) -> None:
        """The samples are held for a few seconds, and must not be overwritten."""
        if isinstance(item, Break):
            found = [*self._listener.flush(), item]
        else:
            self.note_audio(item)
            found = self._listener.feed(item)
        for heard in found:
            self.take(heard)

    def note_audio(self, block: Block) -> None:
        """A caller that runs the detector itself gives each block here, and then what it found to `take`."""
        self.check_rate(block.rate)
        self._evidence.add_audio(block)

    def check_rate(self, rate: int) -> None:
        """Refuse audio that does not reach the library's band."""
        if rate != self._rate and self.library:
            self.library.require_band(*self.settings.detector.band_at(rate))
        self._rate = rate

    def take(self, item: Heard | Break) -> None:
        if isinstance(item, Break):
            self._analysis.take(item)
        else:
            item.frames["impaired"] = self.impaired
            self._locate(item.end_us)
            self._analysis.take(item)
            self.last_heard = item
            self._evidence.add_heard(item)
            self._unseen_us += item.end_us - item.start_us
            self._ungathered_us += item.end_us - item.start_us
            if self._ungathered_us > GATHER_US:
                self._gather()
        self.poll()

    def wait(self, now_us: int) -> None:
        self._locate(now_us)
        self._analysis.wait(now_us)

    def use(self, library: Library) -> None:
        """Name types with another library from here on. One that does not suit the audio is refused."""
        if self._rate:
            library.require_band(*self.settings.detector.band_at(self._rate))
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
        self._analysis = Analysis(self.settings, self.library, self.reader.memory())
        self._evidence = Evidence(self.settings.store.clip_s)
        self.commit()

    def poll(self) -> None:
        """Call at least five times a second. It is nearly free when nothing is due."""
        now, flat_out = time.monotonic(), self._unseen_us > FLAT_OUT_US
        if now - self._looked_at >= (FLAT_OUT_S if flat_out else PACED_S):
            self._gather()
            due_s = self.settings.store.hold_s if self._pending.events or flat_out else QUIET_S
            if now - self._committed_at >= due_s:
                self.commit()
            self._looked_at, self._unseen_us = time.monotonic() if flat_out else now, 0
        self._beat()

    def commit(self) -> bool:
        """Store and publish all that was taken so far. False if it could not be stored."""
        self._gather()
        if self._pending.events or self._pending.heard or self._pending.checkpoint != self._committed:
            self._write()
        return not (self._patient and self._patient.problem)

    def status(self) -> Event:
        problems = [*self.health.get("problems", []), *self._problems()]
        return {
            "topic": "status",
            "seq": None,
            "topic_seq": None,
            "station": self.settings.station,
            "version": EVENT_VERSION,
            "time_us": time.time_ns() // 1000,
            "store_id": self.reader.store_id,
            "last_seq": self._outlets.last_seq,
            "catch_up": self.publisher.catch_up_endpoint if self.publisher else None,
            "heard_until_us": self.checkpoint.heard_until_us or None,
            "disk": self.store.usage(),
            "level_reference": self.settings.calibration.level_reference,
            "gps": self._fixes.health() if self._fixes else None,
            **self.health,
            "healthy": not problems,
            "problems": problems,
        }

    def _problems(self) -> list[str]:
        gps = "no GPS fix" if self._fixes and self._fixes.health().get("fix") is False else None
        return [problem for problem in (self._store_problem(), self._outlets.problem, gps) if problem]

    def _store_problem(self) -> str | None:
        if self._patient and self._patient.problem:
            return f"nothing is being stored: {self._patient.problem}"
        if not self.store.keeps_detail:
            return "the store is full: only bins, types and effort are being stored"
        return "the disk is full" if self.store.space.disk_is_full() else None

    def _locate(self, stream_us: int) -> None:
        if self._fixes:
            self._analysis.locate(self._fixes.take(stream_us, self.clock_shift_us))

    def _gather(self) -> None:
        fresh, pending = self._analysis.drain(), self._pending
        pending.checkpoint, pending.memory = fresh.checkpoint, fresh.memory or pending.memory
        pending.events += fresh.events
        pending.heard += fresh.heard
        pending.nodes += fresh.nodes
        self._clips += self._evidence.clips(fresh.nodes, fresh.checkpoint.closed_until_us)
        self._ungathered_us = 0

    def _write(self, retry: bool = False) -> None:
        output = self._pending
        if self._patient:
            events = self._patient.write(output, self._clips, retry)
        else:
            events = self.store.write(output, self._clips)
        self._pending, self._committed, self._clips = Output(output.checkpoint), output.checkpoint, []
        self._committed_at = time.monotonic()
        self.summary.add(output)
        self._outlets.send(events)

    def _beat(self, now: bool = False) -> None:
        due = now or time.monotonic() >= self._status_at + STATUS_S
        if due:
            self._status_at = time.monotonic()
            self.store.require_in_place()
            if self._patient:
                self.store.space.lay_ballast()
                if self._patient.problem or not self.store.keeps_detail:
                    self._write()  # finds out whether there is room again
            self._outlets.relay()
        if self.publisher and (self.publisher.newcomer() or due):
            self.publisher.send_status(self.status())
