"""Bearing tracks and the operator's log, with what the store now says of each."""

from collections import Counter
from collections.abc import Iterator

from clickwatch.results.clicks import LABEL_FIELDS, labelled_trains
from clickwatch.results.selection import Overlaps, Row, Selection, bin_of, by_clicks
from clickwatch.values.events import NOISE
from clickwatch.vessel.log import LOG_TOPICS, amended
from clickwatch.vessel.survey import POSITION_US


def track_rows(selection: Selection, located: bool = False) -> Iterator[Row]:
    """Finished tracks, with the label that most of their clicks now have. `located` keeps those with a distance."""
    trains = None
    for track in selection.between(end_us=selection.end_us).events("track", final=True):
        if not selection.overlaps(track["start_us"], track["end_us"]) or (located and track["distance_m"] is None):
            continue
        trains = trains or Overlaps.of_tuples(
            (train["start_us"], train["end_us"], train["track_id"], len(train["click_times_us"]), labels)
            for train, labels in labelled_trains(selection.between(track["start_us"]))
        )
        votes: Counter[tuple] = Counter()
        for _, _, track_id, click_count, labels in trains.over(track["start_us"], track["end_us"]):
            if track_id == track["id"]:
                votes[tuple(labels.values())] += click_count
        winner = max(votes, key=votes.__getitem__, default=(track["label"], track["label"], None))
        if selection.wants(winner[0]):
            yield track | dict(zip(LABEL_FIELDS, winner, strict=True))


def log_entries(selection: Selection, withdrawn: bool = False) -> list[Row]:
    """The entries in the range as they now stand, in time order. Withdrawn ones are left out unless asked for."""
    entries = amended(selection.between().events(*LOG_TOPICS))
    wanted = (entry for entry in entries if withdrawn or not entry["withdrawn"])
    return [entry for entry in wanted if selection.start_us <= entry["time_us"] < selection.end_us]


def logbook(selection: Selection, withdrawn: bool = False) -> list[Row]:
    """The `log_entries` with `latitude` and `longitude`, and sightings' `types_heard`.

    Those are the current labels in the sighting's bin, or null when none of it was listened to.
    """
    entries, fixed = log_entries(selection, withdrawn), selection.settings.get("position", {})
    heard = selection.reader.heard() if entries else []
    for entry in entries:
        time_us = entry["time_us"]
        near = selection.between(time_us - POSITION_US, time_us + POSITION_US).events("position")
        place = min(near, key=lambda position: abs(position["time_us"] - time_us), default=fixed)
        entry |= {"latitude": place.get("latitude"), "longitude": place.get("longitude")}
        if entry["topic"] == "sighting":
            here = selection.between(*bin_of(time_us))
            labels = [label for label in by_clicks(here.clusters()) or _provisional_labels(here) if label != NOISE]
            entry["types_heard"] = labels if labels or any(here.overlaps(*span) for span in heard) else None
    return entries


def _provisional_labels(open_bin: Selection) -> list[str]:
    """Those not withdrawn, most clicks first."""
    latest = {event["label"]: event for event in open_bin.events("type.")}
    labels = (label for label, event in latest.items() if not event.get("retracted"))
    return sorted(labels, key=lambda label: -latest[label]["click_count"])
