"""Live running: real capture, small blocks, and audio over ZeroMQ."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from clickwatch.audio.sender import send_replay
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.values.audio import Block
from clickwatch_replay.simulate import Scene
from harness import Row, cpu_seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from live_rig import Daemon, Rig, SoundServer

LIVE_S = 30
DEVICE = ("--device", "hydro", "--rate", 200_000)


def bench_live_capture(scratch: Path) -> list[Row]:
    if reason := SoundServer.missing():
        print(f"live capture is left out: it {reason}", file=sys.stderr)
        return []
    file = _dolphins(LIVE_S + 30).write(scratch / "sea")[0]
    rows = []
    for name, separate in (("run --device", False), ("capture --to and run --listen --record", True)):
        with Rig() as rig:
            server = SoundServer(rig)
            server.start()
            daemon = rig.daemon("--listen", rig.audio, "--record", "raw") if separate else rig.daemon(*DEVICE)
            others = [rig.start("capture", "--to", rig.audio, *DEVICE, stderr=subprocess.DEVNULL)] if separate else []
            server.play(file)
            daemon.status(lambda status: status["healthy"])
            rows += _watch(name, daemon, others)
    return rows


def bench_small_blocks(scratch: Path) -> list[Row]:
    audio = _audio(300)

    def hear(name: str, frames: int) -> float:
        def job() -> None:
            with Station(Settings(), scratch / name) as station:
                for first in range(0, len(audio), frames):
                    station.feed(audio.cut(first, first + frames))
                station.finish()

        return cpu_seconds(job)

    hear("warm", 1_000_000)
    large = hear("large", 1_000_000)
    return [
        Row(f"300 s of audio in blocks of {ms} ms", hear(f"{ms}", 200 * ms), "in blocks of 5 s", large)
        for ms in (100, 10)
    ]


def bench_audio_over_zeromq(scratch: Path) -> list[Row]:
    audio = _audio(600)
    blocks = [audio.cut(first, first + 1_000_000) for first in range(0, len(audio), 1_000_000)]

    def in_process(name: str) -> None:
        with Station(Settings(), scratch / name) as station:
            for block in blocks:
                station.feed(block)
            station.finish()

    in_process("warm-up")
    here = cpu_seconds(lambda: in_process("here"))
    with Rig() as rig:
        daemon = psutil.Process(rig.daemon("--listen", rig.audio).process.pid)
        before = _cpu([daemon])
        sent = cpu_seconds(lambda: send_replay(blocks, rig.audio, Settings())) + _cpu([daemon]) - before
    return [Row("600 s of audio to a daemon, both ends", sent, "in one process", here, "240 MB over ipc")]


def _watch(name: str, daemon: Daemon, others: list[subprocess.Popen]) -> list[Row]:
    parents = [psutil.Process(process.pid) for process in (daemon.process, *others)]
    processes = [*parents, *(child for parent in parents for child in parent.children())]
    before, began, delays_s = _cpu(processes), time.monotonic(), []
    while time.monotonic() < began + LIVE_S:
        if (event := daemon.receive()) and event["topic"] == "clicks":
            delays_s += [time.time() - time_us / 1e6 for time_us in event["time_us"]]
    used_s, spent_s = _cpu(processes) - before, time.monotonic() - began
    memory_mb = sum(process.memory_info().rss for process in processes) / 1e6
    began = time.monotonic()
    daemon.process.terminate()
    daemon.process.wait()
    load = f"{used_s / spent_s:.1%} of a core, {len(processes)} processes, {memory_mb:.0f} MB"
    delay = f"median {np.median(delays_s):.2f} s of {len(delays_s)} clicks"
    return [
        Row(f"{name}: 200 kHz, two dolphins", used_s, "3 % of real time", 0.03 * spent_s, load),
        Row(f"{name}: slowest click to a subscriber", max(delays_s), "the target", 0.5, delay),
        Row(f"{name}: SIGTERM to exit", time.monotonic() - began, "the target", 5),
    ]


def _cpu(processes: list[psutil.Process]) -> float:
    return sum(times.user + times.system for times in (process.cpu_times() for process in processes))


def _dolphins(seconds: float) -> Scene:
    scene = Scene(seconds=seconds)
    scene.dolphin("B")
    scene.dolphin("E")
    return scene


def _audio(seconds: float) -> Block:
    scene = _dolphins(seconds)
    return Block.starting(scene.samples(), scene.rate, scene.start_us)
