"""What each bin of a summary says of one type, one group, or all animals."""

from typing import NamedTuple

import numpy as np

from clickwatch.results.selection import Row
from clickwatch.results.summary import Summary
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events import UNKNOWN
from clickwatch.values.time import MINUTE_US, SECOND_US


class BinStates(NamedTuple):
    """Seconds of each bin. The first three do not overlap."""

    present_s: np.ndarray
    possible_s: np.ndarray  # unknown clicks that were never compared with the type, as before its discovery
    other_s: np.ndarray  # other animals; with nothing chosen, a group that has no type
    masked_s: np.ndarray  # it could not have been heard
    click_count: np.ndarray


def bin_states(summary: Summary, label: str | None = None, group: str | None = None) -> BinStates:
    effort_s, masked_s, minutes = summary.bins["effort_s"], summary.bins["masked_s"], summary.minutes
    possible = np.zeros(len(effort_s), bool)
    if group:
        at = GROUPS.index(group)
        present_s = np.minimum(effort_s, minutes.present[:, at].sum(axis=1) * MINUTE_US / SECOND_US)
        masked_s = _inaudible_s(summary, group)
        click_count = (minutes.published_clicks[:, at] * minutes.present[:, at]).sum(axis=1)
    elif label:
        present_s = effort_s * summary.presence.get(label, False)
        if label != UNKNOWN:
            possible = _not_compared(summary, label) & (present_s == 0)
        if its_group := summary.whole.group_of(label):
            masked_s = np.where(minutes.audible_s.any(axis=(1, 2)), _inaudible_s(summary, its_group), masked_s)
        clusters = summary.by_label.get(label, [])
        rows = summary.bins["start_us"].searchsorted([each.start_us for each in clusters])
        click_count = np.bincount(rows, [each.click_count or 0 for each in clusters], len(effort_s))[: len(effort_s)]
    else:
        present_s, click_count = effort_s * summary.any_type, summary.bins["click_count"]
    other = (summary.any_type | minutes.present.any(axis=(1, 2))) & (present_s == 0) & ~possible
    return BinStates(present_s, effort_s * possible, effort_s * other, masked_s, click_count)


def _inaudible_s(summary: Summary, group: str) -> np.ndarray:
    seconds = summary.bins["effort_s"] - summary.minutes.audible_s[:, GROUPS.index(group)].sum(axis=1)
    return np.where(seconds < 0.001 * summary.bins["effort_s"], 0, seconds)  # audible seconds are held to three digits


def _not_compared(summary: Summary, label: str) -> np.ndarray:
    unknown = (each for each in summary.by_label.get(UNKNOWN, ()) if not each.corrected)
    starts_us = [each.start_us for each in unknown if summary.whole.libraries.might_be(each.seq, UNKNOWN, label)]
    return np.isin(summary.bins["start_us"], starts_us)


def is_of(summary: Summary, encounter: Row, label: str | None, group: str | None) -> bool:
    """Whether an encounter is of the type or the group, if one is chosen."""
    if group:
        return group in (
            [encounter["group"]] if encounter.get("group") else map(summary.whole.group_of, encounter["types"])
        )
    return label is None or label in encounter["types"]
