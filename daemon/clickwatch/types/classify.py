"""Name summary nodes from a library."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.library import Library, Template
from clickwatch.types.points import Points
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.nodes import Node


class Verdict(NamedTuple):
    label: str
    certainty: float | None = None
    template: Template | None = None


class Classifier:
    def __init__(self, library: Library, settings: TypeSettings) -> None:
        self.library, self.settings = library, settings

    def name(self, node: Node) -> Verdict:
        templates = self.library.templates
        if not templates or self.library.refusal(Band(node.low_hz, node.high_hz)):
            return Verdict(UNKNOWN)
        band = self.library.band & node
        members = Points.of([member for each in templates for member in each.members], band, True)
        columns = [slice(*ends) for ends in pairwise(accumulate((len(each.members) for each in templates), initial=0))]
        scores = frasier.template_scores(Points.of([node], band, True).similarity(members), columns)[0]
        best = templates[scores.argmax()]
        if scores.max() < self.settings.min_certainty:
            return Verdict(UNKNOWN)
        return Verdict(NOISE if best.noise else best.label, float(scores.max()), best)
