"""Click spectra, at 500 Hz a column whatever the sample rate."""

from typing import NamedTuple

import numpy as np
from numba import int32, uint64

from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN
from clickwatch.values.jit import summing_helper, summing_kernel
from clickwatch.values.logarithm import DB_PER_LOG, quick_log

BANDWIDTH_DB = np.float32(10)
LEAST_POWER = np.float32(2e-30)  # keeps the logarithm of silence finite
LIFT_DB = np.float32(400)  # makes every level positive


class Spectra(NamedTuple):
    steps: np.ndarray  # as in Clicks.spectra
    peak_db: np.ndarray
    peak_column: np.ndarray
    bandwidth_hz: np.ndarray


def tukey(length: int, taper: float) -> np.ndarray:
    """A taper of 1 is the Hann window."""
    from_edge = 0.5 - np.abs(np.linspace(-0.5, 0.5, length))
    ramp = np.minimum(2 * from_edge / taper, 1) if taper else np.ones(length)
    return (0.5 - 0.5 * np.cos(np.pi * ramp)).astype(np.float32)


def band_columns(low_hz: float, high_hz: float) -> slice:
    return slice(int(np.ceil(low_hz / HZ_PER_BIN)), int(high_hz // HZ_PER_BIN) + 1)


def spectra(windowed: np.ndarray, rate: int, band: slice, correction_db: np.ndarray) -> Spectra:
    """Of tapered float32 clicks that share one band, a row each. There is a column for each of `correction_db`.

    A sinusoid that fills the 2 ms of the transform reads as its rms level.
    """
    bands, columns = np.zeros(len(windowed), np.int64), np.array([[band.start, band.stop]])
    return spectra_in_bands(windowed, rate, band, bands, columns, correction_db[None].astype(np.float32))


def spectra_in_bands(
    windowed: np.ndarray, rate: int, heard: slice, bands: np.ndarray, columns: np.ndarray, corrections_db: np.ndarray
) -> Spectra:
    """Each covers the columns `heard`, but has its peak and bandwidth within its own band.

    A click's entry in `bands` is its row of `columns`, which holds the band's start and stop, and of `corrections_db`.
    """
    lines = np.fft.rfft(windowed, round(rate / HZ_PER_BIN), norm="forward")  # with the default, NumPy works in float64
    count, levels = len(windowed), np.empty(heard.stop, np.float32)
    steps = np.full((count, corrections_db.shape[1]), 255, np.uint8)
    found = Spectra(steps, np.empty(count, np.float32), np.empty(count, np.int64), np.empty(count, np.float32))
    _describe(lines.view(np.float32), heard.start, bands, columns, corrections_db, levels, *found)
    return found


@summing_kernel
def _describe(
    lines: np.ndarray,
    first: int,
    bands: np.ndarray,
    columns: np.ndarray,
    corrections_db: np.ndarray,
    levels: np.ndarray,
    steps: np.ndarray,
    peak_db: np.ndarray,
    peak_column: np.ndarray,
    bandwidth_hz: np.ndarray,
) -> None:
    """Real and imaginary parts alternate in `lines`."""
    for click in range(len(lines)):
        band = bands[click]
        for k in range(len(levels)):
            power = lines[click, uint64(2 * k)] ** 2 + lines[click, uint64(2 * k + 1)] ** 2
            levels[k] = DB_PER_LOG * quick_log(power + power + LEAST_POWER) + corrections_db[band, k] + LIFT_DB
        top, peak, width = _peak(levels[columns[band, 0] : columns[band, 1]])
        for k in range(len(levels) - first):
            step = (top - levels[uint64(first + k)]) * np.float32(1 / DB_PER_STEP) + np.float32(0.5)
            steps[click, uint64(first + k)] = np.int32(min(max(step, np.float32(0)), np.float32(255)))
        peak_db[click], peak_column[click] = top - LIFT_DB, columns[band, 0] + peak
        bandwidth_hz[click] = width * HZ_PER_BIN


@summing_helper
def _peak(levels: np.ndarray) -> tuple[np.float32, int, int]:
    """Its level, its column, and the span of columns within BANDWIDTH_DB. Loops that never end early vectorise."""
    top_bits, none = int32(0), int32(len(levels))
    for k in range(len(levels)):  # positive floats sort as their bits do, and only a loop over integers vectorises
        top_bits = max(top_bits, np.float32(levels[k]).view(np.int32))
    top = np.int32(top_bits).view(np.float32)
    peak, low, high = none, none, int32(0)
    for k in range(len(levels)):
        is_near = levels[k] >= top - BANDWIDTH_DB
        peak = min(peak, int32(k) if levels[k] >= top else none)
        low, high = min(low, int32(k) if is_near else none), max(high, int32(k) if is_near else int32(0))
    return top, int(peak), int(high - low + 1)
