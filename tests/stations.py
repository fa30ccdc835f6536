"""Stations fed without audio, for testing the store and the publisher."""

import functools
import resource
import socket
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from clickwatch.detect.listener import Listener
from clickwatch.settings.load import load_settings
from clickwatch.values.clicks import Clicks, Heard, join_records
from clickwatch.values.time import SECOND_US
from clickwatch_replay.simulate import START_US, Scene

LOOP_S = 10


def settings(*overrides):
    return load_settings(None, overrides)


@functools.cache
def _loop():
    scene = Scene(seconds=LOOP_S, rate=96_000)
    scene.dolphin("B", ici_s=0.125, drift=0)
    listener = Listener(settings())
    parts = [part for block in scene.blocks() for part in listener.feed(block)] + listener.flush()
    return Heard(join_records([part.frames for part in parts]), Clicks.join([part.clicks for part in parts]))


def heard(start_s, end_s):
    """One dolphin that never stops, in stretches of ten seconds."""
    loop = _loop()
    for at_s in range(start_s, end_s, LOOP_S):
        frames, table = loop.frames.copy(), loop.clicks.table.copy()
        for times in (frames["start_us"], frames["end_us"], table["time_us"]):
            times += at_s * SECOND_US
        yield Heard(frames, replace(loop.clicks, table=table))


def hear(station, start_s, end_s):
    for stretch in heard(start_s, end_s):
        station.take(stretch)
        station.commit()


def at(seconds):
    return START_US + round(seconds * SECOND_US)


def click_times(reader, *span):
    return np.concatenate([np.empty(0, np.int64), *(clicks.time_us for clicks in reader.clicks(*span))])


def assert_accounted_for(reader):
    """Every number is either stored, or inside a range of a topic that has none stored there."""
    stored, gone = {event["seq"]: event["topic"] for event in reader.events()}, reader.gone()
    for seq in range(1, reader.last_seq() + 1):
        topics = [lost.topic for lost in gone if lost.first_seq <= seq <= lost.last_seq]
        assert stored[seq] not in topics if seq in stored else topics


class Clock:
    """Stands still until `now_s` is changed."""

    now_s = 0.0

    def monotonic(self):
        return self.now_s

    def time_ns(self):
        return 1000 * at(self.now_s)


def free_endpoint():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


@contextmanager
def files_limited_to(size):
    """Writes past this offset fail in any file, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def disk_full(station):
    """Keep the station's database from being written, while the `unstored` file still can be."""
    assert (station.reader.folder / "clickwatch.sqlite-wal").stat().st_size > 40_000
    return files_limited_to(40_000)
