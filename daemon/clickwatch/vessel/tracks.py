"""Trains linked into bearing tracks. A track is one animal, or several that keep together."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import exp
from typing import Any, NamedTuple

import numpy as np

from clickwatch.values.time import SECOND_US
from clickwatch.vessel.bearing_filter import Bearing, BearingFilter
from clickwatch.vessel.ship_path import Pose

BEARING_US = 3 * SECOND_US
FEWEST_CLICKS = 3  # with a bearing, for each point of a track
SCATTER = 0.04  # of the cosine from one click to the next, past which a train has no clear bearing
RECENT_LOG_ODDS, RECENT_US = 3.0, 15 * SECOND_US  # a track that has just fallen silent is preferred
MOST_TRACKS, MOST_POINTS = 40, 60
DEGREES_PER_S = 0.1  # what time is worth when points are thinned


class Track(NamedTuple):
    """Replaced and never changed, and made of plain values, so that a checkpoint can hold it."""

    id: int  # the time of its first train's first click
    start_us: int
    end_us: int
    state: BearingFilter
    points: tuple[Bearing, ...] = ()
    clicks_by_label: tuple[tuple[str | None, int], ...] = ()
    train_count: int = 0

    @classmethod
    def recalled(cls, plain: Sequence[Any]) -> "Track":
        track = cls(*plain)
        return track._replace(
            state=BearingFilter(*track.state),
            points=tuple(Bearing(time_us, bearing, pose and Pose(*pose)) for time_us, bearing, pose in track.points),
            clicks_by_label=tuple((label, count) for label, count in track.clicks_by_label),
        )


def steady_bearings(times_us: np.ndarray, bearings_deg: np.ndarray) -> list[tuple[int, float]]:
    """A train's time and bearing every few seconds, or nothing if it has no clear one."""
    known = ~np.isnan(bearings_deg)
    if np.count_nonzero(known) < max(FEWEST_CLICKS, len(known) / 4):
        return []
    times_us, bearings_deg = times_us[known], bearings_deg[known].astype(float)
    if _middle(np.abs(np.diff(np.cos(np.radians(bearings_deg))))) > SCATTER:
        return []
    count = max(1, min(round(int(times_us[-1] - times_us[0]) / BEARING_US), len(times_us) // FEWEST_CLICKS))
    size, longer = divmod(len(times_us), count)
    pieces = pairwise(number * size + min(number, longer) for number in range(count + 1))
    return [(int(times_us[(a + b) // 2]), round(float(_middle(bearings_deg[a:b])), 2)) for a, b in pieces]


def _middle(values: np.ndarray) -> float:
    return np.sort(values)[len(values) // 2]


class Linker:
    def __init__(self, gap_s: float) -> None:
        self._gap_us = round(gap_s * SECOND_US)
        self.tracks: dict[int, Track] = {}

    def link(self, times_us: Sequence[int], points: Sequence[Bearing], label: str | None) -> int:
        """Add a train to the track that predicts it best, or to a new one, and return that track's id."""
        start_us, end_us = int(times_us[0]), int(times_us[-1])
        state, best = BearingFilter.starting(points).through(points)
        track = Track(start_us, start_us, end_us, state)
        for candidate in self.tracks.values():
            silent_us = start_us - candidate.end_us
            odds = RECENT_LOG_ODDS * exp(-silent_us / RECENT_US) if silent_us >= 0 else 0
            followed, likelihood = candidate.state.through(points, best - odds)
            if likelihood + odds > best and silent_us <= self._gap_us:
                track, state, best = candidate, followed, likelihood + odds
        clicks = dict(track.clicks_by_label)
        clicks[label] = clicks.get(label, 0) + len(times_us)
        self.tracks[track.id] = Track(
            track.id,
            min(track.start_us, start_us),
            max(track.end_us, end_us),
            state,
            _thinned([*track.points, *points]),
            tuple(clicks.items()),
            track.train_count + 1,
        )
        return track.id

    def close(self, known_until_us: float) -> list[Track]:
        """Take out the tracks that no train after that time can join, and the stalest of too many."""
        by_end = sorted(self.tracks.values(), key=lambda track: track.end_us)
        over = sum(track.end_us + self._gap_us < known_until_us for track in by_end)
        return [self.tracks.pop(track.id) for track in by_end[: max(over, len(by_end) - MOST_TRACKS)]]


def _thinned(unsorted: Iterable[Bearing]) -> tuple[Bearing, ...]:
    """Keeps the ends, and drops the points whose neighbours are closest together."""
    points = sorted(unsorted, key=lambda point: point.time_us)
    while len(points) > MOST_POINTS:
        spans = [
            abs(after.bearing_deg - before.bearing_deg) + DEGREES_PER_S * (after.time_us - before.time_us) / SECOND_US
            for before, after in zip(points, points[2:], strict=False)
        ]
        del points[spans.index(min(spans)) + 1]
    return tuple(points)
