"""Workers run the first half of the pipeline, and the store is that of a serial replay."""

import shutil

import numpy as np
import pytest

import clickwatch
from archive.recorder_files import NOON, RATE, named, write
from archive.running import events, run
from clickwatch.archive import parallel
from clickwatch.store.click_files import ClickFiles
from clickwatch.store.reader import StoreReader
from clickwatch.store.salvage import salvage
from clickwatch.values.clicks import Clicks
from clickwatch.values.time import MINUTE_US, SECOND_US
from clickwatch_replay.simulate import Scene

KEEP_ALL = {"store.noise_clicks_per_minute": None}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Dolphins across the first bin edge, snaps alone across the second, and a gap and dead input at the next two."""
    folder = tmp_path_factory.mktemp("archive")
    scene = Scene(seconds=560, rate=RATE, start_us=NOON + 180 * SECOND_US, seed=3)
    for kind in "AC":
        scene.dolphin(kind, end_s=200, echo_s=0.01)
    scene.shrimp(per_s=8)
    sound = scene.samples()
    write(folder / named(180), sound)
    write(folder / named(880), sound[: 22 * RATE])
    write(folder / named(950), sound[: 20 * RATE])
    write(folder / named(1180), np.concatenate([sound[: 10 * RATE], 0 * sound[: 30 * RATE], sound[: 10 * RATE]]))
    return folder


@pytest.fixture(scope="module")
def stores(tmp_path_factory, archive):
    folder = tmp_path_factory.mktemp("stores")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parallel, "SHORTEST_TASK_S", 1)
        patch.setattr(parallel, "LONGEST_TASK_S", 1)
        assert clickwatch.replay(archive, folder / "batch", workers=2) == clickwatch.replay(archive, folder / "serial")
    clickwatch.replay(archive, folder / "whole", settings=KEEP_ALL)
    return folder


def stored_clicks(store):
    return Clicks.join(list(StoreReader(store).clicks()))


def test_events_clicks_and_clips_are_those_of_a_serial_replay(stores):
    batch, serial = StoreReader(stores / "batch"), StoreReader(stores / "serial")
    assert events(stores / "batch") == events(stores / "serial")
    assert (batch.heard(), batch.clip_keys()) == (serial.heard(), serial.clip_keys())
    assert all(batch.clip(*key).recorded == serial.clip(*key).recorded for key in batch.clip_keys())
    assert all(len(batch.clip(*key).samples) == len(serial.clip(*key).samples) for key in batch.clip_keys())
    one, other = stored_clicks(stores / "batch"), stored_clicks(stores / "serial")
    assert one.time_us.tolist() == other.time_us.tolist()
    assert (one.spectra.tobytes(), one.waves.tobytes()) == (other.spectra.tobytes(), other.waves.tobytes())
    assert [day.name for day in (stores / "batch" / "clicks").iterdir()] == ["2024-06-01"]


def test_animals_keep_all_their_detail_and_noise_a_sample_with_exact_counts(stores):
    assert events(stores / "serial") == events(stores / "whole")
    kept, whole = (stored_clicks(stores / name).time_us // MINUTE_US for name in ("serial", "whole"))
    assert len(whole) == sum(event["click_count"] for event in events(stores / "serial", "bin"))
    detected = {event["start_us"] // MINUTE_US for event in events(stores / "serial", "detection")}
    quiet = set(whole.tolist()) - detected
    assert len(detected) > 3 < len(quiet)
    assert all(np.sum(kept == minute) == np.sum(whole == minute) for minute in detected)
    assert all(120 <= np.sum(kept == minute) < 0.6 * np.sum(whole == minute) for minute in sorted(quiet)[:3])


@pytest.mark.parametrize(("first_workers", "then_workers"), [(2, None), (None, 2)])
def test_either_command_resumes_the_other(tmp_path, monkeypatch, archive, stores, first_workers, then_workers):
    def interrupt(done_s, _):
        if done_s > 200:
            raise clickwatch.InputError("stopped")

    monkeypatch.setattr(parallel, "SHORTEST_TASK_S", 1)
    monkeypatch.setattr(parallel, "LONGEST_TASK_S", 1)
    with pytest.raises(clickwatch.InputError, match="stopped"):
        clickwatch.replay(archive, tmp_path, workers=first_workers, progress=interrupt)
    assert 0 < len(events(tmp_path)) < len(events(stores / "serial"))
    clickwatch.replay(archive, tmp_path, workers=then_workers)
    assert events(tmp_path) == events(stores / "serial")


def test_a_quota_counts_and_drops_the_workers_files(tmp_path, archive, stores):
    shutil.copytree(stores / "batch", store := tmp_path / "store")
    later = shutil.copy(archive / named(950), tmp_path / named(3000))
    clickwatch.replay(later, store, settings={"store.quota_mb": 1})
    assert list(stores.glob("batch/clicks/*/*-*"))  # the clips' samples
    assert all(int(file.name) > NOON + 600 * SECOND_US for file in store.glob("clicks/*/*"))
    assert stored_clicks(store).time_us[0] > NOON + 600 * SECOND_US


def test_workers_files_that_find_no_room_are_deleted_at_once(tmp_path, monkeypatch, archive):
    monkeypatch.setattr(ClickFiles, "close", lambda _: None)
    clickwatch.replay(archive, tmp_path, workers=2, settings={"store.quota_mb": 1})
    assert not list(tmp_path.glob("clicks/incoming/*"))


def test_a_task_whose_neighbour_cannot_be_read_takes_its_place(tmp_path, monkeypatch, archive):
    for second in (0, 310, 610, 910):
        path = write(tmp_path / "audio" / named(second, ".flac"), Scene(seconds=3, rate=RATE, seed=second).samples())
        if second in (310, 610):
            data = path.read_bytes()
            path.write_bytes(data[:200] + bytes(len(data) - 6000) + data[-5800:])
    monkeypatch.setattr(parallel, "SHORTEST_TASK_S", 1)
    monkeypatch.setattr(parallel, "LONGEST_TASK_S", 1)
    assert len(clickwatch.replay(tmp_path / "audio", tmp_path / "serial").problems) == 2
    clickwatch.replay(tmp_path / "audio", tmp_path / "batch", workers=2)
    assert events(tmp_path / "batch") == events(tmp_path / "serial")


def test_several_deployments_each_get_a_store_and_one_failure_stops_no_other(tmp_path):
    folders = [tmp_path / name for name in ("north", "empty", "south")]
    folders[1].mkdir()
    for seed, folder in enumerate(folders[::2]):
        write(folder / named(0), Scene(seconds=2, rate=RATE, seed=seed).samples())
    (folders[2] / "settings.yaml").write_text("calibration: {full_scale_db: 170}")
    result = run("batch", *folders, "--each", "--workers", 2, "--store", tmp_path / "stores", status=1)
    assert "no WAV or FLAC" in result.stderr
    bins = [event for name in ("north", "south") for event in events(tmp_path / "stores" / name, "bin")]
    assert [(each["station"], each["level_reference"]) for each in bins] == [
        ("north", "dBFS"),
        ("south", "dB re 1 uPa"),
    ]


def test_salvage_takes_the_workers_files_along_and_a_copy_without_them_says_so(tmp_path, stores):
    salvage(stores / "batch", tmp_path / "sound")
    assert stored_clicks(tmp_path / "sound").waves.tobytes() == stored_clicks(stores / "batch").waves.tobytes()
    sound, batch = StoreReader(tmp_path / "sound"), StoreReader(stores / "batch")
    assert all(np.array_equal(sound.clip(*key).samples, batch.clip(*key).samples) for key in batch.clip_keys())
    shutil.copytree(stores / "batch", tmp_path / "copy", ignore=shutil.ignore_patterns("clicks"))
    with pytest.raises(clickwatch.InputError, match="needs its `clicks` folder"):
        stored_clicks(tmp_path / "copy")
