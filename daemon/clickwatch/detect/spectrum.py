"""Click spectra, at 500 Hz a column whatever the sample rate."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN
from clickwatch.values.jit import summing_kernel

BANDWIDTH_DB = 10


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


def _levels_db(windowed: np.ndarray, rate: int, columns: int) -> np.ndarray:
    """Of tapered float32 clicks, a row each. A sinusoid that fills the 2 ms of the transform reads as its rms level."""
    lines = np.fft.rfft(windowed, round(rate / HZ_PER_BIN), norm="forward")  # with the default, NumPy works in float64
    levels = np.abs(lines[:, :columns])
    levels += np.float32(1e-15)
    np.log10(levels, out=levels)
    levels *= np.float32(20)
    levels += np.float32(10 * np.log10(2))
    return levels


def spectra(windowed: np.ndarray, rate: int, band: slice, correction_db: np.ndarray) -> Spectra:
    """Of clicks that share one band. The result has a column for each entry of `correction_db`."""
    bands = np.tile([band.start, band.stop], (len(windowed), 1))
    return spectra_in_bands(windowed, rate, band, bands, correction_db)


def spectra_in_bands(
    windowed: np.ndarray, rate: int, heard: slice, bands: np.ndarray, correction_db: np.ndarray
) -> Spectra:
    """Each covers the columns `heard`, but has its peak and bandwidth between the two columns in its row of `bands`."""
    levels, count = _levels_db(windowed, rate, heard.stop), len(windowed)
    levels += correction_db[..., : heard.stop]
    steps = np.full((count, correction_db.shape[-1]), 255, np.uint8)
    found = Spectra(steps, np.empty(count, np.float32), np.empty(count, np.int64), np.empty(count, np.float32))
    _describe(levels, heard.start, bands, *found)
    return found


@summing_kernel
def _describe(
    levels: np.ndarray,
    first: int,
    bands: np.ndarray,
    steps: np.ndarray,
    peak_db: np.ndarray,
    peak_column: np.ndarray,
    bandwidth_hz: np.ndarray,
) -> None:
    for click in range(len(levels)):
        row, out, low, high = levels[click], steps[click], bands[click, 0], bands[click, 1] - 1
        top, peak = row[low], low
        for k in range(low, high + 1):
            top = max(top, row[uint64(k)])
        while row[uint64(peak)] < top:
            peak += 1
        for k in range(first, len(row)):
            step = (top - row[uint64(k)]) * np.float32(1 / DB_PER_STEP) + np.float32(0.5)
            out[uint64(k)] = np.int32(min(max(step, np.float32(0)), np.float32(255)))
        while row[uint64(low)] < top - BANDWIDTH_DB:
            low += 1
        while row[uint64(high)] < top - BANDWIDTH_DB:
            high -= 1
        peak_db[click], peak_column[click], bandwidth_hz[click] = top, peak, (high - low + 1) * HZ_PER_BIN
