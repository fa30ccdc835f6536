import csv
import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clickwatch
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import StoreWriter, append_events
from clickwatch.vessel.log import sighting_event
from made_store import add_bin, at, correct


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def test_a_folder_gets_every_table_and_they_agree(store, export):
    export(store, "--format csv --out tables")
    export(store, "--format parquet --out tables")
    for name in clickwatch.TABLES:
        frame = clickwatch.open_store(store).table(name)
        text = pd.read_csv(f"tables/{name}.csv", dtype=frame.dtypes[~frame.columns.str.endswith("_utc")].to_dict())
        for column in frame.filter(like="_utc"):
            text[column] = pd.to_datetime(text[column], utc=True)
        for read in (text, pd.read_parquet(f"tables/{name}.parquet")):
            pd.testing.assert_frame_equal(read.astype(frame.dtypes), frame)


def test_a_file_gets_the_table_asked_for_or_named_or_the_clicks(store, export):
    assert "172 clicks rows" in export(store, "--format CSV --out x.csv").stderr
    export(store, "--out bins.csv")
    export(store, "--out deep/y.csv --table types --type B,E --start 2024-06-01T02:00+02:00 --end 2024-06-01T00:05")
    assert [len(read_csv(name)) for name in ("x.csv", "bins.csv", "deep/y.csv")] == [172, 4, 2]
    assert read_csv("x.csv")[0]["time_utc"] == "2024-06-01T00:00:01.000000Z"
    export(store, "--out Reef_Bins-2024.csv")
    export(store, "--out tables")
    for same in (Path("Reef_Bins-2024.csv"), Path("tables/bins.csv"), Path("bins.csv")):
        assert export(store, "--table bins --out -").stdout == same.read_text()
    for name, table in (("hourly_presence", "presence"), ("reef-daily", "daily"), ("error_rates", "error_rates")):
        assert f" {table} row" in export(store, f"--out {name}.csv").stderr
    assert "selections to" in export(store, "--out reef.selections.txt").stderr


def test_a_range_with_nothing_in_it_is_explained(store, export):
    assert "end is left out" in export(store, "--out x.csv --start 2024-06-01 --end 2024-06-01").stderr
    assert "store runs from 2024-06-01 00:00:00Z" in export(store, "--out x.csv --start 2025-01-01").stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out x.csv --table bins --table types", "give a folder"),
        ("--out x.txt", "formats"),
        ("--out x.csv --format parquet", "its name says"),
        ("--out x.csv.gz --format csv", "its name says"),
        ("--out take.WAV --format raven", "its name says"),
        ("--out x.csv --start 01/02/2024", "is not a time"),
        ("--out x.csv --start 2024-06-02 --end 2024-06-01", "after the end"),
        ("--out x.txt --format raven --table bins", "not for raven"),
        ("--out x.csv --organization NEFSC", "Makara"),
        ("--out x.csv --format makara --source B=", "no sound source"),
        ("--out store/clickwatch.sqlite --format jsonl", "store's own"),
        ("--out store/clickwatch.sqlite-wal --format csv", "store's own"),
        ("--out store/unstored --format jsonl", "store's own"),
        ("--out - --format tpws", "set of files"),
        ("--out link.csv", "store's own"),
        ("--out link.csv/x.csv", "cannot write"),
    ],
)
def test_mistakes_are_named_and_change_nothing(store, export, options, cause):
    Path("link.csv").symlink_to(store / "clickwatch.sqlite")
    before = (store / "clickwatch.sqlite").read_bytes()
    (line,) = export(store, options, status=1).stderr.splitlines()
    assert cause in line
    assert (store / "clickwatch.sqlite").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["link.csv", "store"]


def test_a_failed_export_leaves_the_one_before(store, export, monkeypatch):
    export(store, "--format csv --out tables")
    before = {path: path.read_bytes() for path in Path("tables").iterdir()}
    add_bin(store, 600, strays=[1])
    synced = []

    def fill_disk(descriptor):
        synced.append(descriptor)
        if len(synced) == 3:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_disk)
    assert "buzzes.csv: No space" in export(store, "--format csv --out tables", status=1).stderr
    assert {path: path.read_bytes() for path in Path("tables").iterdir()} == before


def test_a_pipe_is_written_to_and_not_replaced(store, export):
    os.mkfifo("pipe")
    reading = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    export(store, "--format csv --table bins --out pipe")
    assert os.read(reading, 9) == b"start_utc"
    os.close(reading)


def test_users_text_stays_text(store, export):
    texts = ["=1+1", "@SUM(A1)", "-2", "a;=1+1", 'Grampus, "big" é']
    append_events(store, [sighting_event(at(5), text) for text in texts])
    export(store, "--out log.csv")
    export(store, "--out log.parquet")
    assert [row["species"] for row in read_csv("log.csv")] == ["'=1+1", "'@SUM(A1)", "'-2", "a;'=1+1", texts[-1]]
    assert list(pd.read_parquet("log.parquet").species) == texts


def test_an_empty_result_is_a_valid_file(store, export, tmp_path):
    StoreWriter(tmp_path / "new", Settings()).close()
    for source, options in (("new", ""), (store, "--start 2030-01-01")):
        for kind in ("csv", "parquet", "jsonl", "makara --organization NEFSC", "geojson"):
            export(source, f"--format {kind} --out out/ {options}")
        for name in clickwatch.TABLES:
            text, binary = pd.read_csv(f"out/{name}.csv"), pd.read_parquet(f"out/{name}.parquet")
            assert text.empty and binary.empty and list(text) == list(binary) != []
        assert pd.read_csv("out/detections.csv").empty
        assert Path("out/events.jsonl").read_text() == ""
        assert json.loads(Path("out/survey.geojson").read_text())["features"] == []


def test_a_misspelt_type_is_pointed_out_and_never_called_absent(store, export):
    assert "no type b; it has B, E, noise" in export(store, "--out x.csv --type b").stderr
    export(store, "--out presence.csv --type b")
    export(store, "--out makara.csv --format makara --organization NEFSC --type b")
    assert read_csv("x.csv") == read_csv("presence.csv") == read_csv("makara.csv") == []


def test_jsonl_is_the_events_again(store, export):
    def lines(options):
        return list(map(json.loads, export(store, f"--format jsonl --out - {options}").stdout.splitlines()))

    assert lines("") == list(StoreReader(store).events())
    assert [event["topic"] for event in lines("--start 2024-06-01T01:00")] == ["bin", "bin"]
    correct(store, 0, "E", "F")
    labelled = [(event["topic"], event["label"]) for event in lines("--type F") if "label" in event]
    assert labelled == [("type.E.", "F"), ("train", "F")]


@pytest.mark.parametrize("kind", ["csv", "raven", "tpws"])
def test_memory_does_not_grow_with_the_store(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("clickwatch.exports.tpws.FILE_CLICKS", 10_000)
    monkeypatch.setattr("clickwatch.store.reader.PAGE_BYTES", 100_000)  # so that a small store fills its pages
    monkeypatch.setattr("clickwatch.store.reader.PAGE_MERGED_EVENTS", 8)
    for number in range(24):
        add_bin(tmp_path, 300 * number, types={"B": np.arange(4000) * 0.01})
    peaks = []
    for bins in (1, 8, 24):  # the first only imports
        tracemalloc.start()
        clickwatch.open_store(tmp_path).export(f"{tmp_path}/out{bins}/", kind, end=at(300 * bins))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]
