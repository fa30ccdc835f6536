"""Presence, in which "no animals", "could not have heard them" and "not listening" all differ."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from clickwatch.results.days import Day, DayActivity, days
from clickwatch.results.hearing import LEAST_AUDIBLE_S
from clickwatch.results.minutes import BIN_MINUTES
from clickwatch.results.selection import Selection
from clickwatch.values.time import HOUR_US, MINUTE_US

ANY = "(any)"  # no label can be spelt so
PRESENT, POSSIBLE, ABSENT = "present", "possible", "absent"
MASKED, TOO_SHORT, OUT_OF_BAND, NOT_LISTENING = "masked", "too_short", "out_of_band", "not_listening"
STATUSES = {  # the first that is true holds
    PRESENT: "it was heard",
    NOT_LISTENING: "there is no audio",
    OUT_OF_BAND: "the audio cannot hold its clicks, as with a porpoise at 96 kHz",
    POSSIBLE: "something was heard that might be it: too few clicks for a type, or clicks never compared with it",
    ABSENT: f"it could have been heard for {LEAST_AUDIBLE_S} s or more, and was not",
    TOO_SHORT: f"there is under {LEAST_AUDIBLE_S} s of audio",
    MASKED: "noise or faulty audio would have hidden it; `reason` says which",
}

Columns = dict[str, Any]  # arrays of one length, masked where a value is not known, or one value for all the rows


class Steps:
    """A day cut into minutes, hours or one step, keeping those that lie in the part of the record asked for."""

    def __init__(self, day: Day, step_us: int) -> None:
        self.day, self._minutes = day, step_us // MINUTE_US
        starts_us = np.arange(day.start_us, day.end_us, step_us)
        if step_us == MINUTE_US:  # a duty cycle would otherwise fill the table with minutes that say nothing
            self._kept = day.hearing.listened_s > 0
        else:
            self._kept = (starts_us + step_us > day.first_us) & (starts_us <= day.last_us)
        self.start_us, self.end_us = starts_us[self._kept], starts_us[self._kept] + step_us

    def __len__(self) -> int:
        return len(self.start_us)

    def split(self, by_minute: np.ndarray) -> np.ndarray:
        """A row for each step."""
        return by_minute.reshape(-1, self._minutes)[self._kept]

    def total(self, by_minute: np.ndarray) -> np.ndarray:
        return self.split(by_minute).sum(axis=1)

    def count(self, by_minute: np.ndarray, minutes: int) -> np.ndarray:
        """How many of each step's bins or hours hold a minute that is true."""
        return self.split(by_minute).reshape(len(self), -1, min(minutes, self._minutes)).any(axis=2).sum(axis=1)

    def place(self) -> Columns:
        """The station's, as near the middle of each step as it is known."""
        hearing, order = self.day.hearing, np.roll(np.arange(self._minutes), -(self._minutes // 2))
        columns = {}
        for name in ("latitude", "longitude"):
            degrees = self.split(hearing.by_minute([row.get(name) for row in self.day.bins], np.nan))[:, order]
            columns[name] = np.ma.masked_invalid(degrees[np.arange(len(self)), np.isfinite(degrees).argmax(axis=1)])
        return columns

    def presence(self, found: DayActivity) -> Columns:
        """The one rule for `status`. Counts are masked where nothing could have been counted."""
        effort_s, audible_s = (self.total(seconds).round(6) for seconds in found.heard[:2])
        conditions = {
            PRESENT: self.total(found.positive) > 0,
            NOT_LISTENING: self.total(self.day.hearing.listened_s) == 0,
            OUT_OF_BAND: effort_s == 0,
            POSSIBLE: self.total(found.possible) > 0,
            ABSENT: audible_s >= LEAST_AUDIBLE_S,
            TOO_SHORT: effort_s < LEAST_AUDIBLE_S,
            MASKED: np.ones(len(self), bool),
        }
        status = np.array(list(STATUSES), object)[np.argmax([conditions[name] for name in STATUSES], axis=0)]
        lost_s = self.split(self.day.hearing.listened_s - found.heard.audible_s)
        reason = self.split(found.heard.reason)[np.arange(len(self)), lost_s.argmax(axis=1)]
        return {
            "start_us": self.start_us,
            "end_us": self.end_us,
            "status": status,
            "reason": np.where((status == MASKED) | (status == OUT_OF_BAND), reason, np.array(None)),
            "present": np.ma.masked_where((status != PRESENT) & (status != ABSENT), status == PRESENT),
            "effort_s": effort_s,
            "audible_s": audible_s,
            "masked_s": self.total(self.day.hearing.masked_s * (found.heard.effort_s > 0)).round(6),
            "click_count": np.ma.masked_where((effort_s == 0) & (status != PRESENT), self.total(found.click_count)),
        }

    def interleaved(self, subjects: Sequence[Mapping[str, Any]]) -> Columns:
        """The columns of several groups or types as one table, in time order."""

        def stacked(values: list[Any]) -> np.ndarray:
            if not isinstance(values[0], np.ndarray):
                return np.tile(np.array(values, object), len(self))
            stack = np.ma.stack if isinstance(values[0], np.ma.MaskedArray) else np.stack
            return stack(values, axis=1).ravel()

        return {name: stacked([each[name] for each in subjects]) for name in subjects[0]}


def presence_columns(selection: Selection) -> Iterator[Columns]:
    """For each whole hour that the range touches, `(any)` and each label. A day at a time."""
    labels = selection.sought_labels
    for day in days(selection.widened(HOUR_US)):
        found = {} if selection.types else {ANY: day.of_any()}
        found |= {label: day.of_type(label) for label in labels}
        if found and len(hours := Steps(day, HOUR_US)):
            common = hours.place() | {"bins_heard": hours.count(day.hearing.has_bin, BIN_MINUTES)}
            yield hours.interleaved([common | _hours(hours, *each) for each in found.items()])


def _hours(hours: Steps, label: str, found: DayActivity) -> Columns:
    columns, selection = hours.presence(found), hours.day.selection
    for name, by_minute in (("bins_present", found.positive), ("bins_corrected", found.corrected)):
        columns[name] = np.ma.array(hours.count(by_minute, BIN_MINUTES), mask=columns["click_count"].mask)
    return columns | selection.naming(label) | {"group": selection.group_of(label)}
