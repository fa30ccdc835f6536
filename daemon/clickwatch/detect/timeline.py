"""From sample numbers to UTC, following the small corrections that a source makes for clock drift."""

from bisect import bisect_right

import numpy as np

from clickwatch.values.audio import Block
from clickwatch.values.time import SECOND_US, time_of


class Timeline:
    def __init__(self, first: Block) -> None:
        self._rate = first.rate
        self._from_index, self._skew_us = [first.index], [first.skew_us]

    def follow(self, block: Block) -> None:
        if block.skew_us != self._skew_us[-1]:
            self._from_index.append(block.index)
            self._skew_us.append(block.skew_us)

    def times(self, indices: np.ndarray) -> np.ndarray:
        seconds, rest = np.divmod(indices, self._rate)  # whole indices times a million would overflow
        nominal = seconds * SECOND_US + time_of(rest, self._rate)  # type: ignore[arg-type]
        if len(self._skew_us) == 1:
            return nominal + self._skew_us[0]
        return nominal + np.take(self._skew_us, np.searchsorted(self._from_index[1:], indices, "right"))

    def forget_before(self, index: int) -> None:
        outdated = max(bisect_right(self._from_index, index) - 1, 0)
        del self._from_index[:outdated], self._skew_us[:outdated]
