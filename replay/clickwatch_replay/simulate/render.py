"""From sources to samples, one second after another. Samples are in 16-bit counts."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import numpy as np

from clickwatch_replay.simulate.pulses import Pulse
from clickwatch_replay.simulate.sea import SOUND_SPEED_M_S, Route
from clickwatch_replay.simulate.source import Curve, Source, along

LEAD_S = 0.0006  # of a sound's window, before its pulse begins
MARGIN_S = 0.25  # how far from its true time any part of a sound may fall
TAILS = 32
TAIL_FALL_DB = 26  # ringing falls by this much in its length
SCATTER_S, SCATTER_DB = 0.0008, -4  # a rough surface or seabed adds this tail to what it reflects
RIPPLE_DELAYS_S = np.array([15e-6, 35e-6, 70e-6, 120e-6])  # a spectrum's ripple is the sum of cosines of these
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
    """Renders one route of one source, each click delayed by an exact fraction of a sample on each channel."""

    def __init__(self, source: Source, recorder: Recorder, route: Route) -> None:
        self._source, self._recorder = source, recorder
        self._rng = np.random.default_rng([*source.seed, 1 + 10 * route])
        self._batches = source.sounds(route)
        self._waiting = np.empty((0, 5))
        length_s = LEAD_S + source.pulse.length_s + source.ringing_s + (SCATTER_S if source.swim else 0)
        if length_s + max((lag_s for lag_s, _ in source.echoes), default=0) > MARGIN_S:
            raise ValueError(f"a sound, with its ringing and fixed echoes, must end within {MARGIN_S} s")
        self._size = 64 * ceil(length_s * recorder.rate / 64)
        self._khz = np.fft.rfftfreq(self._size, 1000 / recorder.rate)
        self._modes, self._peak_s = mode_spectra(source.pulse, recorder.rate, self._size)
        self._turn = np.linspace(0, -np.pi, self._size // 2 + 1, dtype=np.float32)
        self._tails = self._ringing(source.ringing_s, source.ringing_db) if source.ringing_s else None
        if route != Route.DIRECT:
            scatter = self._ringing(SCATTER_S, SCATTER_DB) * (-1 if route == Route.SURFACE else 1)
            self._tails = scatter if self._tails is None else self._tails * scatter

    def add(self, buffer: np.ndarray, buffer_s: float, until_s: float) -> None:
        """Add the sounds due before `until_s` to a buffer, shaped (channels, samples), that begins at `buffer_s`."""
        seconds, level_db, bearing_deg, metres, off_axis = self._due(until_s).T
        if not len(seconds):
            return
        mix_db = self._rng.normal(0, self._source.variety_db, (len(seconds), len(self._modes)))
        spectra = np.einsum("cm,mf->cf", (10 ** (mix_db / 20)).astype(np.float32), self._modes)
        peak_s: float | np.ndarray = self._peak_s
        if self._source.swim or self._source.ripple_db:
            spectra = self._reshaped(spectra, metres, off_axis)
            peak_s = np.abs(np.fft.ifft(spectra, self._size)).argmax(axis=1) / self._recorder.rate
        for channel, track in enumerate(buffer):
            begin_s = seconds - peak_s - buffer_s + self._recorder.lag_s(channel, bearing_deg)
            firsts, fractions = np.divmod(begin_s * self._recorder.rate, 1)
            waves = self._waves(spectra, fractions)
            if channel == 0:
                # A spike that never varies keeps its energy, wherever the samples fall on it.
                heights = np.ptp(waves if self._source.variety_db else np.fft.irfft(spectra), axis=1)
                scale = (self._recorder.counts(level_db) / heights).astype(np.float32)[:, None]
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

    def _reshaped(self, spectra: np.ndarray, metres: np.ndarray, off_axis: np.ndarray) -> np.ndarray:
        """Each click's spectrum with its own ripple, and after its way through the beam and the water."""
        turns = 2000j * np.pi * np.outer(RIPPLE_DELAYS_S, self._khz)
        weights = self._rng.normal(0, self._source.ripple_db / 2, (len(spectra), len(turns), 2)) @ [1, 1j]
        gain = np.exp(np.log(10) / 20 * weights @ np.exp(-turns))
        if self._source.swim:
            gain *= self._source.swim.response(self._khz, metres, off_axis)
        shaped = spectra * gain
        return (shaped / np.abs(shaped).max(axis=1, keepdims=True)).astype(np.complex64)

    def _waves(self, spectra: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        angle = fractions.astype(np.float32)[:, None] * self._turn
        spectra = spectra * (np.cos(angle) + 1j * np.sin(angle))
        if self._tails is not None:
            spectra *= self._tails[self._rng.integers(TAILS, size=len(spectra))]
        return np.fft.irfft(spectra, self._size)

    def _ringing(self, length_s: float, start_db: float) -> np.ndarray:
        """Responses of a direct path followed by a dying scatter, which differs from one hydrophone to the next."""
        t = np.arange(self._size) / self._recorder.rate
        decay = 10 ** (-TAIL_FALL_DB / 20 * t / length_s) * (t > 60e-6) * (t < length_s)
        pulse = np.fft.irfft(self._modes.sum(axis=0))
        strength = 10 ** (start_db / 20) * np.abs(pulse).max() / np.linalg.norm(pulse) / 2
        return (1 + np.fft.rfft(strength * decay * self._rng.standard_normal((TAILS, self._size)))).astype(np.complex64)


@dataclass(frozen=True)
class SteadyNoise:
    """Steady noise: white or falling above a corner frequency, and from all round or from one bearing."""

    level_db: Curve  # rms
    start_s: float
    end_s: float
    corner_hz: float | None = None
    bearing_deg: float | None = None
    blade_hz: float | None = None

    def add(self, second: np.ndarray, at_s: int, recorder: Recorder, rng: np.random.Generator) -> None:
        if not self.start_s - 1 < at_s < self.end_s:
            return
        # Drawing every sample afresh would take most of the run; two random stretches of a pool never repeat either.
        pool, rate = noise_pool(recorder, self.corner_hz, self.bearing_deg), recorder.rate
        one, other = rng.integers(POOL - rate, size=2)
        noise = pool[:, one : one + rate] - pool[:, other : other + rate]
        steps = at_s + np.arange(1000) / 1000
        gain = recorder.counts(along(self.level_db, steps)) * (steps >= self.start_s) * (steps < self.end_s)
        if self.blade_hz:
            gain *= 1 - 0.3 * np.cos(2 * np.pi * self.blade_hz * (steps - self.start_s))
        noise *= np.repeat(gain.astype(np.float32), np.diff(np.arange(1001) * rate // 1000))
        second += noise


@lru_cache(maxsize=4)
def noise_pool(recorder: Recorder, corner_hz: float | None, bearing_deg: float | None) -> np.ndarray:
    """Noise of variance one half, shaped (channels, POOL)."""
    pool: np.ndarray = np.random.default_rng(0).standard_normal((recorder.channels, POOL), np.float32)
    if corner_hz:
        hz = np.fft.rfftfreq(POOL, 1 / recorder.rate)
        spectra = np.fft.rfft(pool) / np.hypot(1, hz / corner_hz)
        if bearing_deg is not None:
            lags_s = np.array([recorder.lag_s(channel, np.array([bearing_deg])) for channel in range(len(pool))])
            spectra = spectra[0] * np.exp(-2j * np.pi * hz * lags_s)
        pool = np.fft.irfft(spectra)
    return (pool / pool.std() / np.sqrt(2)).astype(np.float32)
