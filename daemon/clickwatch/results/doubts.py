"""What a store says against itself: spans that may be dated wrongly, results lost to damage, and stores set aside."""

from itertools import zip_longest
from typing import NamedTuple

from clickwatch.results.selection import Selection
from clickwatch.store.set_aside import unsalvaged
from clickwatch.values.time import format_time

MOST_NOTES = 5  # of each kind; the tables mark every span


class Doubt(NamedTuple):
    start_us: int
    end_us: int
    cause: str


def doubtful_times(selection: Selection) -> list[Doubt]:
    """Spans in the range whose audio may be dated wrongly, by start. They may overlap."""
    return _in_range(selection, [*_shifted(selection), *_declared(selection, "time")])


def lost_results(selection: Selection) -> list[Doubt]:
    """Spans in the range from which detections may have been lost, so that they cannot show an absence."""
    return _in_range(selection, _declared(selection, "results"))


def doubt_notes(selection: Selection) -> list[str]:
    """A sentence for each doubt, and for each damaged store whose results are missing from the record."""
    folder = selection.reader.folder
    notes = [
        f"Earlier results are missing: a damaged store was set aside as {damaged}. "
        f"`clickwatch salvage {folder}` recovers what is readable."
        for damaged in unsalvaged(folder)
    ]
    for what, doubts in (("Times", doubtful_times(selection)), ("Results", lost_results(selection))):
        for start_us, end_us, cause in doubts[:MOST_NOTES]:
            notes.append(f"{what} from {format_time(start_us)} to {format_time(end_us)} are in doubt: {cause}.")
        if len(doubts) > MOST_NOTES:
            notes.append(f"{what} are in doubt in {len(doubts) - MOST_NOTES} more spans.")
    return notes


def _in_range(selection: Selection, doubts: list[Doubt]) -> list[Doubt]:
    return sorted(each for each in doubts if each.start_us < each.end_us and selection.overlaps(*each[:2]))


def _declared(selection: Selection, about: str) -> list[Doubt]:
    events = selection.reader.events("doubt", until=selection.last_seq)
    latest = {(event["start_us"], event["end_us"]): event for event in events if event["about"] == about}
    return [Doubt(*span, event["cause"]) for span, event in latest.items() if not event["retracted"]]


def _shifted(selection: Selection) -> list[Doubt]:
    """Events are taken in the order that they were stored, since a clock may go back."""
    events = list(selection.reader.events("clock", until=selection.last_seq))
    doubts = []
    for event, following in zip_longest(events, events[1:]):
        if event["shift_s"]:
            if following:
                end_us = following.get("previous_end_us", following["time_us"])
            else:
                end_us = selection.reader.checkpoint().heard_until_us
            doubts.append(Doubt(event["time_us"], end_us, f"they are the clock's reading plus {event['shift_s']} s"))
    return doubts
