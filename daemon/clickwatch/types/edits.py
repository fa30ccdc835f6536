"""Changes that a user makes to a library. Each returns a new one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from clickwatch.types import learn
from clickwatch.types.library import Library, Template, node_key
from clickwatch.types.sources import likely_species
from clickwatch.values.errors import InputError
from clickwatch.values.nodes import Node


def change(library: Library, label: str, /, **fields: Any) -> Library:
    old = library[label]
    return replace(
        library, templates=tuple(replace(old, **fields) if each is old else each for each in library.templates)
    )


def drop(library: Library, labels: Sequence[str]) -> Library:
    gone = [library[label] for label in labels]
    return replace(library, templates=tuple(each for each in library.templates if each not in gone))


def merge(library: Library, labels: Sequence[str], into: str | None = None) -> Library:
    """The merged type keeps the first label unless given another, and the first name and species of any of them."""
    labels = list(dict.fromkeys(labels))
    parts = [library[label] for label in labels]
    if len(parts) < 2:
        raise InputError("give two or more types to merge")
    if len({part.noise for part in parts}) > 1:
        raise InputError("some of these types are marked as noise and some are not; mark them alike first")
    fields = {
        "label": into or labels[0],
        "members": tuple(member for part in parts for member in part.members),
        "species": next((part.species for part in parts if part.species), None),
        "name": next((part.name for part in parts if part.name), None),
        "merged": tuple(each for part in parts for each in (part.id, *part.merged))[1:],
    }
    return change(drop(library, labels[1:]), labels[0], picked=True, **fields)


def split(library: Library, label: str, labels: Sequence[str]) -> Library:
    """Into a part for each of `labels`, from the largest. That one stays the same type, and all keep the species."""
    old = library[label]
    parts = learn.split(old.members, len(labels)) if len(old.members) >= len(labels) else []
    if len(parts) != len(labels):
        raise InputError(f"the {len(old.members)} nodes of {label} do not divide into {len(labels)} parts")
    library = change(library, label, label=labels[0], members=tuple(parts[0]), picked=True)
    others = (
        Template(new, tuple(part), old.species, old.noise, picked=True) for new, part in zip(labels, parts, strict=True)
    )
    return replace(library, templates=(*library.templates, *list(others)[1:]))


def add(library: Library, label: str, nodes: Sequence[Node]) -> Library:
    """Make a type of these nodes, or add them to the type that has this label. A node is never added twice."""
    if label not in library.labels:
        new = Template(label, tuple(nodes), likely_species(nodes), picked=True)
        return replace(library, templates=(*library.templates, new))
    members = {node_key(node): node for node in nodes}
    kept = [old for old in library[label].members if node_key(old) not in members]
    return change(library, label, members=(*kept, *members.values()), picked=True)
