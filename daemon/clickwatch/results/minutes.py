"""A whole store's groups, minute by minute, as arrays."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from clickwatch.results.detections import as_checked, edited_bins
from clickwatch.results.selection import Selection
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events.sounds import OUT_OF_BAND
from clickwatch.values.time import BIN_US, MINUTE_US, floor_to

BIN_MINUTES = BIN_US // MINUTE_US
SHAPE = (len(GROUPS), BIN_MINUTES)
DETECTION_FIELDS = ("start_us", "group", "click_count")
DETECTION = np.dtype([("start_us", "i8"), ("group", "u1"), ("click_count", "i4")])  # the group's place in GROUPS
AUDIBLE = np.dtype([("start_us", "i8"), ("seconds", "f2", SHAPE), ("in_band", "?", len(GROUPS))])
_NEVER = [0.0] * BIN_MINUTES


def detection_records(rows: Sequence[tuple]) -> np.ndarray:
    """From the `DETECTION_FIELDS` of final `detection` events."""
    return np.array([(start_us, GROUPS.index(group), count) for start_us, group, count in rows], DETECTION)


def audible_records(starts_us: np.ndarray, rows: Sequence[tuple]) -> np.ndarray:
    """From the `audible_s` and `inaudible` of `bin` events. In format 1, nothing listened for groups."""
    seconds, in_band = list[float](), list[bool]()
    for audible_s, reasons in rows:
        for group in GROUPS:
            seconds += audible_s.get(group, _NEVER) if audible_s else _NEVER
            in_band.append(bool(audible_s) and not (reasons and reasons.get(group) == OUT_OF_BAND))
    records = np.empty(len(starts_us), AUDIBLE)
    records["in_band"] = np.reshape(in_band, (-1, len(GROUPS)))
    records["start_us"], records["seconds"] = starts_us, np.fromiter(seconds, float).reshape(-1, *SHAPE)
    return records


class Minutes:
    """Each array is indexed by closed bin, group and minute of the bin."""

    def __init__(self, whole: Selection, bins_us: np.ndarray, detections: np.ndarray, audible: np.ndarray) -> None:
        self._whole, self._bins_us, self._detections, self._audible = whole, bins_us, detections, audible

    def _rows(self, times_us: np.ndarray) -> np.ndarray:
        """-1 where the bin has not closed."""
        bins_us = times_us - times_us % BIN_US
        rows = self._bins_us.searchsorted(bins_us)
        return np.where(np.append(self._bins_us, -1)[rows] == bins_us, rows, -1)

    def starts_us(self, rows: np.ndarray, minutes: np.ndarray) -> np.ndarray:
        return self._bins_us[rows] + minutes * MINUTE_US

    @cached_property
    def audible_s(self) -> np.ndarray:
        rows = self._rows(self._audible["start_us"])
        rows, parts = rows[rows >= 0], self._audible["seconds"][rows >= 0].astype(np.float32)
        seconds = np.zeros((len(self._bins_us), *SHAPE), np.float32)
        whole = np.bincount(rows)[rows] == 1
        seconds[rows[whole]] = parts[whole]
        np.add.at(seconds, rows[~whole], parts[~whole])  # slow, but only a restart cuts a bin in parts
        for event in self._whole.between().events("masked"):
            first, stop = self._bins_us.searchsorted((floor_to(event["start_us"], BIN_US), event["end_us"]))
            seconds[first:stop, [GROUPS.index(group) for group in event["groups"]]] = 0
        return seconds

    @cached_property
    def in_band(self) -> np.ndarray:
        """By bin and group: whether the audio could hold its clicks."""
        in_band = np.zeros((len(self._bins_us) + 1, len(GROUPS)), bool)  # with a last row for bins that have not closed
        in_band[self._rows(self._audible["start_us"])] = self._audible["in_band"]
        return in_band[:-1]

    @cached_property
    def published_clicks(self) -> np.ndarray:
        """0 where there was no detection."""
        clicks = np.zeros((len(self._bins_us), *SHAPE), np.int32)
        rows = self._rows(self._detections["start_us"])
        rows, found = rows[rows >= 0], self._detections[rows >= 0]
        places = np.ravel_multi_index((rows, found["group"], found["start_us"] % BIN_US // MINUTE_US), clicks.shape)
        np.add.at(clicks.reshape(-1), places, found["click_count"].clip(min=1))
        return clicks

    @cached_property
    def present(self) -> np.ndarray:
        """Whether there is a detection, after people's checks."""
        present = self.published_clicks > 0
        edited = np.array(list(edited_bins(self._whole)), np.int64)
        for bin_us, row in zip(edited.tolist(), self._rows(edited).tolist(), strict=True):
            if row < 0:
                continue
            published = {
                (bin_us + minute * MINUTE_US, GROUPS[group]): (0, 0, 1)
                for group, minute in np.argwhere(present[row]).tolist()
            }
            present[row] = False
            for each in as_checked(self._whole, bin_us, published):
                present[row, GROUPS.index(each["group"]), (each["minute_us"] - bin_us) // MINUTE_US] = True
        return present
