"""How far apart two kinds of click are, counting what belongs to the animal and little of what the sea did to it.

The beam, absorption and the hydrophone bend a spectrum smoothly, and more so at high frequencies. A spectrum is
whitened against that variation, which leaves its peaks and notches large and its tilt small. It is then scaled to unit
length, since noise and echoes make the same peaks shallower. The logarithm of the interval is one more coordinate.
A distance is the squared length of a difference: about 0.1 between schools of one type, and 0.4 or more between types.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from clickwatch.types.band import Band
from clickwatch.types.library import spectra_of
from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN
from clickwatch.values.nodes import Node

# Round figures, chosen on simulated schools at sea and checked on recorded dolphins; see docs/validation.md.
FLOOR_DB = 20  # further under its peak a spectrum shows the sea's noise, and so the animal's range
CLICK_FLOOR_DB = 26  # the same for one click, whose peak is raised by chance
# Each is a deviation in dB and the steps over which it is correlated: range and the beam bend the whole spectrum, and
# the animal's heading changes the heights of its peaks.
BENDS = ((3.0, 7.5), (1.2, 3.0))
RIPPLE_DB, CLICK_RIPPLE_DB = 0.7, 3.0  # deviation of each step by itself, in a mean spectrum and in one click's
LEVEL_DB = 100  # deviation of the overall level, which so counts for nothing
SCATTER = "scatter"  # the trait of a node that holds the scatter of its clicks
BATCH_CLICKS = 512  # so many spectra stay in the processor's cache as floats, and a whole bin's would take 40 MB
NEPERS_PER_DB = np.float32(np.log(10) / 10)


class Scale(NamedTuple):
    step_octaves: float  # half the width of the narrowest feature that tells the group's types apart
    beam_hz: float  # above this the beam is narrow, and its bends grow with the square of the frequency
    ici_weight: float  # for each natural logarithm of the interval
    plain: float  # a constant coordinate, beside which small features count for little


SCALES = {
    "dolphin": Scale(1 / 24, 40_000, 0.8, 3.3),
    "beaked": Scale(1 / 16, 50_000, 0.8, 5),
    "nbhf": Scale(1 / 32, 160_000, 0.15, 6),  # the interval follows the range to whatever the animal inspects
    "sperm": Scale(1 / 2, 8_000, 0.15, 40),  # one species, whose interval ranges from 0.4 to 2 s
}


def points(nodes: Sequence[Node], band: Band, group: str) -> np.ndarray:
    """A row for each node. The last coordinate is NaN where it has no interval."""
    return points_of(spectra_of(nodes, band), [node.modal_ici_s for node in nodes], band, group)


def points_of(spectra_db: np.ndarray, icis_s: Sequence[float | None], band: Band, group: str) -> np.ndarray:
    """Of mean spectra cut to the band."""
    levels = (spectra_db - spectra_db.max(axis=1, keepdims=True)) * NEPERS_PER_DB
    floored_db = np.logaddexp(levels, -FLOOR_DB * NEPERS_PER_DB) / NEPERS_PER_DB
    found = floored_db @ _whitening(band, SCALES[group], RIPPLE_DB)
    found[:, -2] = SCALES[group].plain
    unit(found)
    found[:, -1] = np.log(np.array(icis_s, np.float32)) * SCALES[group].ici_weight
    return found


def click_shapes(spectra: np.ndarray, rows: np.ndarray, band: Band, group: str) -> np.ndarray:
    """Of some rows of `Clicks.spectra`: unit vectors whose dot products say how alike single clicks are."""
    return unit(_floored_times(_whitening(band, SCALES[group], CLICK_RIPPLE_DB), spectra, rows, band))


def nearest_shapes(spectra: np.ndarray, rows: np.ndarray, shapes: np.ndarray, band: Band, group: str) -> np.ndarray:
    """For each of those rows, which of a few shapes it is most like. Its own shape is never made."""
    to_shapes = _whitening(band, SCALES[group], CLICK_RIPPLE_DB) @ shapes.T
    return _floored_times(to_shapes, spectra, rows, band).argmax(axis=1)


def _floored_times(matrix: np.ndarray, spectra: np.ndarray, rows: np.ndarray, band: Band) -> np.ndarray:
    """Each of those spectra, raised to the floor, times the matrix."""
    found = np.empty((len(rows), matrix.shape[1]), np.float32)
    for first in range(0, len(rows), BATCH_CLICKS):
        batch = slice(first, first + BATCH_CLICKS)
        steps = spectra.take(rows[batch], axis=0)[:, band.columns].astype(np.float32)
        np.matmul(np.minimum(steps, np.float32(CLICK_FLOOR_DB / DB_PER_STEP), out=steps), matrix, out=found[batch])
    return found


def scatters(spectra: np.ndarray, parts: Sequence[np.ndarray], band: Band, group: str) -> np.ndarray:
    """For some rows each, their shapes' mean distance from their centre: 0.1 on the beam, and 0.4 to 0.8 at sea."""
    sizes = np.array(list(map(len, parts)))
    shapes = click_shapes(spectra, np.concatenate(parts), band, group)
    totals = np.add.reduceat(shapes, sizes.cumsum() - sizes)
    return (1 - np.einsum("ij,ij->i", totals, totals) / np.square(sizes)).round(3)


def unit(rows: np.ndarray) -> np.ndarray:
    """Scales them in place."""
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + np.float32(1e-9)
    return rows


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between all rows of each, which must be finite."""
    squares = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return np.maximum(squares - 2 * (first @ second.T), 0)


def retunings(found: np.ndarray) -> np.ndarray:
    """Three sets of points: these, and the same with each spectrum a step higher and a step lower."""
    sets = np.stack([found] * 3)
    sets[1, :, 1:-2], sets[2, :, :-3] = found[:, :-3], found[:, 1:-2]
    return sets


def retuned_distances(points: np.ndarray) -> np.ndarray:
    """Between the points' spectra, of which either may be a step higher, as a smaller animal's clicks are."""
    plain, higher, _ = retunings(points)[:, :, :-1]
    shifted = distances(plain, higher)
    return np.minimum(distances(plain, plain), np.minimum(shifted, shifted.T))


def centres_of(points: np.ndarray, clusters: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([points.take(rows, axis=0).sum(axis=0) / len(rows) for rows in clusters])


def filled(found: np.ndarray) -> np.ndarray:
    """Points in which each missing interval is that of the nearest spectrum that has one."""
    missing, found = np.isnan(found[:, -1]), found.copy()
    if missing.all():
        found[:, -1] = 0
    elif missing.any():
        found[missing, -1] = found[~missing, -1][distances(found[missing, :-1], found[~missing, :-1]).argmin(axis=1)]
    return found


@lru_cache(maxsize=64)
def _whitening(band: Band, scale: Scale, ripple_db: float) -> np.ndarray:
    """From a band's columns to a point's coordinates, of which the last two are left at zero."""
    octaves = np.log2(np.maximum(np.arange(band.columns.start, band.columns.stop), 1) * HZ_PER_BIN / scale.beam_hz)
    steps = np.arange(octaves[0], octaves[-1] + 1e-6, scale.step_octaves)
    offsets = np.square((octaves[:, None] - steps) / (0.6 * scale.step_octaves))
    smoothing = np.exp(-0.5 * (offsets - offsets.min(axis=0)))
    smoothing /= smoothing.sum(axis=0)
    growth, apart = 4 ** np.maximum(steps, 0), (steps[:, None] - steps) / scale.step_octaves
    bends = sum(bend_db**2 * np.exp(-0.5 * (apart / width) ** 2) for bend_db, width in BENDS)
    covariance = LEVEL_DB**2 + np.outer(growth, growth) * bends + ripple_db**2 * np.eye(len(steps))
    whitening = np.linalg.solve(np.linalg.cholesky(covariance), smoothing.T).T
    return np.pad(whitening, ((0, 0), (0, 2))).astype(np.float32)
