"""Phase 1 of the adaptive method: which of one group's clicks in a bin are of one type.

Single clicks of a school differ more, by angle and range, than two types do. So types are told apart by whole trains,
and by patches of the other clicks that keep a beat of their own. All other clicks then join the nearest type.
"""

from collections.abc import Sequence

import numpy as np

from clickwatch.types.band import Band
from clickwatch.types.graph import Clusters, members_of, spread_over
from clickwatch.types.intervals import find_beat
from clickwatch.types.metric import (
    centres_of,
    click_shapes,
    distances,
    filled,
    nearest_shapes,
    points_of,
    retuned_distances,
    unit,
)
from clickwatch.types.summary import MOSTLY_IN_TRAINS, TRAIN_CLICKS, BinClicks, mean_spectrum_db

LONG_TRAIN = 20  # clicks; the mean of fewer is too rough
MOST_TRAINS = 32  # compared, from the quickest to the slowest, so that a rare type's are among them
APPROACH_S = 0.02  # an animal that clicks faster is closing on prey, and its interval says nothing of its type
SHAPE_CLICKS = 200  # enough to stand for a cluster's clicks
PATCHES, PATCH_ROUNDS = 5, 3
SAME_PATCH = 0.85  # correlation of two patches' centres
CROWD = 0.8  # this share of the clicks with no train or beat is a dense school, and counts as one more part
OWN_BEAT = 0.5  # the share of a patch's clicks that must keep one interval

# Two types are parted when their spectra are further apart than the errors of both means explain. What scatters a
# train's clicks also bends their mean, so its error follows from them. These were set on simulated schools at sea.
ERROR_PER_SCATTER = 1.75
ONE_HEADING = 25  # clicks; so few may all be heard from one angle, with the same notches, and count as wholly scattered
FAINT_DB, CLEAR_DB = 24, 46  # signal to noise. A faint animal often faces away, and some of its clicks are missed.
FAINT_ERROR, FAINT_PACE = 1.4, 0.2  # its error, and the weight of its slower interval, against 1 for a clear train
ODD_TRAINS = 0.07  # errors grow by this share of the logarithm of the number of trains, as some of many are always odd
LEAST_APART, PER_SPREAD = 0.06, 0.7  # added for how individuals differ, and for a type's trains' distance from its mean
OTHER_PACE, MOST_PACE_WEIGHT = 0.4, 2.0  # a difference in the interval's coordinate that adds 1, and the most added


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
        snrs_db = np.array([np.sort(heard.clicks.table["snr_db"][rows])[3 * len(rows) // 4] for rows in members])
        scatters = np.array([heard.scatter(rows, self.band, self.group) + ONE_HEADING / len(rows) for rows in members])
        types = _types(self.points(members, icis_s), snrs_db, scatters)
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

    def points(self, parts: Sequence[np.ndarray], icis_s: Sequence[float]) -> np.ndarray:
        means = [mean_spectrum_db(self._heard.clicks, spread_over(rows, TRAIN_CLICKS), self.band) for rows in parts]
        return filled(points_of(np.array(means)[:, self.band.columns], icis_s, self.band, self.group))

    def _shapes(self, rows: np.ndarray) -> np.ndarray:
        return click_shapes(self._heard.clicks.spectra.take(rows, axis=0), self.band, self.group)

    def _beating(self, loose: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """The clicks and interval of animals that no train follows, as before their trains have ended."""
        settings, found = self._heard.settings, []
        if len(loose) < settings.min_clicks:
            return []
        shapes = self._shapes(loose)
        sample = spread_over(np.arange(len(loose)), settings.sample_clicks)
        oddest = (shapes @ shapes[sample].sum(axis=0)).argpartition(settings.min_clicks - 1)[: settings.min_clicks]
        centres = _patch_centres(shapes[np.union1d(sample, oddest)])
        for rows in members_of(distances(shapes, centres).argmin(axis=1)):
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
        owner[rest] = nearest_shapes(self._heard.clicks.spectra.take(rest, axis=0), centres, self.band, self.group)
        return members_of(owner)


def _types(points: np.ndarray, snrs_db: np.ndarray, scatters: np.ndarray) -> list[list[int]]:
    """Merge parts, the least different first, until there is evidence that all those left are different types."""
    types = [[number] for number in range(len(points))]
    means = np.column_stack([points, np.interp(snrs_db, (FAINT_DB, CLEAR_DB), (FAINT_PACE, 1))])
    errors = ERROR_PER_SCATTER * scatters * np.interp(snrs_db, (FAINT_DB, CLEAR_DB), (FAINT_ERROR, 1))
    errors *= 1 + ODD_TRAINS * np.log(len(types) - 1)
    while len(types) > 1:
        spectra, paces, clarity = means[:, :-2], means[:, -2], means[:, -1]
        weights = np.minimum(np.square((paces[:, None] - paces) / OTHER_PACE), MOST_PACE_WEIGHT)
        weights *= np.where(paces[:, None] > paces, clarity[:, None], clarity)
        spreads = 1 - np.square(spectra).sum(axis=1)  # each part's spectrum has unit length
        explained = LEAST_APART + np.add.outer(errors, errors) + PER_SPREAD * np.maximum.outer(spreads, spreads)
        evidence = retuned_distances(spectra) * (1 + weights) / explained
        np.fill_diagonal(evidence, np.inf)
        kept, gone = sorted(divmod(int(evidence.argmin()), len(types)))
        if evidence[kept, gone] >= 1:
            break
        types[kept] += types.pop(gone)
        share = errors[kept] / (errors[kept] + errors[gone])  # each counts by the inverse of its error
        means[kept] += share * (means[gone] - means[kept])
        errors[kept] *= 1 - share
        stays = np.arange(len(means)) != gone
        means, errors = means[stays], errors[stays]
    return types


def _patch_centres(shapes: np.ndarray) -> np.ndarray:
    """By k-means from the clicks that lie furthest apart, so that a rare kind gets a patch of its own."""
    centres = shapes.mean(axis=0, keepdims=True)
    for _ in range(PATCHES - 1):
        centres = np.vstack([centres, shapes[distances(shapes, centres).min(axis=1).argmax()]])
    for _ in range(PATCH_ROUNDS):
        centres = centres_of(shapes, members_of(distances(shapes, centres).argmin(axis=1)))
        directions = unit(centres.copy())
        centres = centres[~np.tril(directions @ directions.T > SAME_PATCH, -1).any(axis=1)]
    return centres
