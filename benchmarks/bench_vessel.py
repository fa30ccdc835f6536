"""A towed array through the whole pipeline, its GPS log, and the simulator."""

from collections import deque
from pathlib import Path

import pynmea2

from clickwatch.navigation.log_file import LoggedFixes
from clickwatch_replay.simulate import Scene, Voyage, named_scenes
from harness import Row, clickwatch, cpu_seconds


def replay_row(job: str, scene: Scene, scratch: Path) -> Row:
    """Start-up is timed on a moment of audio, which also compiles, and is taken off."""
    named_scenes("survey", seconds=3)[0].write(scratch / "moment")
    scene.write(scratch / "audio")

    def replay(folder: str, store: str) -> tuple[float, int]:
        audio = scratch / folder
        usage = clickwatch("replay", audio, "--config", audio / "settings.yaml", "--store", scratch / store)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024

    replay("moment", "compiling")
    (start_up_s, _), (whole_s, peak_mb) = replay("moment", "starting"), replay("audio", "store")
    per_s = sum(len(source.times_us) for source in scene.sources) / scene.seconds
    note = f"{per_s:.0f} clicks/s, {peak_mb} MB; target 300 times"
    return Row(job, whole_s - start_up_s, "real time", scene.seconds, note)


def bench_survey(scratch: Path) -> list[Row]:
    return [replay_row("Replay 2 channels at 500 kHz: survey scene", named_scenes("survey", seconds=300)[0], scratch)]


def bench_crowd(scratch: Path) -> list[Row]:
    scene = Scene(300, 500_000, channels=2, voyage=Voyage())
    for number, kind in enumerate("ABEEFF"):
        scene.passed_dolphin(kind, abeam_s=50 + 40 * number, distance_m=200 + 90 * number, ringing_s=0.001)
    scene.ship(noise_db=96, bearing_deg=4)
    return [replay_row("Replay 2 channels at 500 kHz: six dolphins and a ship", scene, scratch)]


def bench_log(scratch: Path) -> list[Row]:
    lines = list(Scene(6 * 3600, voyage=Voyage()).sentences())
    (log := scratch / "gps.nmea").write_text("\n".join(lines))
    plain_s = cpu_seconds(lambda: [(rmc.datetime, rmc.latitude, rmc.longitude) for rmc in map(pynmea2.parse, lines)])
    return [Row("Read a GPS log of 6 h", cpu_seconds(lambda: LoggedFixes(log, 15)), "pynmea2 alone", plain_s)]


def bench_simulator(scratch: Path) -> list[Row]:
    scene = named_scenes("encounter", seconds=600)[0]
    return [Row("Simulate an encounter", cpu_seconds(lambda: deque(scene.blocks(), 0)), "real time", scene.seconds)]
