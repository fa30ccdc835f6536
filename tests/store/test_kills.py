"""kill -9 at seeded random moments, with a sender and two subscribers that outlive them all."""

import itertools
import json
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import msgpack
import zmq

from clickwatch.audio.sender import send_replay
from clickwatch.publish.client import Subscriber
from clickwatch.service.station import Station
from clickwatch.store.reader import StoreReader
from clickwatch.values.audio import Block
from clickwatch_replay.simulate import Scene
from live_rig import PATIENCE_S
from stations import at, click_times, free_endpoint, settings

KILLS, RATE, LOOP_S = 20, 96_000, 20


def endless_audio():
    scene = Scene(seconds=LOOP_S, rate=RATE)
    scene.dolphin("B", end_s=16)
    loop = list(scene.blocks(0.5))
    for number in itertools.count():
        yield Block.starting(loop[number % len(loop)].samples, RATE, at(240 + number / 2))


@contextmanager
def daemon(*options):
    command = [sys.executable, "-m", "clickwatch", "run", *map(str, options)]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def test_twenty_kills_lose_and_double_nothing(tmp_path):
    audio_at, events_at, store, file = free_endpoint(), free_endpoint(), tmp_path / "store", tmp_path / "events.jsonl"
    options = "--listen", audio_at, "--publish", events_at, "--store", store, "--jsonl", file
    options += "--set", "alarm.enabled=false"  # which a replay does not have
    chance, enough, sent, published, followed = random.Random(3), threading.Event(), [], [], []

    def audio():
        for block in itertools.takewhile(lambda _: not enough.is_set(), endless_audio()):
            sent.append(block)
            yield block
            time.sleep(0.01)

    def listen_until(done, process):
        deadline = time.monotonic() + PATIENCE_S
        while not done():
            assert process.poll() is None
            assert time.monotonic() < deadline
            while plain.poll(1):
                if (event := msgpack.unpackb(plain.recv_multipart()[1]))["seq"]:
                    published.append(event)
            followed.extend(iter(lambda: subscriber.receive(0), None))

    with (
        zmq.Context() as context,
        context.socket(zmq.SUB) as plain,
        Subscriber(events_at, since=0) as subscriber,
        ThreadPoolExecutor(1) as pool,
    ):
        plain.connect(events_at)
        plain.subscribe("")
        sending = pool.submit(send_replay, audio(), audio_at, settings(f"capture.sender_timeout_s={PATIENCE_S}"))
        try:
            for _ in range(KILLS):
                with daemon(*options) as process:
                    if chance.random() < 0.8:  # The rest die while starting.
                        wanted = len(published) + chance.randrange(1, 60)
                        listen_until(lambda wanted=wanted: len(published) >= wanted, process)
                        time.sleep(chance.uniform(0, 0.1))
                    else:
                        time.sleep(chance.uniform(0, 1.5))
                if published:
                    assert StoreReader(store).last_seq() >= published[-1]["seq"]
        finally:
            enough.set()
        with daemon(*options) as process:
            listen_until(sending.done, process)
            sending.result()
            stored = list(StoreReader(store).events())
            listen_until(lambda: len(followed) >= len(stored), process)
            process.terminate()
            assert process.wait(PATIENCE_S) == 0

    assert followed[: len(stored)] == stored
    assert [event["seq"] for event in published] == sorted({event["seq"] for event in published})
    assert all(event == stored[event["seq"] - 1] for event in published if event["seq"] <= len(stored))
    assert list(map(json.loads, file.read_text().splitlines())) == list(StoreReader(store).events())
    with Station(settings(), tmp_path / "unbroken") as unbroken:
        for block in sent:
            unbroken.feed(block)
        unbroken.finish()
    assert stored == list(unbroken.reader.events())
    assert click_times(StoreReader(store)).tolist() == click_times(unbroken.reader).tolist()
    assert unbroken.reader.topics()["bin"] >= 2
