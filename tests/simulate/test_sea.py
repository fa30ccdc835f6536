"""Swimming animals, and the nuisances, sound as physics and their own truth say."""

import numpy as np
import pytest
from scipy import signal

from clickwatch_replay.simulate import RIGS, SPECIES, Rig, Scene


def around(scene, times_us, reach=100):
    audio = np.pad(scene.samples()[:, 0].astype(float), reach)
    return audio[np.rint((times_us - scene.start_us) * scene.rate / 1e6).astype(int)[:, None] + np.arange(2 * reach)]


def centroid_khz(scene, source):
    power = (np.abs(np.fft.rfft(around(scene, source.times_us))) ** 2).mean(axis=0)
    return power @ np.fft.rfftfreq(200, 1000 / scene.rate) / power.sum()


def heard(**place):
    scene = Scene(1, 384_000, noise_db=40, full_scale_db=200 if place["range_m"] < 200 else 150, rig=RIGS["drifting"])
    source = scene.swimmer("bottlenose", depth_m=120, **place)
    return np.median(source.levels_db), centroid_khz(scene, source)


@pytest.mark.parametrize("kind", SPECIES)
def test_a_swimmer_has_its_true_times_and_levels(kind):
    scene = Scene(2, 384_000, noise_db=60, rig=RIGS["drifting"])
    source = scene.swimmer(kind, range_m=150, depth_m=150, aspect_deg=0, level_db=195, ringing_s=0)
    waves = around(scene, source.times_us)
    assert np.median(np.abs(np.abs(signal.hilbert(waves)).argmax(axis=1) - 100)) <= 2
    levels_db = 20 * np.log10(np.ptp(waves, axis=1) / 2**15) + 165
    assert np.median(np.abs(levels_db - source.levels_db)) < 0.3


def test_clicks_are_weaker_and_lower_off_the_beam_and_far_away():
    near_db, near_khz = heard(range_m=100, aspect_deg=0)
    aside_db, aside_khz = heard(range_m=100, aspect_deg=60)
    far_db, far_khz = heard(range_m=1000, aspect_deg=0)
    assert aside_db < near_db - 15 and aside_khz < near_khz - 5
    assert far_db < near_db - 30 and far_khz < near_khz - 15


def test_the_surface_echo_comes_when_the_geometry_says_and_moves_with_the_waves():
    scene = Scene(4, rig=Rig(depth_m=1000, water_m=9000))
    source = scene.swimmer("E", range_m=100, depth_m=150)
    echoes_us = source.echo_times_us
    lags_s = (echoes_us - source.times_us[: len(echoes_us)]) / 1e6
    assert lags_s == pytest.approx((np.hypot(100, 1150) - np.hypot(100, 850)) / 1500, abs=0.001)
    assert np.ptp(lags_s) > 1e-4


def test_a_porpoise_is_not_recorded_at_a_low_rate():
    scene = Scene(1, 96_000)
    assert not len(scene.porpoise().times_us)
    assert np.array_equal(scene.samples(), Scene(1, 96_000).samples())


def test_a_sperm_whale_can_ring_for_a_tenth_of_a_second():
    scene = Scene(3, 48_000)
    whale = scene.sperm_whale(level_db=145, ringing_s=0.15, ringing_db=-3)
    assert around(scene, whale.times_us[:1] + 100_000).std() > 3 * around(scene, whale.times_us[:1] - 5_000).std()


def test_a_memory_card_jitters_about_a_clock():
    times_s = Scene(60).memory_card().times_us / 1e6
    assert np.std(times_s - 0.5 * np.arange(len(times_s))) == pytest.approx(0.004, rel=0.25)


@pytest.mark.parametrize(
    "name", ["recorder_spikes", "chain", "sand", "rain", "fish_knocks", "wind", "whistles", "seal_scarer"]
)
def test_each_nuisance_stands_out_of_the_background(name):
    scene = Scene(9, 48_000)
    getattr(scene, name)()
    assert np.abs(scene.samples()).max() > 2 * np.abs(Scene(9, 48_000).samples()).max()
