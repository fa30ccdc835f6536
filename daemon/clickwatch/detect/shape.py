"""What a click's waveform shows in its own band: its envelope, height and sweep."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.detect.filters import FIR, Record, apply, first_reaching, height
from clickwatch.values.audio import CLIPPED
from clickwatch.values.clicks import WAVE_SAMPLES
from clickwatch.values.jit import helper, summing_helper
from clickwatch.values.lanes import LANES, add, add_scaled, full, load, multiply, running_sums, store
from clickwatch.values.logarithm import DB_PER_LOG, quick_log

EDGE_PADDING = 20  # samples added either side of a window that follows the click

# One for each band. Lengths are in samples.
SHAPE = np.dtype(
    [
        ("band_pass", FIR),
        ("quadrature", FIR),
        ("band", "i8"),
        ("rate", "i8"),
        ("slack", "i8"),  # how far the envelope's peak may lie from the largest sample
        ("lobe_reach", "i8"),  # of the stretch round a pick that nearly always holds its envelope's main lobe
        ("wave_reach", "i8"),  # of the band-passed audio that is then used; each stretch is whole LANES
        ("smoothing", "i8"),  # above 0, the spectrum is of the raw audio less its mean this far either side
        ("edge_span", "i8"),
        ("edge_power", "f8"),  # above 0, the window follows the click until its power over that span is under this
        ("low_hz", "f4"),
        ("high_hz", "f4"),
    ],
    align=True,
)


class Shapes(NamedTuple):
    """What `measure` needs."""

    bands: np.ndarray  # SHAPE
    window: np.ndarray
    scratch: np.ndarray  # four rows, each as long as the longest click


class Batch(NamedTuple):
    """Clicks that lack their spectra and times, a row each. Levels are in dB re full scale."""

    picks: np.ndarray  # PICK
    table: np.ndarray  # CLICK
    windowed: np.ndarray  # tapered, and padded to the length of the transform
    waves: np.ndarray


@helper
def measure(shapes: Shapes, raw: np.ndarray, batch: Batch, row: int) -> None:
    """Fill in a row from its pick, which is a place in `raw`. The pick moves to its envelope's peak."""
    pick, click, windowed, wave = batch.picks[row], batch.table[row], batch.windowed[row], batch.waves[row]
    shape, window, scratch = shapes.bands[pick.trigger], shapes.window, shapes.scratch
    real, imaginary, power = scratch[0], scratch[1], scratch[2]
    middle = len(real) // 2
    first = pick.at - middle
    start, peak, end = _envelope(shape, raw, pick.at, real, imaginary, power)
    highest, lowest = _extremes(real[max(start - shape.slack, 0) : end + shape.slack + 1])
    click.wave_peak = max(highest, -lowest)
    to_wave = np.float32(127) / click.wave_peak
    for i in range(WAVE_SAMPLES):
        value = real[uint64(peak - WAVE_SAMPLES // 2 + i)] * to_wave
        wave[i] = np.int32(np.rint(min(max(value, np.float32(-127)), np.float32(127))))
    if shape.edge_power > 0:
        _window_to_edges(shape, real, peak, windowed)
    elif shape.smoothing:
        _window_all_bands(shape.smoothing, raw, first + peak - len(window) // 2, window, scratch[3], windowed)
    else:
        for i in range(len(window)):
            windowed[i] = real[uint64(peak - len(window) // 2 + i)] * window[i]

    pick.at = first + peak
    click.level_db, click.snr_db = _decibels(highest - lowest), _decibels(np.sqrt(power[peak]) / pick.noise)
    click.excess_db = _decibels(click.wave_peak / pick.level)
    click.before_db, click.after_db = _decibels(pick.before / pick.height), _decibels(pick.after / pick.height)
    click.duration_us = (end - start + 1) * 1e6 / shape.rate
    click.sweep_khz_per_ms = _sweep(real, imaginary, start, end) * shape.rate**2 / 1e6
    click.band, click.low_hz, click.high_hz, click.rate = shape.band, shape.low_hz, shape.high_hz, shape.rate
    click.bearing_deg, click.echo = np.nan, pick.echo
    click.clipped = height(raw, pick.at - shape.slack, pick.at + shape.slack) >= CLIPPED


@helper
def _envelope(
    shape: Record, raw: np.ndarray, at: int, real: np.ndarray, imaginary: np.ndarray, power: np.ndarray
) -> tuple[int, int, int]:
    """Fill in as much of the last three as is needed, with `at` in the middle, and return the main lobe."""
    middle, lobe_reach, wave_reach = len(real) // 2, shape.lobe_reach, shape.wave_reach
    while True:
        early, late = middle - lobe_reach, middle + lobe_reach
        apply(shape.band_pass, raw, at - wave_reach, real[middle - wave_reach : middle + wave_reach])
        apply(shape.quadrature, raw, at - lobe_reach, imaginary[early:late])
        for i in range(early, late, LANES):
            along, across = load(real, i), load(imaginary, i)
            store(power, i, add(multiply(along, along), multiply(across, across)))
        start, peak, end = _main_lobe(power, middle, shape.slack, lobe_reach)
        if lobe_reach == middle or (start > early + 1 and end < late - 1):
            return start, peak, end
        lobe_reach = wave_reach = middle  # a long click takes all the room


@helper
def _decibels(amplitude: np.float32) -> np.float32:
    return 2 * DB_PER_LOG * quick_log(max(amplitude, np.float32(1e-10)))


@summing_helper
def _extremes(values: np.ndarray) -> tuple[np.float32, np.float32]:
    highest = lowest = np.float32(0)
    for i in range(len(values)):
        highest, lowest = max(highest, values[i]), min(lowest, values[i])
    return highest, lowest


@helper
def _main_lobe(power: np.ndarray, middle: int, slack: int, reach: int) -> tuple[int, int, int]:
    """The envelope's peak near the middle, and on each side of it the last sample in reach over half its height."""
    first, stop = middle - slack, middle + slack + 1
    start = end = peak = first_reaching(power, first, stop, height(power, first, stop))
    while start > middle - reach + 1 and power[start - 1] > power[peak] / 4:
        start -= 1
    while end < middle + reach - 1 and power[end + 1] > power[peak] / 4:
        end += 1
    return start, peak, end


@summing_helper
def _window_all_bands(
    reach: int, raw: np.ndarray, start: int, window: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """Taking off a running mean keeps rumble out of the spectrum, at a tenth of the cost of a band-pass that low."""
    total, share = np.float32(0), np.float32(1 / (2 * reach + 1))
    for i in range(2 * reach + 1):
        total += raw[uint64(start - reach - 1 + i)]
    for i in range(0, len(window), LANES):
        changes = add_scaled(load(raw, start + i + reach), -1, load(raw, start + i - reach - 1))
        store(sums, i, add(full(total), running_sums(changes)))
        total = sums[uint64(i + LANES - 1)]
    for i in range(len(window)):
        out[i] = (raw[uint64(start + i)] - sums[i] * share) * window[i]


@helper
def _sweep(real: np.ndarray, imaginary: np.ndarray, start: int, end: int) -> float:
    """Slope of the instantaneous frequency, in cycles a sample for each sample, by least squares."""
    moment = spread = 0.0
    for i in range(start + 1, end + 1):
        along = real[i] * real[i - 1] + imaginary[i] * imaginary[i - 1]
        across = imaginary[i] * real[i - 1] - real[i] * imaginary[i - 1]
        offset = i - (start + 1 + end) / 2
        moment += offset * abs(np.arctan2(across, along))
        spread += offset * offset
    return moment / spread / (2 * np.pi) if spread else 0.0


@helper
def _window_to_edges(shape: Record, real: np.ndarray, peak: int, out: np.ndarray) -> None:
    """Frasier's window: Hann, over the click's own length and some padding."""
    farthest = len(out) // 2 - EDGE_PADDING - 1
    start, end = peak, peak
    while peak - start < farthest and _mean_power(real, start - 1, shape.edge_span) > shape.edge_power:
        start -= 1
    while end - peak < farthest and _mean_power(real, end + 1, shape.edge_span) > shape.edge_power:
        end += 1
    length = end - start + 1 + 2 * EDGE_PADDING
    for i in range(length, len(out)):
        out[i] = 0
    for i in range(length):
        out[i] = real[start - EDGE_PADDING + i] * (0.5 - 0.5 * np.cos(2 * np.pi * i / (length - 1)))


@helper
def _mean_power(real: np.ndarray, at: int, span: int) -> float:
    total = 0.0
    for i in range(at - span // 2, at - span // 2 + span):
        total += real[i] * real[i]
    return total / span
