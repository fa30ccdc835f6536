import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

import clickwatch
from clickwatch_replay.simulate import START_US, Scene
from made_store import add_bin, correct


def test_levels_spectra_and_waves_agree_with_the_audio(tmp_path):
    scene = Scene(seconds=4)
    dolphin = scene.dolphin("B", level_db=140)
    results = clickwatch.analyze(scene.samples(), scene.rate, START_US, settings={"calibration.full_scale_db": 165})
    tpws = loadmat(results.export(tmp_path, "tpws")[0])
    count = len(dolphin.times_us)
    assert [tpws[name].shape for name in ("MTT", "MPP", "MSN")] == [(count, 1), (count, 1), (count, 200)]
    assert tpws["MSP"].shape == (count, tpws["f"].shape[1])
    assert (tpws["MTT"][:, 0] - 719_529) * 86_400e6 == pytest.approx(dolphin.times_us, abs=50)
    assert 20 * np.log10(np.ptp(tpws["MSN"], axis=1) / 2**15) + 165 == pytest.approx(tpws["MPP"][:, 0], abs=1)
    assert tpws["f"][0, tpws["MSP"].mean(axis=0).argmax()] == pytest.approx(33, abs=1)


@pytest.mark.parametrize("rate", [96_000, 200_000, 320_000])
def test_spectra_are_on_tritons_scale(tmp_path, rate):
    """Triton takes 20 log10 of a 2 ms transform of the calibrated click, less 10 log10 of a column's width."""
    scene = Scene(seconds=3, rate=rate)
    scene.dolphin("B", level_db=150)
    samples = scene.samples()[:, 0]
    results = clickwatch.analyze(samples, rate, START_US, settings={"calibration.full_scale_db": 165})
    tpws, size = loadmat(results.export(tmp_path, "tpws")[0]), rate // 500
    middles = np.rint((results.table("clicks").time_us.to_numpy(int) - START_US) * 1e-6 * rate).astype(int)
    pressures = samples[middles[:, None] + np.arange(size) - size // 2] / 2**15 * 10 ** (165 / 20)
    expected = 20 * np.log10(np.abs(np.fft.rfft(pressures * np.hanning(size)))) - 10 * np.log10(500)
    assert tpws["MSP"].max(axis=1).mean() == pytest.approx(expected[:, 20:].max(axis=1).mean(), abs=0.7)


def test_each_group_gets_the_name_that_detedits_settings_look_for(tmp_path, export):
    clicks = np.arange(20) * 0.1
    add_bin(tmp_path / "s", 0, types={"B": clicks, "S": clicks[:9] + 0.03}, groups={"B": "dolphin", "S": "sperm"})
    export("s", "--format tpws --out out")
    for word, count in (("Delphin", 20), ("Pm", 9)):
        (file,) = (file for file in Path("out").iterdir() if re.search(f"reef.*{word}.*TPWS1.mat", file.name))
        assert len(loadmat(file)["MTT"]) == count
    assert "Delphin" in export("s", "--out site_TPWS1.mat").stderr
    assert len(loadmat("site_TPWS1.mat")["MTT"]) == 29


def test_the_rarest_types_share_the_last_of_ten_colours(tmp_path, export):
    add_bin(tmp_path / "s", 0, types={f"T{count}": count + np.arange(count) * 0.01 for count in range(1, 13)})
    assert "10 colours" in export("s", "--out site_TPWS1.mat").stderr
    ids = loadmat("site_ID1.mat")
    assert [name.item() for name in ids["labels"][0]] == [*(f"T{count}" for count in range(12, 3, -1)), "other types"]
    assert np.bincount(ids["zID"][:, 1].astype(int)).tolist() == [0, *range(12, 3, -1), 3 + 2 + 1]


def test_labels_match_the_times_exactly(store, export):
    correct(store, 300, "B", "E")
    export(store, "--out site_TPWS1.mat")
    times, ids, false = (loadmat(f"site_{kind}1.mat") for kind in ("TPWS", "ID", "FD"))
    assert np.isin(ids["zID"][:, 0], times["MTT"]).all() and np.isin(false["zFD"], times["MTT"]).all()
    assert [(entry["Name"][0], entry["zID_Label"][0, 0]) for entry in ids["mySpID"][0]] == [("B", 1), ("E", 2)]
    assert (np.bincount(ids["zID"][:, 1].astype(int)).tolist(), false["zFD"].shape) == ([0, 50, 90], (30, 1))


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs GNU Octave")
def test_octave_reads_them(store, export):
    export(store, "--out site_TPWS1.mat")
    export(store, "--out none_TPWS1.mat --end 2020-01-01")
    script = """load site_TPWS1.mat; load site_ID1.mat; load site_FD1.mat;
        printf('%s %d %d %d %d %g ', datestr(MTT(1), 30), size(MSP), size(MSN), f(1));
        printf('%s %d %d ', labels{2}, numel(intersect(MTT, zID(zID(:, 2) == mySpID(2).zID_Label, 1))), rows(zFD));
        load none_TPWS1.mat; load none_ID1.mat; printf('%d %d %d', numel(MTT), size(zID));"""
    said = subprocess.run(["octave-cli", "--norc", "--no-history", "--eval", script], capture_output=True, text=True)
    assert said.stdout == "20240601T000001 172 73 172 200 10 E 40 30 0 0 2", said.stderr


def test_many_clicks_or_another_rate_start_another_file(store, export, monkeypatch):
    monkeypatch.setattr("clickwatch.exports.tpws.FILE_CLICKS", 100)
    add_bin(store, 600, strays=[1, 2], rate=192_000)
    export(store, "--format tpws --out out")
    files = sorted(Path("out").glob("*TPWS1.mat"))
    assert [file.name for file in files] == [f"reef-1_all_Delphin_part00{part}_TPWS1.mat" for part in (1, 2, 3)]
    assert [len(loadmat(file)["MTT"]) for file in files] == [100, 72, 2]
    assert len(list(Path("out").iterdir())) == 9
    assert "part001_TPWS1.mat is left" in export(store, "--format tpws --out out --start 2024-06-01T00:10", 1).stderr
    export(store, "--format tpws --out out")
    assert len(list(Path("out").iterdir())) == 9


def test_an_analysts_edits_are_not_overwritten(store, export):
    for kind in ("ID", "TD"):
        Path(f"site_{kind}1.mat").write_text("edited")
    assert "may hold edits" in export(store, "--out site_TPWS1.mat", status=1).stderr
    assert Path("site_ID1.mat").read_text() == "edited"
