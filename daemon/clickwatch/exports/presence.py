"""Hourly presence, in which "no dolphins", "could not have heard them" and "not listening" all differ."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from clickwatch.exports.bins import bin_rows
from clickwatch.exports.searches import Searches
from clickwatch.exports.selection import Selection
from clickwatch.exports.spans import standing
from clickwatch.exports.sweep import Row, Sweep
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import SECOND_US, floor_to

HOUR_US = 3600 * SECOND_US
ANY = "(any)"  # no label can be spelt so
PRESENT, POSSIBLE, ABSENT, MASKED, NOT_LISTENING = "present", "possible", "absent", "masked", "not_listening"


@dataclass
class Hour:
    searches: Searches
    start_us: int
    bins: list[Row] = field(default_factory=list)
    untyped_trains: bool = False  # an animal's train was heard in a bin that has no type

    def row(self, labels: Collection[str], with_untyped: bool = False) -> Row:
        """The presence of any of these labels."""
        effort_s, masked_s = (round(sum(row[name] for row in self.bins), 6) for name in ("effort_s", "masked_s"))
        by_bin = [[node for node in row["nodes"] if node["label"] in labels] for row in self.bins]
        nodes = [node for found in by_bin for node in found]
        if nodes:
            status = PRESENT
        elif (with_untyped and self.untyped_trains) or self._left_open(labels):
            status = POSSIBLE
        elif not effort_s:
            status = NOT_LISTENING
        else:
            status = MASKED if masked_s > effort_s / 2 else ABSENT
        place = next((row for row in self.bins[len(self.bins) // 2 :] + self.bins if row["latitude"] is not None), {})
        return {
            "start_us": self.start_us,
            "end_us": self.start_us + HOUR_US,
            "status": status,
            "present": {PRESENT: True, ABSENT: False}.get(status),
            "effort_s": effort_s,
            "masked_s": masked_s,
            "bins_heard": len(self.bins),
            "bins_present": sum(map(bool, by_bin)) if self.bins else None,
            "click_count": sum(node["click_count"] or 0 for node in nodes) if self.bins else None,
            "bins_corrected": sum(any(node["corrected"] for node in found) for found in by_bin) if self.bins else None,
            "latitude": place.get("latitude"),
            "longitude": place.get("longitude"),
        }

    def _left_open(self, labels: Collection[str]) -> bool:
        return any(
            not self.searches.covered(node["seq"], label)
            for row in self.bins
            for node in row["nodes"]
            if node["label"] == UNKNOWN and not node["corrected"]
            for label in labels
        )


def hours(selection: Selection) -> Iterator[Hour]:
    """Each whole UTC hour that the range touches, from the store's first bin to its last."""
    first, last = next(selection.everything().events("bin"), None), selection.last_bin
    if not (first and last):
        return
    whole, hour = selection.widened(HOUR_US), partial(Hour, Searches(selection))
    encounters = Sweep(standing(whole, "encounter"))
    next_us = max(whole.start_us, floor_to(first["start_us"], HOUR_US))
    for start_us, rows in groupby(bin_rows(whole), lambda row: floor_to(row["start_us"], HOUR_US)):
        yield from map(hour, range(next_us, start_us, HOUR_US))
        bins, next_us = list(rows), start_us + HOUR_US
        yield hour(start_us, bins, any(_has_untyped_trains(row, encounters) for row in bins))
    yield from map(hour, range(next_us, min(whole.end_us, last["start_us"] + 1), HOUR_US))


def _has_untyped_trains(row: Row, encounters: Sweep) -> bool:
    """Too few clicks for a type, but a train that is not noise: only such a train opens an encounter."""
    if not row["max_animals"] or any(node["label"] != NOISE or node["amended"] for node in row["nodes"]):
        return False
    return bool(encounters.over(row["start_us"], row["end_us"]))


def presence_rows(selection: Selection) -> Iterator[Row]:
    labels = selection.sought_labels
    for hour in hours(selection):
        if not selection.types:
            yield hour.row(labels, with_untyped=True) | {"label": ANY}
        for label in labels:
            names = {"label": label, "name": selection.labels.name(label), "species": selection.species(label)}
            yield hour.row([label]) | names
