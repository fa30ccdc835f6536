import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from clickwatch.detect import filters
from clickwatch.detect.spectrum import band_columns, spectra, tukey
from clickwatch.settings.load import load_settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard, join_records
from clickwatch.values.errors import InputError
from clickwatch_replay.simulate import START_US, Scene
from listening import as_block, calibrated, cut_at, detect, listen, share_near, whole


def noise(seconds, rate=200_000, sigma=1e-4, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, round(seconds * rate)).astype(np.float32)


def add_pulse(samples, at_s, amplitude, hz=40_000, width_s=25e-6, hz_per_s=0, rate=200_000):
    """A Gaussian pulse, whose measures are known in closed form."""
    near = np.arange(max(round((at_s - 2e-3) * rate), 0), min(round((at_s + 2e-3) * rate), len(samples)))
    t = near / rate - at_s
    samples[near] += amplitude * np.exp(-0.5 * (t / width_s) ** 2) * np.cos(2 * np.pi * (hz + hz_per_s * t / 2) * t)
    return samples


def frames_of(items):
    return join_records([item.frames for item in items if isinstance(item, Heard)])


@pytest.mark.parametrize("rate", [48_000, 88_200, 96_000, 192_001, 200_000, 384_000, 500_000, 1_000_000])
def test_finds_each_click_once_at_any_rate(rate):
    scene = Scene(seconds=3, rate=rate, seed=1)
    dolphin = scene.dolphin("C", level_db=140, ici_s=0.05)
    clicks = detect([whole(scene)])
    assert len(clicks) == len(dolphin.times_us)
    assert np.abs(clicks.time_us - dolphin.times_us).max() < 200
    assert np.median(np.abs(clicks.table["level_db"] - dolphin.levels_db)) < 1.5
    assert np.all(clicks.table["high_hz"] == min(90_000, rate / 2))


def test_a_ringing_click_is_reported_once():
    scene = Scene(seconds=10, rate=96_000, seed=2)
    dolphin = scene.dolphin("B", level_db=145, ringing_s=0.003)
    clicks = detect([whole(scene)])
    assert share_near(dolphin.times_us, clicks.time_us, 500) == 1
    assert len(clicks) <= 1.03 * len(dolphin.times_us)


def test_measures_agree_with_the_closed_form():
    (click,) = detect([as_block(add_pulse(noise(0.3, sigma=1e-5), 0.15, 0.1, hz=40_000, width_s=40e-6))]).table
    assert click["time_us"] == START_US + 150_000
    assert click["peak_hz"] == 40_000
    assert click["level_db"] == pytest.approx(165 + 20 * np.log10(0.1 * (1 + 0.809 * np.exp(-1 / 32))), abs=0.1)
    assert click["duration_us"] == pytest.approx(2.355 * 40, abs=5)
    assert click["bandwidth_hz"] == pytest.approx(2 * np.sqrt(np.log(10)) / (2 * np.pi * 40e-6), abs=600)
    assert abs(click["sweep_khz_per_ms"]) < 2
    assert not click["clipped"]


@pytest.mark.parametrize("rate", [200_000, 500_000])
@pytest.mark.parametrize("width_us", [30, 110, 140, 200])
def test_a_long_clicks_whole_envelope_is_measured(rate, width_us):
    samples = add_pulse(noise(0.3, rate, sigma=1e-5), 0.15, 0.1, width_s=width_us * 1e-6, rate=rate)
    clicks = detect([as_block(samples, rate)], calibrated("detector.threshold_sigmas=1000")).table
    assert clicks["duration_us"][clicks["level_db"].argmax()] == pytest.approx(2.355 * width_us, abs=6)


def test_measures_an_upsweep():
    (click,) = detect([as_block(add_pulse(noise(0.3), 0.15, 0.1, width_s=80e-6, hz_per_s=1e8))]).table
    assert click["sweep_khz_per_ms"] == pytest.approx(100, rel=0.05)


def test_without_calibration_levels_are_full_scale():
    block = as_block(add_pulse(noise(0.3), 0.15, 0.1))
    assert detect([block], load_settings()).table["level_db"] + 165 == pytest.approx(detect([block]).table["level_db"])


def test_clicks_at_the_very_start_and_end_are_found_and_all_is_effort():
    samples = add_pulse(add_pulse(noise(0.437), 0.0004, 0.01), 0.4366, 0.01)
    items = listen([as_block(samples, start_s=0.0335)])
    frames = frames_of(items)
    assert sum(len(item.clicks) for item in items) == 2
    assert (frames["end_us"] - frames["start_us"]).sum() == 437_000


def test_noise_and_threshold_follow_a_passing_ship():
    samples = noise(20) * 10 ** (np.sin(np.linspace(0, np.pi, 4_000_000, dtype=np.float32)) * 1.5)
    items = listen([as_block(samples)])
    frames = frames_of(items)
    in_band_db = 165 - 80 + 10 * np.log10(0.77)
    assert sum(len(item.clicks) for item in items) == 0
    assert frames["noise_db"][[0, 100]] == pytest.approx([in_band_db, in_band_db + 30], abs=0.8)
    assert frames["threshold_db"] - frames["noise_db"] == pytest.approx(20 * np.log10(14), abs=0.01)


def test_a_buzz_does_not_raise_the_threshold_over_itself():
    samples = noise(1)
    for at_s in np.arange(0.1, 0.9, 0.002):
        add_pulse(samples, at_s, 0.002)
    assert len(detect([as_block(samples)])) == 400


@pytest.mark.parametrize("rate", [96_000, 192_000, 200_000, 500_000])
@pytest.mark.parametrize("hz", [11_000, 14_000, 21_000, 35_000, 45_000, 70_000, 88_000])
def test_the_prefilter_loses_no_click_just_over_the_trigger(rate, hz):
    hz = min(hz, 0.45 * rate)
    samples = noise(0.5, rate, sigma=1e-6)
    fir = filters.band_pass(rate, 10_000, min(90_000, rate / 2))
    for at_s in np.arange(0.01, 0.5, 0.02):
        add_pulse(samples, at_s, 1.06e-3 / filters.gain(fir, np.array([hz / rate]))[0], hz, 300e-6, rate=rate)
    assert len(detect([as_block(samples, rate)], calibrated("detector.min_level_db=111.02"))) == 25  # a trigger at 1e-3


def test_dc_and_loud_rumble_do_no_harm():
    samples = add_pulse(noise(1), 0.5, 0.002) + 0.3 + 0.05 * np.sin(2 * np.pi * 120 * np.arange(200_000) / 200_000)
    assert detect([as_block(samples.astype(np.float32))]).time_us.tolist() == [START_US + 500_000]


@pytest.mark.parametrize("filler", [0.0, 0.25, np.nan, np.inf])
def test_constant_or_damaged_samples_are_not_heard_and_make_no_click(filler):
    samples = noise(3) + np.float32(0.05)
    samples[207_000:403_000] = filler
    before, dead, *after = listen([as_block(samples)])
    assert dead == Break("dead input", (START_US + 1_100_000, START_US + 2_000_000))
    assert not any(len(item.clicks) for item in (before, *after))


def test_clicks_on_digital_silence_are_found():
    samples = np.zeros(200_000, np.float32)
    for at_s in np.arange(0.05, 1, 0.1):
        add_pulse(samples, at_s, 0.1)
    assert len(detect([as_block((samples * 32767).astype(np.int16))])) == 10


def test_clipped_clicks_are_marked():
    samples = add_pulse(add_pulse(noise(0.3), 0.1, 3), 0.2, 0.5).clip(-1, 1)
    assert detect([as_block(samples)]).table["clipped"].tolist() == [True, False]


def test_past_the_rate_limit_the_loudest_are_kept_and_the_rest_counted():
    samples = noise(0.1)
    for number in range(20):
        add_pulse(samples, 0.002 + 0.005 * number, 0.01 if number % 4 else 0.1)
    items = listen([as_block(samples)], calibrated("detector.max_clicks_per_s=50"))
    assert frames_of(items)["thinned"].tolist() == [15]
    assert (items[0].clicks.time_us - START_US).tolist() == [2_000, 22_000, 42_000, 62_000, 82_000]


def test_sample_types_agree():
    scene = Scene(seconds=2, seed=3)
    scene.dolphin()
    samples = scene.samples()
    expected = detect([as_block(samples)]).table.tobytes()
    assert detect([as_block(samples.astype(np.int32) << 16)]).table.tobytes() == expected
    assert detect([as_block(samples.astype(np.float32) / 2**15)]).table.tobytes() == expected


@pytest.fixture(scope="module")
def busy():
    scene = Scene(seconds=1.5, rate=96_000, channels=2, seed=4, start_us=START_US + 12_345)
    scene.dolphin("G", ringing_s=0.002, echo_s=0.003)
    scene.shrimp(per_s=200)
    settings = calibrated("array.spacing_m=2.12")
    return whole(scene), settings, detect([whole(scene)], settings)


@given(points=st.lists(st.integers(0, 144_000), max_size=40))
def test_any_cuts_give_the_same_clicks(busy, points):
    block, settings, expected = busy
    clicks = detect(cut_at(block, points), settings)
    assert len(expected) > 200
    for part in ("table", "spectra", "waves"):
        assert getattr(clicks, part).tobytes() == getattr(expected, part).tobytes()


def test_a_nudged_clock_moves_times_without_a_break():
    first, second = cut_at(as_block(add_pulse(add_pulse(noise(1), 0.25, 0.1), 0.75, 0.1)), [100_000])
    nudged = Block(second.samples, second.rate, second.start_us + 80, second.index)
    assert (detect([first, nudged]).time_us - START_US).tolist() == [250_000, 750_080]
    frames = frames_of(listen([first, nudged]))
    assert np.array_equal(frames["start_us"][1:], frames["end_us"][:-1])


def test_frasier_preset_keeps_only_short_loud_clicks_in_its_band():
    samples = noise(0.5, sigma=3e-5)
    add_pulse(samples, 0.1, 0.01)  # 130 dB peak to peak
    add_pulse(samples, 0.2, 0.002)  # 116 dB
    add_pulse(samples, 0.3, 0.02, hz=13_000, width_s=100e-6)
    add_pulse(samples, 0.4, 0.01, width_s=200e-6)
    assert len(detect([as_block(samples)])) == 4
    clicks = detect([as_block(samples)], calibrated(preset="frasier-2017"))
    assert clicks.time_us.tolist() == [START_US + 100_000]
    assert clicks.table["peak_hz"][0] == pytest.approx(40_000, abs=500)


@pytest.mark.parametrize("taper", [0, 0.3, 0.6, 1])
def test_window_agrees_with_scipy(taper):
    assert tukey(77, taper) == pytest.approx(signal.windows.tukey(77, taper), abs=1e-6)


def test_a_sinusoid_reads_as_its_rms_level():
    tone = np.sin(2 * np.pi * 30_000 * np.arange(400) / 200_000).astype(np.float32)
    spectrum = spectra(tone[None], 200_000, band_columns(10_000, 90_000), np.zeros(181))
    assert spectrum.peak_column.tolist() == [60]
    assert spectrum.peak_db[0] == pytest.approx(-3.01, abs=0.01)


@pytest.mark.parametrize("rate", [96_000, 200_000, 500_000])
def test_band_pass_keeps_the_band_and_stops_the_rest(rate):
    fir = filters.band_pass(rate, 10_000, min(90_000, rate / 2))
    impulse, response = np.zeros(1_024 + 2 * fir.reach, np.float32), np.empty(1_024, np.float32)
    impulse[500] = 1
    numba.njit(filters.apply)(fir, impulse, fir.reach, response)
    response = response[:1_000]
    hz = np.array([0, 1_000, 3_000, 10_000, 20_000, 40_000])
    gain = np.abs(signal.freqz(response, worN=hz, fs=rate)[1])
    assert gain == pytest.approx([0, 0, 0, 0.5, 1, 1], abs=0.008)
    assert gain == pytest.approx(np.abs(filters.gain(fir, hz / rate)), abs=1e-5)


@pytest.mark.parametrize(
    ("rate", "overrides", "message"),
    [
        (44_100, [], "44100 Hz"),
        (48_000, ["detector.low_hz=30000"], "nothing above detector.low_hz"),
        (96_000, ["array.spacing_m=1"], "needs 2 channels"),
    ],
)
def test_unusable_audio_is_refused(rate, overrides, message):
    with pytest.raises(InputError, match=message):
        detect([as_block(noise(0.1, rate), rate)], calibrated(*overrides))
