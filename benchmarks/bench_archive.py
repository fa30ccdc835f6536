"""Planning, replaying and batching archives."""

import os
import time
from pathlib import Path

import numpy as np
import soundfile

from clickwatch.settings.replay import ReplaySettings
from clickwatch.store.reader import StoreReader
from clickwatch.values.time import SECOND_US, to_datetime
from clickwatch_replay.recordings.plan import plan
from clickwatch_replay.simulate import START_US, Scene
from harness import Row, clickwatch, cpu_seconds

RATE = 200_000
FILE_S = 300
STUDY_CLICKS, STUDY_DAYS = 52_000_000, 1_600


def archive(folder: Path, sounds: list[np.ndarray], files: int, every_s: int) -> Path:
    """The sounds in turn. Later files are hard links, so that days of audio need no disk."""
    folder.mkdir()
    paths = [folder / f"site_{to_datetime(START_US + n * every_s * SECOND_US):%Y%m%d_%H%M%S}.wav" for n in range(files)]
    for number, path in enumerate(paths):
        if number < len(sounds):
            soundfile.write(path, sounds[number], RATE)
        else:
            os.link(paths[number % len(sounds)], path)
    return folder


def sea(*kinds: str, seconds: float = FILE_S, shrimp: bool = True) -> np.ndarray:
    scene = Scene(seconds=seconds, rate=RATE, seed=len(kinds))
    for kind in kinds:
        scene.dolphin(kind, fade_every_s=20)
    if shrimp:
        scene.shrimp()
    return scene.samples()


def timed(*arguments: object) -> tuple[float, float]:
    """Wall and CPU seconds."""
    began = time.perf_counter()
    usage = clickwatch(*arguments)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime


def bench_small_files(scratch: Path) -> list[Row]:
    folder = archive(scratch / "small", [sea("E", seconds=1)], 10_000, every_s=60)
    heads = cpu_seconds(lambda: [soundfile.info(path) for path in folder.iterdir()])
    planning = cpu_seconds(lambda: plan([folder], ReplaySettings()))
    clickwatch("replay", next(folder.iterdir()), "--store", scratch / "warm")
    replay = ("replay", folder, "--store", scratch / "small-store")
    first, again = (cpu_seconds(lambda: clickwatch(*replay)) for _ in range(2))
    return [
        Row("plan 10,000 files", planning, "soundfile.info on each", heads, "target 5 s"),
        Row("replay 10,000 files of 1 s, a minute apart", first, "real time", 10_000),
        Row("replay them again", again, "the first time", first),
    ]


def bench_workers(scratch: Path) -> list[Row]:
    """Four busy hours, on local workers and through a Dask scheduler. Wall time, so it needs two idle cores."""
    from distributed import LocalCluster

    folder = archive(scratch / "busy", [sea("B", "E", "E"), sea("G", shrimp=False), sea()], 48, FILE_S)
    clickwatch("replay", min(folder.iterdir()), "--store", scratch / "warm")
    serial_s, serial_cpu_s = timed("replay", folder, "--store", scratch / "serial")
    local_s, _ = timed("batch", folder, "--workers", 2, "--store", scratch / "local")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        dask_s, own_s = timed("batch", folder, "--scheduler", cluster.scheduler_address, "--store", scratch / "dask")
    return [
        Row("batch on two workers (wall time)", local_s, "replay", serial_s, "target 1.8"),
        Row("batch on two Dask workers (wall time)", dask_s, "replay", serial_s),
        Row("the batch process's own work, with Dask", own_s, "replay", serial_cpu_s, "the most that workers can gain"),
    ]


def bench_a_tenth_of_the_study(scratch: Path) -> list[Row]:
    """Frasier et al. (2017) had 52 million clicks in 1,600 days. Clicks and hours are costed apart."""
    busy, quiet = sea("B", "E", "E", "G"), sea(shrimp=False)

    def replay(name: str, sound: np.ndarray, files: int) -> tuple[float, int, int]:
        store = scratch / f"{name}-store"
        usage = clickwatch("replay", archive(scratch / name, [sound], files, FILE_S), "--store", store)
        clicks = sum(event["click_count"] for event in StoreReader(store).events("bin"))
        size = sum(path.stat().st_size for path in store.rglob("*"))
        return usage.ru_utime + usage.ru_stime, size, clicks

    files = -(-STUDY_CLICKS // 10 // replay("one", busy, 1)[2])
    busy_s, busy_bytes, clicks = replay("busy", busy, files)
    day_s, day_bytes, _ = replay("quiet", quiet, 288)
    scale, days = STUDY_CLICKS / clicks, files / 288
    rest = STUDY_DAYS - days * scale
    study_s, study_gb = busy_s * scale + day_s * rest, (busy_bytes * scale + day_bytes * rest) / 1e9
    return [
        Row(
            f"replay {clicks:,} clicks",
            busy_s,
            "real time",
            days * 86_400,
            f"{busy_bytes / 1e9:.2f} GB",
        ),
        Row("replay a silent day", day_s, "real time", 86_400, f"{day_bytes / 1e6:.2f} MB"),
        Row(
            "52 million clicks in 1,600 days, projected",
            study_s,
            "real time",
            STUDY_DAYS * 86_400,
            f"{study_gb:.0f} GB",
        ),
    ]
