import json
import shutil
from types import SimpleNamespace

import pytest

from clickwatch.service.station import Station
from clickwatch.store import outage, space, unstored
from clickwatch.store.writer import append_events
from clickwatch.values.errors import InputError
from clickwatch_replay.simulate import Scene
from stations import Clock, assert_accounted_for, at, click_times, disk_full, hear, heard, settings


@pytest.fixture(autouse=True)
def retry_at_once(monkeypatch):
    monkeypatch.setattr(outage, "RETRY_S", 0)


def size(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_a_quota_drops_old_click_detail_and_nothing_else(tmp_path, caplog):
    with Station(settings("store.quota_mb=4"), tmp_path) as station:
        for start_s in range(0, 2400, 100):
            hear(station, start_s, start_s + 100)
            assert size(tmp_path) < 4.1e6
        station.finish()
        assert station.status()["healthy"]
    reader = station.reader
    assert [event["effort_s"] for event in reader.events("bin")] == [300] * 8
    assert len(list(reader.nodes())) == sum(event["final"] for event in reader.events("type.")) == 8
    assert reader.heard() == [(at(0), at(2400))]
    assert at(1500) < reader.clicks_kept_from_us() <= click_times(reader)[0] < at(2100)
    assert {(gone.topic, gone.first_seq < 200) for gone in reader.gone()} == {("clicks", True), ("train", True)}
    assert_accounted_for(reader)
    assert "dropping the oldest click detail" in caplog.text


def test_clips_go_before_clicks(tmp_path):
    with Station(settings("store.quota_mb=2"), tmp_path) as station:
        for number in range(6):
            scene = Scene(seconds=8, rate=96_000, start_us=at(300 * number))
            scene.dolphin("B", ici_s=0.05)
            for block in scene.blocks():
                station.feed(block)
            station.finish()
        hear(station, 1800, 1900)
    kept = [bin_us for bin_us, _ in station.reader.clip_index()]
    assert at(0) not in kept
    assert at(1500) in kept
    assert station.reader.clicks_kept_from_us() is None
    assert station.reader.gone() == []


def test_a_lowered_quota_shrinks_the_store(tmp_path):
    with Station(settings(), tmp_path) as station:
        hear(station, 0, 1800)
    assert size(tmp_path) > 7e6
    with Station(settings("store.quota_mb=4"), tmp_path):
        pass
    assert size(tmp_path) < 4e6


def test_with_no_room_even_for_the_open_bin_its_results_are_still_stored(tmp_path):
    file = tmp_path / "events.jsonl"
    with Station(settings("store.quota_mb=1"), tmp_path / "store", jsonl=file, live=True) as station:
        hear(station, 0, 290)
        assert "only bins" in station.status()["problems"][0]
        station.finish()
    events = [json.loads(line) for line in file.read_text().splitlines()]
    assert {event["topic"] for event in events if event.get("stored") is False} == {"clicks", "train"}
    assert next(station.reader.events("bin"))["click_count"] == sum(len(part.clicks) for part in heard(0, 290))
    assert_accounted_for(station.reader)


def test_a_full_disk_stops_a_replay_which_can_then_resume(tmp_path):
    with pytest.raises(InputError, match="cannot be used"), Station(settings(), tmp_path / "a") as station:
        hear(station, 0, 50)
        with disk_full(station):
            hear(station, 50, 100)
    for name in "ab":
        with Station(settings(), tmp_path / name) as station:
            hear(station, 0, 100)
    assert list(station.reader.events()) == list(type(station.reader)(tmp_path / "a").events())


def test_what_was_held_through_a_full_disk_is_stored_when_space_returns(tmp_path):
    file = tmp_path / "events.jsonl"
    with Station(settings(), tmp_path / "whole") as whole:
        hear(whole, 0, 400)
    with Station(settings(), tmp_path / "store", jsonl=file, live=True) as station:
        hear(station, 0, 50)
        with disk_full(station):
            hear(station, 50, 350)
            assert not station.commit()
            assert len(station.status()["problems"]) == 2
        hear(station, 350, 400)
    assert station.status()["healthy"]
    assert list(station.reader.events()) == list(whole.reader.events())
    written = [json.loads(line) | {"stored": None} for line in file.read_text().splitlines()]
    assert written == [event | {"stored": None} for event in whole.reader.events()]
    assert click_times(station.reader).tolist() == click_times(whole.reader).tolist()
    assert station.reader.gone() == []


def test_a_long_outage_lets_go_of_click_detail_only(tmp_path, monkeypatch):
    monkeypatch.setattr(outage, "HELD_CLICKS", 1000)
    monkeypatch.setattr(unstored, "HELD_BYTES", 100_000)
    with Station(settings(), tmp_path, live=True) as station:
        hear(station, 0, 50)
        with disk_full(station):
            hear(station, 50, 950)
        append_events(tmp_path, [{"topic": "log"}])
        station.finish()
    assert [event["effort_s"] for event in station.reader.events("bin")] == [300, 300, 300, 50]
    assert station.reader.heard() == [(at(0), at(950))]
    assert station.reader.clicks_kept_from_us() > at(600)
    assert {gone.topic for gone in station.reader.gone()} == {"clicks", "train"}
    assert_accounted_for(station.reader)


def test_numbers_are_not_reused_after_dying_on_a_full_disk(tmp_path):
    with pytest.raises(KeyboardInterrupt), Station(settings(), tmp_path, live=True) as station:
        hear(station, 0, 50)
        stored_seq = station.reader.last_seq()
        with disk_full(station):
            hear(station, 50, 100)
        published_seq = station.status()["last_seq"]
        raise KeyboardInterrupt
    with Station(settings(), tmp_path, live=True) as station:
        hear(station, 100, 110)
    assert next(station.reader.events(since=stored_seq))["seq"] == published_seq + 1 > stored_seq + 200
    assert_accounted_for(station.reader)


class SharedDisk:
    """A disk of 100 MB, of which a tenth is the reserve, as `shutil.disk_usage` reports it."""

    def __init__(self, folder, monkeypatch):
        self._folder, self.others_mb = folder, 0
        monkeypatch.setattr(shutil, "disk_usage", self._usage)

    def _usage(self, _path):
        return SimpleNamespace(total=100e6, free=max(0, 100e6 - self.others_mb * 1e6 - size(self._folder)))


def listen(station, clock, start_s, end_s):
    for stretch in heard(start_s, end_s):
        clock.now_s += 10
        station.take(stretch)
        station.commit()


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("left_mb", [0, 8])
def test_a_passing_shortage_costs_nothing(tmp_path, monkeypatch, left_mb, restarts):
    disk, clock = SharedDisk(tmp_path, monkeypatch), Clock()
    station = Station(settings(), tmp_path, live=True, clock=clock)
    listen(station, clock, 0, 400)
    clips = station.reader.clip_index()
    disk.others_mb = 100 - left_mb - size(tmp_path) / 1e6
    if restarts:
        station.close()
        station = Station(settings(), tmp_path, live=True, clock=clock)
    with station:
        listen(station, clock, 400, 420)
        disk.others_mb = 0
        listen(station, clock, 420, 460)
    assert station.reader.clip_index() == clips != []
    assert len(click_times(station.reader)) == sum(len(part.clicks) for part in heard(0, 460))
    assert (station.reader.gone(), station.reader.clicks_kept_from_us()) == ([], None)


@pytest.mark.parametrize(("left_mb", "helps"), [(9, True), (0.5, False)])
def test_a_lasting_shortage_drops_old_detail_only_if_that_helps(tmp_path, monkeypatch, left_mb, helps):
    monkeypatch.setattr(space, "SPARE_BYTES", 0)
    monkeypatch.setattr(space, "LOG_BYTES", 100_000)
    disk, clock = SharedDisk(tmp_path, monkeypatch), Clock()
    with Station(settings(), tmp_path, live=True, clock=clock) as station:
        listen(station, clock, 0, 700)
        disk.others_mb = 100 - left_mb - size(tmp_path) / 1e6
        for start_s in (700, 710, 720):
            listen(station, clock, start_s, start_s + 10)
            clock.now_s += space.LASTING_S
        assert (click_times(station.reader)[0] > at(60)) == helps
        assert station.store.keeps_detail == helps


def test_a_store_that_fills_its_own_disk_makes_room_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(space, "LOG_BYTES", 100_000)
    SharedDisk(tmp_path, monkeypatch).others_mb = 87
    with Station(settings(), tmp_path) as station:
        hear(station, 0, 1200)
        assert size(tmp_path) < 3.3e6
        assert station.store.keeps_detail
    assert click_times(station.reader)[0] > at(300)
