"""What each bin of a summary says of one type, one group, or all animals."""

from typing import NamedTuple

import numpy as np

from clickwatch.results.doubts import during, lost_results
from clickwatch.results.hearing import LEAST_AUDIBLE_S
from clickwatch.results.selection import Row
from clickwatch.results.summary import Summary
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events import UNKNOWN
from clickwatch.values.time import BIN_US, HOUR_US, MINUTE_US, SECOND_US

ALL_HEARD = 0.999  # of the effort, since a summary holds audible seconds to three digits


class BinStates(NamedTuple):
    """Seconds of each bin. The first three do not overlap."""

    present_s: np.ndarray
    possible_s: np.ndarray  # unknown clicks that were never compared with the type, as before its discovery
    other_s: np.ndarray  # other animals; with nothing chosen, a group that has no type
    masked_s: np.ndarray  # it could not have been heard
    click_count: np.ndarray


def bin_states(summary: Summary, label: str | None = None, group: str | None = None) -> BinStates:
    effort_s, minutes = summary.bins["effort_s"], summary.minutes
    possible = np.zeros(len(effort_s), bool)
    if group:
        at = GROUPS.index(group)
        present_s = np.minimum(effort_s, minutes.present[:, at].sum(axis=1) * MINUTE_US / SECOND_US)
        click_count = (minutes.published_clicks[:, at] * minutes.present[:, at]).sum(axis=1)
    elif label:
        present_s = effort_s * summary.presence.get(label, False)
        if label != UNKNOWN:
            possible = _not_compared(summary, label) & (present_s == 0)
        clusters = summary.by_label.get(label, [])
        rows = summary.bins["start_us"].searchsorted([each.start_us for each in clusters])
        click_count = np.bincount(rows, [each.click_count or 0 for each in clusters], len(effort_s))[: len(effort_s)]
    else:
        present_s, click_count = effort_s * summary.any_type, summary.bins["click_count"]
    other = (summary.any_type | minutes.present.any(axis=(1, 2))) & (present_s == 0) & ~possible
    starts_us = summary.bins["start_us"]
    lost = during(lost_results(summary.whole), starts_us, starts_us + BIN_US)
    audible_s = _audible_s(summary, label, group) * ~lost
    _, hours = np.unique(starts_us // HOUR_US, return_inverse=True)
    too_short = (np.bincount(hours, audible_s)[hours] < LEAST_AUDIBLE_S) & (present_s == 0)  # as in the presence table
    masked_s = np.where(audible_s > ALL_HEARD * effort_s, 0, effort_s - audible_s)
    return BinStates(
        present_s, effort_s * possible, effort_s * other, np.where(too_short, effort_s, masked_s), click_count
    )


def _audible_s(summary: Summary, label: str | None, group: str | None) -> np.ndarray:
    """A type is heard as its group is. With no group, time is audible when all those in the band could be heard."""
    by_group, in_band = summary.minutes.audible_s.sum(axis=2), summary.minutes.in_band
    if group:
        return by_group[:, GROUPS.index(group)]
    if its_group := label and summary.whole.group_of(label):
        seconds = by_group[:, GROUPS.index(its_group)]
    else:
        seconds = by_group.min(axis=1, where=in_band, initial=np.inf)
    return np.where(in_band.any(axis=1), seconds, summary.bins["effort_s"] - summary.bins["masked_s"])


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
