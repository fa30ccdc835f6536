"""A damaged store is set aside, listening goes on, and `salvage` brings back what is readable."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from clickwatch.cli.main import clickwatch
from clickwatch.results.doubts import lost_results
from clickwatch.results.selection import Selection
from clickwatch.results.stations import open_stores, select
from clickwatch.service.station import Station
from clickwatch.store import integrity, reader, records
from clickwatch.store.database import FILE_NAME, DamagedStore, connect
from clickwatch.store.reader import StoreReader
from clickwatch.store.salvage import salvage
from clickwatch.store.set_aside import damaged_stores
from clickwatch.values.spans import holds
from live_rig import until
from stations import Clock, assert_accounted_for, at, click_times, hear, settings

SETTINGS = settings("station=buoy")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Two closed bins and an open one."""
    with Station(SETTINGS, tmp_path_factory.mktemp("sound"), live=True) as station:
        for start_s in (0, 300, 600):
            hear(station, start_s, start_s + 40)
    return station.reader


@pytest.fixture
def store(sound, tmp_path):
    return shutil.copytree(sound.folder, tmp_path / "store", ignore=shutil.ignore_patterns("ballast", "*.sqlite-*"))


def blank(folder, offset, size=4096):
    with (folder / FILE_NAME).open("r+b") as file:
        file.seek(offset, os.SEEK_END if offset < 0 else os.SEEK_SET)
        file.write(bytes(size))


def cut(folder):
    os.truncate(folder / FILE_NAME, (folder / FILE_NAME).stat().st_size - 4096)


def blank_event(folder, event):
    """Blank the page that holds it."""
    data = (folder / FILE_NAME).read_bytes()
    start = records.msgpack.packb(dict(list(event.items())[:3]))[1:]
    for at_byte in range(0, len(data), 1024):
        if start in data[at_byte : at_byte + 1024]:
            blank(folder, at_byte, 1024)


DAMAGE = {
    "last page blank": lambda folder: blank(folder, -4096),
    "cut short": cut,
    "old page blank": lambda folder: blank_event(folder, list(StoreReader(folder).events("clicks"))[50]),
    "header blank": lambda folder: blank(folder, 0),
}


def run(*arguments):
    result = CliRunner().invoke(clickwatch, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def wait_until_set_aside(station, clock):
    def is_set_aside():
        clock.now_s += 2
        station.poll()
        return station.store.replaced

    until(is_set_aside)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_daemon_sets_it_aside_and_the_record_is_whole_after_salvage(sound, store, tmp_path, damage):
    DAMAGE[damage](store)
    with Station(SETTINGS, store, live=True, clock=(clock := Clock())) as station:
        wait_until_set_aside(station, clock)
        hear(station, 900, 940)
        station.finish()
        status = station.status()
        assert status["store_id"] == StoreReader(store).store_id != sound.store_id
        assert "a damaged store was set aside" in status["problems"][0]
        assert next(station.reader.events())["seq"] > sound.last_seq()
        assert [event["folder"] for event in station.reader.events("set_aside")] == ["set-aside/0001"]
        assert_accounted_for(station.reader)
        assert "Earlier results are missing" in run("export", store, "--format", "csv", "--out", tmp_path / "part")
        assert "Salvaged" in run("salvage", store)
        assert station.status()["healthy"]
    assert "are missing" not in run("export", store, "--format", "csv", "--out", tmp_path / "whole")
    bins = pd.read_csv(tmp_path / "whole" / "bins.csv")
    assert bins["effort_s"].tolist()[:2] == [40, 40]
    assert bins["effort_s"].tolist()[-1] == 40
    all_clicks, row_clicks = len(click_times(sound)) + len(click_times(station.reader)), 80  # a page spoils its row
    assert len(pd.read_csv(tmp_path / "whole" / "clicks.csv")) >= all_clicks - 2 * row_clicks
    if damage == "old page blank":
        assert bins["effort_s"].tolist() == [40] * 4


def test_damage_that_appears_while_listening_is_found(store, monkeypatch):
    monkeypatch.setattr(integrity, "LEAST_REST_S", 0.05)
    monkeypatch.setattr(integrity, "REST_PER_CHECK", 1)
    with Station(SETTINGS, store, live=True, clock=(clock := Clock())) as station:
        hear(station, 640, 660)
        DAMAGE["old page blank"](store)
        wait_until_set_aside(station, clock)
        hear(station, 660, 700)
        station.finish()
    assert [event["effort_s"] for event in station.reader.events("bin")] == [60, 40]


def test_damage_that_stops_writing_loses_no_event(store, monkeypatch):
    def damaged(*_):
        raise DamagedStore(store, "database disk image is malformed")

    with Station(SETTINGS, store, live=True, clock=(clock := Clock())) as station:
        first_seq = station.reader.last_seq() + 1
        with monkeypatch.context() as patch:
            patch.setattr(station.store, "_write", damaged)
            hear(station, 640, 660)
        monkeypatch.setattr("clickwatch.store.outage.RETRY_S", 100)
        wait_until_set_aside(station, clock)
    assert [event["seq"] for event in station.reader.events()] == list(range(first_seq, station.reader.last_seq() + 1))
    assert station.reader.heard() == [(at(640), at(660))]


@pytest.mark.parametrize("renames", range(1, 4))
def test_a_kill_while_setting_aside_loses_nothing(store, monkeypatch, renames):
    cut(store)
    before, rename, done = (store / FILE_NAME).read_bytes(), Path.rename, []

    def dying(path, target):
        done.append(rename(path, target))
        if len(done) == renames:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", dying)
        Station(SETTINGS, store, live=True)
    with Station(SETTINGS, store, live=True) as station:
        assert len(list(station.reader.events("set_aside"))) == 1
    assert [(folder / FILE_NAME).read_bytes() for folder in damaged_stores(store)] == [before]


def test_salvage_sets_aside_a_store_that_no_daemon_has(sound, store, tmp_path):
    cut(store)
    with pytest.raises(DamagedStore, match="clickwatch salvage"):
        Station(SETTINGS, store)
    assert "so it is set aside" in run("salvage", store)
    assert "Salvaged" not in run("salvage", store)
    run("export", store, "--format", "csv", "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "bins.csv")["effort_s"].tolist() == [40, 40]


def test_a_store_of_which_nothing_is_left_is_still_part_of_the_record(store):
    os.truncate(store / FILE_NAME, 0)
    Station(SETTINGS, store, live=True).close()
    run("salvage", store)
    assert [(record.station, len(record.stores)) for record in select(open_stores(store))] == [("buoy", 2)]


def contents(store):
    nodes = [(node.start_us, node.spectrum_db.tolist()) for node in store.nodes()]
    clicks = [(each.table.tolist(), each.waves.tobytes()) for each in store.clicks()]
    return list(store.events()), repr(clicks), nodes, store.clip_keys(), store.heard(), store.runs(), store.files()


@pytest.mark.parametrize("kind", ["released", "killed"])
def test_a_sound_store_is_salvaged_whole(tmp_path, kind):
    if kind == "released":
        shutil.unpack_archive(Path(__file__).parents[1] / "released" / "format-1.zip", tmp_path)
    else:
        with Station(SETTINGS, tmp_path / "open") as station:
            station.store.add_files([records.AudioFile("a.wav", 0, at(0), at(20), 1, 96_000, 7)])
            hear(station, 0, 20)
            shutil.copytree(tmp_path / "open", tmp_path / "store")  # with all of it still in the log
    found = salvage(tmp_path / "store", tmp_path / "out")
    assert (found.lost, found.doubtful) == ({}, [])
    assert contents(StoreReader(tmp_path / "out")) == contents(StoreReader(tmp_path / "store"))


@examples(max_examples=25)
@given(place=st.floats(0, 1) | st.floats(0, 0.03), noise=st.none() | st.randoms(use_true_random=True))
def test_any_bad_page_is_found_and_costs_little(sound, tmp_path_factory, place, noise):
    folder = tmp_path_factory.mktemp("spoilt")
    data = bytearray((sound.folder / FILE_NAME).read_bytes())
    first = round(place * (len(data) // 1024 - 1)) * 1024
    data[first : first + 1024] = noise.randbytes(1024) if noise else bytes(1024)
    (folder / FILE_NAME).write_bytes(data)
    try:
        with closing(connect(folder)) as db:
            integrity.check(db, folder)
        assert list(StoreReader(folder).events()) == list(sound.events())  # it was a free page
    except DamagedStore:
        pass
    salvage(folder, folder / "out")
    saved, events = StoreReader(folder / "out"), {event["seq"]: event for event in sound.events()}
    kept = [event for event in saved.events() if event["topic"] != "doubt"]
    assert all(event == events[event["seq"]] for event in kept)
    assert len(kept) > len(events) - 12
    assert set(click_times(saved)) <= set(click_times(sound))
    assert len(click_times(saved)) > 0.9 * len(click_times(sound))
    assert all(holds(saved.heard(), at(seconds)) for seconds in (1, 339))
    assert_accounted_for(saved)


def test_a_bin_whose_types_were_lost_is_in_doubt(sound, store, tmp_path):
    blank_event(store, next(event for event in sound.events("type.", start_us=at(300)) if event["final"]))
    found = salvage(store, tmp_path / "out")
    assert any(topic.startswith("type.") for topic in found.lost)
    assert holds([doubt[:2] for doubt in lost_results(Selection(StoreReader(tmp_path / "out")))], at(310))


@pytest.mark.parametrize(
    ("module", "name"), [(sqlite3, "connect"), (reader, "checkpoint_of"), (reader, "Node"), (records, "Clicks")]
)
@pytest.mark.parametrize("bug", [TypeError, ValueError, KeyError])
def test_a_bug_is_not_taken_for_damage(store, monkeypatch, module, name, bug):
    def faulty(*_, **__):
        raise bug

    monkeypatch.setattr(module, name, faulty)
    with pytest.raises(bug):
        Station(SETTINGS, store, live=True).close()
        list(StoreReader(store).nodes())
    assert damaged_stores(store) == []
