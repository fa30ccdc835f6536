"""The shapes of single sounds. Each is a few modes, which every click mixes a little differently."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np


@dataclass(frozen=True)
class Resonances:
    """Damped resonances struck together, each as (centre in kHz, width 3 dB down in kHz, spectral height in dB)."""

    peaks: tuple[tuple[float, float, float], ...]
    length_s: float = 0.0008

    def modes(self, t: np.ndarray) -> np.ndarray:
        centre_khz, width_khz, height_db = np.array(self.peaks).T[:, :, None]
        decay = 2000 * np.pi * width_khz * 0.98  # three poles in a row are 3 dB down at 0.51 of their rate
        # A narrow mode is struck earlier so that all crest together, which keeps them from cancelling.
        since = t + np.minimum(2 / decay, 250e-6)
        age = decay * np.maximum(since, 0)
        return 10 ** (height_db / 20) * decay * age**2 * np.exp(-age) * np.cos(2000 * np.pi * centre_khz * t)


@dataclass(frozen=True)
class Chirp:
    """A tone that glides from one frequency to another, with edges that take `taper` of its length."""

    from_khz: float
    to_khz: float
    length_s: float
    taper: float = 1.0

    def modes(self, t: np.ndarray) -> np.ndarray:
        edge = np.clip(2 * np.minimum(t, self.length_s - t) / (self.taper * self.length_s), 0, 1)
        mean_khz = self.from_khz + (self.to_khz - self.from_khz) * t / (2 * self.length_s)
        return (np.sin(np.pi / 2 * edge) ** 2 * np.cos(2000 * np.pi * mean_khz * t))[None]


@dataclass(frozen=True)
class Impulse:
    """The shortest causal pulse with a given spectrum, drawn through points of (kHz, dB)."""

    spectrum: tuple[tuple[float, float], ...]
    length_s = 0.0008

    def modes(self, t: np.ndarray) -> np.ndarray:
        khz = np.fft.rfftfreq(len(t), 1000 * (t[1] - t[0]))
        points_khz, points_db = np.array(self.spectrum).T
        beyond = np.maximum(points_khz[0] / np.maximum(khz, 0.1), khz / points_khz[-1]).clip(min=1)
        level_db = np.interp(khz, points_khz, points_db) - 40 * np.log10(beyond)
        # Folding the cepstrum onto positive times gives the minimum phase.
        cepstrum = np.fft.irfft(level_db * np.log(10) / 20, len(t))[: len(t) // 2]
        cepstrum[1:] *= 2
        return np.fft.irfft(np.exp(np.fft.rfft(cepstrum, len(t)) + 2000j * np.pi * khz * t[0]), len(t))[None]


@dataclass(frozen=True)
class Struck:
    """Metal or a bubble that rings at these pitches, and dies away with this time constant."""

    khz: tuple[float, ...]
    decay_s: float

    @property
    def length_s(self) -> float:
        return 6 * self.decay_s

    def modes(self, t: np.ndarray) -> np.ndarray:
        since = np.maximum(t, 0)
        return np.exp(-since / self.decay_s) * np.sin(2000 * np.pi * np.outer(self.khz, since))


Pulse = Resonances | Chirp | Impulse | Struck
ENERGY_KHZ = np.arange(0.5, 250, 0.5)


@lru_cache(maxsize=64)
def energy_shares(pulse: Pulse) -> np.ndarray:
    """The share of a pulse's energy at each of ENERGY_KHZ."""
    wave = pulse.modes(np.arange(4000) / 2e6 - 0.0006).sum(axis=0)
    energy = np.abs(np.fft.rfft(wave)[1 : len(ENERGY_KHZ) + 1]) ** 2
    return energy / energy.sum()


@dataclass(frozen=True)
class ClickType:
    pulse: Pulse
    ici_s: float


# After the table of types in Frasier et al. 2017, doi:10.1371/journal.pcbi.1005823.
TYPES = {
    "A": ClickType(Resonances(((27.1, 10, 0), (12, 3, -10))), 0.155),
    "B": ClickType(Resonances(((33.2, 3, 0), (26, 2.2, -2), (22, 2.2, -5), (39, 14, -10))), 0.125),
    "C": ClickType(Resonances(((21.7, 7, 0),)), 0.165),
    "D": ClickType(Resonances(((42.2, 13, 0), (18, 3, -7), (12, 3, -8))), 0.035),
    "E": ClickType(Resonances(((32.0, 9, 0), (45, 15, -8))), 0.065),
    "F": ClickType(Resonances(((30.2, 9, 0), (43, 15, -9), (20, 2.2, -8), (16, 2.2, -10))), 0.065),
    "G": ClickType(Resonances(((36.5, 14, 0), (23, 11, -5), (48, 12, -7))), 0.035),
}
SPERM_WHALE = Resonances(((11.5, 5, 0), (4, 2, -3), (17, 5, -9)))
BEAKED_WHALE = Chirp(24, 56, 400e-6)
# Collapsing bubbles share no spectrum: these modes are mixed very differently from one to the next.
BUBBLE = Resonances(((5, 8, 0), (13, 14, -1), (24, 20, -3), (39, 26, -5), (58, 34, -7), (85, 45, -10)))
