import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clickwatch
from clickwatch.exports.batches import of_rows
from clickwatch.exports.tables import Table
from clickwatch.results.labels import Label, Labels
from clickwatch.results.selection import Overlaps
from clickwatch.settings import Settings
from clickwatch.settings.load import load_settings
from clickwatch.store.library_file import library_bytes
from clickwatch.store.writer import StoreWriter, append_events
from clickwatch.types.library import Library, Template
from clickwatch.values.nodes import Node
from clickwatch.values.output import Output
from clickwatch.vessel.log import effort_event, sighting_event
from made_clicks import hump
from made_deployment import type_event
from made_store import add_bin, at, bin_event, correct, encounter, relabel, train


def table(store, name, **selection):
    return clickwatch.open_store(store).table(name, **selection)


def rows(store, name, columns, **selection):
    frame = table(store, name, **selection)[columns.split()].astype(object)
    return list(map(tuple, frame.where(frame.notna(), None).values))


def test_clicks_carry_their_type_and_train(store):
    clicks = table(store, "clicks")
    assert clicks.time_us.is_monotonic_increasing
    assert clicks.label.fillna("none").value_counts().to_dict() == {"B": 100, "E": 40, "noise": 30, "none": 2}
    assert clicks.train_id.value_counts().to_dict() == {at(1): 50, at(312): 50, at(2.03): 40, at(100): 30}
    assert clicks.time_utc[0] == pd.Timestamp("2024-06-01T00:00:01Z")


def test_a_range_holds_what_overlaps_it(store):
    span = {"start": at(313), "end": at(314)}
    assert list(table(store, "clicks", **span).time_us) == [at(313 + k / 10) for k in range(10)]
    assert rows(store, "trains", "start_us click_count peak_hz", **span) == [(at(312), 30, 30_000)]
    assert rows(store, "bins", "start_us types", **span) == [(at(300), "B")]
    assert rows(store, "encounters", "start_us types", **span) == [(at(1), "B E")]


def test_a_type_keeps_all_the_effort(store):
    assert len(table(store, "clicks", types="E")) == 40
    assert rows(store, "trains", "label", types="E") == [("E",)]
    assert rows(store, "bins", "effort_s type_click_count", types="E") == [(300, 40), (300, 0), (300, 0), (300, 0)]
    assert len(table(store, "encounters", types="E")) == 1
    assert table(store, "encounters", types="noise").empty


def test_counts_of_a_type_come_from_its_bins(store):
    append_events(store, [{"topic": "animals", "start_us": at(s), "end_us": at(s + 3), "count": 2} for s in (3, 312)])
    assert len(table(store, "counts")) == 2
    assert rows(store, "counts", "start_us count", types="E") == [(at(3), 2)]


def test_amended_labels_reach_every_table(store):
    add_bin(store, 600, types={"unknown": np.arange(50) * 0.1})
    track = {"topic": "track", "id": 7, "start_us": at(600), "end_us": at(605), "final": True, "label": "unknown"}
    track |= {"bearings_deg": [10, 20], "port": None, "starboard": None}
    linked = train(np.array([at(600), at(600.1)]), 1) | {"track_id": 7}
    append_events(store, [track, linked, sighting_event(at(610), "Risso's dolphin"), encounter(600, 605)])
    relabel(store, 600, 0, "C")
    correct(store, 600, "C", "D")
    for name in ("clicks", "trains", "types", "tracks"):
        assert set(rows(store, name, "label automatic corrected", types="D")) == {("D", "C", "D")}
        assert table(store, name, types=["C", "unknown"]).empty
    assert rows(store, "encounters", "types", types="D") == [("D",)]
    assert rows(store, "log", "types_heard") == [("D",)]
    assert rows(store, "presence", "status bins_corrected", types="D")[0] == ("present", 1)


def test_a_correction_outlasts_relabelling_until_it_is_taken_back():
    def correction(label, corrected):
        return {"topic": "correction", "start_us": 0, "label": label, "corrected": corrected}

    labels = Labels(
        [correction("A", "B"), {"topic": "relabel", "start_us": 0, "node": 0, "label": "C", "certainty": 1}]
    )
    assert labels.of(0, 0, "A") == Label("B", "C", "B", 1)
    assert labels.of(0, 1, "E", 0.5) == Label("E", "E", None, 0.5)
    labels.update([correction("C", "C"), correction(None, "F")])
    assert (labels.of(0, 0, "A").label, labels.missed) == ("C", {(0, "F")})
    labels.update([correction(None, None)])
    assert labels.missed == set()
    labels.update([correction("unknown", "G") | {"node": 3}])
    assert [labels.of(0, node, "unknown").label for node in (2, 3)] == ["unknown", "G"]


def test_a_type_that_a_person_added_is_present_under_its_name(store):
    correct(store, 3600, None, "E")
    append_events(store, [{"topic": "naming", "label": "E", "name": "shelf", "species": "Stenella"}])
    assert rows(store, "types", "automatic corrected name species", start=at(3600)) == [
        (None, "E", "shelf", "Stenella")
    ]
    assert rows(store, "presence", "status", types="E")[1] == ("present",)


def test_a_machines_train_stays_noise_among_an_animals_clicks(store):
    append_events(store, [train(np.array([at(1.5), at(2.5)]), 1, "noise")])
    assert rows(store, "trains", "label", types="noise") == [("noise",), ("noise",)]


def test_presence_tells_quiet_from_deaf_from_masked(store):
    assert rows(store, "presence", "status present effort_s bins_present click_count", types="B") == [
        ("present", True, 600, 2, 100),
        ("absent", False, 300, 0, 0),
        ("not_listening", None, 0, None, None),
        ("masked", None, 300, 0, 0),
    ]
    assert rows(store, "presence", "label click_count", end=at(1)) == [("(any)", 140), ("B", 100), ("E", 40)]
    assert rows(store, "presence", "status", types="B", start=at(7300), end=at(7400)) == [("not_listening",)]


def test_a_type_in_the_library_that_was_never_heard_is_absent(store):
    member = Node(0, 100, 10e3, 46e3, hump(), 0.1, "unknown", None)
    with StoreWriter(store, Settings()) as writer:
        writer.begin_run(library_bytes(Library((Template("C", (member,), "Pseudorca"),))))
        writer.write(Output())
    assert rows(store, "presence", "status species", types="C")[0] == ("absent", "Pseudorca")


def test_a_type_is_not_absent_from_clicks_that_were_never_compared_with_it(tmp_path):
    clicks = np.arange(50) * 0.1
    add_bin(tmp_path, 0, types={"unknown": clicks})
    append_events(tmp_path, [{"topic": "discovery", "label": "auto-1", "start_us": at(3600)}])
    for hour, label in enumerate(["auto-1", "unknown", "B", "unknown"], 1):
        add_bin(tmp_path, 3600 * hour, types={label: clicks})

    def statuses(label):
        return " ".join(table(tmp_path, "presence", types=label).status)

    assert statuses("auto-1") == "possible present absent absent absent"
    relabel(tmp_path, 4 * 3600, 0, "T1")
    add_bin(tmp_path, 5 * 3600, types={"unknown": clicks})
    assert statuses("T1") == "absent absent absent absent present possible"


def test_a_train_with_too_few_clicks_for_a_type_is_not_absence(store):
    append_events(store, [bin_event(at(3900), click_count=9, max_animals=1), encounter(3910, 3911)])
    assert rows(store, "presence", "label status", start=at(3600), end=at(7200))[0] == ("(any)", "possible")


def test_types_corrected_to_noise_are_absent(store):
    for start_s, label in ((0, "B"), (0, "E"), (300, "B")):
        correct(store, start_s, label, "noise")
    assert set(rows(store, "presence", "status", end=at(3600))) == {("absent",)}


def test_a_bin_cut_by_a_restart_is_one_row(tmp_path):
    add_bin(tmp_path, 0, 100, {"B": np.arange(30) * 0.1})
    add_bin(tmp_path, 100, 150, {"B": np.arange(40) * 0.1}, masked_s=5)
    correct(tmp_path, 100, "B", "E")
    assert rows(tmp_path, "bins", "start_us effort_s masked_s click_count types") == [(at(0), 250, 5, 70, "E B")]
    assert rows(tmp_path, "presence", "bins_heard bins_present click_count")[0] == (1, 1, 70)
    assert len(table(tmp_path, "clicks", types="E")) == 40


@pytest.mark.filterwarnings("ignore:Nothing was listened to")
def test_gaps_are_what_is_still_unheard(store):
    gap = {"topic": "gap", "start_us": at(600), "end_us": at(3600), "final": True, "cause": "duty cycle"}
    append_events(store, [gap, gap | {"start_us": at(11_100), "end_us": None, "final": False, "cause": "dead input"}])
    add_bin(store, 600)
    assert rows(store, "gaps", "start_us end_us cause") == [
        (at(900), at(3600), "duty cycle"),
        (at(3900), at(10_800), "no audio"),
        (at(11_100), None, "dead input"),
    ]
    assert rows(store, "gaps", "cause", start=at(20_000)) == [("dead input",)]


def test_an_open_encounter_has_no_end(store):
    append_events(store, [encounter(10_900, None)])
    assert rows(store, "encounters", "end_us final") == [(at(316.9), True), (None, False)]


def test_the_log_shows_sightings_beside_what_was_heard(store):
    sightings = [sighting_event(at(seconds), "Grampus", 4) for seconds in (50, 3700, 8000)]
    append_events(store, [*sightings, effort_event(at(10), True)])
    assert rows(store, "log", "entry group_size types_heard listening") == [
        ("on effort", None, None, None),
        ("sighting", 4, "B E", True),
        ("sighting", 4, None, True),
        ("sighting", 4, None, False),
    ]


def test_a_sighting_in_an_open_bin_shows_the_provisional_types_that_were_not_withdrawn(store):
    early = [("A", 500, False), ("A", 0, True), ("B", 100, False), ("noise", 900, False), ("E", 300, False)]
    events = [type_event(at(9000), label, final=False, click_count=n, retracted=gone) for label, n, gone in early]
    append_events(store, [*events, sighting_event(at(9010), "Grampus")])
    assert rows(store, "log", "types_heard") == [("E B",)]


def test_without_its_trains_an_encounter_is_kept_or_dropped_whole(tmp_path):
    for start_s, labels in ((0, "BE"), (3600, "B")):
        typed = [type_event(at(start_s), label, node=node) for node, label in enumerate(labels)]
        append = [bin_event(at(start_s), max_animals=2), *typed, encounter(start_s + 1, start_s + 50)]
        with StoreWriter(tmp_path, load_settings(overrides=["calibration.full_scale_db=165"])) as writer:
            writer.write(Output(events=append))
        correct(tmp_path, start_s, "B", "noise")
    assert rows(tmp_path, "encounters", "start_us types") == [(at(1), "E")]
    assert rows(tmp_path, "bins", "max_animals") == [(2,), (0,)]


def test_an_encounter_splits_where_its_middle_becomes_noise(tmp_path):
    for start_s in (0, 600, 1200):
        add_bin(tmp_path, start_s, types={"B": 1 + np.arange(50) * 0.1})
    append_events(tmp_path, [encounter(1, 1205.9)])
    correct(tmp_path, 600, "B", "noise")
    expected = [(at(1), at(5.9), 50), (at(1201), at(1205.9), 50)]
    assert rows(tmp_path, "encounters", "start_us end_us click_count") == expected
    assert rows(tmp_path, "encounters", "start_us end_us click_count", start=at(600)) == expected[1:]


def test_an_open_encounter_stays_open_while_it_has_an_animals_train(tmp_path):
    for start_s in (0, 300):
        add_bin(tmp_path, start_s, types={"B": 1 + np.arange(50) * 0.1})
    append_events(tmp_path, [encounter(1, None)])
    correct(tmp_path, 0, "B", "noise")
    assert rows(tmp_path, "encounters", "start_us end_us") == [(at(301), None)]
    correct(tmp_path, 300, "B", "noise")
    assert table(tmp_path, "encounters").empty


@pytest.mark.parametrize("name", ["clicks", "trains", "types", "bins"])
def test_page_size_changes_nothing(store, monkeypatch, name):
    whole = table(store, name)
    monkeypatch.setattr("clickwatch.store.reader.PAGE_MERGED_EVENTS", 1)
    monkeypatch.setattr("clickwatch.store.reader.PAGE_BYTES", 1)
    monkeypatch.setattr("clickwatch.exports.batches.BATCH_ROWS", 1)
    chunks = list(clickwatch.open_store(store).chunks(name))
    assert len(chunks) > 1
    pd.testing.assert_frame_equal(pd.concat(chunks, ignore_index=True), whole)


def test_a_misspelt_column_fails():
    with pytest.raises(KeyError, match="efort_s"):
        Table("bin", list, "bin", "start_utc efort_s")
    with pytest.raises(KeyError, match="types"):
        next(of_rows([{"tpyes": ["B"]}], Table("bin", list, "bin", "types").own_schema))


spans = st.lists(st.tuples(st.integers(0, 50), st.integers(1, 20))).map(sorted)


@given(spans, spans)
def test_joining_streams_finds_every_overlap(stored, asked):
    held = [{"start_us": start, "end_us": start + length} for start, length in stored]
    overlaps = Overlaps(held)
    for start, length in asked:
        wanted = [row for row in held if row["start_us"] < start + length and row["end_us"] > start]
        assert overlaps.over(start, start + length) == wanted
