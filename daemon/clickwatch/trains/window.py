"""Records that are added at one end and forgotten at the other, and seldom copied."""

import numpy as np

ROOM = 1.5  # times the records held


class Window:
    def __init__(self, dtype: np.dtype) -> None:
        self._room, self._first, self._stop = np.zeros(0, dtype), 0, 0

    def slide(self, old: int, new: int) -> np.ndarray:
        """Forget so many records, and add so many that are zeros. Returns all that are then held."""
        self._first += old
        if self._stop + new > len(self._room):
            kept = self._room[self._first : self._stop]
            self._room, self._first, self._stop = np.zeros(int(ROOM * (len(kept) + new)), kept.dtype), 0, len(kept)
            self._room[: len(kept)].view(np.uint8)[:] = kept.view(np.uint8)  # NumPy would copy field by field
        self._stop += new
        return self._room[self._first : self._stop]
