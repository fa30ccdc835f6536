"""The calibration tones with which some recorders open a file."""

import numpy as np

from clickwatch_replay.recordings.describe import Segment
from clickwatch_replay.recordings.samples import reading

LONGEST_S = 15  # a tone that lasts longer is part of the soundscape
WINDOWS_PER_S, HZ_PER_BIN = 20, 100
LOWEST_BIN = 4  # hum and swell lie below
PURITY = 0.9  # share of the power within two bins of the peak
STEADY_WINDOWS = 3  # at one pitch, which a whistle does not hold
MARGIN_WINDOWS = 2


def tones_end(segment: Segment, channel: int) -> int:
    """The first frame after the tones, or 0. They start in the first second, and pause for less than one."""
    step = segment.rate // WINDOWS_PER_S
    windows = min(segment.frames // step, LONGEST_S * WINDOWS_PER_S)
    pitches = np.empty(0, int)
    end = 0
    with reading(segment.audio, segment.first) as read:
        while len(pitches) < min(windows, end + WINDOWS_PER_S):
            count = min(WINDOWS_PER_S, windows - len(pitches))
            snippets = read(count * step)[:, channel].reshape(count, step)[:, : segment.rate // HZ_PER_BIN]
            pitches = np.append(pitches, _pitches(snippets))
            if pitches.any():
                end = _last_steady(pitches)
    too_long = end + (WINDOWS_PER_S if windows == LONGEST_S * WINDOWS_PER_S else MARGIN_WINDOWS) > windows
    return 0 if end == 0 or too_long else (end + MARGIN_WINDOWS - 1) * step


def _pitches(snippets: np.ndarray) -> np.ndarray:
    """For each row the bin of its pure tone, or 0."""
    spectra = np.fft.rfft(np.nan_to_num(snippets).clip(-(2.0**31), 2.0**31))
    windowed = 2 * spectra[:, 1:-1] - spectra[:, :-2] - spectra[:, 2:]  # Hann
    power = np.abs(windowed[:, LOWEST_BIN - 1 :]) ** 2
    peaks = power.argmax(axis=1)
    near = np.take_along_axis(power, (peaks[:, None] + np.arange(-2, 3)).clip(0, power.shape[1] - 1), axis=1)
    return np.where((peaks > 0) & (near.sum(axis=1) > PURITY * power.sum(axis=1)), peaks + LOWEST_BIN, 0)


def _last_steady(pitches: np.ndarray) -> int:
    """The window after the last steady tone of the opening series."""
    end = 0
    for first in range(len(pitches) - STEADY_WINDOWS + 1):
        held = pitches[first : first + STEADY_WINDOWS]
        if first < end + WINDOWS_PER_S and held.all() and np.ptp(held) <= 1:
            end = first + STEADY_WINDOWS
    return end
