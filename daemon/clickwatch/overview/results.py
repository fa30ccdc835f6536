"""What a store says at one moment, under the labels that now stand."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clickwatch.store.labels import Label, Labels
from clickwatch.store.reader import StoreReader
from clickwatch.types.library import Template
from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.values.time import BIN_US, floor_to

SUMMED = ("effort_s", "masked_s", "click_count")
LEVELS = ("noise_db", "threshold_db")
BIN_FIELDS = ("start_us", *SUMMED, *LEVELS, "max_animals", "latitude", "longitude")
SLOT = np.dtype([(name, "i8" if name == "start_us" else "f8") for name in BIN_FIELDS])


class Finding(NamedTuple):
    """A summary node without its spectrum."""

    start_us: int
    node: int
    label: Label
    click_count: int
    modal_ici_s: float | None


def slots_of(bins: list[tuple], level_reference: str | None) -> np.ndarray:
    """One row for each five minutes of the UTC grid that has audio; a restart may have cut its bin in two.

    Each of `bins` is its level reference and then BIN_FIELDS. Levels on another reference are left unknown.
    """
    parts = np.array(bins, [("reference", "O"), *SLOT.descr])
    for name in LEVELS:
        parts[name][parts["reference"] != level_reference] = np.nan
    parts["start_us"] -= parts["start_us"] % BIN_US
    parts = parts[np.lexsort((-parts["effort_s"], parts["start_us"]))]
    _, firsts = np.unique(parts["start_us"], return_index=True)
    slots = parts[list(BIN_FIELDS)][firsts].astype(SLOT)
    for name in SUMMED:
        slots[name] = np.add.reduceat(parts[name], firsts)
    slots["max_animals"] = np.maximum.reduceat(parts["max_animals"], firsts)
    return slots


@dataclass(frozen=True, eq=False)
class Results:
    reader: StoreReader
    revision: str  # differs whenever anything else here does
    station: str
    slots: np.ndarray  # SLOT, in time order
    level_reference: str | None
    findings: list[Finding]
    added: dict[int, str]  # types that only a person found, by their bin's start
    labels: Labels
    first_heard: list[str]  # labels, in the order that the station first gave them
    templates: dict[str, Template]
    encounters: list[Event]
    gaps: list[Event]
    clocks: list[Event]

    @cached_property
    def span_us(self) -> tuple[int, int]:
        """The first and last moment heard in a closed bin. Needs a slot."""
        first_us, last_us = int(self.slots["start_us"][0]), int(self.slots["start_us"][-1]) + BIN_US
        heard = self.reader.heard() or [(first_us, last_us)]
        return max(first_us, heard[0][0]), min(last_us, heard[-1][1])

    @property
    def open_gap(self) -> Event | None:
        return next((gap for gap in reversed(self.gaps) if not gap["final"]), None)

    def misdated(self, start_us: int, end_us: int) -> list[tuple[int, int]]:
        """The spans of this time that were dated from the store's last moment, as the clock was behind it."""
        spans: list[tuple[int, int]] = []
        for event, following in pairwise([*self.clocks, {"time_us": self.span_us[1]}]):
            first_us, last_us = max(event["time_us"], start_us), min(following["time_us"], end_us)
            if event["shift_s"] and first_us < last_us:
                spans.append((spans.pop()[0] if spans and spans[-1][1] == first_us else first_us, last_us))
        return spans

    @cached_property
    def by_label(self) -> dict[str, list[Finding]]:
        grouped = defaultdict(list)
        for finding in self.findings:
            grouped[finding.label.current].append(finding)
        return dict(grouped)

    @cached_property
    def types(self) -> list[str]:
        """Every label but the reserved ones. A type that was heard keeps its place, and so its colour."""
        known = dict.fromkeys([*self.first_heard, *self.by_label, *self.added.values(), *self.templates])
        return [label for label in known if label not in (UNKNOWN, NOISE)]

    @cached_property
    def presence(self) -> dict[str, np.ndarray]:
        """For each type that was heard, and then `unknown`: which slots hold it."""
        starts = defaultdict(list, {label: [each.start_us for each in found] for label, found in self.by_label.items()})
        for start_us, label in self.added.items():
            starts[label].append(start_us)
        return {
            label: np.isin(self.slots["start_us"], np.array(starts[label]) // BIN_US * BIN_US)
            for label in (*self.types, UNKNOWN)
            if label in starts
        }

    @cached_property
    def any_type(self) -> np.ndarray:
        return np.any([np.zeros(len(self.slots), bool), *self.presence.values()], axis=0)

    def rows(self, start_us: int, end_us: int) -> slice:
        """Of the slots that overlap this time."""
        return slice(*self.slots["start_us"].searchsorted((floor_to(start_us, BIN_US), end_us)).tolist())

    def heard_between(self, start_us: int, end_us: int) -> list[str]:
        rows = self.rows(start_us, end_us)
        return [label for label, present in self.presence.items() if present[rows].any()]

    def with_types(self, encounter: Event) -> Event:
        """Adds `labels`: the types in its bins."""
        end_us = encounter["end_us"] or int(self.slots["start_us"].max(initial=encounter["start_us"]))
        return encounter | {"labels": self.heard_between(encounter["start_us"], end_us + 1)}

    def naming(self, label: str) -> dict[str, str | None]:
        species = self.labels.species(label) or (self.templates[label].species if label in self.templates else None)
        return {"label": label, "name": self.labels.name(label), "species": species}
