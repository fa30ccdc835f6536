"""What a store says against itself: spans that may be dated wrongly, results lost to damage, and stores set aside."""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from clickwatch.results.selection import LATEST, Selection
from clickwatch.store.reader import StoreReader
from clickwatch.store.set_aside import unsalvaged
from clickwatch.values.spans import merged
from clickwatch.values.time import format_time

MOST_NOTES = 5  # of each kind; the tables mark every span


class Doubt(NamedTuple):
    start_us: int
    end_us: int
    cause: str


def doubtful_times(selection: Selection) -> list[Doubt]:
    """Spans in the range whose audio may be dated wrongly, by start. They may overlap."""
    return _in_range(
        selection, [each for store in selection.stores for each in (*_shifted(store), *_declared(store, "time"))]
    )


def lost_results(selection: Selection) -> list[Doubt]:
    """Spans in the range from which detections may have been lost, so that they cannot show an absence."""
    return _in_range(selection, [each for store in selection.stores for each in _declared(store, "results")])


def during(doubts: list[Doubt], starts_us: np.ndarray, ends_us: np.ndarray) -> np.ndarray:
    """Whether each of these spans overlaps one of the doubts."""
    spans = np.array([*merged(each[:2] for each in doubts), (LATEST, LATEST)])
    return spans[spans[:, 1].searchsorted(starts_us, "right"), 0] < ends_us


def doubt_notes(selection: Selection) -> list[str]:
    return [*damage_notes(selection), *_notes("Times", doubtful_times(selection))]


def damage_notes(selection: Selection) -> list[str]:
    """A sentence for each damaged store whose results are missing from the record, and for each span lost."""
    notes = [
        f"Earlier results are missing: a damaged store was set aside as {damaged}. "
        f"`clickwatch salvage {store.folder}` recovers what is readable."
        for store in selection.stores
        for damaged in unsalvaged(store.folder)
    ]
    return notes + _notes("Results", lost_results(selection))


def _notes(what: str, doubts: list[Doubt]) -> list[str]:
    notes = [
        f"{what} from {format_time(start_us)} to {format_time(end_us)} are in doubt: {cause}."
        for start_us, end_us, cause in doubts[:MOST_NOTES]
    ]
    if len(doubts) > MOST_NOTES:
        notes.append(f"{what} are in doubt in {len(doubts) - MOST_NOTES} more spans.")
    return notes


def _in_range(selection: Selection, doubts: list[Doubt]) -> list[Doubt]:
    return sorted(each for each in doubts if each.start_us < each.end_us and selection.overlaps(*each[:2]))


def _declared(store: StoreReader, about: str) -> list[Doubt]:
    events = store.events("doubt")
    latest = {(event["start_us"], event["end_us"]): event for event in events if event["about"] == about}
    return [Doubt(*span, event["cause"]) for span, event in latest.items() if not event["retracted"]]


def _shifted(store: StoreReader) -> list[Doubt]:
    """Events are taken in the order that they were stored, since a clock may go back."""
    events = list(store.events("clock"))
    doubts = []
    for event, following in zip_longest(events, events[1:]):
        if event["shift_s"]:
            if following:
                end_us = following.get("previous_end_us", following["time_us"])
            else:
                end_us = store.checkpoint().heard_until_us
            doubts.append(Doubt(event["time_us"], end_us, f"they are the clock's reading plus {event['shift_s']} s"))
    return doubts
