"""Nothing that reads from a daemon, and no backlog, may stop it or keep it from stopping."""

import json
import os
import resource
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
import zmq

from clickwatch.audio.message import Message, decode_reply, encode
from clickwatch.audio.receiver import Receiver
from clickwatch.audio.sender import send_replay
from clickwatch.publish.sockets import Sockets
from clickwatch.service import feeds
from clickwatch.service.feeds import DeviceFeed, RemoteFeed
from clickwatch.service.intake import Intake
from clickwatch.service.station import Station
from clickwatch.store.reader import StoreReader
from clickwatch.values.audio import Block
from clickwatch_replay.simulate import Scene
from live_rig import PATIENCE_S, until
from stations import Clock, at, free_endpoint, hear, settings

RATE = 48_000
NOISE = np.random.default_rng(0).normal(0, 30, 10 * RATE).astype(np.int16)
PATIENT = settings(f"capture.sender_timeout_s={PATIENCE_S}")


def test_a_stalled_pipe_holds_nothing_up_and_gets_every_event_later(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with Station(settings(), tmp_path / "store", jsonl=pipe, live=True, clock=(clock := Clock())) as station:
        hear(station, 0, 200)
        assert "its reader is not keeping up" in station.status()["problems"][0]
        with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
            text = reader.read()
            while not station.status()["healthy"]:
                clock.now_s += 2
                station.poll()
                text += reader.read() or b""
    assert list(map(json.loads, text.splitlines())) == list(station.reader.events())


def test_a_daemon_outlasts_its_consumers_and_is_not_healthy_before_it_listens(rig):
    """Its output and its log go to a pipe that no one reads, and it has more subscribers than descriptors."""
    endpoint, scene = free_endpoint(), Scene(seconds=40, rate=96_000)
    scene.dolphin("B", ici_s=0.02)
    with rig.context.socket(zmq.SUB) as first, ExitStack() as crowd:
        first.subscribe("status")
        first.rcvtimeo = 1000 * PATIENCE_S
        first.connect(endpoint)
        process = rig.start(
            *("run", "--listen", rig.audio, "--publish", endpoint, "--store", "store", "--jsonl", "-"),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400)),
        )

        def status():
            return msgpack.unpackb(first.recv_multipart()[1])

        assert not status()["healthy"]
        for _ in range(450):
            crowd.enter_context(socket.create_connection(("127.0.0.1", int(endpoint.rpartition(":")[2]))))
        send_replay(scene.blocks(1), rig.audio, PATIENT)
        until(lambda: "not keeping up" in str(status()["problems"]))
        process.terminate()
        assert process.wait(PATIENCE_S) == 0
    assert [event["effort_s"] for event in StoreReader(rig.folder / "store").events("bin")] == [40]


@pytest.fixture
def slow(tmp_path, monkeypatch):
    """An intake that takes ten times as long as its audio lasts, by the clock that the feeds see."""
    clock = Clock()
    with Station(settings("capture.spool_s=5"), tmp_path, live=True, clock=clock) as station:
        feed = station.feed

        def slowly(item):
            clock.now_s += 10 * len(item) / RATE if isinstance(item, Block) else 0
            return feed(item)

        monkeypatch.setattr(station, "feed", slowly)
        monkeypatch.setattr(feeds, "time", clock)
        monkeypatch.setattr(feeds, "wait_for", lambda *_, **__: time.sleep(0.001))
        yield Intake(station)


def test_a_slow_pipeline_counts_its_drops_and_stops_promptly(slow):
    clock, given = slow.station.clock, []

    def read():
        due = range(len(given), round(clock.now_s * 10) + 1)
        given.extend(due)
        return [Block.starting(NOISE[: RATE // 10], RATE, at((number - 1) / 10)) for number in due]

    feed = DeviceFeed(SimpleNamespace(read=read, fileno=lambda: None), slow.station.settings.capture)
    while clock.now_s < 40:
        began_s = clock.now_s
        feed.pump(slow)
        assert clock.now_s - began_s <= 1.01
        assert slow.lag_s <= 5.1
    assert slow.dropped_s > 25
    began_s = clock.now_s
    feed.drain(slow)
    assert clock.now_s - began_s <= 1.01
    slow.finish("daemon stopped")
    assert sum(event["effort_s"] for event in slow.station.reader.events("bin")) + slow.dropped_s == pytest.approx(
        len(given) / 10
    )
    assert next(slow.station.reader.events("gap"))["cause"] == "overflow"


def test_it_stops_within_a_long_message_and_leaves_that_with_the_sender(slow):
    clock = slow.station.clock
    with Sockets() as sockets:
        receiver = Receiver(sockets, "tcp://127.0.0.1:*", PATIENCE_S)
        feed = RemoteFeed(receiver, slow.station.settings.capture, stopping=lambda: clock.now_s >= 3)
        sender = sockets.connect(zmq.DEALER, feed.endpoint)
        sender.send_multipart(encode(Message("s", 0, 0, True, Block.starting(NOISE, RATE, at(0)))))
        until(lambda: feed.pump(slow) or clock.now_s)
        feed.drain(slow)
        assert clock.now_s == pytest.approx(3)
        assert sender.poll(1000 * PATIENCE_S)
        while sender.poll(100):
            assert decode_reply(sender.recv()).stored == 0


def test_a_rate_that_portaudio_refuses_is_named_with_the_way_round_it(rig):
    limit = "from clickwatch.audio.portaudio import rate_limit; assert rate_limit()"
    if subprocess.run([sys.executable, "-c", limit], capture_output=True).returncode:
        pytest.skip("needs PortAudio 19.6 or 19.7")
    result = rig.run("capture", "--to", rig.audio, "--device", "hydro", "--rate", 500_000)
    assert result.returncode == 1
    assert "over 384000 Hz" in result.stderr
    assert "capture --stdin" in result.stderr
