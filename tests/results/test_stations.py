"""Several stores: one record for each station."""

import shutil

import numpy as np
import pandas as pd
import pytest

from clickwatch import TABLES, InputError, open_store
from clickwatch.store.writer import append_events
from clickwatch.vessel.log import sighting_event
from made_store import add_bin, at, correct, encounter

CLICKS = 1 + np.arange(50) * 0.1
BINS = [(0, {"B": CLICKS}), (300, {"E": CLICKS, "B": 20 + CLICKS}), (1800, {}), (7200, {"B": CLICKS})]


def fill(folder, bins):
    for start_s, types in bins:
        add_bin(folder, start_s, types=types)
        if "E" in types:
            correct(folder, start_s, "E", "F")
            append_events(folder, [sighting_event(at(start_s), "Grampus")])


def assert_same_tables(one, other):
    for name in TABLES:
        pd.testing.assert_frame_equal(one.table(name), other.table(name), obj=name)


@pytest.mark.parametrize("owners", ["aabb", "baba", "abca"])
def test_a_stations_stores_give_the_tables_of_one_store(tmp_path, owners):
    fill(tmp_path / "whole", BINS)
    for owner, one in zip(owners, BINS, strict=True):
        fill(tmp_path / owner, [one])
    assert_same_tables(open_store([tmp_path / owner for owner in owners]), open_store(tmp_path / "whole"))


def test_a_backup_beside_its_store_counts_once(tmp_path):
    fill(tmp_path / "store", BINS[:2])
    shutil.copytree(tmp_path / "store", tmp_path / "backup")
    fill(tmp_path / "store", BINS[2:])
    assert_same_tables(open_store(tmp_path / "backup", tmp_path / "store"), open_store(tmp_path / "store"))


def test_a_bin_that_two_stores_share_keeps_each_ones_clusters_and_corrections(tmp_path):
    add_bin(tmp_path / "a", 0, 100, {"B": CLICKS})
    add_bin(tmp_path / "b", 100, 200, {"B": CLICKS[:30]})
    correct(tmp_path / "b", 100, "B", "E")
    both = open_store(tmp_path / "b", tmp_path / "a")
    assert both.table("bins")[["effort_s", "types"]].values.tolist() == [[300, "B E"]]
    assert both.table("clicks").label.value_counts().to_dict() == {"B": 50, "E": 30}


def test_two_stores_discoveries_are_neither_mixed_nor_called_absent(tmp_path):
    for name, start_s in (("a", 0), ("b", 3600)):
        add_bin(tmp_path / name, start_s)
        append_events(tmp_path / name, [{"topic": "discovery", "label": "auto-1", "start_us": at(start_s)}])
        add_bin(tmp_path / name, start_s + 300, types={"auto-1": CLICKS})
    both = open_store(tmp_path / "a", tmp_path / "b")
    assert both.table("clicks").label.value_counts().to_dict() == {"auto-1": 50, "auto-1_2": 50}
    assert list(both.table("presence", types="auto-1").status) == ["present", "possible"]


def test_an_encounter_that_a_store_left_open_ends_with_its_audio(tmp_path):
    add_bin(tmp_path / "a", 0, types={"B": CLICKS})
    append_events(tmp_path / "a", [encounter(1, None)])
    add_bin(tmp_path / "b", 7200)
    (row,) = open_store(tmp_path / "a", tmp_path / "b").table("encounters").itertuples()
    assert (row.end_us, row.truncated) == (at(300), True)


def test_every_table_says_its_station(tmp_path):
    for name in ("north", "south"):
        add_bin(tmp_path / name, 0, types={"B": CLICKS}, station=name)
    both = open_store(tmp_path / "north", tmp_path / "south")
    assert all("station" in both.table(name) for name in TABLES)
    assert both.table("clicks").station.value_counts().to_dict() == {"north": 50, "south": 50}
    names = [path.name for path in both.export(tmp_path / "out", "raven")]
    assert names == ["north_trains.selections.txt", "south_trains.selections.txt"]
    with pytest.raises(InputError, match="cannot hold 2 stations"):
        both.export(tmp_path / "x.selections.txt")


def test_recorders_that_kept_one_name_stay_apart(tmp_path):
    add_bin(tmp_path / "north", 0, types={"B": CLICKS})
    add_bin(tmp_path / "south", 0, types={"B": 0.03 + CLICKS})
    bins = open_store(tmp_path / "north", tmp_path / "south").table("bins")
    assert bins[["station", "effort_s"]].values.tolist() == [["reef 1 (north)", 300], ["reef 1 (south)", 300]]
