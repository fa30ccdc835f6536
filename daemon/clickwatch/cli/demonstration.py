"""The steps of the demo: learn, stream, subscribe."""

import threading
import time
import webbrowser
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from clickwatch.detect.listener import Listener
from clickwatch.pipeline.analysis import Analysis
from clickwatch.publish.client import Subscriber
from clickwatch.publish.describe import describe
from clickwatch.service.compiling import tracker_compiling
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.settings.load import load_settings
from clickwatch.types.library import Library
from clickwatch.types.training import train
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US, floor_to
from clickwatch_replay.recordings.stream import paced
from clickwatch_replay.simulate import SCENES, TYPES, Scene, named_scenes

RATE = 200_000
STREAM_S = 6  # of wall time, without the dashboard
DASHBOARD_S = 1_200
LAST_EVENTS_S = 10
SHOWN = ("alarm", "detection", "train", "animals", "track", "type.", "bin", "encounter", "gap", "discovery")


def demonstrate(name: str, dashboard: bool, store: Path, scratch: Path) -> None:
    if store.exists() and any(store.iterdir()):
        raise InputError(f"{store} is not empty, and simulated results must not mix with others")
    rate = RATE if name == "survey" else SCENES[name].rate
    scenes = _scenes_from_now(name, rate) if dashboard else named_scenes(name, rate=rate)
    settings = load_settings(overrides=_overrides(scenes[0], scratch))
    with tracker_compiling(settings.trains):
        library = _learn_types(settings)
    speed = 1 if dashboard else scenes[0].seconds / STREAM_S

    with ExitStack() as stack:
        station = stack.enter_context(Station(settings, store, library, "tcp://127.0.0.1:*", alarm=True))
        assert station.publisher
        if dashboard:
            from clickwatch.web.server import serving

            url = stack.enter_context(serving([station.publisher.endpoint], [store]))
            click.secho(f"\nThe dashboard is at {url} for {DASHBOARD_S // 60} minutes, or until Ctrl-C", bold=True)
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # some browsers block
        click.secho(
            f"\nStreaming simulated sea at {speed:g} times real time on {station.publisher.endpoint}", bold=True
        )
        click.echo(f"In truth it holds: {_truth(scenes[0])}. A subscriber sees, clicks apart:")
        printer = stack.enter_context(_Printer(station.publisher.endpoint))
        with suppress(KeyboardInterrupt):
            for block in paced((block for scene in scenes for block in scene.blocks(0.1)), speed):
                station.feed(block)
        station.finish()
        deadline = time.monotonic() + LAST_EVENTS_S
        while printer.seq < station.reader.last_seq() and time.monotonic() < deadline:
            station.poll()
            time.sleep(0.02)
    click.echo(f"It also got {printer.clicks:,} clicks. Next: clickwatch replay YOUR_RECORDINGS")


def _scenes_from_now(name: str, rate: int) -> list[Scene]:
    """A voyage is one long scene; any other repeats with new animals."""
    seconds = DASHBOARD_S if name == "survey" else round(SCENES[name].seconds)
    now_us = floor_to(time.time_ns() // 1000, SECOND_US)
    starts_s = range(0, DASHBOARD_S, seconds)
    blanks = [Scene(seconds, rate, start_us=now_us + at_s * SECOND_US, seed=at_s) for at_s in starts_s]
    return [scene for blank in blanks for scene in SCENES[name].build(blank)]


def _overrides(scene: Scene, scratch: Path) -> list[str]:
    overrides = ["station=demo", f"calibration.full_scale_db={scene.full_scale_db}"]
    if scene.voyage:
        log = scratch / "gps.nmea"
        log.write_text("\n".join(scene.sentences()) + "\n", encoding="ascii")
        overrides += [f"array.spacing_m={scene.spacing_m}", f"array.tow_m={scene.voyage.tow_m}", f"position.nmea={log}"]
    return overrides


def _learn_types(settings: Settings) -> Library:
    scenes = named_scenes("training", rate=RATE)
    click.secho(f"Learning click types from {len(scenes)} short, unlabelled, simulated recordings", bold=True)
    click.echo("(The first run after installing also compiles, which takes about half a minute.)")
    one_hydrophone = Settings(calibration=settings.calibration)
    listener, analysis = Listener(one_hydrophone), Analysis(one_hydrophone)
    for scene in scenes:
        for heard in [*(heard for block in scene.blocks(5) for heard in listener.feed(block)), *listener.flush()]:
            analysis.take(heard)
    analysis.finish()
    library = train([analysis.drain().nodes], settings.types).library
    for template in library.templates:
        kinds = Counter(_dolphin_at(scenes, node.start_us) for node in template.members)
        click.echo(
            f"  {template.label}: " + ", ".join(f"{count} of simulated type {kind}" for kind, count in kinds.items())
        )
    return library


def _dolphin_at(scenes: list[Scene], start_us: int) -> str | None:
    return next(scene.sources[0].label for scene in scenes if scene.start_us == start_us)


def _truth(scene: Scene) -> str:
    names = (f"dolphin {each.label}" if each.label in TYPES else each.label or each.kind for each in scene.sources)
    kinds = Counter(name.replace("_", " ") for name in names)
    return ", ".join(kind + (f" ({count})" if count > 1 else "") for kind, count in kinds.items())


class _Printer(threading.Thread):
    """An ordinary subscriber, which knows only the address."""

    def __init__(self, endpoint: str) -> None:
        super().__init__(daemon=True)
        self._endpoint, self._ended = endpoint, threading.Event()
        self.seq = self.clicks = 0

    def __enter__(self) -> "_Printer":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self.join()

    def run(self) -> None:
        count = None
        with Subscriber(self._endpoint, since=0) as subscriber:
            while not self._ended.is_set():
                event = subscriber.receive(0.1)
                if not isinstance(event, dict):
                    continue
                if event["topic"] == "clicks":
                    self.clicks += len(event["time_us"])
                elif event["topic"].startswith(SHOWN) and event.get("count", ...) != count:
                    count = event.get("count", count)
                    click.echo(describe(event))
                self.seq = event["seq"]
