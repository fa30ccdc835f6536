import json
import shutil
import subprocess
import sys
import time

import msgpack
import pytest
import zmq

from clickwatch.publish import catch_up, client, publisher
from clickwatch.publish.client import NewStore, Subscriber
from clickwatch.service import station as service
from clickwatch.service.station import Station
from clickwatch.store.records import Gone
from clickwatch.store.writer import append_events
from clickwatch.values.errors import InputError
from live_rig import PATIENCE_S, until
from stations import at, disk_full, free_endpoint, hear, settings


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(service, "STATUS_S", 0.1)
    monkeypatch.setattr(client, "FIRST_PATIENCE_S", 0.3)
    monkeypatch.setattr(catch_up, "WAKE_MS", 10)
    monkeypatch.setattr(publisher, "QUIET_S", 0)


@pytest.fixture
def endpoint():
    return free_endpoint()


def receive(subscriber, station, last_seq):
    """Items up to that event, and any that follow at once."""
    items, deadline = [], time.monotonic() + PATIENCE_S
    while (item := subscriber.receive(0.02)) is not None or subscriber.seq is None or subscriber.seq < last_seq:
        assert time.monotonic() < deadline
        station.poll()
        items += [item] if item else []
    return items


def assert_gets(subscriber, station, expected):
    expected = list(expected)
    assert receive(subscriber, station, expected[-1]["seq"]) == expected


def test_a_plain_subscriber_started_first_gets_every_event_of_a_short_run(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr("clickwatch.publish.publisher.JOIN_S", 3)  # a busy machine may be slow to connect
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.connect(endpoint)
        socket.subscribe("")
        with Station(settings(), tmp_path, publish=endpoint) as station:
            hear(station, 0, 60)
            station.finish()
        socket.rcvtimeo, last_seq, received = 1000 * PATIENCE_S, station.reader.last_seq(), [{"topic": "status"}]
        while received[-1].get("last_seq") != last_seq:  # a closing status tells where the run ended
            received.append(msgpack.unpackb(socket.recv_multipart()[1]))
    assert [event for event in received if event["topic"] != "status"] == list(station.reader.events())


@pytest.mark.parametrize("topic", ["", "bin", "type.", ("train", "animals")])
@pytest.mark.parametrize("scheme", ["tcp", "ipc"])
def test_a_late_joiner_catches_up_and_goes_on_live(tmp_path, tmp_path_factory, endpoint, topic, scheme):
    endpoint = endpoint if scheme == "tcp" else f"ipc://{tmp_path_factory.mktemp('s')}/events"
    with Station(settings(), tmp_path, publish=endpoint) as station:
        hear(station, 0, 320)
        with Subscriber(endpoint, topic, since=100) as subscriber:
            assert_gets(subscriber, station, station.reader.events(topic, since=100))
            since = station.reader.last_seq()
            hear(station, 320, 350)
            station.finish()
            assert_gets(subscriber, station, station.reader.events(topic, since=since))


def test_with_no_since_it_starts_on_joining_and_gets_what_others_add(tmp_path, endpoint):
    with Station(settings(), tmp_path, publish=endpoint) as station:
        hear(station, 0, 10)
        with Subscriber(endpoint) as subscriber:
            assert receive(subscriber, station, station.reader.last_seq()) == []
            assert_gets(subscriber, station, append_events(tmp_path, [{"topic": "log"}]))


@pytest.mark.parametrize("topic", ["", "clicks"])
def test_a_stalled_subscriber_loses_nothing(tmp_path, tmp_path_factory, monkeypatch, topic):
    monkeypatch.setattr(publisher, "QUEUE_EVENTS", 10)
    monkeypatch.setattr(client, "QUEUE_EVENTS", 10)
    endpoint = f"ipc://{tmp_path_factory.mktemp('s')}/events"
    with Subscriber(endpoint, topic) as subscriber, Station(settings(), tmp_path, publish=endpoint) as station:
        receive(subscriber, station, 0)
        hear(station, 0, 600)
        assert_gets(subscriber, station, station.reader.events(topic))


@pytest.mark.parametrize("topic", ["", "train"])
def test_a_subscriber_outlives_restarts(tmp_path, endpoint, topic):
    with Subscriber(endpoint, topic, since=0) as subscriber:
        for start_s, address in ((0, endpoint), (50, None), (100, endpoint)):
            with Station(settings(), tmp_path, publish=address) as station:
                hear(station, start_s, start_s + 50)
                if start_s == 100:
                    assert_gets(subscriber, station, station.reader.events(topic))


def test_another_store_behind_the_address_is_announced(tmp_path, endpoint):
    with Subscriber(endpoint, since=0) as subscriber:
        with Station(settings(), tmp_path / "old", publish=endpoint) as station:
            hear(station, 0, 10)
            assert_gets(subscriber, station, station.reader.events())
        with Station(settings("station=new"), tmp_path / "new", publish=endpoint) as station:
            hear(station, 0, 20)
            items = receive(subscriber, station, station.reader.last_seq())
    assert items == [NewStore(station.reader.store_id), *station.reader.events()]


@pytest.mark.parametrize("restored", ["folder", "database", "snapshot"])
@pytest.mark.parametrize("is_attached", [False, True])
def test_a_restored_backup_hides_nothing_from_a_subscriber_or_the_event_file(tmp_path, endpoint, restored, is_attached):
    store, backup, file = tmp_path / "store", tmp_path / "backup", tmp_path / "events.jsonl"
    with Station(settings(), store) as station:
        hear(station, 0, 10)
    shutil.copytree(store, backup)
    with Subscriber(endpoint, since=0) as subscriber:
        with Station(settings(), store, publish=endpoint, jsonl=file) as station:
            hear(station, 10, 30)
            before = receive(subscriber, station, station.reader.last_seq())
        for left_over in store.glob("*.sqlite-*"):
            left_over.unlink()
        names = {"folder": ["unstored", "identity"], "snapshot": ["unstored"], "database": []}[restored]
        for name in ("clickwatch.sqlite", *names):
            shutil.copy2(backup / name, store)
        with (
            Station(settings(), store, publish=endpoint, jsonl=file) as station,
            Subscriber(endpoint, since=subscriber.seq, store_id=subscriber.store_id) as returning,
        ):
            follower, items = subscriber if is_attached else returning, []
            if restored == "snapshot":  # nothing on the disk tells, so only an early status can
                items.append(until(lambda: station.poll() or follower.receive(0.02)))
            hear(station, 100, 150)
            items += receive(follower, station, station.reader.last_seq())
    new = list(station.reader.events(start_us=at(100)))
    assert [item for item in items if item in new] == new
    assert any(isinstance(item, NewStore) for item in items) == (restored != "database")
    written = [json.loads(line) for kept in tmp_path.glob("events*.jsonl") for line in kept.read_text().splitlines()]
    assert all(event in written for event in before[-50:] + new)


def test_a_store_that_was_only_moved_is_followed_without_a_repeat(tmp_path, endpoint):
    with Subscriber(endpoint, since=0) as subscriber:
        with Station(settings(), tmp_path / "old", publish=endpoint) as station:
            hear(station, 0, 10)
            assert_gets(subscriber, station, station.reader.events())
        with Station(settings(), shutil.copytree(tmp_path / "old", tmp_path / "new"), publish=endpoint) as station:
            hear(station, 10, 20)
            assert_gets(subscriber, station, station.reader.events(since=subscriber.seq))
    assert subscriber.store_id == station.reader.store_id


@pytest.mark.parametrize("topic", ["", "clicks", "bin"])
def test_ranges_that_are_gone_are_told_to_those_they_concern(tmp_path, endpoint, topic):
    with Station(settings("store.quota_mb=3"), tmp_path, publish=endpoint) as station:
        hear(station, 0, 900)
        stored = list(station.reader.events(topic))
        with Subscriber(endpoint, topic, since=0) as subscriber:
            items = receive(subscriber, station, stored[-1]["seq"])
    assert [item for item in items if isinstance(item, dict)] == stored
    assert [item for item in items if isinstance(item, Gone)] == station.reader.gone(topic)
    assert bool(station.reader.gone(topic)) == (topic != "bin")


@pytest.mark.parametrize("topic", ["", "train"])
def test_events_still_flow_on_a_full_disk(tmp_path, endpoint, topic):
    with Subscriber(endpoint, topic) as early, Station(settings(), tmp_path, publish=endpoint, live=True) as station:
        hear(station, 0, 50)
        stored_seq = station.reader.last_seq()
        with disk_full(station):
            hear(station, 50, 70)
            with Subscriber(endpoint, topic, since=stored_seq, status=True) as late:
                while not (status := late.receive(0.02)):
                    station.poll()
                hear(station, 70, 100)
                late_items = receive(late, station, station.status()["last_seq"] - 100)
            items = receive(early, station, station.status()["last_seq"] - 100)
    assert not status["healthy"]
    assert [item.pop("stored", True) for item in items] == [item["seq"] <= stored_seq for item in items]
    assert items == list(station.reader.events(topic))
    assert [item.first_seq for item in late_items if isinstance(item, Gone)] == [stored_seq + 1]


@pytest.mark.parametrize("request_", [b"", b"\xc1", msgpack.packb({"since": -1}), msgpack.packb([1]), b"\x91" * 9000])
def test_a_bad_request_gets_an_error_and_the_next_is_served(tmp_path, endpoint, request_, monkeypatch):
    monkeypatch.setattr(publisher, "JOIN_S", 0)
    with (
        Station(settings(), tmp_path, publish=endpoint) as station,
        zmq.Context() as context,
        context.socket(zmq.REQ) as socket,
    ):
        socket.rcvtimeo, socket.linger = 10_000, 0
        socket.connect(station.status()["catch_up"])
        socket.send(request_)
        assert "error" in msgpack.unpackb(socket.recv())
        socket.send(msgpack.packb({"since": 0}))
        assert msgpack.unpackb(socket.recv())["store_id"] == station.reader.store_id


def test_a_busy_port_is_one_line_and_frees_the_store(tmp_path, endpoint):
    with Station(settings(), tmp_path / "a", publish=endpoint), pytest.raises(InputError, match="already in use"):
        Station(settings(), tmp_path / "b", publish=endpoint)
    Station(settings(), tmp_path / "b").close()


@pytest.mark.parametrize("as_json", [True, False])
def test_tail_prints_each_line_as_it_comes(tmp_path, endpoint, as_json):
    with Station(settings(), tmp_path / "store", publish=endpoint) as station, (tmp_path / "out").open("w+") as out:
        hear(station, 0, 30)
        hear(station, 40, 60)
        station.finish()
        append_events(tmp_path / "store", [{"topic": "log", "text": "seen\x1b[2J\nfar"}])
        stored = list(station.reader.events(since=5))
        command = [sys.executable, "-m", "clickwatch", "tail", endpoint, "--since", "5", *["--json"] * as_json]
        with subprocess.Popen(command, stdout=out) as tail:
            deadline = time.monotonic() + PATIENCE_S
            while (
                len(lines := (tmp_path / "out").read_text().splitlines()) < len(stored) and time.monotonic() < deadline
            ):
                station.poll()
                time.sleep(0.02)
            tail.terminate()
    if as_json:
        assert list(map(json.loads, lines)) == stored
    else:
        assert [line.split("Z", 1)[-1].split()[:2] for line in lines] == [[str(e["seq"]), e["topic"]] for e in stored]
        assert lines[-1].endswith(r"text seen\x1b[2J\nfar")
        assert any("did not listen for 10.0 s" in line for line in lines)
