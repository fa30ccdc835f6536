"""What users stored with a released format must open, whole, in every later version.

Each `format-N.zip` is kept as it is for ever. When the format changes, run this file as a script to add the next.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch.store.database import connect
from clickwatch.store.library_file import read_library
from clickwatch.store.migration import FORMAT_VERSION, format_of
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import StoreWriter
from clickwatch.values.clicks import Clicks
from clickwatch.values.output import Output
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


def contents(folder):
    store = StoreReader(folder)
    clicks = [(each.table.tolist(), each.spectra.tobytes()) for each in store.clicks()]
    return list(store.events()), repr(clicks), [node.spectrum_db.tolist() for node in store.nodes()], store.heard()


def test_reading_changes_nothing_and_needs_no_room(released, monkeypatch):
    for extra in (released / "store").glob("*.sqlite-*"):
        extra.unlink()
    before = {file.name: file.read_bytes() for file in (released / "store").iterdir()}
    monkeypatch.setattr(os, "access", lambda *_: False)  # as on read-only media, which root cannot be given
    assert len(contents(released / "store")[0]) > BINS
    assert {file.name: file.read_bytes() for file in (released / "store").iterdir()} == before


def test_old_and_new_clicks_are_read_together(released):
    old = Clicks.join(list(StoreReader(released / "store").clicks()))
    with Station(SETTINGS, released / "store") as station:
        hear(station, BINS + 1)
    tables = np.concatenate([each.table for each in station.reader.clicks()])
    assert tables["time_us"][: len(old)].tolist() == old.time_us.tolist()
    assert len(tables) > len(old)
    assert not tables["echo"][: len(old)].any()


STOPPED_AT = """
import os, sys
from clickwatch.settings import Settings
from clickwatch.store.writer import StoreWriter
from clickwatch.values.output import Output

with StoreWriter(sys.argv[1], Settings()) as store:
    output = Output(store.reader.checkpoint())
    if sys.argv[2] == "full":
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))
    else:
        store._db.set_trace_callback(lambda sql: sys.argv[2] in sql and os._exit(9))
    store.write(output)
"""


@pytest.mark.parametrize("moment", ["ALTER TABLE frames", "user_version =", "COMMIT", "full"])
def test_a_migration_that_is_cut_short_spoils_nothing(tmp_path, moment):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    before = contents(tmp_path / "store")
    stopped = subprocess.run([sys.executable, "-c", STOPPED_AT, tmp_path / "store", moment], capture_output=True)
    assert stopped.returncode == 9 or b"StoreError" in stopped.stderr
    assert contents(tmp_path / "store") == before
    with StoreWriter(tmp_path / "store", SETTINGS) as store:
        store.write(Output(store.reader.checkpoint()))
    assert contents(tmp_path / "store") == before
    with closing(connect(tmp_path / "store")) as db:
        assert format_of(db) == FORMAT_VERSION


def test_a_type_keeps_its_identity_through_saving_and_renaming(released):
    (before,) = read_library(released / "library.json").templates
    run("templates", "rename", released / "library.json", "T1", "stenella")
    assert read_library(released / "library.json")["stenella"].id == before.id != ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        shutil.make_archive(str(Path(__file__).with_name(f"format-{sys.argv[1]}")), "zip", scratch)
