"""Phase 1 of the adaptive method: which of one group's clicks in a bin are of one type.

Single clicks of a school differ more, by angle and range, than two types do. So types are told apart by whole trains,
and by patches of the other clicks that keep a beat of their own. All other clicks then join the nearest type.
"""

from collections.abc import Sequence

import numpy as np

from clickwatch.types.band import Band
from clickwatch.types.graph import Clusters, members_of, spread_over
from clickwatch.types.intervals import find_beat
from clickwatch.types.mean_spectrum import clearest, mean_spectrum_db
from clickwatch.types.merging import types_of
from clickwatch.types.metric import centres_of, click_shapes, filled, nearest_shapes, points_of, scatters, unit
from clickwatch.types.summary import MOSTLY_IN_TRAINS, TRAIN_CLICKS, BinClicks

LONG_TRAIN = 20  # clicks; the mean of fewer is too rough
MOST_TRAINS = 32  # compared, from the quickest to the slowest, so that a rare type's are among them
APPROACH_S = 0.02  # an animal that clicks faster is closing on prey, and its interval says nothing of its type
SHAPE_CLICKS = 200  # enough to stand for a cluster's clicks
PATCHES, PATCH_ROUNDS = 5, 3
SAME_PATCH = 0.85  # correlation of two patches' centres
CROWD = 0.8  # this share of the clicks with no train or beat is a dense school, and counts as one more part
OWN_BEAT = 0.5  # the share of a patch's clicks that must keep one interval


class GroupClicks:
    def __init__(self, heard: BinClicks, rows: np.ndarray, group: str) -> None:
        self._heard, self.rows, self.group = heard, rows, group
        self.band = Band.compared(heard.clicks, rows, heard.settings, group)

    def clusters(self) -> Clusters:
        """Every click is in one. There is a second only if it has `min_clicks`."""
        heard, least = self._heard, self._heard.settings.min_clicks
        free = np.zeros(len(heard.times_us), bool)
        free[self.rows] = ~heard.echo[self.rows]
        parts = []
        for train, rows in heard.trains:
            if len(rows) >= LONG_TRAIN and train.group == self.group and train.ici_s >= APPROACH_S:
                parts.append((rows[free[rows]], train.ici_s))
            free[rows] = False
        parts = sorted((part for part in parts if len(part[0]) >= LONG_TRAIN), key=lambda part: part[1])
        parts = [parts[at] for at in np.linspace(0, len(parts) - 1, min(len(parts), MOST_TRAINS)).round().astype(int)]
        parts += self._beating(np.flatnonzero(free))
        for rows, _ in parts:
            free[rows] = False
        if np.count_nonzero(free) >= max(CROWD * len(self.rows), least):
            parts.append((np.flatnonzero(free), np.nan))
        if len(parts) < 2:
            return [self.rows]
        members, icis_s = zip(*parts, strict=True)
        snrs_db = np.array([np.sort(heard.snrs_db[rows])[3 * len(rows) // 4] for rows in members])
        samples = [clearest(heard.clicks, rows, TRAIN_CLICKS) for rows in members]
        scatter, sizes = scatters(heard.clicks.spectra, samples, self.band, self.group), np.array([*map(len, members)])
        types = members_of(types_of(self._points(samples, icis_s), snrs_db, scatter, sizes))
        if len(types) < 2:
            return [self.rows]
        cores = [np.sort(np.concatenate([members[number] for number in numbers])) for numbers in types]
        cores = [rows for rows in cores if len(rows) >= least]
        return self._around(cores) if len(cores) > 1 else [self.rows]

    def strays(self, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """A cluster's clicks outside its trains that are nearer to some noise click than to any in its trains.

        A few snaps in a hundred look like an animal's by chance. If the loose clicks outnumber the noise, or the trains
        are too few to show the animals' variety, most are the animals' own and all stay.
        """
        heard = self._heard
        rows = rows[~heard.echo[rows]]
        followed, loose = rows[heard.in_train[rows]], rows[~heard.in_train[rows]]
        if len(followed) < MOSTLY_IN_TRAINS * len(rows) or not 0 < len(loose) <= len(noise):
            return loose[:0]
        shapes = self._shapes(loose)
        to_own, to_noise = (
            (shapes @ self._shapes(spread_over(known, SHAPE_CLICKS)).T).max(axis=1) for known in (followed, noise)
        )
        return loose[to_noise > to_own]

    def distance_to(self, others: np.ndarray) -> float:
        """From the mean spectrum of its clicks to that of some other rows."""
        samples = [clearest(self._heard.clicks, rows, TRAIN_CLICKS) for rows in (self.rows, others)]
        return float(np.square(np.subtract(*self._points(samples, [1, 1]))).sum())

    def _points(self, samples: Sequence[np.ndarray], icis_s: Sequence[float]) -> np.ndarray:
        means = [mean_spectrum_db(self._heard.clicks, rows, self.band) for rows in samples]
        return filled(points_of(np.array(means)[:, self.band.columns], icis_s, self.band, self.group))

    def _shapes(self, rows: np.ndarray) -> np.ndarray:
        return click_shapes(self._heard.clicks.spectra, rows, self.band, self.group)

    def _beating(self, loose: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """The clicks and interval of animals that no train follows, as before their trains have ended."""
        settings, found = self._heard.settings, []
        if len(loose) < settings.min_clicks:
            return []
        shapes = self._shapes(loose)
        sample = spread_over(np.arange(len(loose)), settings.sample_clicks)
        oddest = (shapes @ shapes[sample].sum(axis=0)).argpartition(settings.min_clicks - 1)[: settings.min_clicks]
        centres = _patch_centres(shapes[np.union1d(sample, oddest)])
        for rows in members_of(_distances(shapes, centres).argmin(axis=0)):
            times_us = self._heard.times_us[loose[rows]]
            if len(rows) < settings.min_clicks or (gap_s := np.median(np.diff(times_us)) / 1e6) < APPROACH_S / 2:
                continue
            ici_s, strength = find_beat(times_us)
            if ici_s and strength >= OWN_BEAT and APPROACH_S <= ici_s <= 4 * gap_s:
                found.append((loose[rows], ici_s))
        return found

    def _around(self, cores: Clusters) -> Clusters:
        owner = np.full(len(self._heard.times_us), -1)
        for number, rows in enumerate(cores):
            owner[rows] = number
        rest = self.rows[owner[self.rows] < 0]
        centres = unit(np.array([self._shapes(spread_over(rows, SHAPE_CLICKS)).sum(axis=0) for rows in cores]))
        owner[rest] = nearest_shapes(self._heard.clicks.spectra, rest, centres, self.band, self.group)
        return members_of(owner)


def _patch_centres(shapes: np.ndarray) -> np.ndarray:
    """By k-means from the clicks that lie furthest apart, so that a rare kind gets a patch of its own."""
    centres = shapes.mean(axis=0, keepdims=True)
    for _ in range(PATCHES - 1):
        centres = np.vstack([centres, shapes[_distances(shapes, centres).min(axis=0).argmax()]])
    for _ in range(PATCH_ROUNDS):
        centres = centres_of(shapes, members_of(_distances(shapes, centres).argmin(axis=0)))
        directions = unit(centres.copy())
        centres = centres[~np.tril(directions @ directions.T > SAME_PATCH, -1).any(axis=1)]
    return centres


def _distances(shapes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """A row for each centre. Shapes have unit length, which saves measuring them."""
    return 1 + np.square(centres).sum(axis=1, keepdims=True) - 2 * centres @ shapes.T
