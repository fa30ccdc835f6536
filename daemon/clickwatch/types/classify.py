"""Name summary nodes from a library."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.graph import spread_over
from clickwatch.types.library import Library, Template
from clickwatch.types.points import NEAREST, Points, PublishedPoints
from clickwatch.types.sources import false_source
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.nodes import Node

COMPARED_MEMBERS = 200
SPREAD = 2  # times the isolation that nine members in ten stay under
LONE_MEMBER_MARGIN = 0.04  # added reach of a template with one member, whose spread is not known
SHARPNESS = 4  # how sharply the better of two fitting templates is preferred
BATCH = 500


class Verdict(NamedTuple):
    label: str
    certainty: float | None = None
    template: Template | None = None
    reason: str | None = None  # for unknown and noise


class _Adaptive:
    """A node fits a template by its distance to the nearest members, measured in that template's own limit."""

    def __init__(self, templates: Sequence[Template], band: Band) -> None:
        self.band = band
        groups = [
            [each.members[n] for n in spread_over(np.arange(len(each.members)), COMPARED_MEMBERS)] for each in templates
        ]
        self.members = Points.of([member for group in groups for member in group], band)
        # Each row lists a template's members, padded with a last column of distances that is never among the nearest.
        self.columns = np.full((len(groups), max(NEAREST, *map(len, groups))), -1)
        self.limits = np.empty(len(groups), np.float32)
        for number, columns in enumerate(_slices(groups)):
            own, count = self.members[columns], columns.stop - columns.start
            self.columns[number, :count] = range(columns.start, columns.stop)
            usual = np.sort(own.isolation())[9 * (count - 1) // 10]
            self.limits[number] = np.clip(SPREAD * usual, own.reach + LONE_MEMBER_MARGIN / count, 2.5 * own.reach)

    def relative_distances(self, nodes: Sequence[Node]) -> np.ndarray:
        """For each node and template, as a share of its limit: 0 is a perfect fit, and over 1 is refused."""
        distances = Points.of(nodes, self.band).distances(self.members)
        padded = np.concatenate([distances, np.full((len(nodes), 1), np.nan, np.float32)], axis=1)
        nearest = np.sort(padded[:, self.columns], axis=2)[:, :, :NEAREST]
        return np.fmax(nearest, 0).sum(axis=2) / np.isfinite(nearest).sum(axis=2) / self.limits

    def scores(self, nodes: Sequence[Node]) -> np.ndarray:
        fits = 0.5 ** np.minimum(self.relative_distances(nodes), 4) ** 2
        votes = fits**SHARPNESS
        return np.where(fits >= 0.5, fits * votes / votes.sum(axis=1, keepdims=True), 0)


class _Published:
    def __init__(self, templates: Sequence[Template], band: Band) -> None:
        self.band = band
        self.members = PublishedPoints.of([member for each in templates for member in each.members], band)
        self.columns = _slices([each.members for each in templates])

    def scores(self, nodes: Sequence[Node]) -> np.ndarray:
        return frasier.template_scores(PublishedPoints.of(nodes, self.band).similarity(self.members), self.columns)


def _slices(groups: Sequence[Sequence[Node]]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(map(len, groups), initial=0))]


def relative_distances(nodes: Sequence[Node], library: Library) -> np.ndarray:
    return _Adaptive(library.templates, library.band & Band.shared(nodes)).relative_distances(nodes)


class Classifier:
    def __init__(self, library: Library, settings: TypeSettings) -> None:
        self.library, self.settings = library, settings
        self._by_band: dict[Band, _Adaptive | _Published] = {}

    def name(self, nodes: Sequence[Node]) -> list[Verdict]:
        """A node that is noise by its own measures is never given a type."""
        verdicts: dict[int, Verdict] = {}
        waiting: dict[Band, list[int]] = defaultdict(list)
        for row, node in enumerate(nodes):
            if reason := false_source(node):
                verdicts[row] = Verdict(NOISE, reason=reason)
            else:
                waiting[Band(node.low_hz, node.high_hz)].append(row)
        for band, rows in waiting.items():
            for first in range(0, len(rows), BATCH):
                batch = rows[first : first + BATCH]
                verdicts.update(zip(batch, self._match([nodes[row] for row in batch], band), strict=True))
        return [verdicts[row] for row in range(len(nodes))]

    def _match(self, nodes: list[Node], heard: Band) -> list[Verdict]:
        templates = self.library.templates
        if reason := self.library.refusal(heard) if templates else "no types are known yet":
            return [Verdict(UNKNOWN, reason=reason)] * len(nodes)
        if heard not in self._by_band:
            method = _Published if self.settings.published else _Adaptive
            self._by_band[heard] = method(templates, self.library.band & heard)
        scores = self._by_band[heard].scores(nodes)
        return list(map(self._verdict, scores.argmax(axis=1).tolist(), scores.max(axis=1).tolist()))

    def _verdict(self, best: int, certainty: float) -> Verdict:
        template = self.library.templates[best]
        if not certainty or certainty < self.settings.min_certainty:
            return Verdict(UNKNOWN, reason="no known type fits well enough")
        if template.noise:
            return Verdict(NOISE, round(certainty, 3), template, f"like {template.label}, which is marked as noise")
        return Verdict(template.label, round(certainty, 3), template)
