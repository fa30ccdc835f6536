"""Name summary nodes from a library."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.graph import spread_over
from clickwatch.types.library import Library, Template
from clickwatch.types.metric import SCATTER, points, retunings
from clickwatch.types.sources import false_source, group_of
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.nodes import Node

COMPARED_MEMBERS = 200
OWN_SPREAD = 4  # weight of the members' covariance: a type accepts more in the directions in which they differ
USUAL_SPREAD = 0.2  # members' mean distance from their centre; it counts as one more member, since a few show none
USUAL_SCATTER = 0.55  # of a school's clicks at sea; for a train, and for a node of format 1
RETUNED = 0.15  # added to a distance at another pitch; sharp peaks move a whole step in a large or small animal
WELL_WITHIN = 0.9  # of a type's limit; a node that is refused even so has a second type as near
BATCH = 500


class Calibration(NamedTuple):
    """Turns distances into the chance that the nearest type is the right one.

    At a type's limit, a node is as likely to be of a type that the library lacks. The limit is wider for a type whose
    members differ, and where the sea has scattered the clicks of the node or the members, as it then bent their mean.
    """

    least_limit: float
    per_spread: float
    per_scatter: float
    steepness: float  # the odds of a type that the library lacks are this power of the distance over the limit
    rival_width: float  # further distance that divides by e the odds of a second type against the nearest

    def limits(self, spreads: np.ndarray, scatters: np.ndarray) -> np.ndarray:
        return self.least_limit + self.per_spread * spreads + self.per_scatter * scatters

    def certainties(self, distances: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """Of each row's nearest type, given that type's limit."""
        nearest = distances.min(axis=1)
        rivals = np.exp((nearest[:, None] - distances) / self.rival_width).sum(axis=1)
        return 1 / ((nearest / limits) ** self.steepness + rivals)


# From `benchmarks/accuracy_types.py --fit`, which has only schools at sea. Its limits are lowered for tight types, so
# that in clean audio each type of the sketch library refuses its relatives.
CALIBRATION = Calibration(0.2, 1.1, 0.28, 5, 0.04)
Match = tuple[int, float, float, bool]  # the best template, the certainty, the distance, and whether that is small


class Verdict(NamedTuple):
    label: str
    certainty: float | None = None
    template: Template | None = None
    reason: str | None = None  # for unknown and noise
    distance: float = np.inf  # to the nearest type, in the adaptive method

    @property
    def type_id(self) -> str | None:
        """Of the animal's type that gave the label."""
        return self.template.id if self.template and not self.template.noise else None


class _Gaussian(NamedTuple):
    mean: np.ndarray
    whitening: np.ndarray  # of offsets from the mean
    spread: np.ndarray  # the members' mean distance
    scatter: np.ndarray  # of their clicks, where that is known


class Adaptive:
    """Each type is a Gaussian around its members' mean, over the band that it shares with the audio."""

    def __init__(self, templates: Sequence[Template], heard: Band, group: str) -> None:
        by_band = defaultdict(list)
        for template in templates:
            by_band[template.band & heard].append(template)
        self.templates, self._group = [each for alike in by_band.values() for each in alike], group
        self._models = {
            band: _Gaussian(*map(np.array, zip(*(_gaussian(each, band, group) for each in alike), strict=True)))
            for band, alike in by_band.items()
        }
        self._spreads = np.concatenate([model.spread for model in self._models.values()])
        self._scatters = np.concatenate([model.scatter for model in self._models.values()])

    def distances(self, nodes: Sequence[Node]) -> np.ndarray:
        return np.concatenate([self._distances(nodes, band) for band in self._models]).T

    def _distances(self, nodes: Sequence[Node], band: Band) -> np.ndarray:
        means, whitenings, *_ = self._models[band]
        offsets = retunings(points(nodes, band, self._group))[:, None] - means[:, None]
        offsets[np.isnan(offsets)] = 0  # where either has no interval, the spectrum alone is compared
        plain, *retuned = np.square(offsets @ whitenings).sum(axis=3)
        return np.minimum(plain, np.minimum(*retuned) + RETUNED)

    def leeway(self, nodes: Sequence[Node], best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spread and the scatter that set the limit of each node's best template."""
        scatters = [node.traits.get(SCATTER, USUAL_SCATTER) for node in nodes]
        return self._spreads[best], np.maximum(scatters, self._scatters[best])

    def match(self, nodes: Sequence[Node]) -> Iterator[Match]:
        found = self.distances(nodes)
        best, nearest = found.argmin(axis=1), found.min(axis=1)
        limits = CALIBRATION.limits(*self.leeway(nodes, best))
        columns = best, CALIBRATION.certainties(found, limits), nearest, nearest < WELL_WITHIN * limits
        return zip(*(column.tolist() for column in columns), strict=True)


@lru_cache(maxsize=256)  # discovery changes one type at a time
def _gaussian(template: Template, band: Band, group: str) -> _Gaussian:
    members = [node for node in template.members if group_of(node) == group]
    found = points([members[row] for row in spread_over(np.arange(len(members)), COMPARED_MEMBERS)], band, group)
    mean, timed = found.mean(axis=0), ~np.isnan(found[:, -1])
    mean[-1] = np.median(found[timed, -1]) if timed.any() else np.nan
    offsets = np.nan_to_num(found - mean)
    covariance = offsets.T @ offsets / len(found)
    covariance[-1, :-1] = covariance[:-1, -1] = 0
    covariance[-1, -1] = np.median(offsets[:, -1] ** 2) * 2.2  # a variance that a few stray intervals do not raise
    whitening = np.linalg.inv(np.linalg.cholesky(np.eye(len(mean)) + OWN_SPREAD * covariance)).T
    spread = (np.square(offsets @ whitening).sum() + USUAL_SPREAD) / len(found)
    scatter = np.clip([node.traits.get(SCATTER, 0) for node in members], 0, 1).mean()
    return _Gaussian(mean, whitening.astype(np.float32), spread, scatter)


class _Published:
    def __init__(self, templates: Sequence[Template], heard: Band) -> None:
        self.templates, self._band = templates, Band.shared([heard, *(each.band for each in templates)])
        self._members = frasier.Points.of([member for each in templates for member in each.members], self._band)
        edges = accumulate((len(each.members) for each in templates), initial=0)
        self._columns = [slice(*ends) for ends in pairwise(edges)]

    def match(self, nodes: Sequence[Node]) -> Iterator[Match]:
        scores = frasier.template_scores(frasier.Points.of(nodes, self._band).similarity(self._members), self._columns)
        return ((int(row.argmax()), float(row.max()), np.inf, False) for row in scores)


class Classifier:
    def __init__(self, library: Library, settings: TypeSettings) -> None:
        self.library, self.settings = library, settings
        self._methods: dict[tuple[Band, str], Adaptive | _Published | str] = {}

    def name(self, nodes: Sequence[Node]) -> list[Verdict]:
        """A node that is noise by its own measures is never given a type."""
        verdicts: dict[int, Verdict] = {}
        waiting: dict[tuple[Band, str], list[int]] = defaultdict(list)
        for row, node in enumerate(nodes):
            if reason := false_source(node):
                verdicts[row] = Verdict(NOISE, reason=reason)
            else:
                waiting[Band(node.low_hz, node.high_hz), group_of(node)].append(row)
        for key, rows in waiting.items():
            for first in range(0, len(rows), BATCH):
                batch = rows[first : first + BATCH]
                verdicts.update(zip(batch, self._match([nodes[row] for row in batch], key), strict=True))
        return [verdicts[row] for row in range(len(nodes))]

    def _method(self, heard: Band, group: str) -> Adaptive | _Published | str:
        """Or why no type can be compared with such nodes."""
        if (heard, group) not in self._methods:
            published = self.settings.published
            own = Library(tuple(each for each in self.library.templates if published or group in each.groups))
            if usable := [each for each in own.templates if each.reaches(heard)]:
                self._methods[heard, group] = _Published(usable, heard) if published else Adaptive(usable, heard, group)
            else:
                self._methods[heard, group] = own.refusal(heard) or f"no {group} types are known yet"
        return self._methods[heard, group]

    def _match(self, nodes: list[Node], key: tuple[Band, str]) -> list[Verdict]:
        method = self._method(*key)
        if isinstance(method, str):
            return [Verdict(UNKNOWN, reason=method)] * len(nodes)
        return [self._verdict(method.templates[match[0]], *match[1:]) for match in method.match(nodes)]

    def _verdict(self, template: Template, certainty: float, distance: float, fits: bool) -> Verdict:
        if certainty < self.settings.min_certainty:
            reason = "it fits several types alike" if fits else "no known type fits well enough"
            return Verdict(UNKNOWN, None, None, reason, distance)
        certainty = round(certainty, 3)
        if template.noise:
            return Verdict(NOISE, certainty, template, f"like {template.label}, which is marked as noise", distance)
        return Verdict(template.label, certainty, template, None, distance)
