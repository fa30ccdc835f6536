import gc
import subprocess
import sys
import tempfile
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

import clickwatch
from clickwatch.cli.main import clickwatch as command
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch_replay.simulate import START_US, Scene


@pytest.fixture(scope="module")
def scene():
    scene = Scene(seconds=8, rate=192_000)
    scene.dolphin("B")
    return scene


def test_importing_loads_nothing_heavy():
    script = "import sys, clickwatch; assert not {'numpy', 'pandas', 'pyarrow', 'zmq'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert all(getattr(clickwatch, name) for name in clickwatch.__all__)


def test_an_array_gives_what_replay_gives(scene, tmp_path):
    scene.write(tmp_path / "audio")
    command(["replay", str(tmp_path / "audio"), "--store", str(tmp_path / "store")], standalone_mode=False)
    replayed = clickwatch.open_store(tmp_path / "store")
    for samples in (scene.samples(), scene.samples()[:, 0] / 2**15):
        results = clickwatch.analyze(samples, scene.rate, START_US)
        for name in ("clicks", "trains", "bins", "types", "counts", "encounters"):
            assert len(replayed.table(name))
            pd.testing.assert_frame_equal(results.table(name), replayed.table(name), atol=0.02)


def test_clicks_come_with_their_spectra_and_waveforms(scene):
    results = clickwatch.analyze(scene.samples(), scene.rate, START_US, settings={"calibration.full_scale_db": 165})
    table, hz, spectra_db, waveforms, rates = results.clicks()
    pd.testing.assert_frame_equal(table, results.table("clicks"))
    assert list(spectra_db[table.index, hz.searchsorted(table.peak_hz)]) == list(np.nanmax(spectra_db, axis=1))
    assert 20 * np.log10(np.ptp(waveforms, axis=1)) + 165 == pytest.approx(table.level_db.to_numpy(), abs=1)
    assert np.isnan(spectra_db[:, hz < 2_000]).all() and set(rates) == {scene.rate}
    assert sum(len(chunk.waveforms) for chunk in results.click_chunks(types=table.label.mode()[0])) > 30
    assert len(results.clicks(end=START_US + 1).waveforms) == 0


@pytest.mark.parametrize(("settings", "unit"), [({}, "dBFS"), ({"calibration.full_scale_db": 165}, "dB re 1 uPa")])
def test_clicks_of_a_bin_that_is_still_open_say_their_unit(scene, tmp_path, settings, unit):
    with Station(load_settings(overrides=[f"{key}={value}" for key, value in settings.items()]), tmp_path) as station:
        for block in scene.blocks():
            station.feed(block)
    results = clickwatch.open_store(tmp_path)
    assert (len(results.table("bins")), set(results.table("clicks").level_reference)) == (0, {unit})


def test_times_count_from_the_first_sample_unless_it_is_dated(scene):
    samples = np.column_stack([np.zeros_like(scene.samples()), scene.samples()])
    results = clickwatch.analyze(samples, float(scene.rate), settings={"replay.channel": 1})
    dated = clickwatch.analyze(scene.samples(), scene.rate, "2024-06-01T12:00")
    for name, column in (("clicks", "time_us"), ("trains", "start_us"), ("encounters", "end_us")):
        assert list(results.table(name)[column] + START_US) == list(dated.table(name)[column]) != []
    assert list(results.table("bins").effort_s) == [8]


def test_the_temporary_store_lasts_while_in_use(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    chunks = clickwatch.analyze(scene.samples(), scene.rate).chunks("clicks")
    events = clickwatch.analyze(scene.samples(), scene.rate).events("bin")
    gc.collect()
    assert len(next(chunks)) > 30 and len(list(events)) == 1
    del chunks, events
    gc.collect()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros((2, 96_000), np.int16), 96_000, "shaped"),
        (np.zeros(0), 96_000, "shaped"),
        (np.zeros(9600, np.int64), 96_000, "int64"),
        (np.full(9600, 3000.0), 96_000, "full scale is 1"),
        (np.zeros(9600), 8_000, "48000"),
        (np.zeros(9600), 96_000.5, "whole number"),
    ],
)
def test_unusable_arrays_are_refused(samples, rate, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(clickwatch.InputError, match=cause):
        clickwatch.analyze(samples, rate)
    assert not list(tmp_path.iterdir())


def test_times_may_be_given_in_any_usual_way(store):
    results, moment = clickwatch.open_store(store), datetime(2024, 6, 1, 1, tzinfo=UTC)
    ways = "2024-06-01 01:00", moment, pd.Timestamp(moment).tz_convert("Asia/Tokyo"), np.datetime64("2024-06-01T01")
    assert [len(results.table("bins", start=way, end=date(2024, 6, 2))) for way in ways] == [2] * 4
    with pytest.raises(clickwatch.InputError, match="not a time"):
        results.table("bins", start=1.5)
    with pytest.raises(clickwatch.InputError, match="no table"):
        results.table("dolphins")
    with pytest.warns(UserWarning, match="no type Z"):
        results.table("types", types="Z")


@pytest.mark.parametrize("start", [pd.NaT, np.datetime64("NaT", "s"), pd.Timestamp("2024-06-01").value])
def test_a_missing_time_or_nanoseconds_are_not_taken_for_a_time(store, start):
    with pytest.raises(clickwatch.InputError, match="not a time"):
        clickwatch.open_store(store).table("bins", start, types=None)
