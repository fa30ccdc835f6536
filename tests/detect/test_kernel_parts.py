"""The vector operations and what is built on them, against NumPy."""

import numba
import numpy as np
import pytest

from clickwatch.detect import background, faults, filters, resample, trigger
from clickwatch.detect.samples import Samples
from clickwatch.settings.detector import DetectorSettings
from clickwatch.values import lanes
from clickwatch.values.audio import FULL_SCALE, Block
from clickwatch.values.lanes import LANES
from clickwatch.values.logarithm import quick_log

compiled_resample, compiled_survey = numba.njit(resample.resample), numba.njit(trigger.survey)


def test_lanes_agree_with_numpy():
    @numba.njit
    def work(x, out):
        early, late = lanes.load(x, 0), lanes.load(x, LANES)
        lanes.store(out[0], 0, lanes.add(lanes.multiply(early, late), lanes.full(3)))
        lanes.store(out[1], 0, lanes.at_least(early, 2))
        lanes.store(out[2], 0, lanes.pair_sums(early, late))
        lanes.store(out[3], 0, lanes.running_sums(early))
        lanes.store(out[4], 0, lanes.eight_on(early, late))
        return lanes.summed(early), lanes.above(early, late)

    x, out = np.random.default_rng(0).integers(-9, 9, 2 * LANES).astype(np.float32), np.empty((5, LANES), np.float32)
    total, bits = work(x, out)
    early, late = x.reshape(2, LANES)
    assert np.array_equal(out[:4], [early * late + 3, early.clip(2), x.reshape(LANES, 2).sum(axis=1), early.cumsum()])
    assert np.array_equal(out[4], x[8 : 8 + LANES])
    assert total == early.sum()
    assert [bool(bits >> lane & 1) for lane in range(LANES)] == list(early > late)


@pytest.mark.parametrize("dtype", FULL_SCALE)
@pytest.mark.parametrize("channels", [1, 2, 3])
def test_any_channel_is_read_across_blocks_and_past_the_ends(dtype, channels):
    audio = np.random.default_rng(0).integers(-30_000, 30_000, (700, channels)).astype(dtype)
    samples = Samples(Block(audio, 200_000, 0, 0))
    for part in np.split(audio, [2 * LANES]):
        samples.add(part)
    expected = np.pad(audio.T, ((0, 0), (50, 50)), "edge") / FULL_SCALE[dtype]
    assert np.array_equal(samples.around(np.array([350]), 400, channels)[0], expected)


def test_quartering_takes_the_mean_of_each_four():
    x, y = np.random.default_rng(0).integers(-99, 99, 8 * LANES).astype(np.float32), np.empty(2 * LANES, np.float32)
    numba.njit(filters.quarter)(x, y, len(y))
    assert np.array_equal(y, x.reshape(-1, 4).mean(axis=1))


@pytest.mark.parametrize("rate", [48_000, 96_000, 192_000, 200_000, 384_000, 500_000])
def test_a_survey_gives_the_prefilters_height_in_each_tile(rate):
    x, settings = np.random.default_rng(0).normal(size=9 * LANES).astype(np.float32), DetectorSettings()
    for band in settings.bands_at(rate):
        own = np.zeros(1, trigger.TRIGGER).view(np.recarray)[0]
        trigger.set_up(own, band, rate, settings)
        compiled_survey(own, x, LANES, 8 * LANES, x)
        fir, places = own.prefilter, np.arange(LANES, 8 * LANES)
        filtered = x[places[:, None] + fir["offsets"][: fir["taps"]]] @ fir["weights"][: fir["taps"]]
        assert own.tile_peaks[1:8] == pytest.approx(np.abs(filtered).reshape(-1, LANES).max(axis=1), rel=1e-5)


def test_a_filter_with_any_taps_agrees_with_numpy():
    rng, apply = np.random.default_rng(0), numba.njit(lambda firs, x, start, y: filters.apply(firs[0], x, start, y))
    x, y = rng.normal(size=400).astype(np.float32), np.empty(2 * LANES, np.float32)
    for reach in range(1, 60, 3):
        weights = rng.normal(size=2 * reach + 1) * (rng.random(2 * reach + 1) < 0.7)
        apply(np.array([filters.packed(np.arange(-reach, reach + 1), weights)], filters.FIR), x, 100, y)
        assert y == pytest.approx(np.correlate(x[100 - reach :], weights)[: len(y)], abs=1e-4)


def test_dense_impulses_are_counted_up_to_the_frames_end_and_no_further():
    raw = np.zeros(2_000 + LANES, np.float32)
    raw[5::10] = 1
    assert numba.njit(background.count_impulses)(raw[:2_000], 1e-4, np.empty(LANES, np.float32)) == 200


def test_height_and_its_place_in_any_stretch():
    rng, height, first_reaching = np.random.default_rng(0), *map(numba.njit, (filters.height, filters.first_reaching))
    x = rng.normal(size=500 + LANES).astype(np.float32)
    for _ in range(200):
        start, stop = np.sort(rng.choice(500, 2, replace=False))
        sizes = np.abs(x[start:stop])
        assert height(x, start, stop) == sizes.max()
        assert first_reaching(x, start, stop, sizes.max()) == start + sizes.argmax()
        assert first_reaching(x, start, stop, np.nextafter(sizes.max(), np.float32(9))) == stop


def test_a_repeat_is_found_wherever_it_lies_and_only_if_it_is_whole():
    rng, repeats = np.random.default_rng(0), numba.njit(faults.repeats)
    for at in range(200 - 2 * faults.PATTERN):
        history = rng.integers(-3, 4, 200 + LANES).astype(np.float32)[:200]
        history[at : at + faults.PATTERN] = history[-faults.PATTERN :]
        assert repeats(history)
        history[at + at % faults.PATTERN] += 1
        assert not repeats(history)


def test_quick_log_is_as_exact_as_a_float32():
    values, compiled = np.geomspace(1e-36, 1e36, 5_001, dtype=np.float32), numba.njit(quick_log)
    assert [compiled(value) for value in values] == pytest.approx(np.log(values.astype(float)), rel=2e-7, abs=2e-7)


@pytest.mark.parametrize(
    ("rate", "quarters"), [(96_000, 6), (200_000, 5), (384_000, 4), (384_000, 3), (500_000, 2), (1_000_000, 1)]
)
def test_resampling_keeps_a_tone_in_the_band_in_place_and_stops_rumble_and_aliases(rate, quarters):
    reach = 301
    resampler = resample.resampler(rate, 10_000, min(90_000, rate / 2), quarters, reach)
    raw_reach = resample.raw_reach(resampler, reach)
    seconds = np.arange(-raw_reach, raw_reach) / rate
    raw = np.sin(2 * np.pi * 30_000 * seconds + 1) + np.sin(2 * np.pi * 300 * seconds) + 10
    if rate >= 500_000:
        raw += np.sin(2 * np.pi * 170_000 * seconds)  # which would come out at 80 kHz
    out = np.empty(2 * reach + 1 + LANES, np.float32)[:-LANES]
    compiled_resample(resampler, np.pad(raw, (0, 2 * LANES)).astype(np.float32)[: len(raw)], out)
    new_seconds = np.arange(-reach, reach + 1) / (rate * quarters / 4)
    assert out == pytest.approx(np.sin(2 * np.pi * 30_000 * new_seconds + 1), abs=0.01)
