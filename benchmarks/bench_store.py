"""The store and the publisher: their cost, their wear on a card, and how they hold up over days and years."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

from clickwatch.detect.listener import Listener
from clickwatch.pipeline.analysis import Analysis
from clickwatch.publish.client import Subscriber
from clickwatch.publish.publisher import Publisher
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import StoreWriter
from clickwatch.values.audio import Block
from clickwatch.values.output import Output
from clickwatch.values.time import BIN_US, SECOND_US, to_datetime
from clickwatch_replay.simulate import START_US, Scene
from harness import Row, cpu_seconds

HOUR_S, DAY_S, RATE = 3600, 86_400, 200_000
SETTINGS = load_settings()


def dolphins(seconds: float = 20, rate: int = RATE) -> Scene:
    scene = Scene(seconds=seconds, rate=rate)
    scene.dolphin("E", ici_s=0.15)
    return scene


def looped(samples: np.ndarray, seconds: int, block_s: float) -> Iterator[Block]:
    size = round(block_s * RATE)
    for first in range(0, seconds * RATE, size):
        at = first % len(samples)
        yield Block.starting(samples[at : at + size], RATE, START_US + first * SECOND_US // RATE)


def replay(audio: Path, store: Path, *options: str) -> tuple[float, list[int]]:
    """CPU seconds, and the memory in use every tenth of a second."""
    command = [sys.executable, "-m", "clickwatch", "replay", audio, "--store", store, *options]
    memory = []

    def watch() -> None:
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                memory.append(process.memory_info().rss // 10**6)
                time.sleep(0.1)
        assert process.returncode == 0

    return cpu_seconds(watch), [mb for mb in memory if mb]


def linked(file: Path, folder: Path, starts_s: range) -> None:
    folder.mkdir(exist_ok=True)
    for start_s in starts_s:
        os.link(file, folder / f"sim_{to_datetime(START_US + start_s * SECOND_US):%Y%m%dT%H%M%S}Z.wav")


def bench_an_hour(scratch: Path) -> list[Row]:
    listener = Listener(SETTINGS)
    steps = [(block, listener.feed(block)) for block in looped(dolphins().samples(), HOUR_S, 10)]

    def analyse() -> None:
        analysis = Analysis(SETTINGS)
        for _, found in steps:
            for heard in found:
                analysis.take(heard)
        analysis.finish()

    def keep() -> None:
        with Station(SETTINGS, scratch / "hour", jsonl=scratch / "hour.jsonl") as station:
            for block, found in steps:
                station.note_audio(block)
                for heard in found:
                    station.take(heard)
            station.finish()

    analyse()
    alone, kept = cpu_seconds(analyse), cpu_seconds(keep)
    size = sum(file.stat().st_size for file in (scratch / "hour").rglob("*"))
    note = f"{StoreReader(scratch / 'hour').last_seq():,} events, {size / 1e6:.0f} MB"
    return [Row("analyse an hour, with store, clips and JSON Lines", kept, "analysis alone", alone, note)]


def bench_wear(scratch: Path) -> list[Row]:
    """A live station's writes, scaled to a day. Its clock follows the audio, so that the minutes pass quickly."""
    rows = []
    reef = Scene(seconds=60)
    reef.shrimp(per_s=150)
    days = [("quiet", Scene(seconds=20), HOUR_S, 0), ("snapping", reef, HOUR_S, 0)]
    days += [("clicking", dolphins(), 900, hold_s) for hold_s in (0, 10)]
    for number, (name, scene, seconds, hold_s) in enumerate(days):
        folder, now_s, samples = scratch / f"wear{number}", [0.0], scene.samples()
        clock = mock.Mock(wraps=time, monotonic=lambda s=now_s: s[0])
        with Station(load_settings(None, [f"store.hold_s={hold_s}"]), folder, live=True, clock=clock) as station:
            statements: list[str] = []
            station.store._db.set_trace_callback(lambda text, seen=statements: seen.append(text[:6]))
            before, began = psutil.Process().io_counters().write_bytes, time.process_time()
            with mock.patch("os.fsync", wraps=os.fsync) as file_syncs:
                for block in looped(samples, seconds, 0.2):
                    now_s[0] += 0.2
                    station.feed(block)
            used_s, written = time.process_time() - began, psutil.Process().io_counters().write_bytes - before
            folds = int.from_bytes((folder / "clickwatch.sqlite-wal").read_bytes()[12:16])  # three syncs each
        scale = DAY_S / seconds
        syncs = statements.count("COMMIT") + 3 * folds + file_syncs.call_count
        note = f"{written * scale / 1e6:,.0f} MB and {syncs * scale:,.0f} syncs"
        rows.append(Row(f"a live day, {name} throughout, hold_s {hold_s}", used_s * scale, "real time", DAY_S, note))
    return rows


def bench_three_days(scratch: Path) -> list[Row]:
    """Dolphins click for one five minutes in three, and the quota is reached on the first day."""
    (busy,), (quiet,) = dolphins(300, 96_000).write(scratch / "busy"), Scene(300, 96_000).write(scratch / "quiet")
    for start_s, file in ((0, busy), (300, quiet), (600, quiet)):
        linked(file, scratch / "days", range(start_s, 3 * DAY_S, 900))
    replay(busy, scratch / "warm")
    seconds, memory = replay(scratch / "days", scratch / "days-store", "--set", "store.quota_mb=100")
    peaks = ", ".join(str(third.max()) for third in np.array_split(memory, 3))
    return [Row("replay 72 hours at 96 kHz", seconds, "real time", 3 * DAY_S, f"most memory in each third: {peaks} MB")]


def bench_storm(scratch: Path) -> list[Row]:
    scene = Scene(seconds=10)
    scene.shrimp(per_s=10_000)
    (file,) = scene.write(scratch / "snaps")
    linked(file, scratch / "storm", range(0, 600, 10))
    replay(file, scratch / "warm-storm")
    seconds, memory = replay(scratch / "storm", scratch / "storm-store")
    first = next(StoreReader(scratch / "storm-store").events("bin"))
    note = f"{max(memory)} MB; a bin kept {first['click_count']:,} clicks and thinned {first['thinned_count']:,}"
    return [Row("two bins of 10,000 impulses a second", seconds, "real time", 600, note)]


def fill(folder: Path, bins: int, clicks_per_bin: int) -> StoreReader:
    """Events like those of a real bin, without the audio."""
    with Station(SETTINGS, folder.with_suffix(".model")) as station:
        for block in dolphins().blocks():
            station.feed(block)
        station.finish()
    clicks, rest = next(station.reader.events("clicks")), list(station.reader.events(["bin", "type."]))
    with StoreWriter(folder, SETTINGS) as writer:
        events = []
        for number in range(bins):
            start_us = START_US + number * BIN_US
            events += [clicks | {"time_us": [start_us + step * 200_000]} for step in range(clicks_per_bin)]
            events += [event | {"start_us": start_us} for event in rest]
            if len(events) > 50_000 or number == bins - 1:
                writer.write(Output(events=events))
                events = []
    return writer.reader


def bench_catching_up(scratch: Path) -> list[Row]:
    store = fill(scratch / "day", bins=288, clicks_per_bin=1500)
    publisher = Publisher("tcp://127.0.0.1:*", SETTINGS.network, store, farewell_s=0)
    status = {"topic": "status", "seq": None, "store_id": store.store_id, "last_seq": store.last_seq()}

    def catch_up(topic: str) -> None:
        with Subscriber(publisher.endpoint, topic, since=0) as subscriber:
            while not publisher.newcomer():
                time.sleep(0.001)
            publisher.send_status(status | {"catch_up": publisher.catch_up_endpoint})
            for _ in range(store.topics().get(topic, store.last_seq())):
                assert subscriber.receive(30)

    read = cpu_seconds(lambda: sum(1 for _ in store.events()))
    everything, bins = cpu_seconds(lambda: catch_up("")), cpu_seconds(lambda: catch_up("bin"))
    publisher.close()
    return [
        Row("catch up on a day of clicking", everything, "reading it locally", read, f"{store.last_seq():,} events"),
        Row("catch up on its bins alone", bins, "reading it all locally", read),
    ]


def bench_a_year(scratch: Path) -> list[Row]:
    store = fill(scratch / "year", bins=365 * 288, clicks_per_bin=30)
    day = {"start_us": START_US + 200 * DAY_S * SECOND_US, "end_us": START_US + 201 * DAY_S * SECOND_US}
    jobs = {
        "a year's bins, types and encounters": lambda: sum(1 for _ in store.events(["bin", "type.", "encounter"])),
        "one day out of a year": lambda: sum(1 for _ in store.events(**day)),
        "open a year's store to write": lambda: Station(SETTINGS, store.folder).close(),
    }
    read = cpu_seconds(lambda: sum(1 for _ in store.events()))
    note = f"{store.last_seq():,} events, {(store.folder / 'clickwatch.sqlite').stat().st_size / 1e6:,.0f} MB"
    return [Row(name, cpu_seconds(job), "reading every event", read, note) for name, job in jobs.items()]
