"""Clusters a bin's clicks: when it closes, and now and then while it is open. No library has a say in it."""

from collections.abc import Callable

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import clusters, frasier
from clickwatch.types.graph import NO_CLUSTER, spread_over
from clickwatch.types.shapes import Centres, click_shapes
from clickwatch.types.sources import COHERENT
from clickwatch.types.summary import BinClicks, Cluster
from clickwatch.values.clicks import Clicks
from clickwatch.values.trains import Train

PROVISIONAL_SAMPLE = 300  # clicks
GROWTH = 3  # of the click count between clusterings, so that the earlier ones together cost less than the last
WATCHED_CLICKS, KEPT_STRAYS = 400, 200  # a stray is a new click that fits no cluster found so far
LIKENESS = (0.6, 0.75, 0.8, 0.85, 0.9)  # correlation that makes two strays alike, after each false alarm

ClicksSince = Callable[[int], Clicks]  # gives the bin's clicks from a time on


class Clusterer:
    def __init__(self, settings: TypeSettings) -> None:
        self._settings, self._schedule = settings, Schedule(0, settings.min_clicks)

    def hurry(self) -> None:
        """Cluster the open bin at the next chance."""
        self._schedule.due_count = self._settings.min_clicks

    def provisional(
        self, start_us: int, clicks: ClicksSince, click_count: int, trains: list[Train], now_us: int
    ) -> list[Cluster] | None:
        """None unless the open bin is due to be clustered."""
        if not self._settings.provisional or click_count < self._settings.min_clicks:
            return None
        if self._schedule.start_us != start_us:
            self._schedule = Schedule(start_us, self._settings.min_clicks)
        if not self._schedule.is_due(clicks, click_count, now_us):
            return None
        heard = BinClicks(start_us, clicks(start_us), trains, self._settings)
        found = self._cluster(heard, min(PROVISIONAL_SAMPLE, self._settings.sample_clicks))
        self._schedule.note(heard, [rows for rows in found if heard.coherence(rows) >= COHERENT])
        return list(map(heard.summary, found))

    def final(self, start_us: int, clicks: Clicks, trains: list[Train]) -> list[Cluster]:
        if len(clicks) < self._settings.min_clicks:
            return []
        heard = BinClicks(start_us, clicks, trains, self._settings)
        return list(map(heard.summary, self._cluster(heard, self._settings.sample_clicks)))

    def _cluster(self, heard: BinClicks, sample_size: int) -> list[np.ndarray]:
        rng = np.random.default_rng(abs(heard.start_us))
        if not self._settings.published:
            return clusters.cluster_clicks(heard, sample_size, rng)
        if len(heard.rows) < self._settings.min_clicks:
            return []
        found = frasier.cluster_clicks(heard.clicks[heard.rows], heard.band, self._settings, rng)
        return [heard.rows[rows] for rows in found]


class Schedule:
    """When one open bin is worth clustering again."""

    def __init__(self, start_us: int, min_clicks: int) -> None:
        self.start_us, self._min_clicks, self.due_count = start_us, min_clicks, min_clicks
        self._centres: Centres | None = None
        self._strays: np.ndarray = np.empty(0)
        self._seen_count = self._seen_until_us = self._false_alarms = 0
        self._alarmed = False

    def is_due(self, clicks: ClicksSince, click_count: int, now_us: int) -> bool:
        """Once the bin has grown enough, or at once if enough strays resemble each other: a new animal may be there."""
        since_us, new_count = self._seen_until_us, click_count - self._seen_count
        if click_count >= self.due_count:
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

    def note(self, clicks: BinClicks, known: list[np.ndarray]) -> None:
        """The bin has been clustered. `known` are the clusters that have a common spectrum."""
        if self._alarmed and self._centres and len(known) <= len(self._centres.limits):
            self._false_alarms += 1  # dense snaps, some of which are alike by chance
        self._alarmed = False
        self.due_count = GROWTH * len(clicks.times_us)
        self._band, self._centres = clicks.band, Centres.of(clicks.shapes, known)
        self._strays = clicks.shapes[:0].copy()
