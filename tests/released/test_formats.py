"""What users stored with a released format must open, whole, in every later version.

Each `format-N.zip` is kept as it is for ever. When the format changes, run this file as a script to add the next.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch.store.library_file import read_library
from clickwatch.store.reader import StoreReader
from clickwatch.values.time import BIN_US
from clickwatch_replay.simulate import START_US, Scene

BINS = 11
SETTINGS = load_settings(overrides=["station=fixture", "calibration.full_scale_db=165", "store.clip_s=0.1"])


def run(*arguments):
    result = CliRunner().invoke(clickwatch, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def hear(station, number):
    scene = Scene(seconds=4, rate=96_000, start_us=START_US + number * BIN_US, seed=number)
    scene.dolphin("E")
    for block in scene.blocks():
        station.feed(block)


def make(folder):
    """A store with a discovered type, a sighting and a bin left open, its events, and a library."""
    with Station(SETTINGS, folder / "store") as station:
        for number in range(BINS + 1):
            hear(station, number)
    run("log", "sighting", "--store", folder / "store", "Stenella", "--at", "2024-06-01T12:00:02Z")
    run("train", folder / "store", "--out", folder / "library.json")
    run("export", folder / "store", "--format", "jsonl", "--out", folder / "events.jsonl")


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.zip")), ids=lambda file: file.stem)
def released(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_the_store_opens_whole(released):
    store = StoreReader(released / "store")
    events = [json.loads(line) for line in (released / "events.jsonl").read_text().splitlines()]
    assert list(store.events()) == events
    published = [event for event in events if event["topic"] == "clicks"]
    levels = {
        time: level for event in published for time, level in zip(event["time_us"], event["level_db"], strict=True)
    }
    stored = {int(row["time_us"]): row["level_db"] for clicks in store.clicks() for row in clicks.table}
    assert [stored[time] for time in levels] == pytest.approx(list(levels.values()), abs=0.01)
    assert [round(node.modal_ici_s, 1) for node in store.nodes()] == [0.1] * BINS
    assert [len(store.clip(*key).samples) for key in store.clip_index()] == [9_600] * BINS


def test_the_store_exports_and_reports(released):
    run("export", released / "store", "--format", "csv", "--out", released / "tables")
    run("report", released / "store", "--out", released / "report.html")
    assert len((released / "tables" / "bins.csv").read_text().splitlines()) > BINS
    assert "Stenella" in (released / "report.html").read_text()


@pytest.mark.parametrize(("library", "label"), [(None, "auto-1"), ("library.json", "T1")])
def test_a_station_carries_on_in_it(released, library, label):
    with Station(SETTINGS, released / "store", library and read_library(released / library)) as station:
        hear(station, BINS + 1)
        station.finish()
    assert station.summary.events["bin"] == 2
    assert station.summary.types == {label: 2}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        shutil.make_archive(str(Path(__file__).with_name(f"format-{sys.argv[1]}")), "zip", scratch)
