"""The highest frequency that audio holds, which is under half its rate if it was resampled or filtered."""

import numpy as np

REACH_SAMPLES = 2**13  # enough to measure it
SEGMENT, BANDS = 512, 64
WINDOW = (np.blackman(SEGMENT) * SEGMENT / np.linalg.norm(np.blackman(SEGMENT))).astype(np.float32)  # keeps the rms
CUTOFF_DB = 20  # no sea falls this much in half an octave, but a resampler's filter does
ROUNDING = 0.4 * 2.0**-15  # rms; rounding to 16 bits alone gives 0.29 of a step


def reach_hz(samples: np.ndarray, rate: int, recorded_as: np.dtype) -> int:
    """Where the background's spectrum drops steeply, or to the rounding of the samples, and stays there.

    Full scale is 1. With too few samples to tell, it is 0.
    """
    if len(samples) < SEGMENT:
        return 0
    least_rms = ROUNDING if recorded_as == np.int16 else 0.0
    segments = samples[: len(samples) // SEGMENT * SEGMENT].reshape(-1, SEGMENT)
    spectra = np.abs(np.fft.rfft(segments * WINDOW, norm="forward")[:, 1:]) ** 2
    lines = SEGMENT // 2 // BANDS
    bands = np.mean([spectra[:, line::lines] for line in range(lines)], axis=0)
    power = np.sort(bands, axis=0)[len(bands) // 2]  # the median over time leaves clicks out
    loudest_above = np.maximum.accumulate(power[::-1])[::-1]
    edges = np.arange(3, BANDS)
    below = power[edges[:, None] * 2 // 3 - np.arange(3)].min(axis=1)  # a tone fills two bands at most
    is_empty = (loudest_above[edges] < below / 10 ** (CUTOFF_DB / 10)) | (loudest_above[edges] < least_rms**2)
    return round((edges[is_empty.argmax()] if is_empty.any() else BANDS) * rate / 2 / BANDS)
