"""Whatever is done to a header, a file is read or refused with one line."""

from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archive.recorder_files import (
    NOON,
    bext,
    chunk,
    info,
    noise,
    planned,
    soundtrap_log,
    wav,
    with_wav_header,
    write,
    xwav,
)
from clickwatch.settings.curve import read_curve
from clickwatch.values.errors import InputError
from clickwatch.values.time import to_datetime
from clickwatch_replay.recordings.stream import blocks

SHORT = noise(0.0005)
RAWS = [(to_datetime(NOON) + timedelta(seconds=second), SHORT) for second in range(3)]
FILES = {
    "audiomoth": wav(SHORT, after=info(ICMT="Recorded at 09:00:00 01/06/2024 (UTC-3) by AudioMoth")),
    "guano": wav(SHORT, after=chunk(b"guan", b"GUANO|Version:1.0\nTE:1\nTimestamp:2024-06-01T08:00:00.5-04:00")),
    "iclisten": wav(SHORT, first=info(ICRD="2024-06-01T12:00:00+00")),
    "bwf": wav(SHORT, first=bext("2024-06-01", "12:00:00", 43_200 * 48_000 + 5)),
    "rf64": b"RF64" + wav(SHORT, first=chunk(b"ds64", bytes(28)), stated=2**32 - 1)[4:],
    "harp": xwav(RAWS),
    "harp2": xwav(RAWS, version=2),
}


@st.composite
def damaged(draw, sound: bytes) -> bytes:
    data = bytearray(sound)
    values = st.binary(min_size=1, max_size=4) | st.sampled_from([b"\xff" * 4, bytes(4), b"9", b"99"])
    for position, value in draw(st.lists(st.tuples(st.integers(0, len(data) - 1), values), max_size=4)):
        data[position : position + len(value)] = value
    return bytes(data[: draw(st.just(len(data)) | st.integers(0, len(data)))])


def read_or_refused(path):
    try:
        found = planned(path)
    except InputError as error:
        assert path.name in str(error)
        assert "\n" not in str(error)
        return None
    list(blocks(found))
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=120)
@given(data=st.data())
def test_wav_headers(folder, kind, data):
    path = folder / data.draw(st.sampled_from(["a.wav", "a_20240601_120000.wav"]))
    path.write_bytes(data.draw(damaged(FILES[kind])))
    if found := read_or_refused(path):
        assert [line for line in found.problems if "years from" not in line] == []  # it promised no missing sample


@pytest.mark.parametrize("kind", FILES)
def test_every_truncation(folder, kind):
    path = folder / "cut_20240601_120000.wav"
    for length in range(len(FILES[kind])):
        path.write_bytes(FILES[kind][:length])
        if found := read_or_refused(path):
            assert abs(found.pieces[0].start_us - NOON) <= 500_000


@given(data=st.data())
def test_flac_headers(folder, data):
    path = write(folder / "a_20240601_120000.flac", SHORT)
    path.write_bytes(data.draw(damaged(with_wav_header(path.read_bytes(), FILES["harp"]))))
    read_or_refused(path)


@given(damaged(soundtrap_log("2024-06-01T12:00:00", "2024-06-01T12:00:01").encode()))
def test_a_damaged_log_costs_no_audio(folder, log):
    (folder / "1.240601120000.log.xml").write_bytes(log)
    assert planned(write(folder / "1.240601120000.wav", SHORT)).seconds > 0


@given(damaged(b"Hz;dB\r\n1000;170,5\r\n50000;171\r\n100000;175,25\r\n"))
def test_curves(folder, text):
    (folder / "curve.csv").write_bytes(text)
    with suppress(InputError):
        points = read_curve(folder / "curve.csv")
        assert points == sorted(points)
