from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from archive.recorder_files import NAME, NOON, RATE, named, noise, planned, samples_of, spans_of, write
from clickwatch.values.audio import Block
from clickwatch.values.time import SECOND_US, floor_to
from clickwatch_replay.recordings.describe import Segment
from clickwatch_replay.recordings.samples import Recording
from clickwatch_replay.recordings.stamps import WHOLE_SECONDS
from clickwatch_replay.recordings.stream import blocks, paced
from clickwatch_replay.recordings.timeline import Dated, lay_out


def laid_out(starts_s, seconds):
    segment = Segment(Recording(Path(), 1, "PCM_16"), RATE, 0, round(seconds * RATE))
    return lay_out(
        [Dated(segment, floor_to(NOON + round(s * SECOND_US), SECOND_US), WHOLE_SECONDS, "") for s in starts_s]
    )


@given(st.floats(1, 10_800), st.floats(0, 1), st.floats(-100, 100))
def test_a_drifting_recorder_leaves_no_gap_and_keeps_to_its_names(seconds, phase, ppm):
    seconds = round(seconds * RATE) / RATE
    starts = [phase + number * seconds * (1 + ppm / 1e6) for number in range(300)]
    pieces = laid_out(starts, seconds)
    assert [(piece.first, piece.follows(before)) for before, piece in pairwise(pieces)] == [(0, True)] * 299
    assert max(abs((piece.start_us - NOON) / SECOND_US - s) for piece, s in zip(pieces, starts, strict=True)) < 2.01


@pytest.mark.parametrize(("seconds", "period"), [(59, 60), (59.5, 60), (55, 60), (10, 12), (0.2, 1), (299, 300)])
def test_a_duty_cycle_is_not_taken_for_rounding(seconds, period):
    pieces = laid_out(range(0, 20 * period, period), seconds)
    assert [piece.start_us for piece in pieces] == [NOON + number * period * SECOND_US for number in range(20)]


@pytest.mark.parametrize("names", [(0, 2, 4, 7), (0, 3, 5, 7)])
def test_adjacent_files_join_although_names_round(tmp_path, names):
    sound = noise(9.6)
    for second, part in zip(names, np.split(sound, 4), strict=True):
        write(tmp_path / named(second), part)
    found = planned(tmp_path)
    assert spans_of(found) == [(0, 9.6)]
    assert np.array_equal(samples_of(found), sound)


def test_overlaps_and_copies_are_heard_once(tmp_path):
    sound = noise(9)
    write(tmp_path / named(0), sound[: 6 * RATE])
    write(tmp_path / "copy" / named(0, ".flac"), sound[: 6 * RATE])
    write(tmp_path / named(1), sound[RATE : 2 * RATE])
    write(tmp_path / named(3), sound[3 * RATE :])
    found = planned(tmp_path)
    assert spans_of(found) == [(0, 9)]
    assert np.array_equal(samples_of(found), sound)


def test_precise_names_are_trusted(tmp_path):
    for name in ("120000_123456", "120004_123856", "120008_124256", "120012_224256"):
        write(tmp_path / f"buoy_20240601_{name}Z.wav", noise(4))
    found = planned(tmp_path)
    starts = [piece.start_us - NOON for piece in found.pieces]
    assert starts == pytest.approx([123_456, 4_123_856, 8_124_256, 12_224_256], abs=11)
    assert [bool(piece.gap) for piece in found.pieces] == [False, False, False, True]


@pytest.fixture(scope="module")
def drifting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drifting")
    for name in ("120000_000000", "120003_000450", "120006_000100"):
        write(folder / f"buoy_20240601_{name}Z.wav", noise(3))
    return planned(folder)


@given(st.floats(0.05, 4), st.integers(0, 8_000_000))
def test_any_part_and_block_size_gives_each_sample_the_same_time(drifting, block_s, after_us):
    def skews(stream):
        return np.concatenate([np.full(len(block), block.skew_us) for block in stream])

    whole, part = skews(blocks(drifting)), skews(blocks(drifting.between(NOON + after_us, 2 * NOON), block_s))
    assert np.array_equal(part, whole[-len(part) :])
    assert np.abs(np.diff(whole)).max() == 100


def tone(hz, seconds, sweep_hz=0):
    t = np.arange(round(seconds * RATE))[:, None] / RATE
    return (8000 * np.sin(2 * np.pi * (hz + sweep_hz * t / 2) * t)).astype(np.int16)


def opening(*parts, seconds=20):
    sound, start = noise(seconds), np.concatenate(parts)
    sound[: len(start)] += start
    return sound


def test_start_up_tones_are_skipped(tmp_path):
    write(tmp_path / NAME, opening(tone(0, 0.3), tone(1000, 1), tone(0, 0.4), tone(5000, 0.5), tone(20_000, 0.5)) + 900)
    found = planned(tmp_path)
    [(start, end)] = spans_of(found)
    assert 2.7 < start <= 2.8
    assert end == 20
    assert "start-up tones" in found.notes[-1]
    assert spans_of(planned(tmp_path, skip_tones=False)) == [(0, 20)]


@pytest.mark.parametrize(
    "parts",
    [[tone(1000, 20)], [tone(50, 3)], [tone(8000, 0.8, sweep_hz=5000)], [tone(0, 2), tone(1000, 1)], [tone(0, 1)]],
    ids=["machinery", "hum", "whistle", "later", "none"],
)
def test_other_sounds_are_not_taken_for_tones(tmp_path, parts):
    assert spans_of(planned(write(tmp_path / NAME, opening(*parts)))) == [(0, 20)]


def test_a_setting_skips_the_start_of_each_file(tmp_path):
    for second, seconds in ((0, 3), (3, 3), (10, 0.5)):
        write(tmp_path / named(second), noise(seconds))
    assert spans_of(planned(tmp_path, skip_start_s=1)) == [(1, 3), (4, 6)]


def test_pacing_waits_for_each_block_but_not_for_gaps(monkeypatch):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    monkeypatch.setattr("time.monotonic", lambda: sum(slept))
    list(paced([Block.starting(noise(1), RATE, start_us) for start_us in (NOON, 2 * NOON)], 4))
    assert slept == [0.25, 0.25]
