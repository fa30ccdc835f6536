"""`replay` and `batch` as users run them."""

import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import clickwatch
from archive.recorder_files import NAME, NOON, named, noise, write
from archive.running import click_times, effort, events, run
from clickwatch.archive import parallel
from clickwatch.archive.task import Task
from clickwatch.store.reader import StoreReader
from clickwatch.values.errors import InputError
from clickwatch.values.time import to_datetime
from clickwatch_replay.recordings.stream import blocks
from clickwatch_replay.simulate import Scene

RATE = 96_000
FIRST_S = 280  # so that the recording crosses a bin's edge
PART_S = 7.43


@pytest.fixture(scope="module")
def sound():
    scene = Scene(seconds=6 * PART_S, rate=RATE, seed=1)
    scene.dolphin("B")
    scene.dolphin("E", start_s=10)
    return scene.samples()


@pytest.fixture(scope="module")
def parts(tmp_path_factory, sound):
    folder = tmp_path_factory.mktemp("parts")
    pieces = enumerate(np.split(sound, 6))
    return [write(folder / named(FIRST_S + number * PART_S), piece, RATE) for number, piece in pieces]


@pytest.fixture(scope="module")
def serial(tmp_path_factory, parts):
    store = tmp_path_factory.mktemp("serial")
    run("replay", *parts, "--store", store)
    assert len(click_times(store)) > 300
    return store


@pytest.fixture(scope="module")
def rough(tmp_path_factory, sound):
    """An archive with everything in it that interrupts listening, and the store that a serial replay makes of it."""
    folder = tmp_path_factory.mktemp("rough")
    sound = sound[: 16 * RATE].copy()
    sound[6 * RATE + 999 : 10 * RATE] = 0
    write(folder / "a_20240601_120450_000000Z.wav", sound, RATE)
    write(folder / "a_20240601_120506_002000Z.wav", sound + 700, RATE)
    write(folder / "a_20240601_120522_002000Z.wav", noise(5))
    flac = write(folder / named(500, ".flac"), sound, RATE)
    flac.write_bytes(flac.read_bytes()[:-200_000] + bytes(1000) + flac.read_bytes()[-199_000:])
    sound[: 2 * RATE, 0] = 9000 * np.sin(np.arange(2 * RATE) * 0.3)
    write(folder / named(400), sound, RATE)
    store = tmp_path_factory.mktemp("rough-store")
    run("replay", folder, "--store", store, status=1)
    causes = [event["cause"] for event in events(store, "gap")]
    assert set(causes) == {"dead input", "no audio", "corrupt file"}
    return folder, store


def test_a_recording_whole_or_cut_gives_the_same_events(tmp_path, sound, serial):
    result = run("replay", write(tmp_path / named(FIRST_S), sound, RATE), "--store", tmp_path / "store")
    assert events(tmp_path / "store") == events(serial)
    assert f"{len(click_times(serial)):,} clicks" in result.output
    assert "UTC is assumed" in result.output


def test_replaying_again_adds_nothing(tmp_path, rough):
    folder, store = rough
    shutil.copytree(store, tmp_path / "store")
    assert "Nothing new" in run("replay", folder, "--store", tmp_path / "store", status=1).output
    assert events(tmp_path / "store") == events(store)


def test_a_moved_part_of_what_was_replayed_adds_nothing(tmp_path, parts, serial):
    shutil.copytree(serial, tmp_path / "store")
    for part in parts[2], parts[5]:
        run("replay", shutil.copy(part, tmp_path), "--store", tmp_path / "store")
    assert events(tmp_path / "store") == events(serial)


@pytest.mark.parametrize("batches", [[(0, 1), (2, 3, 4, 5)], [(3, 4, 5), (0, 1, 2)], [(0,), (0, 1, 2, 3, 4), range(6)]])
def test_later_or_earlier_files_lose_nothing(tmp_path, parts, serial, batches):
    for numbers in batches:
        run("replay", *(parts[number] for number in numbers), "--store", tmp_path)
    assert len(click_times(tmp_path)) == len(click_times(serial))
    assert effort(tmp_path) == pytest.approx(6 * PART_S, abs=0.01)
    assert len(StoreReader(tmp_path).heard()) == 1


def test_a_hole_between_two_replays_is_filled(tmp_path, sound):
    files = [write(tmp_path / named(5 * n), part, RATE) for n, part in enumerate(np.split(sound[: 15 * RATE], 3))]
    run("replay", *files, "--store", tmp_path / "whole")
    run("replay", files[0], files[2], "--store", tmp_path / "store")
    run("replay", *files, "--store", tmp_path / "store")
    assert click_times(tmp_path / "store") == click_times(tmp_path / "whole")
    assert effort(tmp_path / "store") == 15


def test_replayed_files_are_recorded(parts, serial):
    files = StoreReader(serial).files()
    assert [(file.path, file.samples, file.rate) for file in files] == [(str(p), 713_280, RATE) for p in parts]
    assert files[1].start_us == NOON + round((FIRST_S + PART_S) * 1e6)


@pytest.mark.parametrize("blocks_read", [2, 5, 9, 18, 21, 30, 40])
def test_an_interrupted_replay_resumes_to_the_same_events(tmp_path, monkeypatch, rough, blocks_read):
    def failing(plan, _):
        for number, item in enumerate(blocks(plan, 2)):
            if number == blocks_read:
                raise InputError("power cut")
            yield item

    folder, store = rough
    with monkeypatch.context() as patch:
        patch.setattr("clickwatch_replay.recordings.stream.blocks", failing)
        run("replay", folder, "--store", tmp_path, status=1)
    assert 0 < len(events(tmp_path)) < len(events(store))
    run("replay", folder, "--store", tmp_path, status=1)
    assert events(tmp_path) == events(store)


def test_a_killed_replay_resumes(tmp_path, parts, serial):
    arguments = ["replay", *parts, "--store", tmp_path / "store", "--jsonl", tmp_path / "events.jsonl"]
    with subprocess.Popen([sys.executable, "-m", "clickwatch", *arguments, "--speed", "10"]) as process:
        while process.poll() is None and not (arguments[-1].exists() and b'"train"' in arguments[-1].read_bytes()):
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    run(*arguments)
    assert events(tmp_path / "store") == events(serial)
    numbers = [json.loads(line)["seq"] for line in arguments[-1].read_text().splitlines()]
    assert numbers == [event["seq"] for event in StoreReader(tmp_path / "store").events()]


def test_offsets_rates_and_zeros_make_no_click_and_honest_effort(tmp_path):
    silent = noise(4) + 3000
    silent[48_000:96_000] = 0
    write(tmp_path / "audio" / named(0), noise(3, rate=RATE) + 3000, RATE)
    write(tmp_path / "audio" / named(3), silent)
    write(tmp_path / "audio" / named(60), noise(0.25) - 3000)
    run("replay", tmp_path / "audio", "--store", tmp_path / "store")
    assert click_times(tmp_path / "store") == []
    assert effort(tmp_path / "store") == pytest.approx(6.25, abs=0.21)
    assert [gap["cause"] for gap in events(tmp_path / "store", "gap") if gap["final"]] == ["dead input", "no audio"]


@pytest.mark.parametrize(("subtype", "level_db"), [("PCM_16", 74.691), ("PCM_24", 26.526)])
def test_a_harp_curve_counts_in_the_files_own_width(tmp_path, sound, serial, subtype, level_db):
    (tmp_path / "a.tf").write_text(f"1000 {level_db}\n100000 {level_db}\n")  # full scale at 165 dB
    path = write(tmp_path / named(FIRST_S), sound[: 2 * RATE], RATE, subtype)
    run("replay", path, "--store", tmp_path / "store", "--set", f"calibration.curve={tmp_path / 'a.tf'}")
    plain, calibrated = (events(store, "clicks")[0]["level_db"][0] for store in (serial, tmp_path / "store"))
    assert calibrated - plain == pytest.approx(165, abs=0.11)


def test_a_corrupt_file_is_named_and_the_rest_is_processed(tmp_path):
    write(tmp_path / NAME, noise(1))
    (tmp_path / named(5)).write_bytes(bytes(999))
    result = run("replay", tmp_path, "--store", tmp_path / "store", status=1)
    assert named(5) in result.stderr
    assert effort(tmp_path / "store") == 1


def test_a_dry_run_lists_times_gaps_and_overlaps(tmp_path):
    for second in (0, 2, 30):
        write(tmp_path / named(second), noise(5))
    lines = run("replay", tmp_path, "--dry-run", "--store", tmp_path / "store").output.splitlines()
    assert [line.split()[:6] for line in lines[1:6:2]] == [
        ["2024-06-01", f"12:00:{second}.000", "5.000", "48000", "1", "name"] for second in ("00", "02", "30")
    ]
    assert [line.split()[:2] for line in lines[2:5:2]] == [["3.000", "overlap,"], ["23.000", "gap"]]
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["replay"], "--start"),
        (["replay", "--start", "noon"], "not a time"),
        (["replay", "--start", "1901-01-01"], "1970"),
        (["replay", "--speed", "0"], "--speed"),
        (["replay", "--to", "inproc://unused"], "give --store to"),
        (["batch", "--workers", "2", "--scheduler", "x"], "leave out --workers"),
    ],
)
def test_bad_input_gets_one_line_and_makes_no_store(tmp_path, options, message):
    result = run(*options, write(tmp_path / "take.wav", noise(1)), "--store", tmp_path / "store", status=1)
    assert [message in line for line in result.output.splitlines()] == [True]
    assert not (tmp_path / "store").exists()


def test_batch_equals_a_serial_replay_of_a_rough_archive(tmp_path, monkeypatch, rough):
    monkeypatch.setattr(parallel, "SHORTEST_TASK_S", 1)
    folder, store = rough
    result = run("batch", folder, "--workers", 2, "--store", tmp_path, status=1)
    assert events(tmp_path) == events(store)
    assert result.stderr.count(".flac") == 1


def test_python_replays_a_folder_and_prints_nothing(tmp_path, capfd, parts, serial):
    steps = []
    summary = clickwatch.replay(str(parts[0].parent), tmp_path, progress=lambda *step: steps.append(step))
    assert events(tmp_path) == events(serial)
    assert (summary.clicks, summary.trains) == (len(click_times(serial)), len(events(serial, "train")))
    assert (summary.bins, summary.problems) == (2, [])
    assert (summary.heard_s, *steps[-1]) == pytest.approx([6 * PART_S] * 3, abs=0.01)
    assert clickwatch.replay(parts, tmp_path).heard_s == 0
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("start", ["2024-06-01 09:00", np.datetime64("2024-06-01T09:00"), to_datetime(NOON), NOON])
def test_python_dates_files_and_lists_those_it_skips(tmp_path, start):
    write(tmp_path / "a.wav", noise(1))
    (tmp_path / "b.wav").touch()
    summary = clickwatch.replay(tmp_path, tmp_path / "store", start=start, settings={"replay.zone": "UTC-3"})
    assert StoreReader(tmp_path / "store").heard() == [(NOON, NOON + 10**6)]
    assert summary.problems == [f"{tmp_path / 'b.wav'}: it is empty"]


@pytest.mark.parametrize("options", [{"paths": []}, {"workers": 0}, {"workers": "2"}, {"start": 1.5}])
def test_python_refuses_bad_arguments(tmp_path, parts, options):
    with pytest.raises(InputError):
        clickwatch.replay(**{"paths": parts, "store": tmp_path / "store"} | options)
    assert not (tmp_path / "store").exists()


def test_local_workers_that_are_killed_are_replaced(tmp_path, monkeypatch, parts, serial):
    def kill_workers(*_):
        if not killed:
            killed.extend(set(multiprocessing.active_children()) - others)
            for child in killed:
                os.kill(child.pid, signal.SIGKILL)

    others, killed = set(multiprocessing.active_children()), []
    monkeypatch.setattr(parallel, "SHORTEST_TASK_S", 1)
    clickwatch.replay(parts, tmp_path, workers=2, progress=kill_workers)
    assert len(killed) == 2
    assert events(tmp_path) == events(serial)


def test_batch_resumes_after_a_task_that_kills_every_worker(tmp_path, monkeypatch, parts, serial):
    def deadly(*fields):
        return (lambda: os._exit(9)) if Task(*fields).start_us else Task(*fields)

    with monkeypatch.context() as patch:
        patch.setattr(parallel, "SHORTEST_TASK_S", 1)
        patch.setattr(parallel, "Task", deadly)
        patch.setattr("clickwatch.archive.workers.ATTEMPTS", 1)
        assert "again to resume" in run("batch", *parts, "--workers", 2, "--store", tmp_path, status=1).output
    assert 0 < len(events(tmp_path)) < len(events(serial))
    run("replay", *parts, "--store", tmp_path)
    assert events(tmp_path) == events(serial)


def test_a_dask_cluster_outlives_a_worker(tmp_path, monkeypatch, parts, serial):
    def kill_one(*_):
        if doomed:
            os.kill(doomed.pop(), signal.SIGKILL)

    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=100, **local) as cluster:
        doomed = [cluster.workers[0].pid]
        monkeypatch.setattr(parallel, "SHORTEST_TASK_S", 1)
        clickwatch.replay(parts, tmp_path, scheduler=cluster.scheduler_address, progress=kill_one)
    assert not doomed
    assert events(tmp_path) == events(serial)
