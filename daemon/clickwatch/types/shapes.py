"""Spectra as unit vectors of their slopes, so that all their correlations are one matrix product."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clickwatch.types.band import Band
from clickwatch.types.graph import NO_CLUSTER, spread_over
from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN

# Further under its peak a spectrum shows the sea's noise, and so the animal's range.
CLICK_FLOOR_DB, NODE_FLOOR_DB = 28, 20
CLICK_SMOOTHING_HZ, NODE_SMOOTHING_HZ = 1_500, 1_000
PLAIN_DB = 8  # slopes that come to less than this are ripple, not shape
REACH = 4  # standard deviations of the members' correlation with their centre
LEAST_REACH = 0.15


def unit(rows: np.ndarray) -> np.ndarray:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + np.float32(1e-9)
    return rows


def click_shapes(spectra: np.ndarray, band: Band) -> np.ndarray:
    """Of `Clicks.spectra`. The mean slope is taken out: range changes it, and all snaps share it."""
    steps = np.minimum(spectra[:, band.columns], np.uint8(CLICK_FLOOR_DB / DB_PER_STEP))
    return unit(steps.astype(np.float32) @ _click_matrix(steps.shape[1]))


def node_shapes(spectra_db: np.ndarray) -> np.ndarray:
    """Of mean spectra cut to one band. A constant is added to the slopes, so that two plain spectra are alike."""
    floored = np.maximum(spectra_db - spectra_db.max(axis=1, keepdims=True), np.float32(-NODE_FLOOR_DB))
    slopes = floored @ _slope_matrix(floored.shape[1], NODE_SMOOTHING_HZ)
    return unit(np.concatenate([slopes, np.full((len(slopes), 1), PLAIN_DB, np.float32)], axis=1))


def coherence(shapes: np.ndarray) -> float:
    """Clicks' typical correlation with their true mean shape: 0 for unrelated ones, however few."""
    total, count = shapes.sum(axis=0), len(shapes)
    return float(np.sqrt(max(total @ total - count, 0) / max(count * (count - 1), 1)))


def centre_of(shapes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    total = shapes[spread_over(rows)].sum(axis=0)
    return total / (np.sqrt(total @ total) + np.float32(1e-9))


@dataclass(frozen=True)
class Centres:
    """The middles of clusters of clicks, by which clicks outside the sample find theirs."""

    shapes: np.ndarray
    limits: np.ndarray  # the least correlation with each that a member has

    @classmethod
    def of(cls, shapes: np.ndarray, clusters: list[np.ndarray]) -> "Centres":
        centres, limits = np.empty((len(clusters), shapes.shape[1]), np.float32), np.empty(len(clusters), np.float32)
        for number, rows in enumerate(clusters):
            centres[number] = centre_of(shapes, rows)
            fits = np.sort(shapes[spread_over(rows)] @ centres[number])
            low, middle = fits[len(fits) // 6], fits[len(fits) // 2]
            limits[number] = middle - max(REACH * (middle - low), LEAST_REACH)
        return cls(centres, limits)

    def assign(self, shapes: np.ndarray) -> np.ndarray:
        """The nearest centre, if it is within reach."""
        if not len(self.limits):
            return np.full(len(shapes), NO_CLUSTER)
        fits = shapes @ self.shapes.T
        nearest = fits.argmax(axis=1)
        return np.where(fits[np.arange(len(fits)), nearest] >= self.limits[nearest], nearest, NO_CLUSTER)


@lru_cache(maxsize=16)
def _click_matrix(columns: int) -> np.ndarray:
    slopes = _slope_matrix(columns, CLICK_SMOOTHING_HZ)
    return slopes.mean(axis=1, keepdims=True) - slopes


@lru_cache(maxsize=32)
def _slope_matrix(columns: int, smoothing_hz: int) -> np.ndarray:
    """Smooths with a Gaussian, keeps as many points as that leaves independent, and takes their differences."""
    width = smoothing_hz / HZ_PER_BIN
    offsets = np.arange(columns)[:, None] - np.arange(0, columns, width)
    smooth = np.exp(-0.5 * (offsets / width) ** 2) * (np.abs(offsets) < 4 * width)
    return np.diff(smooth / smooth.sum(axis=0), axis=1).astype(np.float32)
