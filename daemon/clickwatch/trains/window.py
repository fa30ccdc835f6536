"""Records that are added at one end and forgotten at the other, and seldom copied."""

from math import ceil

import numpy as np

from clickwatch.values.clicks import CLICK, Clicks, with_columns

ROOM = 1.8  # times the records held, when more is made


class Window:
    """What it has given out is never overwritten."""

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype
        self._bytes = np.empty((0, dtype.itemsize), np.uint8)  # NumPy would copy and clear records field by field
        self._room, self._first, self._stop = np.empty(0, dtype), 0, 0

    @property
    def records(self) -> np.ndarray:
        return self._room[self._first : self._stop]

    def forget(self, count: int) -> None:
        self._first += count

    def add_zeros(self, count: int) -> None:
        self._more(count).fill(0)

    def add(self, records: np.ndarray) -> None:
        self._more(len(records)).ravel()[:] = records.ravel().view(np.uint8)

    def _more(self, count: int) -> np.ndarray:
        if self._stop + count > len(self._bytes):
            kept = self._bytes[self._first : self._stop]
            self._bytes = np.empty((ceil(ROOM * (len(kept) + count)), self._dtype.itemsize), np.uint8)
            self._room = np.ndarray(len(self._bytes), self._dtype, self._bytes)
            self._bytes[: len(kept)], self._first, self._stop = kept, 0, len(kept)
        self._stop += count
        return self._bytes[self._stop - count : self._stop]


class ClickWindow:
    """Holds no waves. All spectra have the width of the latest."""

    def __init__(self) -> None:
        self._table, self._spectra = Window(CLICK), _window_of(np.empty((0, 1), np.uint8))

    def latest(self, count: int) -> Clicks:
        table, spectra = self._table.records, self._spectra.records
        return Clicks(table[len(table) - count :], spectra[len(table) - count :], np.empty((count, 0), np.int8))

    def forget(self, count: int) -> None:
        self._table.forget(count)
        self._spectra.forget(count)

    def add(self, clicks: Clicks) -> None:
        if (columns := clicks.spectra.shape[1]) != (spectra := self._spectra.records).shape[1]:
            self._spectra = _window_of(with_columns(spectra, columns))
        self._table.add(clicks.table)
        self._spectra.add(clicks.spectra)


def _window_of(rows: np.ndarray) -> Window:
    window = Window(np.dtype((rows.dtype, rows.shape[1:])))
    window.add(rows)
    return window
