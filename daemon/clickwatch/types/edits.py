"""Changes that a user makes to a library. Each returns a new one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from clickwatch.types.library import Library, Template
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
    """The merged type keeps the first label unless given another, and the first species that any of them has."""
    labels = list(dict.fromkeys(labels))
    parts = [library[label] for label in labels]
    if len(parts) < 2:
        raise InputError("give two or more types to merge")
    if len({part.noise for part in parts}) > 1:
        raise InputError("some of these types are marked as noise and some are not; mark them alike first")
    members = tuple(member for part in parts for member in part.members)
    species = next((part.species for part in parts if part.species), None)
    return change(drop(library, labels[1:]), labels[0], label=into or labels[0], members=members, species=species)


def add(library: Library, label: str, nodes: Sequence[Node]) -> Library:
    """Make a type of these nodes, or add them to the type that has this label. A node is never added twice."""
    if label not in library.labels:
        return replace(library, templates=(*library.templates, Template(label, tuple(nodes), likely_species(nodes))))
    members = {(node.start_us, node.click_count, node.modal_ici_s): node for node in nodes}
    kept = [old for old in library[label].members if (old.start_us, old.click_count, old.modal_ici_s) not in members]
    return change(library, label, members=(*kept, *members.values()))
