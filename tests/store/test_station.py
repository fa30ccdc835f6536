import json
import time
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from clickwatch.detect.listener import Listener
from clickwatch.service.station import Station
from clickwatch.store import database
from clickwatch.store.evidence import Evidence
from clickwatch.store.numbers import Numbers
from clickwatch.store.writer import append_events
from clickwatch.values.errors import InputError
from clickwatch.values.nodes import Node
from clickwatch_replay.simulate import Scene
from stations import at, click_times, hear, heard, settings


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def whole_run(folder, end_s, **options):
    with Station(settings(), folder, **options) as station:
        hear(station, 0, end_s)
        station.finish()
    return list(station.reader.events())


@pytest.mark.parametrize("cut_s", [10, 150, 300, 310, 340])
def test_an_interrupted_run_resumes_to_the_same_events(tmp_path, cut_s):
    store, file = tmp_path / "store", tmp_path / "events.jsonl"
    with pytest.raises(KeyboardInterrupt), Station(settings(), store, jsonl=file) as station:
        hear(station, 0, cut_s)
        station.take(*heard(cut_s, cut_s + 10))
        raise KeyboardInterrupt
    text = file.read_bytes()
    file.write_bytes(
        text[:-2000] + bytes(1000) + text[-1000:-50]
    )  # The file is not synced, so a power cut may tear it.
    resumed, whole = whole_run(store, 400, jsonl=file), whole_run(tmp_path / "whole", 400)
    assert resumed == whole == lines(file)


def test_the_open_bin_is_finished_from_stored_clicks(tmp_path):
    with Station(settings(), tmp_path) as station:
        hear(station, 0, 100)
    with Station(settings(), tmp_path) as station:
        hear(station, 900, 910)
    (closed,) = station.reader.events("bin")
    assert (closed["effort_s"], closed["click_count"]) == (100, len(click_times(station.reader, at(0), at(100))))
    assert [(gap["start_us"], gap["end_us"]) for gap in station.reader.events("gap")][-1] == (at(100), at(900))
    assert any(event["final"] for event in station.reader.events("type."))


def test_earlier_audio_can_be_added_and_resumed(tmp_path):
    with Station(settings(), tmp_path) as station:
        hear(station, 600, 650)
        station.rewind()
        hear(station, 0, 50)
    with Station(settings(), tmp_path) as station:
        hear(station, 50, 100)
        station.finish()
    assert [(event["start_us"], event["effort_s"]) for event in station.reader.events("bin")] == [
        (at(600), 50),
        (at(0), 100),
    ]
    assert station.reader.heard() == [(at(0), at(100)), (at(600), at(650))]


def test_type_events_point_at_their_own_nodes_in_a_reopened_bin(tmp_path):
    with Station(settings(), tmp_path) as station:
        hear(station, 100, 150)
        station.rewind()
        hear(station, 0, 20)
        station.finish()
    finals = [(event["node"], event["click_count"]) for event in station.reader.events("type.") if event["final"]]
    assert finals == [(position, node.click_count) for position, node in station.reader.placed_nodes()]
    assert len(finals) == 2


def test_the_event_file_has_added_events_in_their_place(tmp_path):
    with Station(settings(), tmp_path, jsonl=tmp_path / "events.jsonl") as station:
        for start_s in (0, 10):
            hear(station, start_s, start_s + 10)
            append_events(tmp_path, [{"topic": "log", "text": 'a "pod"\n', "depth": float("inf")}])
    stored = [event | {"depth": None} if "depth" in event else event for event in station.reader.events()]
    assert lines(tmp_path / "events.jsonl") == stored


def test_another_stores_event_file_is_set_aside_and_any_other_file_is_kept(tmp_path):
    file = tmp_path / "events.jsonl"
    first = whole_run(tmp_path / "first", 30, jsonl=file)
    second = whole_run(tmp_path / "second", 10, jsonl=file)
    assert second == lines(file)
    whole_run(tmp_path / "deleted and made again", 20, jsonl=file)
    assert [lines(tmp_path / f"events.{number}.jsonl") for number in (1, 2)] == [first, second]
    file.write_text("field notes\n")
    with pytest.raises(InputError, match="does not hold events"):
        whole_run(tmp_path / "third", 10, jsonl=file)
    assert file.read_text() == "field notes\n"


def test_polling_stores_events_but_not_each_moment_of_silence(tmp_path):
    scene = Scene(seconds=2, rate=96_000)
    scene.dolphin(start_s=1.2)
    with Station(settings(), tmp_path) as station:
        for block in scene.blocks(0.2):
            time.sleep(0.05)
            station.feed(block)
            if block.end_us <= at(1):
                assert station.reader.heard() == []
        assert station.reader.checkpoint().heard_until_us >= at(1.6)
        assert station.reader.topics()["clicks"] >= 1


@pytest.mark.parametrize("block_s", [0.1, 7])
def test_each_type_gets_a_clip_of_the_real_audio(tmp_path, block_s):
    scene = Scene(seconds=28, rate=96_000)
    sources = [scene.dolphin("B", level_db=145), scene.dolphin("E", start_s=13, end_s=15)]
    evidence, listener, found = Evidence(clip_s=1), Listener(settings()), []
    for block in scene.blocks(block_s):
        evidence.add_audio(block)
        for stretch in listener.feed(block):
            evidence.add_heard(stretch)
            found += stretch.clicks.time_us.tolist()
    nodes = []
    for source in sources:
        times = np.array([time_us for time_us in found if np.abs(source.times_us - time_us).min() < 100])
        nodes.append(Node(at(0), len(times), 0, 0, np.empty(0), None, source.label, None, {}, times))
    clips, samples = evidence.clips(nodes, at(300)), scene.samples()[:, 0]
    assert [(clip.label, clip.recorded) for clip in clips] == [("B", True), ("E", True)]
    for clip, node in zip(clips, nodes, strict=True):
        first = round((clip.start_us - at(0)) * 0.096)
        assert np.array_equal(clip.samples, samples[first : first + 96_000])
        assert len(clip.click_times_us) >= 5
        assert np.isin(clip.click_times_us, node.click_times_us).all()


@pytest.mark.parametrize("with_audio", [True, False])
def test_a_stored_clip_is_loud_where_it_says_its_clicks_are(tmp_path, with_audio):
    scene = Scene(seconds=20, rate=96_000)
    scene.dolphin("B", ici_s=0.125)
    with Station(settings(), tmp_path) as station:
        for item in scene.blocks() if with_audio else heard(0, 20):
            (station.feed if with_audio else station.take)(item)
        station.finish()
    clip = station.reader.clip(at(0), "unknown")
    loudest_us = clip.start_us + np.abs(clip.samples).argmax() / 0.096
    assert clip.recorded == with_audio
    assert len(clip.click_times_us) >= 7
    assert np.abs(clip.click_times_us - loudest_us).min() < 100


def test_holding_gathers_events_before_storing_them(tmp_path):
    with Station(settings("store.hold_s=60"), tmp_path) as station:
        station.take(*heard(0, 10))
        time.sleep(0.5)
        station.poll()
        assert station.status()["last_seq"] == station.reader.last_seq() == 0
    assert station.reader.topics()["clicks"] == 50


def test_a_daemon_outlasts_a_program_that_keeps_the_database_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 0)
    with Station(settings(), tmp_path, live=True) as station, closing(database.connect(tmp_path, write=True)) as other:
        other.execute("BEGIN IMMEDIATE")
        hear(station, 0, 20)
        assert "locked" in station.status()["problems"][0]
    assert [event["seq"] for event in station.reader.events()] == list(range(1, station.status()["last_seq"] + 1))
    assert station.reader.heard() == [(at(0), at(20))]


def test_a_slow_append_and_an_impatient_daemon_share_no_number(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 0)
    store_numbers = Numbers.store

    def slowly(numbers, db):
        hear(station, 0, 10)
        store_numbers(numbers, db)

    with Station(settings(), tmp_path, live=True) as station, monkeypatch.context() as patch:
        patch.setattr(Numbers, "store", slowly)
        append_events(tmp_path, [{"topic": "log"}] * 2000)
    assert Counter(event["topic"] for event in station.reader.events(["log", "clicks"])) == {"log": 2000, "clicks": 50}
    assert station.reader.gone() == []


@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_store_taken_from_under_a_daemon_stops_it(tmp_path, whole_folder):
    store = tmp_path / "store"
    with pytest.raises(InputError, match="while in use"), Station(settings(), store, live=True):
        if whole_folder:
            store.rename(tmp_path / "collected")
        else:
            (store / database.FILE_NAME).unlink()
