"""Joining streams that are in time order, holding only what the present moment needs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

Row = dict[str, Any]


class Sweep:
    """Rows with `start_us` and `end_us`, in order of their start. No question may start before the one before it."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows = iter(rows)
        self._held: list[Row] = []
        self._reached_us = -np.inf

    def over(self, start_us: int, end_us: int) -> list[Row]:
        """The rows that overlap this span."""
        self._held = [row for row in self._held if row["end_us"] > start_us]
        while self._reached_us < end_us:
            row = next(self._rows, None)
            self._reached_us = row["start_us"] if row else np.inf
            if row and row["end_us"] > start_us:
                self._held.append(row)
        return [row for row in self._held if row["start_us"] < end_us]


class ByClick:
    """A value for each click, from rows that also hold `times_us` and an array of as many `values`."""

    def __init__(self, rows: Iterable[Row], missing: np.ndarray) -> None:
        self._sweep, self._missing = Sweep(rows), missing[None]
        self._rows: list[Row] = []
        self._index([])

    def at(self, times_us: np.ndarray) -> np.ndarray:
        rows = self._sweep.over(int(times_us[0]), int(times_us[-1]) + 1)
        if list(map(id, rows)) != list(map(id, self._rows)):
            self._index(rows)
        places = self._times.searchsorted(times_us)
        places[self._times[places] != times_us] = -1
        return self._values.take(places, axis=0)

    def _index(self, rows: list[Row]) -> None:
        times = np.concatenate([*(row["times_us"] for row in rows), [np.iinfo(np.int64).max]])
        order = times.argsort(kind="stable")
        self._rows, self._times = rows, times[order]
        self._values = np.concatenate([*(row["values"] for row in rows), self._missing]).take(order, axis=0)
