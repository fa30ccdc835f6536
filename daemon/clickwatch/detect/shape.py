"""What a click's waveform shows: its envelope, height and sweep."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.detect.filters import Fir, apply
from clickwatch.values.clicks import WAVE_SAMPLES
from clickwatch.values.jit import kernel

EDGE_PADDING = 20  # samples added either side of a window that follows the click
SHIFT, ENVELOPE, PEAK_TO_PEAK, DURATION, SWEEP, WAVE_PEAK = range(6)


class Shape(NamedTuple):
    """Lengths are in samples."""

    quadrature: Fir
    window: np.ndarray
    slack: int  # how far the envelope's peak may lie from the largest sample
    edge_power: float  # above 0, the window follows the click to where its mean power falls under this
    edge_span: int  # the length of that mean
    longest_window: int


@kernel
def measure(shape: Shape, snippets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For snippets centred on their largest sample: the measures named above, the tapered click, and its wave."""
    reach = shape.quadrature.reach
    length = snippets.shape[1] - 2 * reach
    middle = length // 2
    measures = np.empty((len(snippets), 6), np.float32)
    windowed = np.zeros((len(snippets), shape.longest_window), np.float32)
    waves = np.empty((len(snippets), WAVE_SAMPLES), np.int8)
    imaginary, power = np.empty(length, np.float32), np.empty(length, np.float32)
    for click in range(len(snippets)):
        real = snippets[click, reach : reach + length]
        apply(shape.quadrature, snippets[click], imaginary)
        for i in range(length):
            power[i] = real[i] * real[i] + imaginary[i] * imaginary[i]
        peak = middle
        for i in range(middle - shape.slack, middle + shape.slack + 1):
            if power[i] > power[peak]:
                peak = i
        start = end = peak
        while start > 1 and power[start - 1] > power[peak] / 4:
            start -= 1
        while end < length - 1 and power[end + 1] > power[peak] / 4:
            end += 1

        if shape.edge_power > 0:
            _window_to_edges(shape, real, peak, windowed[click])
        else:
            for i in range(len(shape.window)):
                windowed[click, i] = real[uint64(peak - len(shape.window) // 2 + i)] * shape.window[i]
        highest = lowest = np.float32(0)
        for i in range(max(start - shape.slack, 0), min(end + shape.slack + 1, length)):
            highest, lowest = max(highest, real[i]), min(lowest, real[i])
        wave_peak = max(highest, -lowest)
        to_wave = np.float32(127) / wave_peak
        for i in range(WAVE_SAMPLES):
            value = real[uint64(peak - WAVE_SAMPLES // 2 + i)] * to_wave
            waves[click, i] = np.int32(np.rint(min(max(value, np.float32(-127)), np.float32(127))))

        row = measures[click]
        row[SHIFT], row[ENVELOPE], row[PEAK_TO_PEAK] = peak - middle, np.sqrt(power[peak]), highest - lowest
        row[DURATION], row[SWEEP], row[WAVE_PEAK] = end - start + 1, _sweep(real, imaginary, start, end), wave_peak
    return measures, windowed, waves


@kernel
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


@kernel
def _window_to_edges(shape: Shape, real: np.ndarray, peak: int, out: np.ndarray) -> None:
    """Frasier's window: Hann, over the click's own length and some padding."""
    farthest = len(out) // 2 - EDGE_PADDING - 1
    start, end = peak, peak
    while peak - start < farthest and _mean_power(real, start - 1, shape.edge_span) > shape.edge_power:
        start -= 1
    while end - peak < farthest and _mean_power(real, end + 1, shape.edge_span) > shape.edge_power:
        end += 1
    length = end - start + 1 + 2 * EDGE_PADDING
    for i in range(length):
        out[i] = real[start - EDGE_PADDING + i] * (0.5 - 0.5 * np.cos(2 * np.pi * i / (length - 1)))


@kernel
def _mean_power(real: np.ndarray, at: int, span: int) -> float:
    total = 0.0
    for i in range(at - span // 2, at - span // 2 + span):
        total += real[i] * real[i]
    return total / span
