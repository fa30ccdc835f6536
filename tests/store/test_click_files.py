import shutil

import numpy as np
import pytest

from clickwatch.store.database import DamagedStore
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import StoreWriter
from clickwatch.values.clicks import CLICK, FRAME, WAVE_SAMPLES, Clicks, Heard
from clickwatch.values.output import Checkpoint, Output
from stations import at, click_times, settings

PER_S, SAMPLE = 20, 120


def snaps(start_s, end_s):
    rng, count = np.random.default_rng(start_s), (end_s - start_s) * PER_S
    table, frames = np.zeros(count, CLICK), np.zeros(1, FRAME)
    table["time_us"], table["snr_db"] = np.linspace(at(start_s), at(end_s), count, endpoint=False), rng.random(count)
    frames["start_us"], frames["end_us"] = at(start_s), at(end_s)
    spectra, waves = rng.integers(0, 256, (count, 97), np.uint8), rng.integers(-9, 9, (count, WAVE_SAMPLES), np.int8)
    return Heard(frames, Clicks(table, spectra, waves))


def store(writer, start_s, end_s, closed_s=0):
    writer.write(Output(Checkpoint(at(end_s), at(closed_s)), heard=[snaps(start_s, end_s)]))


def files(folder):
    return sorted(folder.glob("clicks/2*/*"))


def test_bulky_clicks_come_back_as_they_were_and_a_daemon_compresses_them(tmp_path):
    heard, sizes = snaps(0, 90).clicks, []
    for live in (False, True):
        with StoreWriter(folder := tmp_path / str(live), settings(), live) as writer:
            store(writer, 0, 90)
            sizes.append(writer.space.click_files.size)
        stored = Clicks.join(list(writer.reader.clicks()))
        assert all(np.array_equal(*pair) for pair in zip(vars(stored).values(), vars(heard).values(), strict=True))
        assert (len(files(folder)), sum(file.stat().st_size for file in files(folder))) == (2, sizes[-1])
        files(folder)[0].write_bytes(files(folder)[0].read_bytes()[:5000])
        with pytest.raises(DamagedStore):
            list(writer.reader.clicks())
    assert sizes[1] < 0.7 * sizes[0]


def test_thinning_deletes_files_also_under_a_reader(tmp_path):
    with StoreWriter(tmp_path, settings()) as writer:
        store(writer, 0, 120)
        batches = writer.reader.clicks(at(0), at(120))
        assert len(next(batches)) == 60 * PER_S
        store(writer, 120, 121, closed_s=300)
        assert (list(map(len, batches)), files(tmp_path), writer.space.click_files.size) == ([SAMPLE], [], 0)


def test_a_backup_that_missed_a_file_of_noise_carries_on(tmp_path):
    with StoreWriter(tmp_path, settings()) as writer:
        store(writer, 0, 120)
    files(tmp_path)[0].unlink()
    assert len(click_times(StoreReader(tmp_path))) == 60 * PER_S
    with StoreWriter(tmp_path, settings()) as writer:
        store(writer, 120, 121, closed_s=300)
    assert len(click_times(writer.reader, at(0), at(120))) == SAMPLE


def test_a_file_that_a_crash_left_without_a_row_is_deleted(tmp_path):
    with StoreWriter(tmp_path, settings()) as writer:
        store(writer, 0, 60)
    (file,) = files(tmp_path)
    shutil.copy(file, file.with_name(str(at(60))))
    StoreWriter(tmp_path, settings()).close()
    assert files(tmp_path) == [file]


def test_clicks_go_in_the_database_if_no_file_can_be_made(tmp_path):
    with StoreWriter(tmp_path, settings()) as writer:
        shutil.rmtree(tmp_path / "clicks")
        store(writer, 0, 60)
    assert (len(click_times(writer.reader)), files(tmp_path)) == (60 * PER_S, [])
