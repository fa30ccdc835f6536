"""How soon the alarm is on the screen, whether nuisances raise it, and what digests and live sound cost."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench_web import PAINTED_AT_S
from clickwatch.forward.digest import Hour, pack
from clickwatch.forward.digester import TOPICS, Digester
from clickwatch.service.live_sound import LiveSound
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch.values.time import SECOND_US
from clickwatch.web.server import serving
from clickwatch_replay.recordings.stream import paced
from clickwatch_replay.simulate import START_US, Scene
from harness import Row, cpu_seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import chromium

MOORED = ["calibration.full_scale_db=165", "position.latitude=27.5", "position.longitude=-88.4"]
NUISANCES = ("shrimp", "ship", "echosounder", "chain", "sand", "rain", "fish_knocks", "recorder_spikes", "memory_card")
SCENE_S, DAY_S = 120, 86_400


def bench_to_the_screen(scratch: Path) -> Iterator[Row]:
    """By the wall clock, with audio arriving in real time in blocks of 0.1 s."""
    waits_s = []
    with chromium() as browser:
        for seed, kind in enumerate("ABCDEFG"):
            scene = Scene(9, 200_000, seed=seed)
            first_s = (scene.dolphin(kind, start_s=3 + seed / 7).times_us[0] - scene.start_us) / SECOND_US
            blocks = list(scene.blocks(0.1))
            with Station(load_settings(), scratch / f"warm-{kind}") as warm:  # as the daemon compiles before it listens
                for block in blocks:
                    warm.feed(block)
            with (
                Station(load_settings(), scratch / kind, publish="tcp://127.0.0.1:*", alarm=True) as station,
                serving([station.publisher.endpoint]) as url,
                browser.new_page() as page,
            ):
                page.goto(url)
                thread = threading.Thread(target=_stream, args=(station, blocks))
                began = time.time()
                thread.start()
                waits_s.append(page.evaluate(PAINTED_AT_S, [".alarm.new", "Dolphins"]) - began - first_s)
                thread.join()
    note = f"seven click types; the quickest took {min(waits_s):.1f} s"
    yield Row("alarm: from a dolphin's first click to the screen, slowest", max(waits_s), "target", 3, note)


def _stream(station: Station, blocks: list) -> None:
    for block in paced(blocks, 1):
        station.feed(block)


def bench_a_day_of_nuisances(scratch: Path) -> Iterator[Row]:
    """Each two minutes has new noise and one or two nuisances. No animal is there, so it is a quiet day too."""
    with Station(load_settings(None, MOORED), scratch / "store", alarm=True) as station:

        def listen() -> None:
            for number, start_s in enumerate(range(0, DAY_S, SCENE_S)):
                scene = Scene(SCENE_S, 96_000, start_us=START_US + start_s * SECOND_US, seed=number)
                for name in sorted({NUISANCES[turn % len(NUISANCES)] for turn in (number, number // len(NUISANCES))}):
                    getattr(scene, name)()
                for block in scene.blocks():
                    station.feed(block)
            station.finish()

        seconds = cpu_seconds(listen)
    raised = Counter(step["subject"] for step in station.reader.events("alarm") if step["state"] == "raised")
    digester = Digester()
    digests = [digest for event in station.reader.events(TOPICS) for digest in digester.take(event)]
    digests += digester.pass_time(station.status() | {"state": "not listening"}, START_US + 2 * DAY_S * SECOND_US)
    sizes = [len(pack(digest)) for digest in digests if isinstance(digest.content, Hour)]
    note = (
        f"{raised.total()} alarms {dict(raised) or ''} from {station.summary.clicks:,} impulses (target 0); "
        f"{len(sizes)} hourly digests of {sum(sizes):,} bytes (target 3,000), the largest {max(sizes)}"
    )
    yield Row("alarm: simulate and hear a day of nuisances", seconds, "real time", DAY_S, note)


def bench_live_sound(_scratch: Path) -> Iterator[Row]:
    blocks = list(Scene(60, 200_000).blocks(0.1))

    def show(watched: bool) -> None:
        sound, after_us = LiveSound(), 0
        for block in blocks:
            sound.add_audio(block)
            if watched and (piece := sound.answer(after_us)["spectrogram"]):
                after_us = piece["end_us"]

    yield Row("live sound at 200 kHz, with no page", cpu_seconds(lambda: show(False)), "real time", 60)
    yield Row("live sound at 200 kHz, with one page", cpu_seconds(lambda: show(True)), "real time", 60)
