"""Which band reports each whale, what tones do to it, and a sperm whale's later pulses."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.detect.bearing import BearingCheck
from clickwatch.detect.tones import without_tones
from clickwatch.values.clicks import HIGH_BAND, HZ_PER_BIN, LOW_BAND, MAIN_BAND, Clicks, Heard, join_records
from clickwatch_replay.simulate import SPECIES, Scene
from clickwatch_replay.simulate.pulses import Impulse
from listening import as_block, calibrated, cut_at, detect, listen, share_near, whole

# Seen head-on and near, a sperm whale's click is as loud in the main band.
FAR_SPERM_WHALE = replace(SPECIES["sperm_whale"], pulse=Impulse(((1, -18), (3, -4), (7, 0), (14, -12), (30, -45))))


def of(source, clicks, tolerance_us=300):
    return clicks[np.abs(np.subtract.outer(clicks.time_us, source.times_us)).min(axis=1) <= tolerance_us]


@pytest.mark.parametrize("rate", [384_000, 500_000, 1_000_000])
def test_each_whale_is_reported_once_by_its_own_band(rate):
    scene = Scene(seconds=3, rate=rate, seed=1)
    whales = {
        MAIN_BAND: (scene.dolphin("E"), 32_000),
        LOW_BAND: (scene.animal(FAR_SPERM_WHALE, level_db=140, ici_s=0.2), 7_000),
        HIGH_BAND: (scene.porpoise(), 130_000),
    }
    clicks = detect([whole(scene)])
    for band, (whale, peak_hz) in whales.items():
        own = of(whale, clicks).table
        assert len(own) == pytest.approx(len(whale.times_us), rel=0.08)
        assert np.mean(own["band"] == band) > 0.9  # a few coincide with another whale's
        assert np.median(own["peak_hz"]) == pytest.approx(peak_hz, abs=5_000)
        assert np.median(own["low_hz"]) < peak_hz < np.median(own["high_hz"])
        assert np.median(own["level_db"]) == pytest.approx(np.median(whale.levels_db), abs=1.5)


@pytest.mark.parametrize("kind", "ACG")
@pytest.mark.parametrize("level_db", [114, 130, 160])
def test_a_dolphin_stays_in_the_main_band_however_loud(kind, level_db):
    scene = Scene(seconds=5, rate=384_000, seed=2)
    scene.dolphin(kind, level_db=level_db, ici_s=0.05, ringing_s=0.001)
    assert set(detect([whole(scene)]).table["band"]) == {MAIN_BAND}


def test_a_spectrum_covers_all_bands_and_agrees_with_the_main_bands_own():
    samples = np.random.default_rng(0).normal(0, 1e-6, 100_000).astype(np.float32)
    samples[50_000] += 0.1  # flat at every frequency
    block = as_block(samples, 384_000)
    alone = detect([block], calibrated("detector.low_band=false", "detector.high_band=false"))
    together = detect([block])
    assert (alone.spectra.shape, together.spectra.shape) == ((1, 181), (1, 321))
    assert together.relative_spectra_db()[0, 2_000 // HZ_PER_BIN :] == pytest.approx(0, abs=0.5)
    assert together.table["spectrum_peak_db"] == pytest.approx(alone.table["spectrum_peak_db"], abs=0.3)
    assert Clicks.join([alone, together]).spectra.shape == (2, 321)


@pytest.mark.parametrize(
    ("preset", "overrides", "bands"),
    [
        (None, [], [MAIN_BAND, LOW_BAND, HIGH_BAND]),
        (None, ["detector.low_hz=20000"], [MAIN_BAND, HIGH_BAND]),
        (None, ["detector.high_hz=160000"], [MAIN_BAND, LOW_BAND]),
        (None, ["detector.low_hz=20000", "detector.low_band=true", "detector.high_band=false"], [MAIN_BAND, LOW_BAND]),
        ("frasier-2017", [], [MAIN_BAND]),
        ("hamilton-2021", [], [MAIN_BAND]),
    ],
)
def test_settings_choose_the_bands(preset, overrides, bands):
    assert [band.number for band in calibrated(*overrides, preset=preset).detector.bands_at(500_000)] == bands


def test_the_frasier_preset_asks_for_no_rise():
    samples = np.random.default_rng(0).normal(0, 3e-5, 40_000).astype(np.float32)
    for at in (20_000, 20_115):
        samples[at : at + 5] += [-0.01, 0.005, 0.02, 0.005, -0.02]
    assert len(detect([as_block(samples)])) == 1
    assert len(detect([as_block(samples)], calibrated(preset="frasier-2017"))) == 2


def test_noise_in_one_band_does_not_hide_another_bands_clicks():
    scene = Scene(seconds=3, rate=384_000, seed=3)
    porpoise = scene.porpoise(level_db=126)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.02, 3 * 384_000))
    spectrum[3 * 80_000 :] = 0
    spectrum[: 3 * 10_000] = 0
    samples = scene.samples()[:, 0] / 2**15 + np.fft.irfft(spectrum)
    assert share_near(porpoise.times_us, detect([as_block(samples.astype(np.float32), 384_000)]).time_us) > 0.95


@pytest.mark.parametrize("rate", [96_000, 200_000, 384_000])
@pytest.mark.parametrize(
    ("tone", "level_db"), [("whistles", 100), ("whistles", 120), ("whistles", 140), ("seal_scarer", 145)]
)
def test_tones_neither_hide_clicks_nor_add_any(rate, tone, level_db):
    scene = Scene(seconds=8, rate=rate, seed=4)
    whale = scene.porpoise(level_db=126) if rate > 300_000 else scene.dolphin("F", level_db=128)
    without = detect([whole(scene)])
    getattr(scene, tone)(level_db=level_db)
    clicks = detect([whole(scene)])
    assert share_near(without.time_us, clicks.time_us) > 0.95
    assert len(clicks) - len(of(whale, clicks)) <= 3
    assert np.median(clicks.table["peak_hz"]) == pytest.approx(np.median(without.table["peak_hz"]), abs=1_500)


def test_cutting_tones_leaves_noise_and_clicks_as_they_were():
    audio = np.random.default_rng(0).normal(0, 1e-3, (2, 20_000)).astype(np.float32)
    audio[:, 9_000] += 0.1
    tone = np.float32(0.05) * np.sin(np.arange(20_000) * 0.44, dtype=np.float32)
    error = (without_tones(audio + tone, 200_000) - audio)[:, 1_000:-1_000]
    assert error.std() < 0.5e-3
    assert np.abs(error).max() < 3e-3


@pytest.mark.parametrize("ringing_s", [0, 0.1])
def test_a_sperm_whales_click_has_one_pulse_that_is_no_echo(ringing_s):
    scene = Scene(seconds=20, rate=96_000, seed=5)
    whale = scene.animal(FAR_SPERM_WHALE, level_db=145, ringing_s=ringing_s, ringing_db=-6)
    clicks = detect([whole(scene)])
    clicks = clicks[clicks.table["band"] == LOW_BAND]
    direct = clicks[~clicks.table["echo"]]
    assert len(clicks) > 1.5 * len(whale.times_us)
    assert len(direct) == pytest.approx(len(whale.times_us), rel=0.1)
    assert share_near(whale.times_us, direct.time_us, 1_000) > 0.95


@pytest.fixture(scope="module")
def crowd():
    scene = Scene(seconds=2.5, rate=384_000, channels=2, seed=6)
    whales = (
        scene.dolphin(bearing_deg=50),
        scene.animal(FAR_SPERM_WHALE, bearing_deg=110, ici_s=0.2),
        scene.porpoise(bearing_deg=75),
    )
    scene.seal_scarer(level_db=130, start_s=0.8)
    settings = calibrated("array.spacing_m=2.12")
    return whales, whole(scene), settings, listen([whole(scene)], settings)


def test_bearings_work_in_every_band_and_beside_a_tone(crowd):
    whales, _, _, items = crowd
    clicks = Clicks.join([item.clicks for item in items])
    for whale, bearing_deg in zip(whales, (50, 110, 75), strict=True):
        assert np.mean(np.abs(of(whale, clicks).table["bearing_deg"] - bearing_deg) < 1) > 0.85


@given(points=st.lists(st.integers(0, 960_000), max_size=12))
def test_any_cuts_give_the_same_in_every_band(crowd, points):
    _, block, settings, expected = crowd

    def joined(items):
        heard = Heard(join_records([item.frames for item in items]), Clicks.join([item.clicks for item in items]))
        return heard.frames.tobytes(), heard.clicks.table.tobytes(), heard.clicks.spectra.tobytes()

    assert joined(listen(cut_at(block, points), settings)) == joined(expected)


@pytest.mark.parametrize("second", ["its own", "dead", "noise"])
def test_an_array_that_gives_no_bearings_is_a_problem(second):
    scene = Scene(seconds=4, channels=2, seed=7)
    scene.dolphin(bearing_deg=60)
    samples, settings = scene.samples().copy(), calibrated("array.spacing_m=2.12")
    if second != "its own":
        samples[:, 1] = np.random.default_rng(0).normal(0, 8 * (second == "noise"), len(samples))
    check = BearingCheck(settings.array)
    check.add(detect([as_block(samples)], settings))
    assert (check.problem is None) == (second == "its own")
