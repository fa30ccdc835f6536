"""Click group separation alone, on clicks already detected."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from accuracy_trains import detected
from clickwatch.groups.presence import presence_in
from clickwatch.settings.trains import TrainSettings
from clickwatch.trains import separate
from clickwatch_replay.simulate import Scene
from harness import Row, cpu_seconds

SECONDS = 120


def _school(size: int, scene: Scene) -> None:
    for number in range(size):
        scene.dolphin("E", level_db=130 + 14 * number / size, fade_every_s=7)


JOBS: dict[str, Callable[[Scene], object]] = {
    "3 dolphins": partial(_school, 3),
    "11 dolphins": partial(_school, 11),
    "60 dolphins": partial(_school, 60),
    "5 shrimp snaps a second": partial(Scene.shrimp, per_s=5),
    "1,000 shrimp snaps a second": partial(Scene.shrimp, per_s=1000),
}


def bench_separation(scratch: Path) -> list[Row]:
    rows = []
    for job, fill in JOBS.items():
        scene = Scene(SECONDS, 96_000)
        fill(scene)
        clicks = detected(scene)
        present = presence_in(clicks).groups
        for method in ("tracker", "hamilton-2021"):
            settings = TrainSettings(method=method)
            separate(clicks[:500], settings, present)  # compiles
            seconds = cpu_seconds(partial(separate, clicks, settings, present))
            note = f"{len(clicks):,} clicks, {seconds * 1e6 / len(clicks):.1f} µs each"
            rows.append(Row(f"trains of {job}, {method}", seconds, "real time", SECONDS, note))
    return rows
