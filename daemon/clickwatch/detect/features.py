"""From snippets of band-passed audio to clicks with levels and spectra."""

import numpy as np

from clickwatch.detect import filters, shape
from clickwatch.detect.spectrum import band_columns, spectra, tukey
from clickwatch.settings.calibration import CalibrationSettings
from clickwatch.settings.detector import DetectorSettings
from clickwatch.values.clicks import CLICK, HZ_PER_BIN, WAVE_SAMPLES, Clicks
from clickwatch.values.errors import InputError

SLACK_S, EDGE_SPAN_S = 100e-6, 50e-6  # see `shape.Shape`
NARROWEST_BAND_HZ = 2_000


def decibels(amplitude: np.ndarray) -> np.ndarray:
    return 20 * np.log10(amplitude)


class Features:
    def __init__(self, settings: DetectorSettings, calibration: CalibrationSettings, rate: int) -> None:
        self._settings, self._rate = settings, rate
        self.low_hz, self.high_hz = settings.band_at(rate)
        if self.high_hz < self.low_hz + NARROWEST_BAND_HZ:
            raise InputError(f"audio at {rate} Hz holds nothing above detector.low_hz ({self.low_hz:.0f} Hz)")
        self.band_pass = filters.band_pass(rate, self.low_hz, self.high_hz)
        self._band = band_columns(self.low_hz, self.high_hz)
        hz = np.arange(band_columns(0, settings.high_hz).stop) * float(HZ_PER_BIN)
        self._full_scale_db = calibration.full_scale_at(hz)
        self.band_full_scale_db = float(np.median(self._full_scale_db[self._band]))
        droop_db = decibels(np.maximum(filters.gain(self.band_pass, hz / rate), 0.1))
        self._correction_db = self._full_scale_db - droop_db
        self.min_level_db = settings.min_level_db if calibration.calibrated else None

        transform = round(rate / HZ_PER_BIN)
        taper = 1.0 if settings.window == "hann" else settings.taper
        window = tukey(min(round(settings.window_us * 1e-6 * rate), transform), taper)
        edge_db = settings.edge_db if calibration.calibrated else None
        self._shape = shape.Shape(
            quadrature=filters.quadrature(rate, self.low_hz),
            window=window,
            slack=round(SLACK_S * rate),
            edge_power=10 ** ((edge_db - self.band_full_scale_db) / 10) if edge_db else 0.0,
            edge_span=round(EDGE_SPAN_S * rate),
            longest_window=transform if edge_db else len(window),
        )
        widest = max(self._shape.longest_window + self._shape.edge_span, WAVE_SAMPLES)
        self.snippet_reach = widest // 2 + 1 + self._shape.slack + self._shape.quadrature.reach

    def describe(self, snippets: np.ndarray, noise: np.ndarray, trigger: np.ndarray) -> tuple[Clicks, np.ndarray]:
        """Clicks that lack their times, and how many samples each envelope peaks after its snippet's middle."""
        measures, windowed, waves = shape.measure(self._shape, snippets)
        spectrum = spectra(windowed, self._rate, self._band, self._correction_db)
        table = np.zeros(len(snippets), CLICK)
        table["level_db"] = decibels(measures[:, shape.PEAK_TO_PEAK]) + self._full_scale_db[spectrum.peak_column]
        table["snr_db"] = decibels(measures[:, shape.ENVELOPE] / noise)
        table["excess_db"] = decibels(measures[:, shape.WAVE_PEAK] / trigger)
        table["peak_hz"] = spectrum.peak_column * HZ_PER_BIN
        table["bandwidth_hz"] = spectrum.bandwidth_hz
        table["duration_us"] = measures[:, shape.DURATION] * (1e6 / self._rate)
        table["sweep_khz_per_ms"] = measures[:, shape.SWEEP] * (self._rate**2 / 1e6)
        table["bearing_deg"] = np.nan
        table["spectrum_peak_db"] = spectrum.peak_db
        table["wave_peak"] = measures[:, shape.WAVE_PEAK]
        table["low_hz"], table["high_hz"], table["rate"] = self.low_hz, self.high_hz, self._rate
        return Clicks(table, spectrum.steps, waves), measures[:, shape.SHIFT].astype(np.int64)

    def accepted(self, table: np.ndarray) -> np.ndarray:
        settings = self._settings
        keep = (table["peak_hz"] >= settings.min_peak_hz) & (table["peak_hz"] <= settings.max_peak_hz)
        if settings.max_duration_us is not None:
            keep &= table["duration_us"] <= settings.max_duration_us
        if self.min_level_db is not None:
            keep &= table["level_db"] >= self.min_level_db
        return keep
