"""`clickwatch replay` on many kinds of sea, each at two lengths, against SciPy's bare trigger on the same files."""

import shutil
from itertools import count
from pathlib import Path

import numpy as np
import soundfile
from scipy import ndimage, signal

from clickwatch.store.reader import StoreReader
from clickwatch_replay.simulate import Scene
from harness import Row, clickwatch, cpu_seconds

RUNS = count()


def scipy_trigger(files: list[Path]) -> None:
    """Read, band-pass, smooth the energy and compare: no spectra, trains, types or store."""
    rate = soundfile.info(files[0]).samplerate
    sos = signal.butter(5, (10e3, min(90e3, 0.45 * rate)), "band", fs=rate, output="sos").astype(np.float32)
    state = np.zeros((len(sos), 2), np.float32)
    for file in files:
        for block in soundfile.blocks(file, rate, dtype="float32"):
            band, state = signal.sosfilt(sos, block, zi=state)
            np.flatnonzero(ndimage.uniform_filter1d(band * band, 10) > 1e-5)


def replay(scratch: Path, files: list[Path]) -> tuple[float, str]:
    """The lesser CPU time of two runs, since the first may compile."""
    runs = []
    for _ in range(2):
        store = scratch / f"store{next(RUNS)}"
        usage = clickwatch("replay", *files, "--store", store, "--set", "calibration.full_scale_db=165")
        clicks = sum(event["click_count"] for event in StoreReader(store).events("bin"))
        runs.append((usage.ru_utime + usage.ru_stime, f"{clicks:,} clicks, {usage.ru_maxrss / 1024:.0f} MB"))
        shutil.rmtree(store)
    return min(runs)


def start_up(scratch: Path) -> float:
    return replay(scratch, Scene(seconds=1).write(scratch / "moment"))[0]


def sea(kind: str, seconds: float, rate: int = 200_000) -> Scene:
    scene = Scene(seconds, rate, seed=77)
    if kind == "three dolphins":
        for label in "BEF":
            scene.dolphin(label, ringing_s=0.001, fade_every_s=9)
    elif kind == "dense dolphins":
        for ici_s in (0.029, 0.032, 0.034, 0.036, 0.038, 0.041):
            scene.dolphin("G", ici_s=ici_s)
    elif kind == "shrimp bed":
        scene.shrimp(per_s=150)
    elif kind == "passing ship":
        scene.ship(noise_db=lambda at_s: 96 + 16 * np.sin(np.pi * at_s / seconds), level_db=140)
        scene.echosounder(level_db=150)
    return scene


def row(job: str, scratch: Path, files: list[Path], start_up_s: float) -> Row:
    seconds, note = replay(scratch, files)
    audio_s = sum(soundfile.info(file).duration for file in files)
    spent = max(seconds - start_up_s, 0.01)
    return Row(
        job,
        spent,
        "SciPy trigger",
        cpu_seconds(lambda: scipy_trigger(files)),
        f"{audio_s / spent:,.0f} × real time, {note}",
    )


def bench_start_up(scratch: Path) -> list[Row]:
    return [
        Row("`replay` of 1 s", start_up(scratch), "target", 1.5),
        Row("`--help`", cpu_seconds(lambda: clickwatch("--help")), "target", 1.5),
    ]


def bench_seas(scratch: Path) -> list[Row]:
    start_up_s, rows = start_up(scratch), []
    for kind in ("quiet sea", "three dolphins", "dense dolphins", "shrimp bed", "passing ship"):
        files = sea(kind, 3_000).write(scratch / "audio")
        rows.append(row(f"`replay`, {kind}, 5 min", scratch, files[:1], start_up_s))
        rows.append(row(f"`replay`, {kind}, 50 min", scratch, files, start_up_s))
        shutil.rmtree(scratch / "audio")
    return rows


def bench_formats(scratch: Path) -> list[Row]:
    start_up_s, rows = start_up(scratch), []
    for rate, suffix, bits in ((96_000, "wav", 16), (500_000, "wav", 16), (200_000, "wav", 24), (200_000, "flac", 16)):
        file = scratch / f"sea_20240601_120000.{suffix}"
        with soundfile.SoundFile(file, "w", rate, 1, f"PCM_{bits}") as sound:
            for block in sea("three dolphins", 900, rate).blocks():
                sound.write(block.samples)
        rows.append(
            row(f"`replay`, {rate // 1000} kHz {bits}-bit {suffix.upper()}, 15 min", scratch, [file], start_up_s)
        )
    return rows
