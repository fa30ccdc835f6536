"""From simulated audio to the tables, beside figures worked out from the simulator's truth."""

from collections import defaultdict

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy.signal import resample_poly

import clickwatch
from clickwatch.cli.main import clickwatch as command
from clickwatch.values.time import parse_time
from clickwatch_replay.simulate import START_US, Scene

CALIBRATED = {"calibration.full_scale_db": 165}
MINUTE_US, HOUR_US, DAY_US = 60 * 10**6, 3600 * 10**6, 86_400 * 10**6
REFERENCE_DB = 136


def call(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def scene_at(time, seconds, rate=192_000):
    return Scene(seconds, rate, start_us=parse_time(time), seed=parse_time(time) // 10**6 % 1000)


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    """Scenes that cross a minute, an hour and midnight, and a library of their two dolphins."""
    folder = tmp_path_factory.mktemp("deployment")
    times = "01T10:00:45", "01T11:59:50", "01T23:59:45", "02T06:00:10", "02T07:00:10", "04T08:00:00"
    scenes = [scene_at(f"2024-06-{time}", 30) for time in times]
    scenes[0].dolphin("B", level_db=136)
    scenes[1].dolphin("E", level_db=140, start_s=12, buzz_every_s=5, echo_s=0.0013)
    scenes[2].dolphin("E", level_db=138)
    scenes[3].beaked_whale(level_db=138)
    scenes[4].sperm_whale()
    for number, scene in enumerate(scenes):
        scene.write(folder / str(number))
    files = sorted(folder.glob("*/*.wav"))
    clickwatch.replay(files[:2], folder / "examples", settings=CALIBRATED)
    for label, time in (("B", "10:00"), ("E", "12:00")):
        call(
            "templates", "add", folder / "both.json", label, "--store", folder / "examples", f"--bin=2024-06-01T{time}"
        )
    return scenes, files, folder / "both.json"


def true_figures(scenes):
    """By day, and by group or label: the minutes and hours with clicks, and so on."""
    clicks, loud, buzzing = defaultdict(list), defaultdict(int), defaultdict(set)
    for scene in scenes:
        for source in scene.sources:
            times_us, levels_db = source.times_us, source.levels_db
            in_buzz = np.diff(times_us, append=times_us[-1] + 10**6) < 5_000
            for name in (source.group, source.label) if source.group == "dolphin" else (source.group,):
                for time_us, level_db, buzz in zip(times_us.tolist(), levels_db, in_buzz, strict=True):
                    key = time_us // DAY_US, name
                    clicks[key].append(time_us)
                    loud[key] += level_db >= REFERENCE_DB
                    buzzing[key] |= {time_us // MINUTE_US} if buzz else set()
    return {
        key: {
            "dpm": len({time_us // MINUTE_US for time_us in times_us}),
            "dph": len({time_us // HOUR_US for time_us in times_us}),
            "bpm": len(buzzing[key]),
            "reference_count": loud[key],
        }
        for key, times_us in clicks.items()
    }


def test_daily_figures_equal_the_truth(deployment, tmp_path):
    scenes, files, library = deployment
    settings = CALIBRATED | {"bins.reference_level_db": REFERENCE_DB}
    clickwatch.replay(files, tmp_path, settings=settings, templates=library)
    daily, truth = clickwatch.open_store(tmp_path).table("daily"), true_figures(scenes)
    daily["subject"] = daily.label.fillna(daily.group)
    first_day = START_US // DAY_US
    effort_s = {first_day: 75, first_day + 1: 75, first_day + 3: 30}
    rows = daily[daily.subject.isin(["dolphin", "beaked", "sperm", "B", "E"])].to_dict("records")
    assert len(rows) == 4 * 5
    for row in rows:
        day = row["start_us"] // DAY_US
        assert row["effort_s"] == pytest.approx(effort_s.get(day, 0), abs=0.01)
        if day not in effort_s:
            assert (row["status"], row["dpm"]) == ("not_listening", None)
            continue
        expected = truth.get((day, row["subject"]), {"dpm": 0, "dph": 0, "bpm": 0, "reference_count": 0})
        assert row["status"] == ("present" if expected["dpm"] else "absent"), row
        assert [row[name] for name in ("dpm", "dph", "bpm")] == [expected[name] for name in ("dpm", "dph", "bpm")], row
        # A level is measured to about half a decibel, so some clicks cross the reference.
        assert row["reference_count"] == pytest.approx(expected["reference_count"], rel=0.1, abs=5), row
    assert set(daily[daily.subject == "nbhf"].status) == {"out_of_band", "not_listening"}


def test_reclassify_gives_the_rows_of_a_replay_with_the_library(deployment, tmp_path):
    _, files, library = deployment
    clickwatch.replay([files[0], files[-1]], tmp_path / "at once", templates=library)
    clickwatch.replay([files[0], files[-1]], tmp_path / "later")
    call("reclassify", tmp_path / "later", "--templates", library)
    at_once, later = (
        clickwatch.open_store(tmp_path / name).table("presence", types=["B", "E"]) for name in ("at once", "later")
    )
    assert later[["start_us", "label", "status"]].equals(at_once[["start_us", "label", "status"]])
    assert set(later[(later.label == "E") & (later.effort_s > 0)].status) == {"absent"}


def test_a_porpoise_type_is_not_absent_from_audio_at_96_khz(tmp_path):
    porpoise = scene_at("2024-06-01T10:00", 15, 384_000)
    porpoise.porpoise()
    clickwatch.replay(porpoise.write(tmp_path / "high"), tmp_path / "examples")
    call("templates", "add", tmp_path / "p.json", "P", "--store", tmp_path / "examples", "--bin=2024-06-01T10:00")
    clickwatch.replay(scene_at("2024-06-02T10:00", 15, 96_000).write(tmp_path / "low"), tmp_path / "store")
    call("reclassify", tmp_path / "store", "--templates", tmp_path / "p.json")
    presence = clickwatch.open_store(tmp_path / "store").table("presence")
    assert dict(zip(presence.label, presence.status, strict=True)) == {"(any)": "absent", "P": "out_of_band"}


def faulty(name, quiet):
    rng = np.random.default_rng(0)
    return (
        {
            "sound": lambda: quiet,
            "clipped": lambda: (quiet * (2**15 * 40 / quiet.std())).clip(-(2**15), 2**15 - 1),
            "upsampled": lambda: resample_poly(resample_poly(quiet * 20, 6, 25), 25, 6, window=("kaiser", 12)),
            "dither": lambda: rng.integers(-1, 2, len(quiet)),
            "repeated": lambda: np.resize(quiet[:1024], len(quiet)),
            "brief": lambda: quiet[:40_000],
        }[name]()
        .round()
        .astype(np.int16)
    )


@pytest.mark.parametrize("name", ["sound", "clipped", "upsampled", "dither", "repeated", "brief"])
def test_only_sound_audio_shows_an_absence(tmp_path, name):
    file = tmp_path / "20240601_120000.wav"
    soundfile.write(file, faulty(name, Scene(20, 200_000).samples()[:, 0].astype(float)), 200_000)
    clickwatch.replay(file, tmp_path / "store")
    results = clickwatch.open_store(tmp_path / "store")
    (status,) = results.table("presence").status
    assert status == {"sound": "absent", "brief": "too_short"}.get(name, "masked")
    (makara,) = results.export(tmp_path / "d.csv", "makara", makara=clickwatch.MakaraCodes("NEFSC"))
    assert ("UNDO,OD_CLICK_IMP,0,0,NOT_DETECTED" in makara.read_text().replace('"', "")) == (name == "sound")


def test_a_dolphin_under_steady_noise_is_not_absent(tmp_path):
    """Without a calibration, only the site's earlier audio shows that the noise is unusual."""
    scene = scene_at("2024-06-01T13:00", 20, 96_000)
    scene.dolphin("B", level_db=128)
    usual = scene_at("2024-06-01T12:00", 60, 96_000).samples()[:, 0]
    noise = np.random.default_rng(0).normal(0, usual.std() * 10 ** (30 / 20), 20 * 96_000)
    soundfile.write(tmp_path / "20240601_120000.wav", usual, 96_000)
    soundfile.write(tmp_path / "20240601_130000.wav", (scene.samples()[:, 0] + noise).astype(np.int16), 96_000)
    clickwatch.replay(sorted(tmp_path.glob("*.wav")), tmp_path / "store")
    presence = clickwatch.open_store(tmp_path / "store").table("presence")
    assert presence[["status", "reason"]].fillna("").values.tolist() == [["absent", ""], ["masked", "noise"]]


def test_a_replayed_duty_cycle_loses_nothing(tmp_path):
    for time in ("10:00", "10:30", "11:00", "11:30"):
        scene = scene_at(f"2024-06-01T{time}", 5, 96_000)
        scene.dolphin("B")
        scene.write(tmp_path / "audio")
    clickwatch.replay(tmp_path / "audio", tmp_path / "store")
    results = clickwatch.open_store(tmp_path / "store")
    assert results.table("gaps")[["cause", "lost_s"]].values.tolist() == [["duty cycle", 0]] * 3
    assert list(results.table("encounters").truncated) == [False, False, False, True]
