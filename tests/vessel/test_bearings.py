"""Bearings through the detector, against the simulator's truth."""

import numpy as np
import pytest

from clickwatch.settings.load import load_settings
from clickwatch.values.errors import InputError
from clickwatch_replay.simulate import Scene
from listening import as_block, calibrated, cut_at, detect, whole

ARRAY = "array.spacing_m=2.12"


def errors(scene, *overrides, samples=None):
    """Of each true click that was detected."""
    block = whole(scene) if samples is None else as_block(samples, scene.rate)
    clicks = detect([block], calibrated(f"array.spacing_m={scene.spacing_m}", *overrides))
    times_us = np.concatenate([source.times_us for source in scene.sources])
    true_deg = np.concatenate([source.bearings_deg for source in scene.sources])
    apart_us = np.abs(times_us[:, None] - clicks.time_us)
    found = apart_us.min(axis=1) < 300
    assert found.mean() > 0.8
    return np.abs(clicks.table["bearing_deg"][apart_us.argmin(axis=1)] - true_deg)[found]


def pair(rate=200_000, channels=2, **options):
    scene = Scene(5, rate, channels, **options)
    scene.dolphin("E", bearing_deg=33, ringing_s=0.002)
    scene.dolphin("E", bearing_deg=141, level_db=128, echo_s=0.003)
    return scene


@pytest.mark.parametrize(("rate", "spacing_m"), [(96_000, 2.12), (192_000, 0.3), (200_000, 10), (500_000, 2.12)])
def test_interleaved_ringing_animals_keep_their_bearings(rate, spacing_m):
    error = errors(pair(rate, spacing_m=spacing_m))
    assert np.nanmedian(error) < 0.1
    assert np.mean(error < 1) > 0.92


def test_an_arrival_is_left_to_the_click_that_it_belongs_to():
    """Each click is followed by a twin of the same shape and level, whose arrival is also in range."""
    scene = Scene(5, channels=2)
    twins = [scene.dolphin(ici_s=0.1, roughness=0, drift=0, scan_db=0, bearing_deg=deg) for deg in (150, 120)]
    twins[1].seed, twins[1].start_s = twins[0].seed, twins[0].start_s + 0.002
    assert np.mean(errors(scene) < 1) > 0.9


def test_a_ping_is_timed_by_its_edges():
    scene = Scene(3, channels=2)
    scene.echosounder(every_s=0.1, bearing_deg=40)
    assert np.mean(errors(scene) < 0.5) > 0.95


@pytest.mark.parametrize("hiss", [0, 7])
def test_a_dead_channel_gives_no_bearings(hiss):
    scene = pair()
    samples = scene.samples()
    samples[:, 1] = np.random.default_rng(0).normal(0, hiss, len(samples))
    assert np.isnan(errors(scene, samples=samples)).all()


def test_a_third_hydrophone_stands_in_for_a_dead_second():
    scene = pair(channels=3)
    samples = scene.samples()
    samples[:, 1] = 0
    assert np.mean(errors(scene, "array.hydrophones=3", samples=samples) < 1) > 0.92


def test_sound_speed_scales_the_delay():
    scene = Scene(1, channels=2)
    scene.dolphin(bearing_deg=60)
    slower = np.degrees(np.arccos(0.5 * 1450 / 1500))
    assert errors(scene, "array.sound_speed_m_s=1450") == pytest.approx(slower - 60, abs=0.05)


def test_bearings_do_not_depend_on_block_size():
    block, settings = whole(pair()), calibrated(ARRAY)
    pieces = cut_at(block, np.random.default_rng(0).integers(len(block), size=60).tolist())
    one, other = (detect(blocks, settings).table["bearing_deg"] for blocks in ([block], pieces))
    assert np.array_equal(one, other, equal_nan=True)


def test_a_veto_drops_its_sector_alone():
    scene = pair()
    kept = detect([whole(scene)], calibrated(ARRAY, "array.veto_deg=[[20, 40]]")).table["bearing_deg"]
    assert not np.any(kept < 40)
    assert np.sum(np.abs(kept - 141) < 1) >= 0.9 * len(scene.sources[1].times_us)


@pytest.mark.parametrize(
    "overrides",
    [
        [ARRAY, "array.veto_deg=[[40, 20]]"],
        ["array.veto_deg=[[0, 10]]"],
        ["array.spacing_m=15", "array.hydrophones=3"],
        ["position.latitude=10"],
        ["position.nmea=udp://10110"],
        ["position.nmea=tcp://gps:port"],
        ["position.nmea=gps.log", "position.latitude=1", "position.longitude=2"],
    ],
)
def test_senseless_settings_are_refused(overrides):
    with pytest.raises(InputError):
        load_settings(None, overrides)
