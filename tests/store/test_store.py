import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.service.station import Station
from clickwatch.store import reader as reading
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import StoreWriter, append_events
from clickwatch.values.clicks import Clicks
from clickwatch.values.errors import InputError
from clickwatch.values.output import Output
from stations import at, click_times, hear, heard, settings


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a store? #1 %20")
    with Station(settings("station=buoy"), folder) as station:
        hear(station, 0, 400)
        hear(station, 500, 700)
        station.finish()
    return StoreReader(folder)


def test_events_are_numbered_in_the_store_and_in_their_topic(store):
    events = list(store.events())
    assert [event["seq"] for event in events] == list(range(1, store.last_seq() + 1))
    for topic, count in store.topics().items():
        assert [event["topic_seq"] for event in events if event["topic"] == topic] == list(range(1, count + 1))
    assert {event["station"] for event in events} == {"buoy"}


@given(
    topics=st.lists(st.sampled_from(["", "bin", "type.", "t", "clicks", "encounter", "%", "none"]), max_size=3),
    since=st.integers(0, 3500),
    span=st.tuples(st.none() | st.integers(-10, 800).map(at), st.none() | st.integers(-10, 800).map(at)),
)
def test_a_selection_equals_filtering_everything(store, topics, since, span):
    def wanted(event):
        time_us = event["time_us"][0] if event["topic"] == "clicks" else event["start_us"]
        within = (span[0] or 0) <= time_us < (span[1] or 2**62)
        return within and event["seq"] > since and event["topic"].startswith(tuple(topics))

    selected = store.events(topics, since=since, start_us=span[0], end_us=span[1])
    assert list(selected) == list(filter(wanted, store.events()))


@given(start_s=st.floats(-10, 710), length_s=st.floats(0, 400))
def test_clicks_come_back_whole_for_any_range(store, start_s, length_s):
    span = at(start_s), at(start_s + length_s)
    given_clicks = Clicks.join([part.clicks for part in (*heard(0, 400), *heard(500, 700))]).between(*span)
    found = Clicks.join(list(store.clicks(*span)))
    for name in ("level_db", "time_us", "peak_hz"):
        assert np.array_equal(found.table[name], given_clicks.table[name])
    assert found.spectra.tobytes() == given_clicks.spectra.tobytes()
    assert found.waves.tobytes() == given_clicks.waves.tobytes()


def test_small_pages_give_the_same(store, monkeypatch):
    def everything():
        nodes = [(position, node.start_us, node.label) for position, node in store.placed_nodes()]
        return list(store.events(["bin", "type."])), nodes, click_times(store).tolist()

    whole = everything()
    monkeypatch.setattr(reading, "PAGE_BYTES", 1)
    assert everything() == whole


def test_nodes_spans_and_settings_are_kept(store):
    assert store.heard() == [(at(0), at(400)), (at(500), at(700))]
    assert store.settings()["station"] == "buoy"
    (node,) = store.nodes(at(300), at(600))
    assert np.isin(node.click_times_us, click_times(store, at(300), at(600))).all()
    assert node.spectrum_db.dtype == np.float32
    assert node.click_count > 1000


def test_a_run_is_recorded_when_the_settings_change(tmp_path):
    for start_s, name in enumerate(("a", "a", "b")):
        with Station(settings(f"station={name}"), tmp_path) as station:
            hear(station, 10 * start_s, 10 * start_s + 10)
    first, second = station.reader.runs()
    assert (first.first_seq, first.settings["station"], second.settings["station"]) == (1, "a", "b")
    assert second.first_seq == next(event["seq"] for event in station.reader.events() if event["station"] == "b")


def test_a_write_that_fails_leaves_nothing(tmp_path):
    with StoreWriter(tmp_path, settings()) as writer:
        with pytest.raises(AttributeError):
            writer.write(Output(events=[{"topic": "bin"}], heard=list(heard(0, 10)), nodes=[None]))
        assert (writer.reader.last_seq(), writer.reader.heard(), list(writer.reader.clicks())) == (0, [], [])
        assert writer.write(Output(events=[{"topic": "bin"}]))[0].seq == 1


def test_a_second_writer_is_refused_but_events_can_be_added(tmp_path):
    with Station(settings("station=buoy"), tmp_path) as station:
        with pytest.raises(InputError, match="in use"):
            Station(settings(), tmp_path)
        (added,) = append_events(tmp_path, [{"topic": "log", "time_us": at(0)}])
        hear(station, 0, 10)
    assert (added["seq"], added["station"]) == (1, "buoy")
    assert [event["topic"] for event in station.reader.events(until=2)] == ["log", "clicks"]


def test_a_store_is_read_where_nothing_can_be_written(store, tmp_path, monkeypatch):
    shutil.copy(store.folder / "clickwatch.sqlite", tmp_path)
    monkeypatch.setattr("os.access", lambda *_: False)  # Permissions do not bind root, who runs the tests in CI.
    assert list(StoreReader(tmp_path).events("bin")) == list(store.events("bin"))
    assert [file.name for file in tmp_path.iterdir()] == ["clickwatch.sqlite"]


def newer(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "format 99"),
        (lambda file: file.write_bytes(b"not a database" * 100), "damaged"),
        (lambda file: file.write_bytes(b""), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:100_000]), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_and_left_alone(store, tmp_path, spoil, message):
    file = tmp_path / "clickwatch.sqlite"
    shutil.copy(store.folder / file.name, file)
    spoil(file)
    before = file.read_bytes()
    for use in (lambda: list(StoreReader(tmp_path).events()), lambda: Station(settings(), tmp_path)):
        with pytest.raises(InputError, match=message):
            use()
    assert file.read_bytes() == before


@pytest.mark.parametrize("column", ["events.body", "nodes.body", "clicks.waves", "state.value"])
def test_a_damaged_record_is_one_line(store, tmp_path, column):
    shutil.copy(store.folder / "clickwatch.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "clickwatch.sqlite")) as db, db:
        db.execute("UPDATE {} SET {} = x'c1'".format(*column.split(".")))
    with pytest.raises(InputError, match="damaged"):
        reader = StoreReader(tmp_path)
        [*reader.events(), *reader.nodes(), *reader.clicks()]


def test_a_folder_that_is_no_store_is_named(tmp_path):
    with pytest.raises(InputError, match="not a clickwatch store"):
        StoreReader(tmp_path)
