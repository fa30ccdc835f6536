"""What a header claims never displaces audio, and no doubtful time is used in silence."""

import io
from datetime import datetime

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import clickwatch
from archive.recorder_files import (
    NAME,
    NOON,
    RATE,
    chunk,
    named,
    noise,
    planned,
    samples_of,
    spans_of,
    wav,
    write,
    xwav,
)
from archive.running import effort, events, run
from clickwatch.settings.curve import read_curve
from clickwatch.store.own_labels import read_own_labels
from clickwatch.values.errors import InputError
from clickwatch.values.time import parse_time
from clickwatch_replay.recordings.describe import describe
from clickwatch_replay.simulate import Scene

RATES = (48_000, 50_000, 60_001, 384_000)  # a block's header codes each in another way
AT_NOON = datetime(2024, 6, 1, 12)  # noqa: DTZ001


@pytest.mark.parametrize("claimed_s", [0, 1, 4, 3600])
def test_flac_files_are_as_long_as_their_audio(tmp_path, claimed_s):
    sound = noise(6)
    for number, part in enumerate(np.split(sound, 3)):
        soundfile.write(packed := io.BytesIO(), part, RATE, format="FLAC")
        data = bytearray(packed.getvalue())
        data[22:26] = (claimed_s * RATE).to_bytes(4)
        (tmp_path / named(2 * number, ".flac")).write_bytes(data)
    found = planned(tmp_path)
    assert np.array_equal(samples_of(found), sound)
    assert (spans_of(found), found.problems) == ([(0, 6)], [])
    assert sum("wrong length" in note for note in found.notes) == 3


@given(frames=st.integers(1, 3) | st.integers(4090, 4100) | st.integers(1, 700_000), rate=st.sampled_from(RATES))
@settings(max_examples=60)
def test_a_sound_flac_keeps_its_length_and_an_unclosed_one_finds_it(tmp_path_factory, frames, rate):
    path = write(tmp_path_factory.mktemp("flac") / "a.flac", noise(frames / rate, rate=rate, seed=frames), rate)
    assert (describe(path).segments[0].frames, describe(path).note) == (frames, None)
    path.write_bytes(path.read_bytes()[:22] + bytes(4) + path.read_bytes()[26:])
    assert describe(path).segments[0].frames == frames


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a_20240601T050000-07", "2024-06-01T12:00:00"),
        ("a_2024-06-01T14-00-00+02", "2024-06-01T12:00:00"),
        ("a_2024-06-01T05-00-00-0700", "2024-06-01T12:00:00"),
        ("20161108T075126.123456-0430", "2016-11-08T12:21:26.123456"),
        ("20180517_010348.5AFCD4F4", "2018-05-17T01:03:48"),
        ("a_20240601_120000_384kHz", "2024-06-01T12:00:00"),
        ("a_20240601T120000-10min", "2024-06-01T12:00:00"),
        ("a_20240601_120000-07", "2024-06-01T12:00:00"),
        ("NRS11_191024T022220Z", "2019-10-24T02:22:20"),
        ("671379494_181031220000", "2018-10-31T22:00:00"),
        ("120000_20240601", "2024-06-01T12:00:00"),
    ],
)
def test_names(tmp_path, name, expected):
    found = planned(write(tmp_path / f"{name}.wav", noise(0.1)))
    assert found.segments[0].start_us == parse_time(expected)
    assert any("taken for the time of day" in note for note in found.notes) == name.startswith("120000")


def test_counters_that_look_like_zones_get_a_note(tmp_path):
    for number in (1, 2, 3):
        write(tmp_path / f"a_20240601T120000-0{number}.wav", noise(0.1))
    assert any("counter" in note for note in planned(tmp_path).notes)


@pytest.mark.parametrize("stray", ["19700101_000010", "20000101_000010", "20460115_120000", "20140601_120000"])
def test_a_file_dated_years_from_the_rest_is_left_out_and_named(tmp_path, stray):
    for second in range(10):
        write(tmp_path / named(second), noise(1))
    write(tmp_path / f"site_{stray}.wav", noise(1))
    found = planned(tmp_path)
    assert spans_of(found) == [(0, 10)]
    assert [stray in problem and "years from" in problem for problem in found.problems] == [True]


def test_an_unset_clock_gets_a_note_alone_and_is_kept_out_of_a_used_store(tmp_path):
    unset = write(tmp_path / "b" / "site_19700101_000010.wav", noise(1))
    assert "clock that was not set" in run("replay", unset, "--dry-run").output
    run("replay", write(tmp_path / NAME, noise(1)), "--store", tmp_path / "store")
    assert "clock that was not set" in run("replay", unset, "--store", tmp_path / "store", status=1).output


def test_two_deployments_years_apart_are_both_heard(tmp_path):
    write(tmp_path / NAME, noise(1))
    write(tmp_path / "site_20190601_120000.wav", noise(1))
    found = planned(tmp_path)
    assert (found.seconds, found.problems) == (2, [])
    assert any("check their dates" in note for note in found.notes)


@pytest.mark.parametrize(("stamp", "used"), [("13:00:00Z", "GUANO header"), ("13:00:00", "name")])
def test_a_header_an_hour_from_the_name_gets_a_note(tmp_path, stamp, used):
    (tmp_path / NAME).write_bytes(wav(noise(0.1), after=chunk(b"guan", f"Timestamp:2024-06-01T{stamp}".encode())))
    assert any(f"differ by 1 h; the {used} is used" in note for note in planned(tmp_path).notes)


def test_an_xwav_marked_as_float_holds_integers(tmp_path):
    sound = noise(1).astype("<i4") << 12
    data = bytearray(xwav([(AT_NOON, sound)]))
    data[20] = 3
    (tmp_path / "a.x.wav").write_bytes(data)
    assert np.array_equal(samples_of(planned(tmp_path)), sound)


def test_each_raw_file_has_its_own_gain(tmp_path):
    sound = noise(1)
    data = bytearray(xwav([(AT_NOON, 2 * sound), (AT_NOON.replace(second=1), 4 * sound)], gain=2))
    data[100 + 32 + 24] = 4
    (tmp_path / "a.x.wav").write_bytes(data)
    assert np.array_equal(samples_of(planned(tmp_path)) * 2**15, np.concatenate([sound, sound]))
    assert spans_of(planned(tmp_path)) == [(0, 2)]


@pytest.mark.parametrize("text", ["\t5000\t\t-181.5\n\t100000\t-188\n", "5000;G:-181.5\r\n100000;G:-188\r\n"])
def test_curves_aligned_by_tabs_or_from_an_rtsys(tmp_path, text):
    (tmp_path / "curve.tf").write_text(text)
    assert read_curve(tmp_path / "curve.tf") == [(5000, -181.5), (100_000, -188)]


def test_a_soundtraps_snippets_get_a_note(tmp_path):
    for suffix in ("dwv", "bcl"):
        (tmp_path / f"6741.240601120000.{suffix}").touch()
    with pytest.raises(InputError, match="snippets are not read"):
        planned(tmp_path)
    write(tmp_path / "6741.240601120000.wav", noise(0.1))
    assert any("bcl and 1 more: a SoundTrap's click snippets" in note for note in planned(tmp_path).notes)


@pytest.mark.parametrize(("prefix", "first_is_gone"), [("site", False), ("AMAR3941", True)])
def test_the_same_recording_from_another_folder_may_overlap(tmp_path, prefix, first_is_gone):
    sound, store = noise(9), tmp_path / "store"
    first = write(tmp_path / "one" / f"{prefix}_20240601_120000.wav", sound[: 6 * RATE])
    run("replay", first, "--store", store)
    if first_is_gone:
        first.unlink()
    run("replay", write(tmp_path / "two" / f"{prefix}_20240601_120003.wav", sound[3 * RATE :]), "--store", store)
    assert effort(store) == 9


@pytest.mark.parametrize(
    "time",
    [
        *("2024/05/31 12:00", "31 May 2024 12:00", "31-May-2024 12:00:00", '"May 31, 2024 12:01 PM"'),
        *("31/05/2024 12:00", "5/31/2024 12:00", "31.05.2024 14:00+02:00", "2024-5-31 12:00 UTC"),
    ],
)
def test_dates_in_a_file_of_labels(tmp_path, time):
    (tmp_path / "labels.csv").write_text(f"start,label\n{time},risso\n")
    assert read_own_labels(tmp_path / "labels.csv") == {parse_time("2024-05-31T12:00"): ["risso"]}


def test_the_order_of_day_and_month_is_never_guessed(tmp_path):
    (path := tmp_path / "labels.csv").write_text("start,label\n01/06/2024 12:00,risso\n")
    with pytest.raises(InputError, match=r"line 2.*2024-01-06 or 2024-06-01"):
        read_own_labels(path)
    path.write_text("start,label\n01/06/2024 12:00,risso\n31/05/2024 12:00,risso\n")
    assert max(read_own_labels(path)) == NOON


def test_an_arrays_channels_are_named_in_order(tmp_path):
    scene = Scene(seconds=2, rate=96_000, channels=2)
    scene.dolphin("E", bearing_deg=80)
    four = np.concatenate([noise(2, 2, 96_000), scene.samples()[:, ::-1]], axis=1)
    path, array = write(tmp_path / NAME, four, 96_000), ("--set", "array.spacing_m=2.12", "--store", tmp_path / "store")
    assert "replay.channels=[3,2]" in run("replay", path, *array, "--set", "replay.channel=3", status=1).output
    run("replay", path, *array, "--set", "replay.channels=[3,2]")
    bearings = [bearing for event in events(tmp_path / "store", "clicks") for bearing in event["bearing_deg"]]
    assert np.median(bearings) == pytest.approx(80, abs=0.2)


def test_a_time_range_leaves_out_the_rest_which_can_be_added_later(tmp_path):
    for second in (0, 4, 8):
        write(tmp_path / "audio" / named(second), noise(4, seed=second))
    audio, store = tmp_path / "audio", tmp_path / "store"
    run("replay", audio, "--store", store, "--from", "2024-06-01 12:00:05", "--until", "2024-06-01 12:00:11")
    assert effort(store) == 6
    assert clickwatch.replay(audio, store, until=NOON + 11_000_000).heard_s == 5
    assert (
        "no audio lies in that time" in run("replay", audio, "--store", store, "--from", "2025-01-01", status=1).output
    )
