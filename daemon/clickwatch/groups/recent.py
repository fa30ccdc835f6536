"""The cues of the last minute or two, side by side in memory, so that any window of them is a slice."""

import numpy as np

from clickwatch.groups.cues import CUE, fill_cues
from clickwatch.groups.look import GROUP_COUNT
from clickwatch.values.clicks import Clicks

AS_BYTES = np.dtype((np.void, CUE.itemsize))  # NumPy would copy a CUE field by field


class RecentCues:
    def __init__(self) -> None:
        self._cues, self._count = np.empty((GROUP_COUNT, 0), CUE), 0  # a row for each group, with room to spare

    def add(self, clicks: Clicks) -> tuple[int, int]:
        """Returns the last one's time, and a bit for each group that may have made one of them."""
        if (needed := self._count + len(clicks)) > self._cues.shape[1]:
            self._move(0, np.empty((GROUP_COUNT, 2 * needed), CUE))
        self._count, last_us, groups = fill_cues(clicks.table, clicks.spectra, self._cues, self._count)
        return last_us, groups

    def between(self, group: int, start_us: int, end_us: int) -> np.ndarray:
        """A view, which holds until `forget` is called."""
        cues = self._cues[group, : self._count]
        first, stop = cues["time_us"].searchsorted((start_us, end_us)).tolist()
        return cues[first:stop]

    def forget(self, before_us: int) -> None:
        self._move(int(self._cues["time_us"][0, : self._count].searchsorted(before_us)), self._cues)

    def _move(self, first: int, to: np.ndarray) -> None:
        kept = self._cues.view(AS_BYTES)[:, first : self._count]
        self._cues, self._count = to, self._count - first
        to.view(AS_BYTES)[:, : self._count] = kept
