"""Records that are added at one end and forgotten at the other, and seldom copied."""

import numpy as np

ROOM, LEAST_ROOM = 1.4, 1.2  # times the records held: when more is made, and when that is needed


class Window:
    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype
        self._bytes = np.empty((0, dtype.itemsize), np.uint8)  # NumPy would copy and clear records field by field
        self._records, self._first, self._stop = np.empty(0, dtype), 0, 0

    def slide(self, old: int, new: int) -> np.ndarray:
        """Forget so many records, and add so many that are zeros. Returns all that are held, until the next call."""
        self._first += old
        if self._stop + new > len(self._bytes):
            kept = self._bytes[self._first : self._stop]
            if LEAST_ROOM * (len(kept) + new) > len(self._bytes):
                self._bytes = np.empty((int(ROOM * (len(kept) + new)), self._dtype.itemsize), np.uint8)
                self._records = np.ndarray(len(self._bytes), self._dtype, self._bytes)
            self._bytes[: len(kept)], self._first, self._stop = kept, 0, len(kept)
        self._bytes[self._stop : self._stop + new] = 0
        self._stop += new
        return self._records[self._first : self._stop]
