"""From sources to samples, one second after another. Samples are in 16-bit counts."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import numpy as np

from clickwatch_replay.simulate.pulses import Pulse
from clickwatch_replay.simulate.source import Curve, Source, along

SOUND_SPEED_M_S = 1500.0
LEAD_S = 0.0006  # of a sound's window, before its pulse begins
MARGIN_S = 0.25  # how far from its true time any part of a sound may fall
TAILS = 32
TAIL_DB, TAIL_FALL_DB = -16, 26  # ringing starts this far under the click, and falls by this much in its length
POOL = 1 << 20


@dataclass(frozen=True)
class Recorder:
    rate: int
    channels: int
    spacing_m: float
    full_scale_db: float

    def counts(self, level_db: np.ndarray) -> np.ndarray:
        return 2**15 * 10 ** ((level_db - self.full_scale_db) / 20)

    def lag_s(self, channel: int, bearing_deg: np.ndarray) -> np.ndarray:
        """Channel 0 is forward, so it is the first to hear a sound from ahead."""
        return channel * self.spacing_m / SOUND_SPEED_M_S * np.cos(np.radians(bearing_deg))


@lru_cache(maxsize=64)
def mode_spectra(pulse: Pulse, rate: int, size: int) -> tuple[np.ndarray, float]:
    """The modes behind an anti-alias filter, and the time of their envelope's peak from the window's start."""
    finer = ceil(2_000_000 / rate)
    t = np.arange(size * finer) / (rate * finer)
    spectra = np.fft.rfft(pulse.modes(t - LEAD_S))[:, : size // 2 + 1]
    spectra *= np.sin(np.pi / 2 * np.clip(np.linspace(10, 0, size // 2 + 1), 0, 1)) ** 2
    envelope = np.abs(np.fft.ifft(spectra.sum(axis=0), len(t)))
    top = envelope >= 0.99 * envelope.max()  # the middle of a flat top
    return (spectra / np.abs(spectra).max()).astype(np.complex64), float(np.median(t[top]))


class SourceRenderer:
    """Renders one source, each click delayed by an exact fraction of a sample on each channel."""

    def __init__(self, source: Source, recorder: Recorder) -> None:
        self._source, self._recorder = source, recorder
        self._rng = np.random.default_rng([*source.seed, 1])
        self._batches = source.sounds()
        self._waiting = np.empty((0, 3))
        self._size = 64 * ceil((LEAD_S + source.pulse.length_s + source.ringing_s) * recorder.rate / 64)
        self._modes, self._peak_s = mode_spectra(source.pulse, recorder.rate, self._size)
        self._turn = np.linspace(0, -np.pi, self._size // 2 + 1, dtype=np.float32)
        self._tails = self._ringing() if source.ringing_s else None

    def add(self, buffer: np.ndarray, buffer_s: float, until_s: float) -> None:
        """Add the sounds due before `until_s` to a buffer, shaped (channels, samples), that begins at `buffer_s`."""
        seconds, level_db, bearing_deg = self._due(until_s).T
        if not len(seconds):
            return
        mix_db = self._rng.normal(0, self._source.variety_db, (len(seconds), len(self._modes)))
        spectra = np.einsum("cm,mf->cf", (10 ** (mix_db / 20)).astype(np.float32), self._modes)
        for channel, track in enumerate(buffer):
            begin_s = seconds - self._peak_s - buffer_s + self._recorder.lag_s(channel, bearing_deg)
            firsts, fractions = np.divmod(begin_s * self._recorder.rate, 1)
            waves = self._waves(spectra, fractions)
            if channel == 0:
                scale = (self._recorder.counts(level_db) / np.ptp(waves, axis=1)).astype(np.float32)[:, None]
            for lag_s, gain in ((0.0, 1.0), *self._source.echoes):
                shifted = firsts.astype(int) + round(lag_s * self._recorder.rate)
                for first, wave in zip(shifted.tolist(), waves * (scale * gain), strict=True):
                    track[first : first + self._size] += wave

    def _due(self, until_s: float) -> np.ndarray:
        while not len(self._waiting) or self._waiting[-1, 0] < until_s:
            if (batch := next(self._batches, None)) is None:
                break
            self._waiting = np.concatenate([self._waiting, batch])
        count = self._waiting[:, 0].searchsorted(until_s)
        due, self._waiting = self._waiting[:count], self._waiting[count:]
        return due

    def _waves(self, spectra: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        angle = fractions.astype(np.float32)[:, None] * self._turn
        spectra = spectra * (np.cos(angle) + 1j * np.sin(angle))
        if self._tails is not None:
            spectra *= self._tails[self._rng.integers(TAILS, size=len(spectra))]
        return np.fft.irfft(spectra, self._size)

    def _ringing(self) -> np.ndarray:
        """Responses of a direct path followed by a dying scatter, which differs from one hydrophone to the next."""
        t = np.arange(self._size) / self._recorder.rate
        decay = 10 ** (-TAIL_FALL_DB / 20 * t / self._source.ringing_s) * (t > 60e-6) * (t < self._source.ringing_s)
        pulse = np.fft.irfft(self._modes.sum(axis=0))
        strength = 10 ** (TAIL_DB / 20) * np.abs(pulse).max() / np.linalg.norm(pulse) / 2
        return (1 + np.fft.rfft(strength * decay * self._rng.standard_normal((TAILS, self._size)))).astype(np.complex64)


@dataclass(frozen=True)
class SteadyNoise:
    """Steady noise: white and from all round, or falling with frequency and from one bearing."""

    level_db: Curve  # rms
    start_s: float
    end_s: float
    bearing_deg: float | None = None
    blade_hz: float | None = None

    def add(self, second: np.ndarray, at_s: int, recorder: Recorder, rng: np.random.Generator) -> None:
        if not self.start_s - 1 < at_s < self.end_s:
            return
        # Drawing every sample afresh would take most of the run; two random stretches of a pool never repeat either.
        pool, rate = noise_pool(recorder, self.bearing_deg), recorder.rate
        one, other = rng.integers(POOL - rate, size=2)
        noise = pool[:, one : one + rate] - pool[:, other : other + rate]
        steps = at_s + np.arange(1000) / 1000
        gain = recorder.counts(along(self.level_db, steps)) * (steps >= self.start_s) * (steps < self.end_s)
        if self.blade_hz:
            gain *= 1 - 0.3 * np.cos(2 * np.pi * self.blade_hz * (steps - self.start_s))
        noise *= np.repeat(gain.astype(np.float32), np.diff(np.arange(1001) * rate // 1000))
        second += noise


@lru_cache(maxsize=4)
def noise_pool(recorder: Recorder, bearing_deg: float | None) -> np.ndarray:
    """Noise of variance one half, shaped (channels, POOL)."""
    pool: np.ndarray = np.random.default_rng(0).standard_normal((recorder.channels, POOL), np.float32)
    if bearing_deg is not None:
        hz = np.fft.rfftfreq(POOL, 1 / recorder.rate)
        lags_s = np.array([recorder.lag_s(channel, np.array([bearing_deg])) for channel in range(recorder.channels)])
        pool = np.fft.irfft(np.fft.rfft(pool[0]) / np.hypot(1, hz / 12_000) * np.exp(-2j * np.pi * hz * lags_s))
    return (pool / pool.std() / np.sqrt(2)).astype(np.float32)
