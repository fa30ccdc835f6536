"""Sets up the measuring of each click, and then gives a batch of them their spectra and calibrated levels."""

from math import ceil

import numpy as np

from clickwatch.detect import filters, shape
from clickwatch.detect.picks import PICK
from clickwatch.detect.scan import FRAMES_PER_S
from clickwatch.detect.spectrum import band_columns, spectra_in_bands, tukey
from clickwatch.settings.calibration import CalibrationSettings
from clickwatch.settings.detector import DetectorSettings
from clickwatch.values.clicks import CLICK, HZ_PER_BIN, WAVE_SAMPLES, Clicks
from clickwatch.values.errors import InputError
from clickwatch.values.lanes import LANES

SLACK_S, EDGE_SPAN_S = 100e-6, 50e-6  # see `shape.SHAPE`
LOBE_MARGIN = 8  # samples past the slack, in which a main lobe is sought first
NARROWEST_BAND_HZ = 2_000
LEAST_GAIN = 0.1  # of a filter, for which a spectrum is corrected
BATCH_SAMPLES = 2**18  # transformed at once, while they are still in the processor's cache


class Features:
    def __init__(self, settings: DetectorSettings, calibration: CalibrationSettings, rate: int) -> None:
        self._settings, self._rate = settings, rate
        bands = settings.bands_at(rate)
        if bands[0].high_hz < bands[0].low_hz + NARROWEST_BAND_HZ:
            raise InputError(f"audio at {rate} Hz holds nothing above detector.low_hz ({settings.low_hz:.0f} Hz)")
        low_hz, high_hz = min(band.low_hz for band in bands), max(band.high_hz for band in bands)
        self._heard, own = band_columns(low_hz, high_hz), [band_columns(band.low_hz, band.high_hz) for band in bands]
        self._columns = np.array([(columns.start, columns.stop) for columns in own])
        hz = np.arange(band_columns(0, max(high_hz, settings.high_hz)).stop) * float(HZ_PER_BIN)
        self._full_scale_db = calibration.full_scale_at(hz)
        self.band_full_scale_db = [float(np.median(self._full_scale_db[columns])) for columns in own]
        self.min_level_db = settings.min_level_db if calibration.calibrated else None

        transform = round(rate / HZ_PER_BIN)
        taper = 1.0 if settings.window == "hann" else settings.taper
        window = tukey(min(round(settings.window_us * 1e-6 * rate), transform), taper)
        edge_db = settings.edge_db if calibration.calibrated else None
        # One spectrum over all bands lets any two clicks be compared, whichever bands reported them.
        smoothing = round(rate / low_hz / 2) if len(bands) > 1 and not edge_db else 0
        slack, edge_span = round(SLACK_S * rate), round(EDGE_SPAN_S * rate)
        shapes, gains = np.zeros(len(bands), shape.SHAPE), []
        for own_shape, band, scale_db in zip(shapes.view(np.recarray), bands, self.band_full_scale_db, strict=True):
            own_shape.band, own_shape.low_hz, own_shape.high_hz = band
            own_shape.band_pass = filters.band_pass(rate, band.low_hz, band.high_hz)
            own_shape.quadrature = filters.quadrature(rate, band.low_hz, band.high_hz)
            own_shape.rate, own_shape.slack, own_shape.smoothing = rate, slack, smoothing
            own_shape.edge_span, own_shape.edge_power = edge_span, 10 ** ((edge_db - scale_db) / 10) if edge_db else 0
            mean_gain = np.sinc((2 * smoothing + 1) * hz / rate) / np.sinc((hz / rate).clip(max=0.5))
            gains.append(1 - mean_gain if smoothing else filters.gain(own_shape.band_pass, hz / rate))
        self._correction_db = (self._full_scale_db - 20 * np.log10(np.maximum(gains, LEAST_GAIN))).astype(np.float32)

        length = max((transform if edge_db else len(window)) + edge_span, WAVE_SAMPLES) + 2 * slack + 2
        whole = _in_lanes(length / 2)
        lobe_reach = shapes["lobe_reach"] = min(_in_lanes(slack + LOBE_MARGIN), whole)
        wave_reach = _in_lanes(max(WAVE_SAMPLES // 2, lobe_reach) + slack + 1)
        shapes["wave_reach"] = min(wave_reach, whole) if smoothing else whole  # else its spectrum is of that too
        self.slack, self.shapes = slack, shape.Shapes(shapes, window, np.zeros((4, 2 * whole), np.float32))
        rows = settings.max_clicks_per_s // FRAMES_PER_S + BATCH_SAMPLES // transform
        windowed = np.zeros((rows, transform), np.float32)  # NumPy's FFT is slow if it must pad rows
        waves = np.empty((rows, WAVE_SAMPLES), np.int8)
        self.batch = shape.Batch(np.zeros(rows, PICK), np.zeros(rows, CLICK), windowed, waves)

    def describe(self, count: int) -> Clicks:
        """The first clicks of the batch. They lack their times."""
        picks, table, windowed, waves = (each[:count] for each in self.batch)
        table, own = table.take(np.arange(count)), picks["trigger"].copy()  # `copy` would go field by field
        spectrum = spectra_in_bands(windowed, self._rate, self._heard, own, self._columns, self._correction_db)
        table["level_db"] += self._full_scale_db[spectrum.peak_column]
        table["peak_hz"], table["bandwidth_hz"] = spectrum.peak_column * HZ_PER_BIN, spectrum.bandwidth_hz
        table["spectrum_peak_db"] = spectrum.peak_db
        return Clicks(table, spectrum.steps, waves.copy())

    def accepted(self, table: np.ndarray) -> np.ndarray:
        settings = self._settings
        keep = (table["peak_hz"] >= settings.min_peak_hz) & (table["peak_hz"] <= settings.max_peak_hz)
        if settings.max_duration_us is not None:
            keep &= table["duration_us"] <= settings.max_duration_us
        if self.min_level_db is not None:
            keep &= table["level_db"] >= self.min_level_db
        return keep


def _in_lanes(reach: float) -> int:
    """The least reach from this on that spans whole LANES."""
    return ceil(2 * reach / LANES) * LANES // 2
