"""Encounters, gaps, counts, tracks and the operator's log."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from clickwatch.exports.bins import listed, type_rows
from clickwatch.exports.detail import labelled_trains
from clickwatch.exports.logbook import logbook
from clickwatch.exports.selection import EARLIEST, LATEST, Selection
from clickwatch.exports.sweep import Row, Sweep
from clickwatch.values.events import NOISE, Event
from clickwatch.values.time import BIN_US, SEAM_US, SECOND_US


def standing(selection: Selection, topic: str) -> Iterator[Event]:
    """The last word on each encounter or gap that overlaps the range. One that is still open ends at `LATEST`."""
    for _, versions in groupby(selection.everything(end_us=selection.end_us).events(topic), itemgetter("start_us")):
        *_, event = versions
        if selection.overlaps(event["start_us"], event["end_us"]):
            yield event if event["final"] else event | {"end_us": LATEST}


def encounter_rows(selection: Selection) -> Iterator[Row]:
    types = None
    for encounter in standing(selection, "encounter"):
        start_us, end_us = encounter["start_us"], encounter["end_us"]
        types = types or Sweep(type_rows(selection.everything(start_us)))
        nodes = [node for node in types.over(start_us, end_us + 1) if node["label"] != NOISE]
        if not selection.types or any(selection.wants(node["label"]) for node in nodes):
            so_far = {} if encounter["final"] else dict.fromkeys(("click_count", "max_animals", "at_least"))
            yield encounter | _span(start_us, end_us) | so_far | {"types": listed(nodes)}


def gap_rows(selection: Selection) -> Iterator[Row]:
    """From the record of listening: a gap that was reported may since have been filled by replaying more files."""
    reported = Sweep(standing(selection, "gap"))
    edges = [EARLIEST, *(edge for span in selection.reader.heard() for edge in span), LATEST]
    for start_us, end_us in zip(edges[::2], edges[1::2], strict=True):
        if end_us - start_us <= SEAM_US or not selection.overlaps(start_us, end_us):
            continue
        gaps = reported.over(start_us, end_us)
        if not gaps and (start_us == EARLIEST or end_us == LATEST):
            continue
        if start_us == EARLIEST:
            start_us = gaps[0]["start_us"]
        if end_us == LATEST:
            end_us = gaps[-1]["end_us"]
        yield _span(start_us, end_us) | {"cause": gaps[0]["cause"] if gaps else "no audio"}


def count_rows(selection: Selection) -> Iterator[Row]:
    """Counts are of all animals. Asked for a type, this gives those from the bins that hold it."""
    types = Sweep(type_rows(selection))
    for count in selection.widened(BIN_US).events("animals"):
        span = count["start_us"], count["end_us"]
        if selection.overlaps(*span) and (not selection.types or types.over(*span)):
            yield count


def track_rows(selection: Selection) -> Iterator[Row]:
    """Finished tracks, with the label that most of their clicks now have."""
    trains = None
    for track in selection.everything(end_us=selection.end_us).events("track"):
        if not (track["final"] and selection.overlaps(track["start_us"], track["end_us"])):
            continue
        trains = trains or Sweep(map(_vote, labelled_trains(selection.everything(track["start_us"]))))
        votes: Counter[tuple[str | None, ...]] = Counter()
        for train in trains.over(track["start_us"], track["end_us"]):
            if train["track_id"] == track["id"]:
                votes[train["labels"]] += train["click_count"]
        label, automatic, corrected = max(votes, key=votes.__getitem__, default=(track["label"], track["label"], None))
        if selection.wants(label):
            sides = {
                f"{side}_{name}": value for side in ("port", "starboard") for name, value in (track[side] or {}).items()
            }
            bearings = {"first_bearing_deg": track["bearings_deg"][0], "last_bearing_deg": track["bearings_deg"][-1]}
            labels = {"label": label, "automatic": automatic, "corrected": corrected}
            yield track | sides | bearings | labels | {"track_id": track["id"]}


def _vote(train: Event) -> Row:
    return {name: train[name] for name in ("start_us", "end_us", "track_id")} | {
        "labels": (train["label"], train["automatic"], train["corrected"]),
        "click_count": len(train["click_times_us"]),
    }


def log_rows(selection: Selection) -> Iterator[Row]:
    for entry in logbook(selection):
        if entry["topic"] == "effort":
            yield entry | {"entry": "on effort" if entry["on"] else "off effort"}
        else:
            heard = entry["types_heard"]
            yield entry | {
                "entry": "sighting",
                "types_heard": " ".join(heard or ()) or None,
                "listening": heard is not None,
            }


def position_rows(selection: Selection) -> Iterator[Row]:
    return selection.events("position")


def _span(start_us: int, end_us: int) -> Row:
    if end_us == LATEST:
        return {"start_us": start_us, "end_us": None, "duration_s": None}
    return {"start_us": start_us, "end_us": end_us, "duration_s": (end_us - start_us) / SECOND_US}
