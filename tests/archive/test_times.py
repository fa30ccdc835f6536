import time
from pathlib import Path

import pytest

from archive.recorder_files import (
    NAME,
    NOON,
    RATE,
    bext,
    chunk,
    info,
    noise,
    planned,
    soundtrap_log,
    spans_of,
    wav,
    write,
)
from clickwatch.settings.load import load_settings
from clickwatch.values.errors import InputError
from clickwatch.values.time import parse_time
from clickwatch_replay.recordings.stamps import stamp_from_name

MOTH = "Recorded at {} 01/06/2024 ({}) by AudioMoth 24526B065D325963 at medium gain"


def start_of(folder, name, settings=None, **chunks):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(wav(noise(0.01), **chunks))
    return planned(folder, **settings or {}).segments[0].start_us


@pytest.fixture(autouse=True)
def host_far_from_greenwich(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("67416073.210610033655.wav", "2021-06-10T03:36:55"),
        ("20100101.210610033655.wav", "2021-06-10T03:36:55"),
        ("Bay_5678.210610033655.wav", "2021-06-10T03:36:55"),
        ("20220928_010000.WAV", "2022-09-28T01:00:00"),
        ("24526B065D325963_20220928_010000.WAV", "2022-09-28T01:00:00"),
        ("5E886084.WAV", "2020-04-04T10:25:08"),
        ("PAM_20240601_140505_123.wav", "2024-06-01T14:05:05.123"),
        ("PAM_20240601_140505.wav", "2024-06-01T14:05:05"),
        ("SoCal01_FR05_050730_223017.x.wav", "2005-07-30T22:30:17"),
        ("GofMX_201010_110320_223017.d100.x.wav", "2011-03-20T22:30:17"),
        ("SoCal01_FR05_050730_223017.x.flac", "2005-07-30T22:30:17"),
        ("MARS_20220907_120000.wav", "2022-09-07T12:00:00"),
        ("AMAR394.20240717T164721Z.wav", "2024-07-17T16:47:21"),
        ("SITE_20240601$140505.wav", "2024-06-01T14:05:05"),
        ("SITE_0+1_20240601_140505.wav", "2024-06-01T14:05:05"),
        ("channelA_2021-10-11_13-11-09.wav", "2021-10-11T13:11:09"),
        ("buoy_20240601_120000_123456Z.wav", "2024-06-01T12:00:00.123456"),
        ("a_20240601T120000-0300.wav", "2024-06-01T15:00:00"),
        ("a_2024-06-01T12:00:00+02:00.wav", "2024-06-01T10:00:00"),
        ("a_20240601_120000-0100.wav", "2024-06-01T12:00:00"),
        ("99999999_20240601_120000_01.wav", "2024-06-01T12:00:00"),
    ],
)
def test_names(tmp_path, name, expected):
    assert start_of(tmp_path, name) == parse_time(expected)


@pytest.mark.parametrize(
    "name", ["take1.wav", "20240601.wav", "a_20241301_120000.wav", "60000001.wav", "01062024_120000.wav"]
)
def test_names_that_hold_no_time(name):
    assert stamp_from_name(Path(name)) is None


@pytest.mark.parametrize(
    "chunks",
    [
        {"before": info(ICMT=MOTH.format("09:00:00", "UTC-3"))},
        {"after": info(IART="AudioMoth", ICMT=MOTH.format("17:30:00", "UTC+5:30"))},
        {"after": info(ICMT=MOTH.format("12:00:00", "UTC"))},
        {"after": chunk(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2024-06-01T08:00:00-04:00\n")},
        {"after": chunk(b"guan", b"GUANO|Version:1.0\nTimestamp:2024-06-01 08:00:00-4:00\n")},
        {"first": info(ICRD="2024-06-01T12:00:00+00")},
        {"first": bext("2024:06:01", "12-00-00", 123)},
    ],
)
def test_headers(tmp_path, chunks):
    assert start_of(tmp_path, "take.wav", **chunks) == NOON


def test_bwf_counts_samples_since_midnight(tmp_path):
    header = bext("2024-06-01", "12:00:00", 43_200 * RATE + RATE // 4)
    assert start_of(tmp_path, NAME, first=header) == NOON + 250_000


def test_guano_time_expansion_restores_the_rate(tmp_path):
    (tmp_path / NAME).write_bytes(wav(noise(1), 25_000, after=chunk(b"guan", b"GUANO|Version:1.0\nTE:10")))
    assert planned(tmp_path).pieces[0].segment.rate == 250_000


def test_a_header_gives_the_zone_of_a_local_name(tmp_path):
    assert start_of(tmp_path, "20240601_090000.WAV", after=info(ICMT=MOTH.format("09:00:00", "UTC-3"))) == NOON


def test_a_header_copied_into_later_parts_gives_only_the_zone(tmp_path):
    copied = info(ICMT=MOTH.format("09:00:00", "UTC-3"))
    assert start_of(tmp_path, "20240601_090100.WAV", after=copied) == NOON + 60_000_000
    assert start_of(tmp_path, "20240601_091500.WAV", {"time_from": "header"}, after=copied) == NOON
    assert [(dated.start_us - NOON) // 1_000_000 for dated in planned(tmp_path).segments] == [60, 900]


@pytest.mark.parametrize(
    ("name", "notes"), [("20240601_120000.wav", 0), ("20240601_140000.wav", 1), ("20200101_000000.wav", 1)]
)
def test_a_zoned_header_beats_a_name(tmp_path, name, notes):
    assert start_of(tmp_path, name, after=chunk(b"guan", b"Timestamp:2024-06-01T12:00:00Z")) == NOON
    assert len(planned(tmp_path).notes) == notes


def test_a_soundtrap_log_beats_a_local_name(tmp_path):
    (tmp_path / "67416073.240601140001.log.xml").write_text(soundtrap_log("2024-06-01T12:00:00", "2024-06-01T12:00:01"))
    assert start_of(tmp_path, "67416073.240601140001.wav", {"zone": "UTC+9"}) == NOON


def test_a_file_whose_log_was_cut_short_takes_its_neighbours_zone(tmp_path):
    for stem, size in (("111.240601090000", None), ("111.240601090002", 150), ("111.240602090000", 0)):
        write(tmp_path / f"{stem}.wav", noise(2))
        (tmp_path / f"{stem}.log.xml").write_text(soundtrap_log("2024-06-01T12:00:00", "")[:size])
    found = planned(tmp_path)
    assert spans_of(found) == [(0, 4), (86_400, 86_402)]
    assert ["differ by 3 h; the SoundTrap log is used" in note for note in found.notes] == [True]
    assert found.segments[1].source == "name, UTC-03:00"


@pytest.mark.parametrize(
    ("name", "pattern", "zone"),
    [
        ("boat 01-06-2024 14h00m00.wav", "%d-%m-%Y %Hh%Mm%S", "Europe/Paris"),
        ("boat_01Jun24_0900.wav", "boat_%d%b%y_%H%M.wav", "-03:00"),
        ("2024/153/x-173000.0.wav", "%Y/%j/*-%H%M%S.%f", "UTC+5:30"),
        ("1717243200.wav", "%s", "+1000"),
        ("20240601_220000.wav", None, "+10"),
    ],
)
def test_the_users_pattern_and_zone(tmp_path, name, pattern, zone):
    assert start_of(tmp_path, name, {"name_pattern": pattern, "zone": zone}) == NOON


@pytest.mark.parametrize(
    "setting", ["zone=Mars/Olympus", "zone=+25", "name_pattern=%H%M", "name_pattern=%Y%Y", "name_pattern=%Q"]
)
def test_bad_zones_and_patterns_are_refused(setting):
    with pytest.raises(InputError, match=r"setting replay\."):
        load_settings(None, [f"replay.{setting}"])


def test_an_hour_that_came_twice_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="clocks of Europe/Paris changed"):
        start_of(tmp_path, "a_20241027_023000.wav", {"zone": "Europe/Paris"})


def test_assuming_utc_is_said(tmp_path):
    write(tmp_path / NAME, noise(1))
    assert "UTC is assumed" in planned(tmp_path).notes[0]
    assert planned(tmp_path, zone="UTC").notes == []


def test_undated_files_follow_one_another_from_start(tmp_path):
    for number in (10, 2, 1):
        write(tmp_path / f"part{number}.wav", noise(0.7) + number)
    with pytest.raises(InputError, match="--start"):
        planned(tmp_path)
    found = planned(tmp_path, NOON)
    assert [piece.segment.audio.path.stem for piece in found.pieces] == ["part1", "part2", "part10"]
    assert spans_of(found) == [(0, 2.1)]


def test_start_overrides_a_name_only_when_asked(tmp_path):
    write(tmp_path / NAME, noise(1))
    assert spans_of(planned(tmp_path, NOON + 5_000_000)) == [(0, 1)]
    assert spans_of(planned(tmp_path, NOON + 5_000_000, time_from="start")) == [(5, 6)]
