"""Spectra as unit vectors, so that all their correlations are one matrix product."""

from functools import lru_cache

import numpy as np

from clickwatch.types.band import Band
from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN, Clicks

FLOOR_DB = 28  # further under its peak a spectrum shows the sea's noise, and so the animal's range
CLICK_SMOOTHING_HZ = 1_500
NODE_SMOOTHING_HZ = 750


def standardised(rows: np.ndarray) -> np.ndarray:
    """Rows whose dot products are Pearson's r. A constant row correlates with nothing."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + np.float32(1e-9)
    return rows


def click_shapes(clicks: Clicks, band: Band) -> np.ndarray:
    steps = np.minimum(clicks.spectra[:, band.columns], np.uint8(FLOOR_DB / DB_PER_STEP))
    return _smooth_slopes(-steps.astype(np.float32), CLICK_SMOOTHING_HZ)


def node_shapes(spectra_db: np.ndarray) -> np.ndarray:
    """The spectra are already cut to one band."""
    floored = np.maximum(spectra_db - spectra_db.max(axis=1, keepdims=True), np.float32(-FLOOR_DB))
    return _smooth_slopes(floored, NODE_SMOOTHING_HZ)


def _smooth_slopes(spectra: np.ndarray, smoothing_hz: int) -> np.ndarray:
    return standardised(spectra @ _slope_matrix(spectra.shape[1], smoothing_hz))


@lru_cache(maxsize=32)
def _slope_matrix(columns: int, smoothing_hz: int) -> np.ndarray:
    """Smooths with a Gaussian, keeps as many points as that leaves independent, and takes their differences."""
    width = smoothing_hz / HZ_PER_BIN
    offsets = np.arange(columns)[:, None] - np.arange(0, columns, width)
    smooth = np.exp(-0.5 * (offsets / width) ** 2) * (np.abs(offsets) < 4 * width)
    return np.diff(smooth / smooth.sum(axis=0), axis=1).astype(np.float32)
