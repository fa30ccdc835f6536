"""Unknown clusters that keep coming back become types of their own."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import msgpack
import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types.band import Band
from clickwatch.types.classify import Classifier, Verdict
from clickwatch.types.library import Library, Template, format_1_id
from clickwatch.types.metric import distances, filled, points
from clickwatch.types.sources import group_of, likely_species
from clickwatch.values.errors import InputError
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node, without_clicks

MAX_WAITING = 300
MAX_DISCOVERED = 100
MAX_LEARNED_MEMBERS = 50  # a type then stops learning, so that it cannot creep towards another
# Distances, as in metric.py:
CLOSE = 0.2  # most schools lie within this of their type's centre
NEW_TYPE = 0.25  # a centre nearer than this to a known type is on its outskirts
CENTRING_ROUNDS = 3


class Waiting(NamedTuple):
    """A node that fits no type closely."""

    position: int | None  # in its bin; None in the memory of format 1
    node: Node  # with the label that it has now


class Discovery:
    def __init__(self, settings: TypeSettings, memory: bytes | None) -> None:
        self._settings = settings
        self._types, self._waiting = _recall(memory)
        self._known = Classifier(Library(), settings)
        self._show()

    def beside(self, known: Classifier) -> None:
        """The user's library comes first, and hides any discovered type that it holds or whose label it uses."""
        self._known = known
        self._show()

    def _show(self) -> None:
        library = self._known.library
        held = {*library.labels, *(each for template in library.templates for each in (template.id, *template.merged))}
        shown = tuple(each for each in self._types if each.label not in held and each.id not in held)
        self.classifier = Classifier(Library(shown), self._settings)

    @property
    def memory(self) -> bytes:
        types = [(each.label, each.species, [_pack(node) for node in each.members], each.id) for each in self._types]
        return msgpack.packb((types, [_pack(node, position) for position, node in self._waiting]))

    def discover(self, nodes: Sequence[Node], verdicts: Sequence[Verdict]) -> list[Template]:
        """The new types that a closed bin completes."""
        pairs = zip(nodes, verdicts, strict=True)
        return [new for node, verdict in pairs if self._waits(verdict) and (new := self._new_type(node))]

    def rename_earlier(self, found: Sequence[Template]) -> list[tuple[Waiting, Verdict]]:
        """The waiting nodes that these new types name. Those that fit closely stop waiting."""
        verdicts = self.classifier.name([each.node for each in self._waiting])
        renamed, still, members = [], [], {id(node) for template in found for node in template.members}
        for each, verdict in zip(self._waiting, verdicts, strict=True):
            if verdict.template in found:
                renamed.append((each, verdict))
                if verdict.distance <= CLOSE or id(each.node) in members:
                    continue
                each = each._replace(node=replace(each.node, label=verdict.label))
            still.append(each)
        self._waiting = still
        return renamed

    def remember(self, nodes: Sequence[Node], verdicts: Sequence[Verdict]) -> bool:
        """Take in a closed bin's labelled nodes. Returns whether `memory` has changed."""
        changed = False
        for position, (node, verdict) in enumerate(zip(map(without_clicks, nodes), verdicts, strict=True)):
            if self._waits(verdict):
                self._waiting, changed = [*self._waiting[1 - MAX_WAITING :], Waiting(position, node)], True
            elif verdict.template in self._types:
                changed |= self._grow(self._types.index(verdict.template), node)
        return changed

    def _waits(self, verdict: Verdict) -> bool:
        """A type that is discovered first also names its neighbours, so a poor fit may be of a type to come."""
        return verdict.label == UNKNOWN or (verdict.template in self._types and verdict.distance > CLOSE)

    def _grow(self, number: int, node: Node) -> bool:
        template = self._types[number]
        known = template.members[-1].start_us == node.start_us  # the node that completed it
        if known or len(template.members) >= MAX_LEARNED_MEMBERS or template.band & node != template.band:
            return False
        self._types[number] = replace(template, members=(*template.members, node))
        self._show()
        return True

    def _new_type(self, newest: Node) -> Template | None:
        members = self._agreeing(without_clicks(newest))
        if (
            len({node.start_us for node in members}) < self._settings.discovery_bins
            or len(self._types) >= MAX_DISCOVERED
        ):
            return None
        used = {*self._known.library.labels, *(template.label for template in self._types)}
        label = next(label for number in count(1) if (label := f"auto-{number}") not in used)
        template = Template(label, tuple(members), likely_species(members))
        if any(known.name([template.mean_node])[0].distance < NEW_TYPE for known in (self._known, self.classifier)):
            return None
        self._types.append(template)
        self._show()
        return template

    def _agreeing(self, newest: Node) -> list[Node]:
        """The nodes around the nearest dense place to the newest."""
        kind = newest.low_hz, newest.high_hz, group_of(newest)
        nodes = [node for _, node in self._waiting if (node.low_hz, node.high_hz, group_of(node)) == kind] + [newest]
        if len(nodes) < self._settings.discovery_bins:
            return []
        found = filled(points(nodes, Band(*kind[:2]), kind[2]))
        near = distances(found, found[-1:])[:, 0] <= 2 * CLOSE  # each of the two lies off the centre
        for _ in range(CENTRING_ROUNDS):
            if near.any():
                near = distances(found, np.median(found[near], axis=0, keepdims=True))[:, 0] <= CLOSE
        return [nodes[row] for row in np.flatnonzero(near)]


def discovered(memory: bytes | None) -> Library:
    """The types in what a store kept for discovery."""
    return Library(tuple(_recall(memory)[0]), "Types discovered with no library.")


def _pack(node: Node, position: int | None = None) -> tuple:
    spectrum = node.spectrum_db[: Band(node.low_hz, node.high_hz).columns.stop].astype("<f4").tobytes()
    fields = node.start_us, node.click_count, node.low_hz, node.high_hz, spectrum, node.modal_ici_s, node.traits
    return *fields, node.group, node.label, position


def _unpack(fields: list) -> Waiting:
    start_us, click_count, low_hz, high_hz, spectrum, ici_s, traits, *later = fields
    group, label, position = later or (None, UNKNOWN, None)  # format 1 has none of these
    spectrum_db = np.frombuffer(spectrum, "<f4")
    node = Node(start_us, click_count, low_hz, high_hz, spectrum_db, ici_s, label, None, traits, group=group)
    return Waiting(position, node)


def _template(label: str, species: str | None, packed: list, type_id: str | None = None) -> Template:
    members = tuple(_unpack(fields).node for fields in packed)
    return Template(label, members, species, id=type_id or format_1_id(label, min(node.start_us for node in members)))


def _recall(memory: bytes | None) -> tuple[list[Template], list[Waiting]]:
    try:
        types, waiting = msgpack.unpackb(memory) if memory else ([], [])
        return [_template(*fields) for fields in types], list(map(_unpack, waiting))
    except (ValueError, TypeError):
        raise InputError("the store is damaged: its discovered types cannot be read") from None
