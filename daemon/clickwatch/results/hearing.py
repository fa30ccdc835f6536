"""For how long each group and type could have been heard, which decides whether silence means absence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clickwatch.results.doubts import Doubt, during, lost_results
from clickwatch.results.minutes import BIN_MINUTES
from clickwatch.results.selection import Row, Selection
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events.sounds import OUT_OF_BAND
from clickwatch.values.time import BIN_US, MINUTE_US

LEAST_AUDIBLE_S = 10  # for an absence; the effort stands beside every row, so that users can ask for more
FORMAT_1_GROUP = "dolphin"  # format 1 has one band, made for dolphins, and no groups
DAMAGED = "results lost to damage"
MASKED, FORMAT_1_OTHERS = "noise", "not listened for"


class AudibleMinutes(NamedTuple):
    """Each array has a value for each minute."""

    effort_s: np.ndarray  # listened to, in a band that holds it
    audible_s: np.ndarray
    reason: np.ndarray  # why some of the time was not audible

    @classmethod
    def together(cls, parts: Sequence["AudibleMinutes"]) -> "AudibleMinutes":
        """Time is audible when all those in the band could have been heard."""
        effort_s, audible_s, reasons = map(np.array, zip(*parts, strict=True))
        worst = np.where(effort_s > 0, audible_s, np.inf).argmin(axis=0), np.arange(effort_s.shape[1])
        return cls(effort_s.max(axis=0), audible_s[worst], reasons[worst])


def is_format_1(row: Row) -> bool:
    """Of a bin. A store that was carried on by a later version has both kinds."""
    return not row.get("audible_s")


class Listening:
    """What one store knows of all its listening."""

    def __init__(self, selection: Selection) -> None:
        spans = np.array(selection.reader.heard() or [(0, 0)], float)
        after_us = np.cumsum(spans[:, 1] - spans[:, 0])
        self._edges_us = spans.ravel()
        self._heard_us = np.column_stack([after_us - (spans[:, 1] - spans[:, 0]), after_us]).ravel()
        rates = [file.rate for file in selection.reader.files()] or [selection.settings.get("capture", {}).get("rate")]
        self.lost = lost_results(selection.between())
        masked = list(selection.reader.events("masked"))
        self.masked = {  # bins that were found to be so only later
            group: [Doubt(each["start_us"], each["end_us"], MASKED) for each in masked if group in each["groups"]]
            for group in GROUPS
        }
        self.format_1_reach_hz = (max(rates) or np.inf) / 2

    def shares(self, edges_us: np.ndarray) -> np.ndarray:
        """How each bin's effort is spread over its minutes, given the edges of all the minutes."""
        first, stop = self._edges_us.searchsorted(edges_us[[0, -1]])
        near = slice(max(first - 1, 0), stop + 1)
        heard_us = np.diff(np.interp(edges_us, self._edges_us[near], self._heard_us[near])).reshape(-1, BIN_MINUTES)
        heard_us[heard_us.sum(axis=1) == 0] = 1
        return (heard_us / heard_us.sum(axis=1, keepdims=True)).ravel()


class Hearing:
    """Of a run of whole bins, minute by minute. `bins` are the rows of those that have audio."""

    def __init__(self, listening: Listening, start_us: int, end_us: int, bins: Sequence[Row]) -> None:
        self._bins, self._count = bins, (end_us - start_us) // BIN_US
        self._places = [(row["start_us"] - start_us) // BIN_US for row in bins]
        edges_us = np.arange(start_us, end_us + 1, MINUTE_US)
        shares, self._lost = listening.shares(edges_us), during(listening.lost, edges_us[:-1], edges_us[1:])
        self.listened_s = shares * self.by_minute([row["effort_s"] for row in bins], 0.0)
        self._masked = {group: during(spans, edges_us[:-1], edges_us[1:]) for group, spans in listening.masked.items()}
        masked_s = shares * self.by_minute([row["masked_s"] for row in bins], 0.0)
        self.masked_s = np.where(self._masked["dolphin"], self.listened_s, masked_s)
        self.has_bin = self.by_minute([True] * len(bins), False)
        self.format_1 = self.by_minute([is_format_1(row) for row in bins], False)
        self._reach_hz = self.by_minute([row.get("reach_hz", listening.format_1_reach_hz) for row in bins], np.inf)
        self.groups = {group: self._of_group(group) for group in GROUPS}
        self.any = AudibleMinutes.together(list(self.groups.values()))

    def by_minute(self, values: Sequence, missing: object) -> np.ndarray:
        """A value for each of the bins, repeated for its minutes."""
        by_bin = np.full(self._count, missing)
        by_bin[self._places] = values
        return by_bin.repeat(BIN_MINUTES)

    def _of_group(self, group: str) -> AudibleMinutes:
        by_bin = np.zeros((self._count, BIN_MINUTES))
        if self._bins:
            none = [0.0] * BIN_MINUTES
            by_bin[self._places] = [(row.get("audible_s") or {}).get(group, none) for row in self._bins]
        reasons = self.by_minute([(row.get("inaudible") or {}).get(group) for row in self._bins], None)
        in_band = (reasons != OUT_OF_BAND) | by_bin.any(axis=1).repeat(BIN_MINUTES)
        in_band[self.format_1] = group == FORMAT_1_GROUP
        reasons[self.format_1] = MASKED if group == FORMAT_1_GROUP else FORMAT_1_OTHERS
        audible_s = np.where(self.format_1, self.listened_s - self.masked_s, by_bin.ravel())
        reasons[self._masked[group] & in_band] = MASKED
        reasons[self._lost & in_band] = DAMAGED
        return AudibleMinutes(
            self.listened_s * in_band, audible_s * (in_band & ~self._lost & ~self._masked[group]), reasons
        )

    def of_type(self, group: str | None, peak_hz: float | None) -> AudibleMinutes:
        """As its group, or as all groups if that is not known; but not where the audio stops under its peak."""
        own = self.groups[group] if group else self.any
        effort_s, audible_s, reasons = (np.where(self.format_1, *pair) for pair in zip(self.any, own, strict=True))
        in_band = self._reach_hz >= (peak_hz or 0)
        return AudibleMinutes(effort_s * in_band, audible_s * in_band, np.where(in_band, reasons, OUT_OF_BAND))
