"""Click spectra, at 500 Hz a column whatever the sample rate."""

from typing import NamedTuple

import numpy as np

from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN
from clickwatch.values.jit import kernel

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


def spectra(windowed: np.ndarray, rate: int, band: slice, correction_db: np.ndarray) -> Spectra:
    """Of tapered float32 clicks, a row each. The result has a column for each entry of `correction_db`.

    A sinusoid that fills the 2 ms of the transform reads as its rms level.
    """
    size = round(rate / HZ_PER_BIN)
    lines = np.fft.rfft(windowed, size, norm="forward")[:, band]  # with the default norm NumPy works in float64
    power = np.square(lines.real)
    power += np.square(lines.imag)
    power += np.float32(1e-30)
    levels = np.log10(power, out=power)
    levels *= np.float32(10)
    levels += (correction_db[band] + 10 * np.log10(2)).astype(np.float32)
    peak = levels.argmax(axis=1)
    steps = np.full((len(levels), len(correction_db)), 255, np.uint8)
    peak_db, width = _describe(levels, peak, band.start, steps)
    return Spectra(steps, peak_db, peak + band.start, width * HZ_PER_BIN)


@kernel
def _describe(levels: np.ndarray, peak: np.ndarray, first: int, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    peak_db, width = np.empty(len(levels), np.float32), np.empty(len(levels), np.float32)
    for click in range(len(levels)):
        row, out = levels[click], steps[click, first:]
        top = peak_db[click] = row[peak[click]]
        for k in range(len(row)):
            out[k] = np.int32(min((top - row[k]) * np.float32(1 / DB_PER_STEP) + np.float32(0.5), np.float32(255)))
        low, high = 0, len(row) - 1
        while row[low] < top - BANDWIDTH_DB:
            low += 1
        while row[high] < top - BANDWIDTH_DB:
            high -= 1
        width[click] = high - low + 1
    return peak_db, width
