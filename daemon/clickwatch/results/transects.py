"""A vessel's transects: how far it went while on effort and listening, and the tracks that it passed."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter

from clickwatch.results.selection import EARLIEST, Row, Selection
from clickwatch.results.survey import log_entries, track_rows
from clickwatch.values.events import NOISE
from clickwatch.values.spans import overlaps
from clickwatch.vessel.earth import offset
from clickwatch.vessel.survey import POSITION_US


@dataclass
class Transect:
    start_us: int
    end_us: int
    effort_m: float = 0
    tracks: list[Row] = field(default_factory=list)


def transects(selection: Selection) -> list[Transect]:
    """Each mark of effort on starts one. A survey with no marks at all is one transect."""
    marks = [entry for entry in log_entries(selection.between()) if entry["topic"] == "effort"]
    changes = [(mark["time_us"], mark["on"]) for mark in marks] or [(EARLIEST, True)]
    spans = [
        (start_us, end_us) for (start_us, on), (end_us, _) in pairwise([*changes, (selection.end_us, False)]) if on
    ]
    spans = list(overlaps([(selection.start_us, selection.end_us)], [span for span in spans if span[0] < span[1]]))
    heard, found = selection.reader.heard(), dict[int, Transect]()
    around = selection.between(selection.start_us - POSITION_US, selection.end_us + POSITION_US)
    for before, after in pairwise(around.events("position")):
        leg_us = after["time_us"] - before["time_us"]
        if before["latitude"] is None or after["latitude"] is None or leg_us > POSITION_US:
            continue
        metres = abs(offset(*map(itemgetter("latitude", "longitude"), (before, after))))
        for start_us, end_us in overlaps(list(overlaps([(before["time_us"], after["time_us"])], heard)), spans):
            transect = found.setdefault(_place(spans, start_us), Transect(start_us, end_us))
            transect.end_us = end_us
            transect.effort_m += metres * (end_us - start_us) / leg_us
    for track in track_rows(selection):
        time_us = track.get("abeam_us") or (track["start_us"] + track["end_us"]) // 2
        if (at := _place(spans, time_us)) in found and time_us < spans[at][1] and track["label"] != NOISE:
            found[at].tracks.append(track)
    return [transect for transect in found.values() if transect.effort_m]


def _place(spans: list[tuple[int, int]], time_us: int) -> int:
    return bisect_right(spans, time_us, key=itemgetter(0)) - 1


def distance_rows(selection: Selection) -> Iterator[Row]:
    """A row for each track with a distance, and one for each transect that has none."""
    for transect in transects(selection):
        located = [track for track in transect.tracks if track.get("distance_m") is not None]
        common = {"start_us": transect.start_us, "end_us": transect.end_us, "effort_m": transect.effort_m}
        for track in located or [{}]:
            yield track | common | {"unlocated_count": len(transect.tracks) - len(located)}
