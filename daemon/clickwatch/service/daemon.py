"""The loop of `clickwatch run`."""

import logging
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from clickwatch.audio.live import DeviceSource, Layout
from clickwatch.audio.receiver import Receiver
from clickwatch.audio.recorder import Recorder
from clickwatch.publish.connections import allow_more_descriptors
from clickwatch.publish.sockets import Sockets
from clickwatch.service.feeds import DeviceFeed, RemoteFeed
from clickwatch.service.health import Health
from clickwatch.service.intake import Intake
from clickwatch.service.library_watch import LibraryWatch
from clickwatch.service.process import Process
from clickwatch.service.station import InputHealth, Station
from clickwatch.service.warm_up import other_layouts, usual_layout, warm_up
from clickwatch.settings import Settings

log = logging.getLogger(__name__)

STATUS_UPDATE_S = 1.0
HEALTHY = "listening, and healthy"


@dataclass(frozen=True)
class Options:
    store: Path
    publish: str
    listen: str | None = None  # with none, audio comes from `capture.device`
    templates: str | None = None
    jsonl: Path | None = None
    record: Path | None = None
    metrics: str | None = None


class Daemon:
    def __init__(self, settings: Settings, options: Options, process: Process, stack: ExitStack) -> None:
        """Opens everything that can be refused, and leaves the closing to `stack`."""
        self._process = process
        allow_more_descriptors()
        self._feed, layout = _open_feed(settings, options.listen, process, stack)
        self._library = LibraryWatch(options.templates) if options.templates else None
        self._metrics = None
        if options.metrics:
            from clickwatch.service.metrics import Metrics

            self._metrics = Metrics(options.metrics, settings.network)
            stack.callback(self._metrics.close)
        recorder = Recorder(options.record, settings) if options.record else None
        if recorder:
            stack.callback(recorder.close)
        outlets = options.publish, options.jsonl
        starting = InputHealth(problems=["not listening: starting"])
        station = Station(settings, options.store, options.templates, *outlets, live=True, alarm=True, health=starting)
        self._station = stack.enter_context(station)
        if isinstance(self._feed, RemoteFeed):
            self._feed.answer_queries(station)
        else:
            station.check_rate(layout.rate)
        self._intake = Intake(station, recorder)
        self._health = Health(self._intake)
        self._updated_at = 0.0
        self._state: tuple[str | None, bool] | None = None
        self._summary = ""
        others = other_layouts(settings) if options.listen else []
        self.warming: Future[None] = ThreadPoolExecutor(1).submit(warm_up, settings, layout, station.library, others)

    def get_ready(self) -> bool:
        """Publish status while numba compiles, which is slow the first time. False if told to stop meanwhile."""
        if isinstance(self._feed, RemoteFeed):
            log.info("listening for audio on %s", self._feed.endpoint)
        self._intake.cause = "starting"
        while not (self.warming.done() or self._process.stopping):
            self._update_status()
            self._station.poll()
            self._feed.hold()
            wait([self.warming], timeout=0.1)
        if self._process.stopping:
            return False
        self.warming.result()
        self._intake.cause = "no audio yet"
        self._process.notify("READY=1")
        log.info("ready; events are on %s", self._station.publisher and self._station.publisher.endpoint)
        return True

    def listen(self) -> None:
        while not self._process.stopping:
            self._feed.pump(self._intake)
            self._update_status()
            self._station.poll()
            self._process.feed_watchdog()
        self._process.notify("STOPPING=1")
        self._feed.drain(self._intake)
        self._intake.finish("daemon stopped")
        self._update_status()

    def _update_status(self) -> None:
        state = (self._intake.cause, self._station.checkpoint.stopped)
        if state == self._state and time.monotonic() < self._updated_at + STATUS_UPDATE_S:
            return
        self._state, self._updated_at = state, time.monotonic()
        if self._library:
            self._library.poll(self._station)
        problems = [self._library.problem if self._library else None]
        self._station.health = self._health.fields(self._feed.bad_messages, problems)
        status = self._station.status()
        if self._metrics:
            self._metrics.status = status
        self._report(" ".join("; ".join(status["problems"]).split()) or HEALTHY)

    def _report(self, summary: str) -> None:
        """systemd shows every change; the log gets a line only on becoming healthy or unhealthy."""
        if summary == self._summary:
            return
        self._process.notify(f"STATUS={summary}")
        if HEALTHY in (summary, self._summary):
            log.log(logging.INFO if summary == HEALTHY or self._process.stopping else logging.WARNING, "%s", summary)
        self._summary = summary


def run(settings: Settings, options: Options, process: Process) -> None:
    with ExitStack() as stack:
        daemon = Daemon(settings, options, process, stack)
        if daemon.get_ready():
            daemon.listen()
    if not daemon.warming.done():
        os._exit(0)  # all is closed, and a compiler cannot be interrupted


def _open_feed(
    settings: Settings, listen: str | None, process: Process, stack: ExitStack
) -> tuple[DeviceFeed | RemoteFeed, Layout]:
    if listen:
        sockets = stack.enter_context(Sockets(settings.network))
        receiver = Receiver(sockets, listen, settings.capture.sender_timeout_s)
        return RemoteFeed(receiver, settings.capture, lambda: process.stopping), usual_layout(settings)
    source = DeviceSource(settings)
    stack.callback(source.close)
    return DeviceFeed(source, settings.capture), Layout.of(settings)
