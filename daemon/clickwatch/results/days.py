"""What was heard of each group and type on each UTC day, minute by minute. All tables of presence add this up."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from clickwatch.results.bins import bin_rows
from clickwatch.results.detections import LEAST_CLICKS, detection_rows, overruled_minutes, validated_count
from clickwatch.results.encounters import format_1_encounters
from clickwatch.results.hearing import FORMAT_1_GROUP, AudibleMinutes, Hearing, Listening, is_format_1
from clickwatch.results.minutes import BIN_MINUTES
from clickwatch.results.selection import Overlaps, Row, Selection, StoredCluster
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import DAY_US, MINUTE_US, floor_to

DAY_MINUTES = DAY_US // MINUTE_US
LONGEST_BREAK_DAYS = 366  # a longer time without audio is taken for an unset clock


class DayActivity(NamedTuple):
    """Of a group, a type, or several. Each array has a value for each minute of a day."""

    heard: AudibleMinutes
    positive: np.ndarray
    possible: np.ndarray  # something was heard that might be it
    corrected: np.ndarray  # a person decided it
    click_count: np.ndarray
    validated_count: np.ndarray  # of those clicks, the ones that a person checked

    @classmethod
    def nothing(cls, heard: AudibleMinutes) -> "DayActivity":
        return cls(heard, *np.zeros((3, DAY_MINUTES), bool), *np.zeros((2, DAY_MINUTES), int))

    @classmethod
    def together(cls, parts: Sequence["DayActivity"]) -> "DayActivity":
        heard, *arrays = zip(*parts, strict=True)
        return cls(AudibleMinutes.together(heard), *np.any(arrays[:3], axis=1), *np.sum(arrays[3:], axis=1))


class _Placed(NamedTuple):
    """An animal's cluster. Each array has a value for each minute of its bin."""

    cluster: StoredCluster
    minutes: slice  # of the day
    format_1: bool
    click_count: np.ndarray
    positive: np.ndarray

    @property
    def group(self) -> str | None:
        return self.cluster.group or (FORMAT_1_GROUP if self.format_1 else None)


class Day:
    """`first_us` and `last_us` are the part of the whole record that was asked for, and may lie in other days."""

    def __init__(
        self, selection: Selection, listening: Listening, start_us: int, bins: list[Row], span_us: tuple[int, int]
    ) -> None:
        self.start_us, self.end_us, self.bins = start_us, start_us + DAY_US, bins
        self.first_us, self.last_us = span_us
        self.selection = selection.between(max(start_us, selection.start_us), min(self.end_us, selection.end_us))
        self.hearing = Hearing(listening, start_us, self.end_us, bins)
        self._detections = {group: DayActivity.nothing(self.hearing.groups[group]) for group in GROUPS}
        for row in detection_rows(self.selection) if bins else ():
            if self.hearing.has_bin[minute := self.minute(row["minute_us"])]:  # an open bin has no effort yet
                found = self._detections[row["group"]]
                found.positive[minute], found.click_count[minute] = True, row["click_count"]
                found.validated_count[minute] = row["validated_count"]
        self._clusters = list(self._place_clusters())
        self._by_label: dict[str, list[_Placed]] = defaultdict(list)
        for placed in self._clusters:
            self._by_label[placed.cluster.label].append(placed)
        self._untyped = {group: self._without_a_type(group) for group in GROUPS}
        self._untyped_trains = self.hearing.by_minute([row["untyped_trains"] for row in bins], False)

    def minute(self, time_us: int) -> int:
        return (time_us - self.start_us) // MINUTE_US

    def detected_clicks(self, group: str | None) -> np.ndarray:
        """In each minute, of this group or of all."""
        return np.sum([self._detections[each].click_count for each in ([group] if group else GROUPS)], axis=0)

    def _place_clusters(self) -> Iterator[_Placed]:
        here, typed = self.selection, [row for row in self.bins if row["clusters"]]
        nodes = here.reader.placed_nodes(typed[0]["start_us"], typed[-1]["end_us"]) if typed else ()
        counts = {(node.start_us, position): _by_minute(node.click_times_us) for position, node in nodes}
        for row in typed:
            minutes = slice(first := self.minute(row["start_us"]), first + BIN_MINUTES)
            for cluster in (each for each in row["clusters"] if each.label != NOISE):
                clicks = counts.get((cluster.part_us, cluster.node), np.zeros(BIN_MINUTES, int))
                yield _Placed(cluster, minutes, is_format_1(row), *self._minutes_of(cluster, minutes, clicks))

    def _minutes_of(self, cluster: StoredCluster, minutes: slice, clicks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A stray click can join a cluster, so a minute counts only if its group was detected in it too."""
        detected = self._detections[cluster.group].positive[minutes] if cluster.group else np.zeros(BIN_MINUTES, bool)
        if not clicks.any():  # a type that a person added has no times of its own
            positive = detected if detected.any() else np.arange(BIN_MINUTES) == self._best_minute(minutes)
            return (np.arange(BIN_MINUTES) == positive.argmax()) * (cluster.click_count or 0), positive
        clicks = clicks * ~overruled_minutes(self.selection, cluster)
        positive = detected & (clicks > 0)
        return clicks, positive if positive.any() else clicks >= np.clip(clicks.max(), 1, LEAST_CLICKS)

    def _best_minute(self, minutes: slice) -> int:
        return int(self.hearing.listened_s[minutes].round(3).argmax())

    def _without_a_type(self, group: str) -> np.ndarray:
        """The group's detections in bins that had too few of its clicks for a cluster."""
        untyped = self._detections[group].positive.copy()
        for placed in self._clusters:
            if placed.group in (group, None):
                untyped[placed.minutes] = False
        return untyped

    def _add(self, found: DayActivity, placed: _Placed) -> None:
        cluster, minutes = placed[:2]
        found.positive[minutes] |= placed.positive
        found.possible[minutes] |= placed.click_count > 0
        found.click_count[minutes] += placed.click_count
        if cluster.corrected:
            found.corrected[minutes] |= placed.positive
        if validated_count(self.selection, cluster):
            found.validated_count[minutes] += placed.click_count

    def of_type(self, label: str) -> DayActivity:
        libraries, group = self.selection.libraries, self.selection.group_of(label)
        found = DayActivity.nothing(self.hearing.of_type(group, libraries.peak_hz(label)))
        for placed in self._by_label.get(label, ()):
            self._add(found, placed)
        for placed in self._clusters:
            other = placed.cluster
            alike = not (group and other.group and group != other.group)
            if alike and not other.corrected and libraries.might_be(other.seq, other.label, label):
                found.possible[placed.minutes] |= placed.positive
        for each in [group] if group else GROUPS:
            found.possible[:] |= self._untyped[each]
        return found

    def of_group(self, group: str, without: Collection[str] = ()) -> DayActivity:
        """Its detections, less those that only the labels in `without` account for.

        A cluster stands in for a detection where none could be made: in format 1, and if a person added it.
        """
        detected, heard = self._detections[group], self.hearing.groups[group]
        left_out, kept, standing_in = (DayActivity.nothing(heard) for _ in range(3))
        for placed in (each for each in self._clusters if each.group in (group, None)):
            label = placed.cluster.label
            self._add(left_out if label in without else kept, placed)
            if placed.group and label not in (*without, UNKNOWN) and (placed.format_1 or not placed.cluster.stored):
                self._add(standing_in, placed)
        positive = detected.positive & (kept.positive | ~left_out.positive)
        clicks = np.where(positive, np.maximum(detected.click_count - left_out.click_count, 0), 0)
        clicks = np.where(self.hearing.format_1 & ~positive, kept.click_count, clicks)
        validated = np.minimum(clicks, np.maximum(detected.validated_count, kept.validated_count))
        possible = kept.positive | (self._untyped_trains & (group == FORMAT_1_GROUP))
        return DayActivity(heard, positive | standing_in.positive, possible, kept.corrected, clicks, validated)

    def of_any(self) -> DayActivity:
        """Of every group and type together."""
        groups, types = DayActivity.together(list(self._detections.values())), DayActivity.nothing(self.hearing.any)
        for placed in self._clusters:
            self._add(types, placed)
        return types._replace(
            positive=groups.positive | types.positive,
            possible=self._untyped_trains,
            click_count=np.where(groups.positive, groups.click_count, types.click_count * types.positive),
        )


def _by_minute(times_us: np.ndarray) -> np.ndarray:
    """The number in each minute of their bin."""
    return np.bincount(times_us // MINUTE_US % BIN_MINUTES, minlength=BIN_MINUTES)


def days(selection: Selection) -> Iterator[Day]:
    """Each day that the range touches, from the store's first bin to its last. Only the bins that it touches count."""
    first, last = next(selection.between().events("bin"), None), selection.last_bin
    if not (first and last):
        return
    whole, listening = selection.widened(), Listening(selection)
    span_us = max(whole.start_us, first["start_us"]), min(whole.end_us - 1, last["start_us"])
    during = Overlaps(format_1_encounters(whole))

    def unheard(start_us: int, end_us: int) -> Iterator[Day]:
        starts = range(start_us, end_us, DAY_US)
        return (Day(whole, listening, at, [], span_us) for at in (starts if len(starts) <= LONGEST_BREAK_DAYS else ()))

    next_us = floor_to(span_us[0], DAY_US)
    for start_us, rows in groupby(bin_rows(whole), lambda row: floor_to(row["start_us"], DAY_US)):
        yield from unheard(next_us, start_us)
        bins = [row | {"untyped_trains": _untyped_trains(row, during)} for row in rows]
        yield Day(whole, listening, start_us, bins, span_us)
        next_us = start_us + DAY_US
    yield from unheard(next_us, span_us[1] + 1)


def _untyped_trains(row: Row, during: Overlaps) -> bool:
    """In format 1, too few clicks for a type, but a train that is not noise: only such a train opens an encounter."""
    if not (row["max_animals"] and is_format_1(row)):
        return False
    typed = any(not each.label == each.stored == NOISE for each in row["clusters"])
    return bool(not typed and during.over(row["start_us"], row["end_us"]))
