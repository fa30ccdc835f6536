"""Which newly learned type is which earlier one. A type follows its members, and takes its label and names along."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from clickwatch.settings.types import TypeSettings
from clickwatch.types import edits
from clickwatch.types.classify import Classifier
from clickwatch.types.library import Library, Template
from clickwatch.values.nodes import Node

SAME_TYPE = 0.2  # the distance within which the mean of some nodes is plainly of a type, and not only nearest to it
FOUND_AGAIN, PART = 0.5, 0.2  # shares of an earlier type's members: in all new types, and in one that split from it


def belong(nodes: Sequence[Node], classifier: Classifier) -> bool:
    """Whether together they are of one of its types."""
    return classifier.name([Template("", tuple(nodes)).mean_node])[0].distance <= SAME_TYPE


class Inheritance:
    """`found` have a person's label or none. `kept` are types of `library` that stay, with any new members."""

    def __init__(
        self, found: Sequence[Template], kept: Sequence[Template], library: Library, in_stores: Sequence[Template]
    ) -> None:
        held = {each for template in library.templates for each in (template.id, *template.merged)}
        self._in_stores = list({each.id: each for each in in_stores if each.id not in held}.values())
        self._earlier = sorted((*library.templates, *self._in_stores), key=lambda each: not each.edited)
        self._types, self._kept = list(found), kept
        self._same: dict[int, Template] = {}  # the earlier type that each of `_types` is
        self._parent: dict[int, Template] = {}  # one that it has split from, or that has merged into it
        self.lost: list[Template] = []  # a person's types in the library that were not found again
        self.changes: list[str] = []
        self._match_labels()
        self._match_members()
        self.templates = self._named()

    def _match_labels(self) -> None:
        numbers = {each.label: number for number, each in enumerate(self._types) if each.label}
        for old in self._kept:
            if (number := numbers.get(old.label)) is None:
                numbers[old.label] = len(self._types)
                self._types.append(old)
            else:
                self._types[number] = edits.add(Library((old,)), old.label, self._types[number].members).templates[0]
        for old in (*self._kept, *self._earlier):
            if old.label in numbers:
                self._same.setdefault(numbers[old.label], old)

    def _match_members(self) -> None:
        numbered = (replace(each, label=str(number), noise=False) for number, each in enumerate(self._types))
        classifier = Classifier(Library(tuple(numbered)), TypeSettings(min_certainty=0))
        for old in [each for each in self._earlier if each not in self._same.values()]:
            parts = [number for number in _destinations(old, classifier) if self._types[number].noise == old.noise]
            in_library = old not in self._in_stores
            if parts and parts[0] not in self._same:
                self._same[parts[0]] = old
                self._parent |= dict.fromkeys(parts[1:], old)
            elif old.edited and in_library:
                self.lost.append(old)
            elif parts and not (old.edited and self._same[parts[0]].edited):
                new = self._types[parts[0]]
                self._types[parts[0]] = replace(new, merged=(*new.merged, old.id, *old.merged))
                self._parent.setdefault(parts[0], old)
                if in_library:
                    self.changes.append(f"{old.label} has merged into another type.")
            elif in_library or old.edited:
                self.changes.append(f"{old.label} is gone: it was not found again.")

    def _named(self) -> list[Template]:
        templates, given = [], {each.label for each in self._types}
        earlier = {each.label for each in self._earlier}  # such a number would seem to be the type that had it
        for number, new in enumerate(self._types):
            same, parent, label = self._same.get(number), self._parent.get(number), new.label
            if not label and same and same.label not in given and (same.edited or not same.label.startswith("auto-")):
                label = same.label
            numbers = (f"{'N' if new.noise else 'T'}{each}" for each in count(1))
            label = label or next(free for free in numbers if free not in earlier and free not in given)
            given.add(label)
            templates.append(_inherit(replace(new, label=label), same, parent))
            if same in self._kept:
                self.changes.append(f"{label} is kept as you made it.")
            elif same and same.label != label:
                self.changes.append(f"{label} was {same.label}.")
            elif not same and earlier:
                self.changes.append(f"{label} has split from {parent.label}." if parent else f"{label} is new.")
        return templates


def _destinations(old: Template, classifier: Classifier) -> list[int]:
    """The new types to which its members go, the one with most first. None unless enough of them go anywhere."""
    nearest = defaultdict(list)
    for node, verdict in zip(old.members, classifier.name(old.members), strict=True):
        if verdict.template:
            nearest[int(verdict.label)].append(node)
    sizes = {number: len(nodes) for number, nodes in nearest.items() if belong(nodes, classifier)}
    if sum(sizes.values()) < FOUND_AGAIN * len(old.members):
        return []
    first, *others = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return [first, *(number for number in others if sizes[number] >= PART * len(old.members))]


def _inherit(new: Template, same: Template | None, parent: Template | None) -> Template:
    species = next((each.species for each in (same, parent, new) if each and each.species), None)
    if not same:
        return replace(new, species=species)
    name, merged = same.name or (parent or same).name, tuple(dict.fromkeys((*same.merged, *new.merged)))
    return replace(new, id=same.id, species=species, name=name, merged=merged)
