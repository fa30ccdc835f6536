"""What has been said about an open bin, and when it is worth looking at again."""

from collections.abc import Callable

import numpy as np

from clickwatch.types.centres import Centres
from clickwatch.types.graph import NO_CLUSTER, spread_over
from clickwatch.types.shapes import click_shapes
from clickwatch.types.summary import BinClicks
from clickwatch.values.clicks import Clicks

GROWTH = 3  # of the click count between looks, which keeps all looks together cheaper than the last
WATCHED_CLICKS, KEPT_STRAYS = 400, 200
LIKENESS = (0.6, 0.75, 0.8, 0.85, 0.9)  # correlation that makes two clicks alike, after each false alarm


class Outlook:
    def __init__(self, min_clicks: int) -> None:
        self.labels: list[str] = []
        self._min_clicks = self._due_count = min_clicks
        self._centres: Centres | None = None
        self._strays: np.ndarray = np.empty(0)
        self._seen_count = self._seen_until_us = self._false_alarms = 0
        self._alarmed = False

    def due(self, clicks: Callable[[int], Clicks], click_count: int, now_us: int) -> bool:
        """Once the bin has grown enough, or at once if new clicks resemble each other and no animal in it."""
        since_us, new_count = self._seen_until_us, click_count - self._seen_count
        if click_count >= self._due_count:
            self._seen_count, self._seen_until_us = click_count, now_us
            return True
        if self._centres is None or new_count + len(self._strays) < self._min_clicks or not new_count:
            return False
        self._seen_count, self._seen_until_us = click_count, now_us
        spectra = clicks(since_us).spectra
        shapes = click_shapes(spectra[spread_over(np.arange(len(spectra)), WATCHED_CLICKS)], self._band)
        strays = shapes[self._centres.assign(shapes) == NO_CLUSTER]
        self._strays = np.concatenate([self._strays, strays])[-KEPT_STRAYS:]
        if not len(strays) or len(self._strays) < self._min_clicks:
            return False
        alike = strays @ self._strays.T >= LIKENESS[min(self._false_alarms, len(LIKENESS) - 1)]
        self._alarmed = alike.sum(axis=1).max() >= min(self._min_clicks, KEPT_STRAYS // 2)
        return self._alarmed

    def looked(self, clicks: BinClicks, known: list[np.ndarray]) -> None:
        """`known` are the clusters that have a common spectrum."""
        if self._alarmed and self._centres and len(known) <= len(self._centres.limits):
            self._false_alarms += 1  # dense snaps, some of which are alike by chance
        self._alarmed = False
        self._due_count = GROWTH * len(clicks.times_us)
        self._band, self._centres = clicks.band, Centres.of(clicks.shapes, known)
        self._strays = clicks.shapes[:0].copy()

    def look_again(self) -> None:
        self._due_count = self._min_clicks
