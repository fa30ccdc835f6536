"""The mean spectrum of some clicks."""

import numpy as np

from clickwatch.types.band import Band
from clickwatch.types.graph import spread_over
from clickwatch.values.clicks import DB_PER_STEP, POWER_OF_STEP, Clicks
from clickwatch.values.jit import plain_array, summing_kernel

CLEAR_DB = 40  # signal to noise at which no noise shows in the part of a spectrum that is compared


def clearest(clicks: Clicks, rows: np.ndarray, most: int) -> np.ndarray:
    """Of at most so many evenly spaced rows, the stronger half and all clear clicks. The others show the noise."""
    rows = spread_over(rows, most).copy()
    return rows[: _keep_clearest(plain_array(clicks.table), rows)]


def mean_spectrum_db(clicks: Clicks, rows: np.ndarray, band: Band) -> np.ndarray:
    """The mean power, with each click counting the same. A mean of decibels would show chance notches."""
    columns, mean = band.columns, np.zeros(clicks.spectra.shape[1], np.float32)
    _add_powers(plain_array(clicks.spectra), rows, columns.start, columns.stop, mean)
    return 10 * np.log10(mean)


def mean_of_levels_db(clicks: Clicks, rows: np.ndarray, band: Band) -> np.ndarray:
    """As the published method has it."""
    unclipped = rows[~clicks.table["clipped"][rows]]
    mean = clicks.spectra[unclipped if len(unclipped) else rows].mean(axis=0, dtype=np.float32)
    mean *= np.float32(-DB_PER_STEP)
    return mean - mean[band.columns].max()


@summing_kernel
def _keep_clearest(table: np.ndarray, rows: np.ndarray) -> int:
    """Move them to the front, and return how many there are. Clipped clicks are used only if all are."""
    snrs_db, size, kept = np.empty(len(rows), np.float32), 0, 0
    for clipped in (False, True):
        if not size:
            for row in rows:
                if table[row].clipped == clipped:
                    rows[size], snrs_db[size], size = row, table[row].snr_db, size + 1
    for place in range(size):
        snr_db, no_stronger = snrs_db[place], 0
        for other in range(size if snr_db < CLEAR_DB else 0):
            no_stronger += snrs_db[other] <= snr_db
        if snr_db >= CLEAR_DB or no_stronger > size // 2:
            rows[kept], kept = rows[place], kept + 1
    return kept


@summing_kernel
def _add_powers(spectra: np.ndarray, rows: np.ndarray, first: int, stop: int, mean: np.ndarray) -> None:
    """Each has the same power from column `first` to `stop`, and the mean's peak there is 1."""
    power = np.empty(len(mean), np.float32)
    in_band = power[first:stop]
    for row in rows:
        spectrum, total = spectra[row], np.float32(0)
        for column in range(len(power)):
            power[column] = POWER_OF_STEP[spectrum[column]]
        for column in range(len(in_band)):
            total += in_band[column]
        for column in range(len(power)):
            mean[column] += power[column] / total
    peak = np.float32(0)
    for column in range(first, first + len(in_band)):
        peak = max(peak, mean[column])
    for column in range(len(mean)):
        mean[column] /= peak
