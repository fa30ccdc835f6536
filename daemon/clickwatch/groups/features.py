"""What a click looks like, as a row of numbers. None depends on how loud the recorder or the click is."""

import numpy as np
from numba import uint64

from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN, LOW_BAND, POWER_OF_STEP, WAVE_SAMPLES, Clicks
from clickwatch.values.jit import helper, kernel, summing_helper
from clickwatch.values.lanes import LANES
from clickwatch.values.logarithm import quick_log

BAND_EDGES_KHZ = (2, 3, 4.5, 6.5, 9, 12, 15, 18, 21, 24, 29, 35, 42, 48, 56, 66, 78, 90, 105, 118, 130, 143, 160)
BAND_EDGES = (np.array(BAND_EDGES_KHZ) * 1000 / HZ_PER_BIN).astype(np.int64)  # in columns of a spectrum
BAND_SHARES = 1 / np.diff(BAND_EDGES).astype(np.float32)  # of one column in its band
SPAN_EDGES_US = np.array([-2000, -500, -200, -90, -30, 30, 90, 200, 500, 2000])  # from the envelope's peak
HALF_US = 130  # the frequency is measured for this long on either side of that peak
DEPTHS_DB = np.array([12, 20, 30])  # under a spectrum's peak, at which its width is measured
FLOOR = 1e-5  # of a power relative to the peak's; also what was not heard reads as this
BANDS, SPANS = len(BAND_EDGES) - 1, len(SPAN_EDGES_US) - 1
LOGARITHMS = BANDS + SPANS + 10
FEATURES = LOGARITHMS + 7


def features_of(clicks: Clicks) -> np.ndarray:
    """A row for each click."""
    batches = np.zeros((-(-len(clicks) // LANES), FEATURES, LANES), np.float32)
    for number, features in enumerate(batches):
        batch = clicks[number * LANES : (number + 1) * LANES]
        _fill_one_batch(batch.table, batch.spectra, batch.waves, features)
    return batches.transpose(0, 2, 1).reshape(-1, FEATURES)[: len(clicks)]


@kernel
def _fill_one_batch(table: np.ndarray, spectra: np.ndarray, waves: np.ndarray, features: np.ndarray) -> None:
    fill_features(table, spectra, waves, np.zeros(WAVE_SAMPLES + 1, np.int32), features)


@summing_helper
def fill_features(
    table: np.ndarray, spectra: np.ndarray, waves: np.ndarray, energy: np.ndarray, features: np.ndarray
) -> None:
    """Of up to LANES clicks: a row for each feature, and a lane for each click. `energy` is working space."""
    _note_bands(spectra, features)
    for lane in range(len(table)):
        click, spectrum, own = table[lane], spectra[lane], features[:, lane]
        total, squares, middle_column = moments(table, spectra, lane)
        rest = own[BANDS + SPANS :]
        rest[0], rest[1] = total, total**2 / squares  # two widths, which are small for tones and ringing
        rest[2], rest[3], rest[4] = middle_column, click.peak_hz, click.bandwidth_hz
        rest[5], rest[6] = click.duration_us, click.rate
        for depth in range(len(DEPTHS_DB)):
            rest[7 + depth] = _width(spectrum, DEPTHS_DB[depth])

        rise_hz = _note_wave(waves[lane], click.rate, energy, own[BANDS:])
        rest = own[LOGARITHMS:]
        rest[0], rest[1] = _tanh(rise_hz / 15_000), _tanh(click.sweep_khz_per_ms / 150)
        rest[2], rest[3] = min(click.snr_db, 50), click.spectrum_peak_db - click.level_db
        rest[4], rest[5], rest[6] = max(click.before_db, -50), max(click.after_db, -50), click.band == LOW_BAND
    for feature in range(LOGARITHMS):
        for lane in range(LANES):  # unused ones too, so that every click's is rounded alike
            features[feature, lane] = quick_log(features[feature, lane])


@summing_helper
def moments(table: np.ndarray, spectra: np.ndarray, index: int) -> tuple[np.float32, np.float32, np.float32]:
    """Over a click's own band: the sum of its powers, of their squares, and the column in the middle of the squares."""
    first = int(table[index].low_hz / HZ_PER_BIN)
    own_band, total = spectra[index, first : int(table[index].high_hz / HZ_PER_BIN) + 1], np.float32(0)
    squares = moment = total
    for column in range(len(own_band)):
        power = POWER_OF_STEP[own_band[column]]
        total, squares, moment = total + power, squares + power**2, moment + power**2 * np.float32(np.int32(column))
    return total, squares, first + moment / squares


@summing_helper
def _width(spectrum: np.ndarray, depth_db: int) -> int:
    """The number of columns within this much of the peak."""
    count, steps = np.int32(0), np.uint8(depth_db / DB_PER_STEP)
    for column in range(len(spectrum)):
        count = np.int32(count + (spectrum[column] < steps))
    return max(int(count), 1)


@helper
def _note_bands(spectra: np.ndarray, features: np.ndarray) -> None:
    """Each band's mean power. Bands are the outer loop, so that the processor foresees the inner one's length."""
    for band in range(BANDS):
        first, stop = uint64(BAND_EDGES[band]), uint64(min(BAND_EDGES[band + 1], spectra.shape[1]))
        for lane in range(len(spectra)):
            power = np.float32(0)
            for column in range(first, stop):
                power += POWER_OF_STEP[spectra[lane, column]]
            features[band, lane] = np.float32(FLOOR) + power * BAND_SHARES[band]


@helper
def _note_wave(wave: np.ndarray, rate: int, energy: np.ndarray, spans: np.ndarray) -> float:
    """Fill in each span's mean power. Returns how far the frequency rises through the peak, in hertz."""
    total = 0
    for i in range(WAVE_SAMPLES):
        total += wave[i] * wave[i]
        energy[i + 1] = total
    middle, per_us, first = WAVE_SAMPLES // 2, rate / 1e6, 0
    for edge in range(SPANS + 1):
        stop = min(max(middle + int(np.rint(SPAN_EDGES_US[edge] * per_us)), 0), WAVE_SAMPLES)
        if edge:
            spans[edge - 1] = FLOOR + (energy[stop] - energy[first]) / (max(stop - first, 1) * 127**2)
        first = stop
    half = min(int(np.rint(HALF_US * per_us)), middle - 1)
    rise = _radians(wave, energy, middle, middle + half) - _radians(wave, energy, middle - half, middle)
    return rise * rate / (2 * np.pi)


@helper
def _tanh(value: float) -> float:
    """The C library's takes several times as long."""
    return 1 - 2 / (np.exp(np.float32(2 * value)) + 1)


@summing_helper
def _radians(wave: np.ndarray, energy: np.ndarray, first: int, last: int) -> float:
    """The mean frequency, as the turn from one sample to the next."""
    product = np.int32(0)
    for i in range(last - first):
        product = np.int32(product + np.int32(wave[uint64(first + i)]) * np.int32(wave[uint64(first + i + 1)]))
    both = energy[last] - energy[first] + energy[last + 1] - energy[first + 1]
    return np.arccos(np.float32(2 * product / (both + 1)))
