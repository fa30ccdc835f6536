import shutil

import numpy as np
import pytest
import soundfile

from clickwatch.audio import recorder as module
from clickwatch.audio.recorder import Recorder
from clickwatch.settings.load import load_settings
from clickwatch.values.audio import Block
from clickwatch.values.time import parse_time

RATE = 50_000


def audio(seconds, dtype=np.int16, start="2024-06-01T12:00:00.123460Z"):
    samples = np.random.default_rng(0).uniform(-30_000, 30_000, (seconds * RATE, 2)).astype(dtype)
    return Block.starting(samples, RATE, parse_time(start))


def record(folder, block, *overrides):
    recorder = Recorder(folder, load_settings(None, ["station=../buoy 7", "capture.record_file_s=2", *overrides]))
    for first in range(0, len(block), 7_001):
        recorder.write(block.cut(first, first + 7_001))
    return recorder


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_files_rotate_on_the_clock_and_are_readable_before_they_are_closed(tmp_path, dtype):
    block = audio(3, dtype)
    recorder = record(tmp_path, block)
    files = sorted(tmp_path.iterdir())
    assert [file.name for file in files] == ["buoy-7_20240601_120000_123460Z.wav", "buoy-7_20240601_120002_000000Z.wav"]
    assert np.array_equal(np.concatenate([soundfile.read(file, dtype=dtype)[0] for file in files]), block.samples)
    recorder.close()


def test_a_gap_starts_a_new_file(tmp_path):
    block = audio(1)
    recorder = record(tmp_path, block.cut(0, 1_000))
    recorder.write(block.cut(2_000))
    recorder.close()
    assert [soundfile.info(file).frames for file in sorted(tmp_path.iterdir())] == [1_000, RATE - 2_000]


def test_the_quota_holds_across_restarts_and_spares_other_files(tmp_path):
    others = [tmp_path / "notes.wav", tmp_path / "other_20200101_000000_000000Z.wav"]
    for other in others:
        other.write_bytes(b"mine")
    for start in ("2024-06-01T12:00:00Z", "2024-06-02T12:00:00Z"):
        record(tmp_path, audio(20, start=start), "capture.record_quota_gb=0.002").close()
    ours = sorted(tmp_path.glob("buoy*"))
    assert 1.5e6 < sum(file.stat().st_size for file in ours) <= 2e6
    assert ours[-1].name.startswith("buoy-7_20240602_120018")
    assert all(other.exists() for other in others)


def test_a_failure_is_reported_and_outlived(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "RETRY_S", 0)
    folder, block = tmp_path / "card", audio(3)
    recorder = record(folder, block.cut(0, RATE))
    shutil.rmtree(folder)
    recorder.write(block.cut(RATE, 2 * RATE))
    assert "cannot record" in recorder.problem
    folder.mkdir()
    recorder.write(block.cut(2 * RATE))
    recorder.close()
    assert recorder.problem is None
    assert [soundfile.info(file).frames for file in folder.iterdir()] == [RATE]
