"""The highest frequency that audio holds, which is under half its rate if it was resampled or filtered."""

import numpy as np

REACH_SAMPLES = 2**13  # enough to measure it
SEGMENT, BANDS = 512, 64
WINDOW = (np.blackman(SEGMENT) * SEGMENT / np.linalg.norm(np.blackman(SEGMENT))).astype(np.float32)  # keeps the rms
LINES = SEGMENT // 2 // BANDS  # in a band
EDGES = np.arange(3, BANDS)  # the bands at which the audio may end
BELOW = EDGES * 2 // 3 - np.arange(3)[:, None]  # three bands half an octave under each; a tone fills two at most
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
    bands = np.add.reduce([spectra[:, line::LINES] for line in range(LINES)]) / LINES
    power = np.sort(bands, axis=0)[len(bands) // 2]  # the median over time leaves clicks out
    loudest_above = np.maximum.accumulate(power[::-1])[::-1][EDGES]
    is_empty = loudest_above < np.maximum(power[BELOW].min(axis=0) / 10 ** (CUTOFF_DB / 10), least_rms**2)
    return round((EDGES[is_empty.argmax()] if is_empty.any() else BANDS) * rate / 2 / BANDS)
