import os
from datetime import timedelta

import numpy as np
import pytest

from archive.recorder_files import (
    NAME,
    NOON,
    RATE,
    chunk,
    info,
    named,
    noise,
    planned,
    samples_of,
    spans_of,
    wav,
    with_wav_header,
    write,
    xwav,
)
from clickwatch.values.audio import FULL_SCALE, Break
from clickwatch.values.errors import InputError
from clickwatch.values.time import to_datetime
from clickwatch_replay.recordings.stream import blocks

AT_NOON = to_datetime(NOON)


@pytest.mark.parametrize(
    ("suffix", "container", "subtype", "dtype"),
    [
        (".wav", "WAV", "PCM_16", np.int16),
        (".WAV", "WAV", "PCM_24", np.int32),
        (".Wav", "WAVEX", "PCM_24", np.int32),
        (".wav", "WAV", "PCM_32", np.int32),
        (".wav", "WAV", "FLOAT", np.float32),
        (".wav", "WAV", "DOUBLE", np.float32),
        (".wav", "RF64", "PCM_16", np.int16),
        (".flac", "FLAC", "PCM_16", np.int16),
        (".FLAC", "FLAC", "PCM_24", np.int32),
    ],
)
def test_every_format_gives_the_same_sound(tmp_path, suffix, container, subtype, dtype):
    sound = noise(2.5, channels=3) / 2**15
    write(tmp_path / "a" / "b" / named(0, suffix), sound, subtype=subtype, format=container)
    found = planned(tmp_path, channel=1)
    samples = samples_of(found)
    assert samples.dtype == dtype
    assert np.array_equal(samples / FULL_SCALE[samples.dtype], sound[:, 1:])
    assert found.problems == []


def test_other_files_and_desktop_litter_are_ignored(tmp_path):
    write(tmp_path / NAME, noise(1))
    for name in ("notes.txt", f"._{NAME}", "a.dwv"):
        (tmp_path / name).write_text("not audio")
    (tmp_path / "loop").symlink_to(tmp_path)
    found = planned(tmp_path)
    assert (len(found.segments), found.problems) == (1, [])


@pytest.mark.parametrize("stated", [0, 1000, 2**32 - 1, 10**9])
@pytest.mark.parametrize("level", [0, 0x4141])
def test_an_unfinished_wav_is_read_whole(tmp_path, stated, level):
    samples = noise(1) + level  # at 0x4141 the samples spell chunk names
    (tmp_path / NAME).write_bytes(wav(samples, stated=stated) + b"\1")
    found = planned(tmp_path)
    assert np.array_equal(samples_of(found), samples)
    assert "wrong length" in found.notes[-1]


def test_an_unfinished_rf64_is_read_whole(tmp_path):
    (tmp_path / NAME).write_bytes(b"RF64" + wav(noise(1), first=chunk(b"ds64", bytes(28)), stated=2**32 - 1)[4:])
    assert np.array_equal(samples_of(planned(tmp_path)), noise(1))


@pytest.mark.parametrize(
    "after", [info(ICMT="odd"), chunk(b"id3 ", b"x")[:-1], b"TAG" + b"a" * 125, b"LIST", b"guan\xff\0\0\0GU"]
)
def test_trailing_chunks_are_not_audio(tmp_path, after):
    (tmp_path / NAME).write_bytes(wav(noise(1), after=after))
    assert np.array_equal(samples_of(planned(tmp_path)), noise(1))


@pytest.mark.parametrize(("stated", "after"), [(2 * RATE, b""), (2 * RATE, info(ICMT="end")), (2**32 - 1, b"")])
def test_a_size_that_wrapped_past_4_gib(tmp_path, stated, after):
    with (tmp_path / NAME).open("wb") as file:
        file.write(wav(noise(0), stated=stated))
        file.seek(2**32, os.SEEK_CUR)
        file.write(noise(1).tobytes() + after)
    found = planned(tmp_path)
    end_us = found.pieces[0].end_us
    assert found.seconds == (2**31 + RATE) / RATE
    assert np.array_equal(samples_of(found.between(end_us - 2_000_000, end_us))[-RATE:], noise(1))


@pytest.mark.parametrize(("version", "channels", "dtype"), [(0, 1, "<i2"), (1, 1, "<i4"), (2, 4, "<i2")])
def test_each_raw_file_of_an_xwav_has_its_own_time(tmp_path, version, channels, dtype):
    parts = [noise(2, channels, seed=seed).astype(dtype) for seed in range(4)]
    raws = [(AT_NOON + timedelta(seconds=s), part) for s, part in zip((0.25, 2.25, 4.75, 60), parts, strict=True)]
    (tmp_path / "SoCal01_FR05_240601_115959.x.wav").write_bytes(xwav(raws, version=version, format_rate=50_000))
    found = planned(tmp_path)
    assert spans_of(found) == [(0.25, 4.25), (4.75, 6.75), (60, 62)]
    assert np.array_equal(samples_of(found), np.concatenate(parts))


def test_an_xflac_keeps_the_times_of_its_raw_files(tmp_path):
    original = xwav([(AT_NOON + timedelta(seconds=second), noise(1)) for second in (0, 10)])
    path = write(tmp_path / "a_240601_120000.x.flac", np.concatenate([noise(1)] * 2))
    assert "lost its HARP table" in planned(path).notes[-1]
    path.write_bytes(with_wav_header(path.read_bytes(), original))
    assert spans_of(planned(path)) == [(0, 1), (10, 11)]


def test_a_triggered_audiomoth_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="expand it"):
        planned(write(tmp_path / "20240601_120000T.WAV", noise(1)))


def test_the_gain_of_an_xwav_is_undone(tmp_path):
    (tmp_path / "a.x.wav").write_bytes(xwav([(AT_NOON, noise(1) * 4)], gain=4))
    assert np.array_equal(samples_of(planned(tmp_path)) * 2**15, noise(1))


def test_a_cut_xwav_gives_what_is_left_and_says_so(tmp_path):
    raws = [(AT_NOON + timedelta(seconds=10 * n), noise(2)) for n in range(3)]
    (tmp_path / "a.x.wav").write_bytes(xwav(raws)[: -3 * 2 * RATE])
    found = planned(tmp_path)
    assert spans_of(found) == [(0, 2), (10, 11)]
    assert "wrong length" in found.notes[-1]


@pytest.mark.parametrize(
    "content", [b"", bytes(5000), b"RIFF\0\0\0\0WAVE" + bytes(500), wav(noise(0)), wav(noise(1), 8000)], ids=len
)
def test_a_file_that_cannot_be_used_is_named_and_the_rest_is_read(tmp_path, content):
    write(tmp_path / NAME, noise(1))
    (tmp_path / named(60)).write_bytes(content)
    found = planned(tmp_path)
    assert spans_of(found) == [(0, 1)]
    assert [named(60) in problem for problem in found.problems] == [True]


def test_damage_in_a_flac_costs_only_the_seconds_around_it(tmp_path):
    path = write(tmp_path / named(0, ".flac"), noise(9))
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 500] = bytes(500)
    path.write_bytes(data)
    found = planned(tmp_path)
    assert Break("corrupt file") in list(blocks(found))
    assert spans_of(found) == [(0, 4), (5, 9)]
    assert np.array_equal(samples_of(found), np.delete(noise(9), slice(4 * RATE, 5 * RATE), axis=0))
    assert len(found.problems) == 1


def test_a_flac_that_was_never_closed_is_read(tmp_path):
    path = write(tmp_path / named(0, ".flac"), noise(5.5))
    data = bytearray(path.read_bytes())
    data[22:26] = bytes(4)  # the count of samples
    path.write_bytes(data[:-100])
    samples = samples_of(planned(tmp_path))
    assert len(samples) > 5.3 * RATE
    assert np.array_equal(samples, noise(5.5)[: len(samples)])


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no WAV or FLAC"):
        planned(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        planned(tmp_path / "missing")
    with pytest.raises(InputError, match="has only 1"):
        planned(write(tmp_path / NAME, noise(1)), channel=1)
