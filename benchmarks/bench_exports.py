"""A million clicks out of the store in each format, and a year's presence."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import clickwatch
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import StoreWriter
from clickwatch.values.clicks import FRAME, Clicks, Heard
from clickwatch.values.events import Event
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.time import BIN_US
from clickwatch_replay.simulate import START_US, Scene
from harness import Row, cpu_seconds

CLICKS, TARGET_S, YEAR_BINS = 1_000_000, 10, 365 * 288
# A child's peak memory starts at its parent's, so a small process stands between.
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def one_minute(scratch: Path) -> StoreReader:
    scene = Scene(seconds=60)
    scene.dolphin("B")
    scene.dolphin("E")
    scene.write(scratch / "audio")
    replay = [sys.executable, "-m", "clickwatch", "replay", scratch / "audio", "--store", scratch / "minute"]
    replay += ["--config", scratch / "audio" / "settings.yaml"]  # with a calibration, the daily tables read every click
    subprocess.run(replay, check=True, capture_output=True)
    return StoreReader(scratch / "minute")


def later(event: Event, by_us: int) -> Event:
    times = [
        name for name in ("id", "start_us", "end_us", "time_us", "click_times_us", "echo_times_us") if event.get(name)
    ]
    return event | {name: (np.array(event[name]) + by_us).tolist() for name in times}


def repeat_everything(minute: StoreReader, store: Path) -> int:
    """Put the minute in bin after bin, up to a million clicks. Returns how many there are."""
    events, nodes, clicks = list(minute.events()), list(minute.nodes()), Clicks.join(list(minute.clicks()))
    ((start_us, end_us),) = minute.heard()
    count = -(-CLICKS // len(clicks))
    with StoreWriter(store, Settings()) as writer:
        for by_us in range(0, count * BIN_US, BIN_US):
            table = clicks.table.copy()
            table["time_us"] += by_us
            frames = np.zeros(1, FRAME)
            frames["start_us"], frames["end_us"] = start_us + by_us, end_us + by_us
            output = Output(Checkpoint(end_us + by_us, end_us + by_us), [later(event, by_us) for event in events])
            output.heard = [Heard(frames, replace(clicks, table=table))]
            output.nodes = [
                replace(node, start_us=node.start_us + by_us, click_times_us=node.click_times_us + by_us)
                for node in nodes
            ]
            writer.write(output)
    return count * len(clicks)


def export(store: Path, *options: str) -> tuple[float, str]:
    out, said = store.with_name("out"), []
    command = [sys.executable, "-m", "clickwatch", "export", store, "--out", f"{out}/", *options]
    seconds = cpu_seconds(lambda: said.append(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *command])))
    size = sum(file.stat().st_size for file in out.iterdir())
    shutil.rmtree(out)
    return seconds, f"{size / 1e6:.0f} MB written, {int(said[0]) / 1024:.0f} MiB of memory"


def bench_a_million_clicks(scratch: Path) -> list[Row]:
    store, rows = scratch / "million", []
    count = repeat_everything(one_minute(scratch), store)
    for options in ("csv --table clicks", "csv", "parquet", "jsonl", "raven", "tpws", "makara --organization NEFSC"):
        seconds, note = export(store, "--format", *options.split())
        rows.append(Row(f"export {count:,} clicks: --format {options}", seconds, "the target", TARGET_S, note))
    results = clickwatch.open_store(store)
    reading = cpu_seconds(lambda: sum(map(len, StoreReader(store).clicks())))
    return [*rows, Row("the same as a data frame", cpu_seconds(lambda: results.table("clicks")), "reading", reading)]


def bench_a_year_of_presence(scratch: Path) -> list[Row]:
    """Every bin is heard, and every fourth has types."""
    minute, store = one_minute(scratch), scratch / "year"
    silent, typed = (
        list(minute.events("bin")),
        [event for event in minute.events(("type.", "detection")) if event["final"]],
    )
    with StoreWriter(store, Settings()) as writer:
        for numbers in np.array_split(np.arange(YEAR_BINS), 50):
            bins = ((silent + ([] if number % 4 else typed), number * BIN_US) for number in numbers.tolist())
            writer.write(Output(events=[later(event, by_us) for events, by_us in bins for event in events]))
    reading = cpu_seconds(lambda: sum(1 for _ in StoreReader(store).events()))
    costs = {table: export(store, "--format", "csv", "--table", table) for table in ("presence", "daily", "minutes")}
    return [
        Row(f"export a year's `{table}`", seconds, "reading its events", reading, note)
        for table, (seconds, note) in costs.items()
    ]


def bench_an_array(_scratch: Path) -> list[Row]:
    scene = Scene(seconds=120)
    scene.dolphin("E", ici_s=0.15)
    samples = scene.samples()
    clickwatch.analyze(samples[: 20 * scene.rate], scene.rate, START_US)
    seconds = cpu_seconds(lambda: clickwatch.analyze(samples, scene.rate, START_US).table("trains"))
    return [Row("clickwatch.analyze on two minutes", seconds, "real time", 120)]
