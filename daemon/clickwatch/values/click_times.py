"""Sets of click times, as ascending arrays. NumPy's set functions would sort or hash them again at each step."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

NONE = np.empty(0, np.int64)


@dataclass
class Times:
    """Several sets, of which the old ones are forgotten."""

    parts: list[np.ndarray] = field(default_factory=list)

    def add(self, times_us: np.ndarray) -> None:
        if len(times_us):
            self.parts.append(times_us)

    def between(self, start_us: int, end_us: int) -> np.ndarray:
        times_us = union([part for part in self.parts if part[-1] >= start_us and part[0] < end_us])
        return times_us[slice(*times_us.searchsorted((start_us, end_us)))]

    def forget(self, before_us: int) -> None:
        self.parts = [part for part in self.parts if part[-1] >= before_us]


def union(parts: Sequence[np.ndarray]) -> np.ndarray:
    if not parts:
        return NONE
    times_us = np.sort(np.concatenate(parts))
    return np.concatenate([times_us[:1], times_us[1:][times_us[1:] != times_us[:-1]]])


def are_among(times_us: np.ndarray, others_us: np.ndarray) -> np.ndarray:
    if not len(others_us):
        return np.zeros(len(times_us), bool)
    return others_us.take(others_us.searchsorted(times_us), mode="clip") == times_us


def without(times_us: np.ndarray, others_us: np.ndarray) -> np.ndarray:
    return times_us[~are_among(times_us, others_us)]
