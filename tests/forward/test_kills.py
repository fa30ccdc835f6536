"""The station, `forward` and the far end are real processes, and each is killed at seeded moments."""

import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from clickwatch.store.jsonl import json_line
from clickwatch.store.reader import StoreReader
from live_rig import until
from shore import MOSQUITTO, Mosquitto, WebServer

STATION = f"""
import pathlib, sys, time
sys.path.append({str(Path(__file__).parents[1])!r})
from clickwatch.service.station import Station
from stations import at, hear, settings

with Station(settings(), "store", publish=sys.argv[1]) as station:
    from_s = max(0, -((at(0) - station.checkpoint.heard_until_us) // 10_000_000) * 10)
    while not pathlib.Path("enough").exists():
        hear(station, from_s, from_s := from_s + 10)
        time.sleep(0.15)
    station.finish()
    pathlib.Path("finished").touch()
    while True:
        station.poll()
        time.sleep(0.05)
"""
TOPICS = ("train", "animals", "bin", "type.", "detection")


@pytest.mark.parametrize(
    "far_end", [WebServer, pytest.param(Mosquitto, marks=pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto"))]
)
def test_nothing_is_lost_or_overtaken(rig, far_end):
    rng, endpoint, shore = random.Random(far_end.__name__), f"ipc://{rig.folder}/events", far_end(rig)
    chosen = [word for topic in TOPICS for word in ("--topic", topic)]
    starts = {
        "station": lambda: rig.spawn(sys.executable, "-c", STATION, endpoint),
        "forward": lambda: rig.start(
            "forward", endpoint, "--to", shore.url, *chosen, "--state", "state", stderr=subprocess.DEVNULL
        ),
    }
    shore.start()
    running = {name: start() for name, start in starts.items()}

    def furthest():
        return max((event["seq"] for event in shore.events), default=0)

    for victim in rng.sample(["station"] * 2 + ["forward"] * 4 + ["shore"] * 3, 9):
        until(lambda reached=furthest(): furthest() > reached)  # noqa: B008 (the kill then falls in mid-delivery)
        time.sleep(rng.choice([0, 0, rng.uniform(0, 1)]))
        process = shore.process if victim == "shore" else running[victim]
        process.kill()
        process.wait()
        time.sleep(rng.uniform(0, 0.5))
        if victim == "shore":
            running["forward"].send_signal(signal.SIGSTOP)  # A broker keeps nothing until its subscriber is back.
            shore.start()
            running["forward"].send_signal(signal.SIGCONT)
        else:
            running[victim] = starts[victim]()
    (rig.folder / "enough").touch()
    until((rig.folder / "finished").exists)

    stored = [json.loads(json_line(event)) for event in StoreReader(rig.folder / "store").events(TOPICS)]
    until(lambda: furthest() == stored[-1]["seq"])
    assert len(stored) > 50
    assert list({event["seq"]: event for event in shore.events}.values()) == stored  # in order of first arrival
    running["forward"].terminate()
    assert running["forward"].wait() == 0
