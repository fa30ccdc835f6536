"""A library: named types, each with the summary nodes that stand for it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low
from typing import Any

import numpy as np

from clickwatch.types.band import Band
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.nodes import Node

MAX_TYPES = 200
MAX_MEMBERS = 20_000
MAX_SPECIES = 200  # characters
LEAST_SHARED_HZ = 20_000


def check_label(label: str) -> str:
    """Labels become parts of topics."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", label):
        raise InputError(f"{label[:60]!r} cannot be a label: use up to 40 letters, digits, '-' and '_'")
    if label.lower() in (UNKNOWN, NOISE):
        raise InputError(f"{label!r} is reserved and cannot be a label")
    return label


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

    def __post_init__(self) -> None:
        if not self.id:
            digest = hashlib.sha256(spectra_of(self.members, self.band).round(2).tobytes())
            object.__setattr__(self, "id", digest.hexdigest()[:12])
        if self.species and (len(self.species) > MAX_SPECIES or not self.species.isprintable()):
            raise InputError(f"a species is one line of at most {MAX_SPECIES} characters")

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
        if labels and not self.band.usable:
            raise InputError("the types were recorded in bands that do not overlap")

    @property
    def labels(self) -> list[str]:
        return [template.label for template in self.templates]

    @cached_property
    def band(self) -> Band:
        return Band.shared(template.band for template in self.templates)

    def __getitem__(self, label: str) -> Template:
        if label not in self.labels:
            raise InputError(f"the library has no type {label!r}; it has {', '.join(self.labels) or 'none'}")
        return self.templates[self.labels.index(label)]

    def refusal(self, heard: Band) -> str | None:
        """Why the library cannot name clicks that were heard in this band, if it cannot."""
        if not self.templates:
            return None
        shared, needed = self.band & heard, min(LEAST_SHARED_HZ, self.band.high_hz - self.band.low_hz)
        if shared.high_hz - shared.low_hz >= needed:
            return None
        return f"the library covers {self.band} and the audio {heard}, but they must share {needed / 1000:g} kHz"

    def require_band(self, low_hz: float, high_hz: float) -> None:
        if reason := self.refusal(Band(low_hz, high_hz)):
            raise InputError(reason)
