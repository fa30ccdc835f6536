"""Options and names in the forms that people type."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from archive.recorder_files import NAME, NOON, named, noise, write
from archive.running import effort, run
from clickwatch.store.reader import StoreReader


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    write(Path("audio", NAME), noise(1))


def interrupt(*_, **__):
    raise KeyboardInterrupt


def test_a_misspelt_command_gets_the_near_one():
    assert "did you mean replay?" in run("reply", status=2).output


def test_a_second_config_is_not_dropped_in_silence():
    assert "once" in run("replay", "audio", "--config", "boat-96k", "--config", "recorder-200k", status=2).output


def test_a_tilde_is_home_and_a_preset_may_keep_its_extension():
    run("replay", "audio", "--store=~/store", "--config", "boat-96k.yaml")
    assert effort("store") == 1


def test_a_dash_adds_the_events_alone_to_standard_output():
    with Path("all.jsonl").open("ab") as out:
        for store in "ab":
            command = [sys.executable, "-m", "clickwatch", "replay", "audio", "--jsonl", "-", "--store", store]
            done = subprocess.run([*command, "--set", f"station={store}"], stdout=out, stderr=subprocess.PIPE)
            assert b"1 bin" in done.stderr
    lines = Path("all.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [*StoreReader("a").events(), *StoreReader("b").events()]


def test_a_stores_file_given_for_its_folder():
    run("replay", "audio", "--store", "s")
    assert "give s," in run("export", "s/clickwatch.sqlite", "--out", "-", status=1).output


@pytest.mark.parametrize("suffix", [".wav", ".flac"])
def test_names_that_are_not_utf_8(suffix):
    folder = Path(os.fsdecode(b"caf\xe9"))
    folder.mkdir()
    write(Path(named(0, suffix)), noise(1)).rename(folder / f"{folder}_{named(0, suffix)}")
    run("replay", folder, "--store", folder / "store")
    assert "left out" not in run("replay", folder, "--store", folder / "store").output
    assert effort(folder / "store") == 1


@pytest.mark.parametrize(("start", "hours"), [("2024-06-01 09:00", 0), ("2024-06-01", -9), ("2024-06-01T12:00Z", 0)])
def test_start_is_in_the_zone_that_was_set_unless_it_states_one(start, hours):
    run("replay", write(Path("take.wav"), noise(1)), "--start", start, "--set", "replay.zone=UTC-3")
    assert StoreReader("clickwatch-store").heard()[0][0] == NOON + hours * 3600 * 10**6


def test_audio_that_needs_converting_is_named():
    for name in (NAME, named(60)):
        Path("audio", name).with_suffix(".sud").touch()
    assert f"WAV: {Path.cwd()}/audio/{named(60, '.sud')}." in run("replay", "audio", "--dry-run").output
    Path("audio", NAME).unlink()
    assert "convert its .sud" in run("replay", "audio", status=1).output


def test_ctrl_c_says_how_to_carry_on(monkeypatch):
    monkeypatch.setattr("tqdm.tqdm.update", interrupt)
    assert "same command" in run("replay", "audio", status=130).stderr


def test_simulate_can_be_tried_again_and_its_next_command_pasted(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("soundfile.SoundFile.write", interrupt)
        run("simulate", "my scene", "--seconds", 1, status=1)
    advice = run("simulate", "my scene", "--seconds", 1).output.splitlines()[-1]
    run(*shlex.split(advice)[1:])
    assert effort("clickwatch-store") == 1


def test_plot_makes_its_folder():
    run("plot", Path("audio", NAME), "--out", "new/clip.PNG")
    assert Path("new/clip.PNG").read_bytes().startswith(b"\x89PNG")


def test_kernels_run_with_nowhere_to_cache_them():
    nowhere = os.environ | {
        "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"
    }  # as with a read-only install and home
    Path("loop.py").write_text("from clickwatch.values.jit import kernel\nprint(kernel(lambda x: x + 1)(1))")
    assert subprocess.run([sys.executable, "loop.py"], env=nowhere, capture_output=True).stdout == b"2\n"
