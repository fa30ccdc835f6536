"""Presence, in which "no animals", "could not have heard them" and "not listening" all differ."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from clickwatch.results.bins import bin_rows, mostly_masked
from clickwatch.results.encounters import encounters
from clickwatch.results.libraries import Libraries
from clickwatch.results.selection import Overlaps, Row, Selection, by_clicks
from clickwatch.values.events import NOISE
from clickwatch.values.time import SECOND_US, floor_to

HOUR_US = 3600 * SECOND_US
ANY = "(any)"  # no label can be spelt so
PRESENT, POSSIBLE, ABSENT, MASKED, NOT_LISTENING = "present", "possible", "absent", "masked", "not_listening"


@dataclass
class Interval:
    """An hour, or another whole number of bins."""

    libraries: Libraries
    start_us: int
    end_us: int
    bins: list[Row] = field(default_factory=list)
    untyped_trains: bool = False  # an animal's train was heard in a bin that has no type

    def presence(self, labels: Collection[str], with_untyped: bool = False) -> Row:
        """Of any of these labels."""
        effort = {name: round(sum(row[name] for row in self.bins), 6) for name in ("effort_s", "masked_s")}
        by_bin = [[each for each in row["clusters"] if each.label in labels] for row in self.bins]
        clusters = [each for found in by_bin for each in found]
        if clusters:
            status = PRESENT
        elif (with_untyped and self.untyped_trains) or self._unknown_might_be(labels):
            status = POSSIBLE
        elif not effort["effort_s"]:
            status = NOT_LISTENING
        else:
            status = MASKED if mostly_masked(effort) else ABSENT
        place = next((row for row in self.bins[len(self.bins) // 2 :] + self.bins if row["latitude"] is not None), {})
        return effort | {
            "start_us": self.start_us,
            "end_us": self.end_us,
            "status": status,
            "present": {PRESENT: True, ABSENT: False}.get(status),
            "types": by_clicks(clusters) if clusters else [],
            "bins_heard": len(self.bins),
            "bins_present": sum(map(bool, by_bin)) if self.bins else None,
            "click_count": sum(each.click_count or 0 for each in clusters) if self.bins else None,
            "bins_corrected": sum(any(each.corrected for each in found) for found in by_bin) if self.bins else None,
            "latitude": place.get("latitude"),
            "longitude": place.get("longitude"),
        }

    def _unknown_might_be(self, labels: Collection[str]) -> bool:
        automatic = (each for row in self.bins for each in row["clusters"] if not each.corrected)
        return any(self.libraries.might_be(each.seq, each.label, label) for each in automatic for label in labels)


def intervals(selection: Selection, step_us: int = HOUR_US) -> Iterator[Interval]:
    """Each whole step of the UTC grid that the range touches, from the store's first bin to its last."""
    first, last = next(selection.between().events("bin"), None), selection.last_bin
    if not (first and last):
        return
    whole = selection.widened(step_us)
    during = Overlaps(encounters(whole))

    def unheard(start_us: int, end_us: int) -> Iterator[Interval]:
        return (Interval(selection.libraries, at, at + step_us) for at in range(start_us, end_us, step_us))

    next_us = max(whole.start_us, floor_to(first["start_us"], step_us))
    for start_us, rows in groupby(bin_rows(whole), lambda row: floor_to(row["start_us"], step_us)):
        yield from unheard(next_us, start_us)
        bins, next_us = list(rows), start_us + step_us
        yield Interval(selection.libraries, start_us, next_us, bins, any(_untyped_trains(row, during) for row in bins))
    yield from unheard(next_us, min(whole.end_us, last["start_us"] + 1))


def _untyped_trains(row: Row, during: Overlaps) -> bool:
    """Too few clicks for a type, but a train that is not noise: only such a train opens an encounter."""
    typed = any(not each.label == each.stored == NOISE for each in row["clusters"])
    return bool(row["max_animals"] and not typed and during.over(row["start_us"], row["end_us"]))


def presence_rows(selection: Selection) -> Iterator[Row]:
    labels = selection.sought_labels
    for hour in intervals(selection):
        if not selection.types:
            yield hour.presence(labels, with_untyped=True) | selection.naming(ANY)
        for label in labels:
            yield hour.presence([label]) | selection.naming(label)
