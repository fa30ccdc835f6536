"""Which newly learned type is which earlier one. A type follows its members, and takes its label and names along."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from clickwatch.settings.types import TypeSettings
from clickwatch.types import edits
from clickwatch.types.classify import Classifier
from clickwatch.types.library import Library, Template

SAME_TYPE = 0.3  # the distance within which a node is plainly of a type, and not only nearest to it
FOUND_AGAIN, PART = 0.5, 0.2  # shares of an earlier type's members: in all new types, and in one that split from it


class Inherited(NamedTuple):
    templates: list[Template]
    lost: list[Template]  # a person's types in the library that were not found again
    changes: list[str]


def inherit(
    found: Sequence[Template], kept: Sequence[Template], library: Library, others: Sequence[Template]
) -> Inherited:
    """`found` have a person's label or none. `kept` are types of `library` that stay, with any new members."""
    held = {each for template in library.templates for each in (template.id, *template.merged)}
    others = list({each.id: each for each in others if each.id not in held}.values())
    earlier = sorted((*library.templates, *others), key=lambda each: each in others or not each.edited)
    types, heirs, parents, lost, changes = list(found), dict[int, Template](), dict[int, Template](), [], []
    by_label = {each.label: number for number, each in enumerate(types) if each.label}
    for old in kept:
        if old.label in by_label:
            added = types[by_label[old.label]].members
            types[by_label[old.label]] = edits.add(Library((old,)), old.label, added).templates[0]
        else:
            types.append(old)
        heirs[by_label.get(old.label, len(types) - 1)] = old
    for old in earlier:
        if old.label in by_label:
            heirs.setdefault(by_label[old.label], old)
    numbered = Library(tuple(replace(each, label=str(number), noise=False) for number, each in enumerate(types)))
    classifier = Classifier(numbered, TypeSettings(min_certainty=0))
    for old in earlier:
        if old in heirs.values():
            continue
        parts = [number for number in _destinations(old, classifier) if types[number].noise == old.noise]
        if parts and parts[0] not in heirs:
            heirs[parts[0]] = old
            parents |= dict.fromkeys(parts[1:], old)
        elif old.edited and old not in others:
            lost.append(old)
        elif parts and not (old.edited and heirs[parts[0]].edited):
            types[parts[0]] = replace(types[parts[0]], merged=(*types[parts[0]].merged, old.id, *old.merged))
            parents.setdefault(parts[0], old)
            changes += [f"{old.label} has merged into another type."] * (old not in others)
        elif old not in others or old.edited:
            changes.append(f"{old.label} is gone: it was not found again.")

    used = {*by_label, *(each.label for each in earlier)}
    given = {*by_label, *(each.label for each in kept)}
    for number, new in enumerate(types):
        heir, parent = heirs.get(number), parents.get(number)
        label = new.label
        if not label and heir and heir.label not in given and (heir.edited or not heir.label.startswith("auto-")):
            label = heir.label
        label = label or next(free for n in count(1) if (free := f"{'N' if new.noise else 'T'}{n}") not in used | given)
        given.add(label)
        types[number] = _named(replace(new, label=label), heir, parent)
        changes += _change(label, heir, parent, heir in kept) if earlier else []
    return Inherited(types, lost, changes)


def _destinations(old: Template, classifier: Classifier) -> list[int]:
    """The new types to which its members go, the one with most first. None unless enough of them go anywhere."""
    verdicts = classifier.name(old.members)
    votes = Counter(int(each.label) for each in verdicts if each.template and each.distance <= SAME_TYPE)
    if votes.total() < FOUND_AGAIN * len(verdicts):
        return []
    return [number for number, size in votes.most_common() if size >= min(PART * len(verdicts), max(votes.values()))]


def _named(new: Template, heir: Template | None, parent: Template | None) -> Template:
    species = next((each.species for each in (heir, parent, new) if each and each.species), None)
    if not heir:
        return replace(new, species=species)
    name, merged = heir.name or (parent or heir).name, tuple(dict.fromkeys((*heir.merged, *new.merged)))
    return replace(new, id=heir.id, species=species, name=name, merged=merged)


def _change(label: str, heir: Template | None, parent: Template | None, kept: bool) -> list[str]:
    if not heir:
        return [f"{label} has split from {parent.label}." if parent else f"{label} is new."]
    if kept:
        return [f"{label} is kept as you made it."]
    return [f"{label} was {heir.label}."] * (heir.label != label)
