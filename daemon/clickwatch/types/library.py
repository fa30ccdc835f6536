"""A library: named types, each with the summary nodes that stand for it."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median_low, mode
from typing import Any

import numpy as np

from clickwatch.types.band import Band, Banded
from clickwatch.types.sources import LIKELY_SPECIES, group_of
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.nodes import Node
from clickwatch.values.time import SECOND_US

MAX_TYPES = 200
MAX_MEMBERS = 20_000
MAX_SPECIES = 200  # characters
LEAST_SHARED_HZ, LEAST_SPERM_HZ = 20_000, 8_000  # of a type's band and the audio's


def is_automatic(label: str) -> bool:
    """Such a label is only a number, which another library may give to another animal."""
    return bool(re.fullmatch(r"(T|N|auto-)[0-9]+", label))


def check_label(label: str) -> str:
    """Labels become parts of topics."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", label):
        raise InputError(f"{label[:60]!r} cannot be a label: use up to 40 letters, digits, '-' and '_'")
    if label.lower() in (UNKNOWN, NOISE):
        raise InputError(f"{label!r} is reserved and cannot be a label")
    return label


def format_1_id(label: str, first_us: int) -> str:
    """Of a type discovered before types had ids, from what both its event and the memory hold."""
    return f"{first_us // SECOND_US:x}-{label}"


def node_key(node: Node) -> tuple:
    """The same for a node in a store and its copy in a library."""
    return node.start_us, node.click_count, node.modal_ici_s


def spectra_of(nodes: Sequence[Node], band: Band) -> np.ndarray:
    columns = band.columns
    return np.array([node.spectrum_db[columns] for node in nodes], np.float32)


@dataclass(frozen=True, eq=False)
class Template:
    label: str
    members: tuple[Node, ...]
    species: str | None = None
    noise: bool = False  # a false source: what matches it is reported as noise
    id: str = ""  # stays when the label changes; a new type's is made from its members
    name: str | None = None  # to show in place of the label
    merged: tuple[str, ...] = ()  # the ids of other types that have become this one
    picked: bool = False  # a person chose its members, so learning again neither splits nor merges it

    def __post_init__(self) -> None:
        if not self.band.usable:
            raise InputError(f"the nodes of {self.label[:40]} were recorded in bands that do not overlap")
        if not self.id:
            digest = hashlib.sha256(spectra_of(self.members, self.band).round(2).tobytes())
            object.__setattr__(self, "id", digest.hexdigest()[:12])
        if any(text and (len(text) > MAX_SPECIES or not text.isprintable()) for text in (self.species, self.name)):
            raise InputError(f"a species or name is one line of at most {MAX_SPECIES} characters")

    @cached_property
    def groups(self) -> frozenset[str]:
        """Of its members. A type names nodes of these alone."""
        return frozenset(map(group_of, self.members))

    @cached_property
    def group(self) -> str:
        return mode(map(group_of, self.members))

    @property
    def edited(self) -> bool:
        """Whether it holds any of a person's work."""
        named = self.name or self.species not in (None, *LIKELY_SPECIES.values()) or not is_automatic(self.label)
        return bool(named or self.picked or self.noise)

    def reaches(self, heard: Band) -> bool:
        """Whether it can be compared with clicks that were heard in this band."""
        needed_hz = LEAST_SPERM_HZ if self.group == "sperm" else LEAST_SHARED_HZ
        return (self.band & heard).width_hz >= min(needed_hz, self.band.width_hz)

    @cached_property
    def mean_node(self) -> Node:
        spectrum_db = np.pad(self.spectrum_db, (self.band.columns.start, 0), "edge")
        node = Node(0, 0, *self.band, spectrum_db, self.modal_ici_s, self.label, None)
        return replace(node, group=self.group)

    @cached_property
    def band(self) -> Band:
        return Band.shared(self.members)

    @cached_property
    def spectrum_db(self) -> np.ndarray:
        """The members' mean over the columns of `band`, with its peak at 0 dB."""
        mean = spectra_of(self.members, self.band).mean(axis=0)
        return mean - mean.max()

    @property
    def peak_hz(self) -> float:
        return float((self.band.columns.start + self.spectrum_db.argmax()) * HZ_PER_BIN)

    @cached_property
    def modal_ici_s(self) -> float | None:
        known = [node.modal_ici_s for node in self.members if node.modal_ici_s]
        return median_low(known) if known else None


@dataclass(frozen=True, eq=False)
class Library:
    templates: tuple[Template, ...] = ()
    description: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # those it was learned with

    def __post_init__(self) -> None:
        labels = [check_label(label) for label in self.labels]
        if len(labels) > MAX_TYPES or sum(len(template.members) for template in self.templates) > MAX_MEMBERS:
            raise InputError(f"a library holds at most {MAX_TYPES} types and {MAX_MEMBERS} nodes")
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"two types cannot both be called {repeated[0]}")

    @property
    def labels(self) -> list[str]:
        return [template.label for template in self.templates]

    @cached_property
    def band(self) -> Band:
        """From the lowest frequency of any type to the highest."""
        lows, highs = zip(*(template.band for template in self.templates), strict=True)
        return Band(min(lows), max(highs))

    def __getitem__(self, label: str) -> Template:
        if label not in self.labels:
            raise InputError(f"the library has no type {label!r}; it has {', '.join(self.labels) or 'none'}")
        return self.templates[self.labels.index(label)]

    def refusal(self, heard: Band) -> str | None:
        """Why no type can name clicks that were heard in this band, if none can."""
        if not self.templates or any(template.reaches(heard) for template in self.templates):
            return None
        needed = min(LEAST_SHARED_HZ, self.band.width_hz)
        return f"the library covers {self.band} and the audio {heard}, but they must share {needed / 1000:g} kHz"

    def require_bands(self, heard: Iterable[Banded]) -> None:
        """It is enough that one type can be compared in one of them."""
        if (reasons := [self.refusal(Band(band.low_hz, band.high_hz)) for band in heard]) and all(reasons):
            raise InputError(reasons[0])
