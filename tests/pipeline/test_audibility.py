"""When each group could have been heard, from files through `replay` to the exported presence."""

import csv

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import clickwatch
from clickwatch.bins.audibility import Audibility
from clickwatch.bins.usual_level import UsualLevel
from clickwatch.cli.main import clickwatch as command
from clickwatch.store.reader import StoreReader
from clickwatch.values.clicks import GROUPS
from clickwatch.values.time import BIN_US
from listening import as_block, calibrated, cut_at, events_of, listen, on_topic

SECONDS = 12


def sea(rate=200_000, rise_db=0, seconds=SECONDS, seed=0):
    return np.random.default_rng(seed).normal(0, 2e-4 * 10 ** (rise_db / 20), round(seconds * rate))


def replay(folder, hours, rate=200_000, **options):
    """`hours` maps an hour of the day to its audio. Returns all the store's bins, in time order."""
    files = [folder / f"site_20240601_{hour:02}0000.wav" for hour in hours]
    for file, samples in zip(files, hours.values(), strict=True):
        soundfile.write(file, samples if samples.dtype == np.int16 else samples.clip(-1, 1), rate, "PCM_16")
    clickwatch.replay(files, folder / "store", **options)
    return sorted(StoreReader(folder / "store").events("bin"), key=lambda event: event["start_us"])


def statuses(folder):
    """Of `(any)` in each hour with audio, as exported."""
    arguments = ["export", folder / "store", "--table", "presence", "--out", folder / "presence.csv"]
    assert CliRunner().invoke(command, list(map(str, arguments))).exit_code == 0
    with (folder / "presence.csv").open(encoding="utf-8-sig") as file:
        return [row["status"] for row in csv.DictReader(file) if row["label"] == "(any)" and float(row["effort_s"])]


def audible(event):
    return {group for group, seconds in event["audible_s"].items() if sum(seconds) >= 10}


@pytest.mark.parametrize(
    ("rate", "groups"),
    [(48_000, {"dolphin", "sperm"}), (96_000, {"dolphin", "sperm", "beaked"}), (384_000, set(GROUPS))],
)
@pytest.mark.parametrize("settings", [{}, {"calibration.full_scale_db": 165}])
def test_a_quiet_sea_is_audible_for_the_groups_that_the_rate_holds(tmp_path, rate, groups, settings):
    (event,) = replay(tmp_path, {0: sea(rate)}, rate, settings=settings)
    assert event["audible_s"] == {group: [SECONDS * (group in groups), 0, 0, 0, 0] for group in GROUPS}
    assert event["inaudible"] == dict.fromkeys(set(GROUPS) - groups, "out of band")
    assert (event["masked_s"], event["reach_hz"]) == (0, rate / 2)
    assert statuses(tmp_path) == ["absent"]


def test_audible_time_is_given_by_the_minute(tmp_path):
    samples = sea(48_000, seconds=130)
    samples[70 * 48_000 : 90 * 48_000] *= 10
    (event,) = replay(tmp_path, {0: samples}, 48_000)
    assert event["audible_s"]["dolphin"] == pytest.approx([60, 40, 10, 0, 0], abs=0.11)
    assert (event["inaudible"]["dolphin"], event["masked_s"]) == ("noise", pytest.approx(20, abs=0.11))


FAULTY = {
    "clipping": lambda: sea(rise_db=108),
    "clipping, then turned down": lambda: sea(rise_db=90).clip(-1, 1) / 300,
    "resampled": lambda: signal.resample_poly(sea(48_000, 10), 25, 6),
    "dither only": lambda: np.random.default_rng(0).integers(-1, 2, SECONDS * 200_000).astype(np.int16),
    "repeated buffer": lambda: np.resize(sea()[:1_024], SECONDS * 200_000),
    "repeated buffer, a long one": lambda: np.resize(sea()[:30_000], SECONDS * 200_000),
}


@pytest.mark.parametrize("case", FAULTY)
@pytest.mark.parametrize("settings", [{}, {"calibration.full_scale_db": 165}])
def test_faulty_audio_is_never_absent(tmp_path, case, settings):
    (event,) = replay(tmp_path, {0: FAULTY[case]()}, settings=settings)
    assert not audible(event)
    assert event["inaudible"]["dolphin"] == event["inaudible"]["sperm"] == case.split(",")[0]
    assert event["masked_s"] >= SECONDS - 1
    assert statuses(tmp_path) == ["masked"]


def test_a_filter_under_the_porpoises_band_leaves_the_other_groups(tmp_path):
    (event,) = replay(tmp_path, {0: signal.resample_poly(sea(192_000, 10), 2, 1)}, 384_000)
    assert event["inaudible"] == {"nbhf": "out of band"}
    assert event["reach_hz"] == pytest.approx(105_000, abs=10_000)


def test_a_published_preset_hears_no_sperm_whale_or_porpoise(tmp_path):
    (event,) = replay(tmp_path, {0: sea(384_000)}, 384_000, config="frasier-2017")
    assert audible(event) == {"dolphin", "beaked"}


def test_a_ship_masks_only_the_band_that_it_fills(tmp_path):
    rumble = signal.sosfilt(signal.butter(2, 1_500, fs=96_000, output="sos"), sea(96_000, 47, seed=1))
    _, event = replay(tmp_path, {0: sea(96_000), 1: sea(96_000) + rumble}, 96_000)
    assert audible(event) == {"dolphin", "beaked"}
    assert (event["inaudible"]["sperm"], event["masked_s"]) == ("noise", 0)


@pytest.mark.parametrize(
    "runs",
    [
        [{0: 0, 1: 30, 2: 30, 3: 10}],
        [{0: 0}, {1: 30}, {2: 30, 3: 10}],  # the level is remembered from one run to the next
        [{3: 10, 0: 0}, {1: 30, 2: 30}],  # and when a run goes back in time
    ],
)
def test_steady_noise_far_over_the_sites_usual_level_is_masked(tmp_path, runs):
    for rises in runs:
        events = replay(tmp_path, {hour: sea(48_000, rise_db) for hour, rise_db in rises.items()}, 48_000)
    assert [event["masked_s"] for event in events] == [0, SECONDS, SECONDS, 0]
    assert [event["inaudible"].get("dolphin") for event in events] == [None, "noise", "noise", None]
    assert statuses(tmp_path) == ["absent", "masked", "masked", "absent"]


def test_noise_that_comes_first_is_taken_back_once_the_site_has_been_quiet(tmp_path):
    replay(tmp_path, {hour: sea(48_000, 30) for hour in (0, 1)}, 48_000)
    assert statuses(tmp_path) == ["absent", "absent"]
    replay(tmp_path, {2: sea(48_000)}, 48_000)
    assert statuses(tmp_path) == ["masked", "masked", "absent"]


def test_a_spell_of_dither_does_not_make_the_sea_seem_loud(tmp_path):
    events = replay(tmp_path, {0: FAULTY["dither only"](), 1: sea(rise_db=20)})
    assert [event["masked_s"] for event in events] == [SECONDS, 0]


def test_a_moment_of_audio_is_not_absent(tmp_path):
    replay(tmp_path, {0: sea(seconds=0.2)})
    assert "absent" not in statuses(tmp_path)


def test_a_lasting_change_of_gain_is_learned():
    usual = UsualLevel(20)
    masked = []
    for number, level_db in enumerate([-80] * 288 + [-50] * 288 * 10):
        usual.add(level_db, 300, number * BIN_US, (number + 1) * BIN_US)
        masked.append(level_db > usual.limit_db)
    assert 5 < sum(masked) / 288 < 8
    assert not masked[-1]


@given(levels=st.lists(st.floats(-120, -20), min_size=1, max_size=60))
def test_no_time_is_taken_back_twice_and_the_memory_stays_small(levels):
    usual = UsualLevel(20)
    spans = [
        span for n, level_db in enumerate(levels) for span in usual.add(level_db, 300, n * BIN_US, (n + 1) * BIN_US)
    ]
    assert len(spans) == len({start_us for start_us, _ in spans})
    assert len(usual.memory[2]) <= 16


def test_the_low_band_alone_does_not_make_a_dolphin_audible(tmp_path):
    hiss = signal.sosfilt(signal.butter(6, 35_000, "high", fs=200_000, output="sos"), sea(rise_db=35, seed=1))
    _, event = replay(tmp_path, {0: sea(), 1: sea() + hiss})
    assert "dolphin" not in audible(event)


def test_the_alarm_is_given_the_same_seconds_as_the_bin():
    samples = sea(96_000, seconds=6)
    samples[96_000:192_000] *= 100
    samples[288_000:384_000] = (samples[288_000:384_000] * 1e5).clip(-1, 1)
    block, audibility = as_block(samples.astype(np.float32), 96_000), Audibility(calibrated())
    stretches = [audibility.of_stretch(heard.frames) for heard in listen(cut_at(block, range(0, len(block), 9_600)))]
    (event,) = on_topic(events_of([block]), "bin")
    for group in GROUPS:
        assert sum(seconds[group] for seconds, _ in stretches) == pytest.approx(sum(event["audible_s"][group]))
    assert sum(event["audible_s"]["dolphin"]) == pytest.approx(4, abs=0.11)
    assert {reasons.get("dolphin") for _, reasons in stretches} == {None, "noise", "clipping"}
