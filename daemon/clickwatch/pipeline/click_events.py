"""Clicks wait here until stream time reaches them, and leave as `clicks` events on a 200 ms grid."""

from bisect import bisect_left
from typing import cast

import numpy as np

from clickwatch.values.clicks import Clicks
from clickwatch.values.events import TOPICS
from clickwatch.values.events.sounds import ClicksEvent

GRID_US = 200_000
DECIMALS = {"level_db": 2, "peak_hz": 0, "bandwidth_hz": 0, "duration_us": 0, "bearing_deg": 2}


class ClickQueue:
    def __init__(self) -> None:
        self._clicks = Clicks.empty()
        self._columns: dict[str, list] = {name: [] for name in TOPICS["clicks"].fields}
        self._times: list[int] = self._columns["time_us"]
        self._published = self._taken = 0

    def add(self, clicks: Clicks) -> None:
        if not len(clicks):
            return
        done = min(self._published, self._taken)
        self._clicks = Clicks.join([self._clicks[done:], clicks])
        self._published -= done
        self._taken -= done
        for name, column in self._columns.items():
            del column[:done]
            column += _plain(clicks.table[name], DECIMALS.get(name))

    def events(self, until_us: int) -> list[ClicksEvent]:
        """One for each cell of the grid that ends by then and has clicks."""
        events = []
        while self._published < len(self._times):
            first = self._published
            cell_end_us = (self._times[first] // GRID_US + 1) * GRID_US
            if cell_end_us > until_us:
                break
            stop = self._published = bisect_left(self._times, cell_end_us, first)
            columns = {name: column[first:stop] for name, column in self._columns.items()}
            events.append(cast(ClicksEvent, {"topic": "clicks"} | columns))
        return events

    def take(self, until_us: int) -> Clicks | None:
        first, self._taken = self._taken, bisect_left(self._times, until_us, self._taken)
        return self._clicks[first : self._taken] if self._taken > first else None


def _plain(values: np.ndarray, decimals: int | None) -> list:
    if decimals is None:
        return values.tolist()
    if decimals == 0:
        return np.rint(values).astype(np.int64).tolist()
    rounded = values.astype(np.float64).round(decimals)
    unknown = np.isnan(rounded)
    return (np.where(unknown, None, rounded) if unknown.any() else rounded).tolist()  # type: ignore[call-overload]
