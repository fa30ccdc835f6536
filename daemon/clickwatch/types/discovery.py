"""Unknown clusters that keep coming back become types of their own."""

from collections.abc import Sequence
from dataclasses import replace

import msgpack
import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types.band import Band
from clickwatch.types.classify import Classifier, Verdict, relative_distances
from clickwatch.types.library import Library, Template
from clickwatch.types.points import ONE_TYPE, Points
from clickwatch.types.sources import likely_species
from clickwatch.values.errors import InputError
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node

MAX_WAITING = 200
MAX_DISCOVERED = 100
MAX_LEARNED_MEMBERS = 50  # a type then stops learning, so that it cannot creep towards another
FRINGE = 1.3  # nodes this little beyond a type's limit are its outskirts, not a new type


class Discovery:
    def __init__(self, settings: TypeSettings, memory: bytes | None) -> None:
        self._settings = settings
        self._types, self._waiting = _recall(memory)
        self.beside(Library())

    def beside(self, library: Library) -> None:
        """The user's library comes first, and hides any discovered type with one of its labels."""
        self._library = library
        shown = tuple(template for template in self._types if template.label not in library.labels)
        self.classifier = Classifier(Library(shown), self._settings)

    @property
    def memory(self) -> bytes:
        types = [(each.label, each.species, list(map(_pack, each.members))) for each in self._types]
        return msgpack.packb((types, list(map(_pack, self._waiting))))

    def learn(self, nodes: Sequence[Node], verdicts: Sequence[Verdict]) -> tuple[bool, list[Template]]:
        """Take in a closed bin. Returns whether `memory` has changed, and any new types."""
        changed, found = False, []
        for node, verdict in zip(nodes, verdicts, strict=True):
            node = replace(node, click_times_us=np.empty(0, np.int64))
            if verdict.template and verdict.template in self.classifier.library.templates:
                changed |= self._grow(verdict.template, node)
            elif verdict.label == UNKNOWN and self._is_candidate(node):
                self._waiting = [*self._waiting[1 - MAX_WAITING :], node]
                changed = True
                found += self._new_types()
        if changed:
            self.beside(self._library)
        return changed, found

    def _is_candidate(self, node: Node) -> bool:
        """Clicks with no rhythm may be snaps that are alike by chance."""
        return bool(node.modal_ici_s) and not Library(tuple(self._types)).refusal(Band(node.low_hz, node.high_hz))

    def _grow(self, template: Template, node: Node) -> bool:
        if len(template.members) >= MAX_LEARNED_MEMBERS or template.band & node != template.band:
            return False
        self._types[self._types.index(template)] = replace(template, members=(*template.members, node))
        return True

    def _new_types(self) -> list[Template]:
        members = self._agreeing()
        if not members or len(self._types) >= MAX_DISCOVERED:
            return []
        taken = set(map(id, members))
        self._waiting = [node for node in self._waiting if id(node) not in taken]
        for known in (self._library, Library(tuple(self._types))):
            usable = known.templates and not known.refusal(Band.shared(members))
            if usable and np.median(relative_distances(members, known), axis=0).min() < FRINGE:
                return []
        used = {*self._library.labels, *(template.label for template in self._types)}
        label = next(label for number in range(1, len(used) + 2) if (label := f"auto-{number}") not in used)
        self._types.append(Template(label, tuple(members), likely_species(members)))
        return self._types[-1:]

    def _agreeing(self) -> list[Node]:
        """The largest group around one node that includes the newest, if it spans enough bins."""
        band = Band.shared(self._waiting[-1:])
        nodes = [node for node in self._waiting if (node.low_hz, node.high_hz) == band]
        if len(nodes) < self._settings.discovery_bins:
            return []
        points = Points.of(nodes, band)
        near = points.distances(points) <= ONE_TYPE + np.minimum.outer(points.drifts, points.drifts)
        members = [nodes[row] for row in np.flatnonzero(near[(near.sum(axis=1) * near[-1]).argmax()])]
        return members if len({node.start_us for node in members}) >= self._settings.discovery_bins else []


def discovered(memory: bytes | None) -> Library:
    """The types in what a store kept for discovery."""
    return Library(tuple(_recall(memory)[0]), "Types discovered with no library.")


def _pack(node: Node) -> tuple:
    spectrum = node.spectrum_db.astype("<f4").tobytes()
    return node.start_us, node.click_count, node.low_hz, node.high_hz, spectrum, node.modal_ici_s, node.traits


def _unpack(fields: list) -> Node:
    start_us, click_count, low_hz, high_hz, spectrum, ici_s, traits = fields
    return Node(start_us, click_count, low_hz, high_hz, np.frombuffer(spectrum, "<f4"), ici_s, UNKNOWN, None, traits)


def _recall(memory: bytes | None) -> tuple[list[Template], list[Node]]:
    try:
        types, waiting = msgpack.unpackb(memory) if memory else ([], [])
        templates = [Template(label, tuple(map(_unpack, members)), species) for label, species, members in types]
        return templates, list(map(_unpack, waiting))
    except (ValueError, TypeError):
        raise InputError("the store is damaged: its discovered types cannot be read") from None
