from pathlib import Path

import crowsetta
import numpy as np
import pandas as pd
import pytest
import soundfile

from clickwatch.cli.main import clickwatch
from clickwatch.settings import Settings
from clickwatch.store.records import AudioFile
from clickwatch.store.writer import StoreWriter
from clickwatch_replay.simulate import Scene
from made_store import add_bin, at


def selections(export, store, options=""):
    export(store, f"--format raven --out table.txt {options}")
    return pd.read_csv("table.txt", sep="\t")


def add_files(store, *files):
    with StoreWriter(store, Settings()) as writer:
        writer.add_files(
            AudioFile(path, round(first_s * rate), at(start_s), at(start_s + seconds), round(seconds * rate), rate)
            for path, first_s, start_s, seconds, rate in files
        )


def test_selections_lie_on_the_clicks_in_a_duty_cycled_archive(export):
    Path("audio").mkdir()
    sequence = []
    for minute in (0, 10):
        scene = Scene(seconds=6, rate=96_000, seed=minute)
        scene.dolphin("B", start_s=2, end_s=5)
        sequence.append(scene.samples()[:, 0])
        soundfile.write(f"audio/20240601_12{minute:02}00.wav", sequence[-1], 96_000)
    clickwatch(["replay", "audio", "--store", "store"], standalone_mode=False)
    table = selections(export, "store")
    boxes = crowsetta.formats.bbox.Raven.from_file("table.txt").to_bbox()
    assert [round(box.onset) for box in boxes] == [2, 8]
    audio = np.abs(np.concatenate(sequence).astype(float))
    for box in boxes:
        assert 0 < box.low_freq < 33_000 < box.high_freq <= 48_000
        for edge_s in (box.onset + 0.001, box.offset - 0.001):
            assert audio[round(edge_s * 96_000) - 5 :][:10].max() > 10 * np.median(audio)
    assert [Path(path).stem[-6:] for path in table["Begin Path"]] == ["120000", "121000"]
    assert list(table["Begin Time (s)"] - table["File Offset (s)"]) == pytest.approx([0, 6])
    later = selections(export, "store", "--start 2024-06-01T12:10")
    assert list(later["Begin Time (s)"]) == [table["File Offset (s)"][1]]


def test_times_run_on_through_parts_skipped_starts_and_moved_files(tmp_path, export):
    for start_s in (0, 300, 600):
        add_bin(tmp_path / "store", start_s, 75, {"B": [20, 21]})
    add_files(
        tmp_path / "store",
        ("a.x.wav", 0, 0, 75, 96_000),
        ("a.x.wav", 75, 300, 75, 96_000),
        *((name, 5, 605, 70, 96_000) for name in ("b.wav", "moved/b.wav")),
    )
    table = selections(export, "store")
    assert list(table["Begin Time (s)"]) == [19.999, 94.999, 169.999]
    assert list(table["File Offset (s)"]) == [19.999, 94.999, 19.999]


def test_no_frequency_passes_the_lowest_nyquist(tmp_path, export):
    add_bin(tmp_path / "store", 0, types={"B": [1, 2]})
    add_bin(tmp_path / "store", 300, types={"B": [1, 2]}, peak_hz=40_000)
    add_files(tmp_path / "store", ("a.wav", 0, 0, 600, 96_000), ("b.wav", 0, 600, 300, 48_000))
    table = selections(export, "store")
    assert table[["Low Freq (Hz)", "High Freq (Hz)"]].values.tolist() == [[20_000, 24_000], [0, 24_000]]


def test_a_live_store_counts_the_audio_heard(store, export):
    table = selections(export, store, "--type B")
    assert list(table["Begin Time (s)"]) == [0.999, 311.999, 314.999]
    assert list(table["Selection"]) == [1, 2, 3] and "Begin Path" not in table


def test_an_empty_table_has_its_header(store, export):
    table = selections(export, store, "--end 2020-01-01")
    assert table.empty and list(table)[:4] == ["Selection", "View", "Channel", "Begin Time (s)"]
