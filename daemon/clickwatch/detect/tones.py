"""Cuts tones out of audio: in short spectra, lines that stand over their neighbours are brought down to them.

A click is broad, so it raises those neighbours too, and passes almost unchanged.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SEGMENT_S = 5e-3  # to the nearest power of two; a whistle sweeps only a few lines in this time
NEIGHBOURS = 32  # lines, about 6 kHz
QUARTILE_OVER_MEAN = 0.536  # of the magnitude of a line of noise, over its rms
TONE_RATIO = 2.8  # over that rms (9 dB); noise seldom reaches it
SKIRT = 2  # lines on each side of a tone that go with it


def segment_at(rate: int) -> int:
    return 1 << round(np.log2(SEGMENT_S * rate))


def without_tones(audio: np.ndarray, rate: int) -> np.ndarray:
    """Along the last axis of float32 audio. Half a segment at each end keeps some of its tones."""
    size, length = segment_at(rate), audio.shape[-1]
    hop, (analysis, synthesis) = size // 2, _windows(size)
    padded = np.pad(audio, [*[(0, 0)] * (audio.ndim - 1), (hop, hop + -length % hop)], "reflect", reflect_type="odd")
    segments = sliding_window_view(padded, size, axis=-1)[..., ::hop, :]
    spectra = np.fft.rfft(segments * analysis, norm="forward")  # with the default norm NumPy works in float64
    lines = spectra[..., :-1]
    sizes = np.abs(lines)
    quartiles = np.sort(sizes.reshape(*sizes.shape[:-1], -1, NEIGHBOURS))[..., NEIGHBOURS // 4]
    floor = np.repeat(quartiles / np.float32(QUARTILE_OVER_MEAN), NEIGHBOURS, axis=-1)
    tone = sizes > TONE_RATIO * floor
    for _ in range(SKIRT):
        tone[..., 1:] |= tone[..., :-1]
        tone[..., :-1] |= tone[..., 1:]
    lines *= np.divide(floor, sizes, out=np.ones_like(sizes), where=tone & (sizes > floor))
    segments = np.fft.irfft(spectra, size) * synthesis
    return (segments[..., 1:, :hop] + segments[..., :-1, hop:]).reshape(*audio.shape[:-1], -1)[..., :length]


@cache
def _windows(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Hann, and the window with which overlapping halves add up to the audio again."""
    hann = np.hanning(size + 1)[:-1]
    return hann.astype(np.float32), (size * hann / (hann**2 + np.roll(hann, size // 2) ** 2)).astype(np.float32)
