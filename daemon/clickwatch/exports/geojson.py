"""The survey as a map, in GeoJSON (RFC 7946)."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from clickwatch.exports.batches import spaced
from clickwatch.exports.job import Job
from clickwatch.results.encounters import encounter_rows
from clickwatch.results.selection import Row, Selection
from clickwatch.results.survey import log_entries, logbook, track_rows
from clickwatch.values.events import Event
from clickwatch.values.events.survey import PositionEvent
from clickwatch.values.time import to_datetime
from clickwatch.vessel.survey import POSITION_US

Feature = dict[str, Any]
LONGEST_LINE = 10_000  # positions, which is about a day


def export_geojson(job: Job) -> None:
    path, count, placed = job.file("survey.geojson"), 0, False
    with job.files.open(path) as file:
        file.write(b'{"type": "FeatureCollection", "features": [')
        for feature in (feature for selection in job.selections for feature in _features(selection)):
            file.write((b",\n" if count else b"\n") + json.dumps(feature, ensure_ascii=False).encode())
            count, placed = count + 1, placed or feature["geometry"] is not None
        file.write(b"\n]}\n")
    job.wrote(path, count, "feature")
    if not placed:
        job.notes.append("Nothing here has a position; that needs position.nmea, or position.latitude and longitude.")


def _features(selection: Selection) -> Iterator[Feature]:
    """Each feature's `kind` is trackline, encounter, track or sighting."""
    efforts = [entry for entry in log_entries(selection.between()) if entry["topic"] == "effort"]
    yield from (_trackline(run, on) for run, on in _runs(selection.events("position"), efforts) if len(run) > 1)
    for encounter in encounter_rows(selection):
        encounter["types"] = spaced(encounter["types"])
        yield _point(encounter, "start_us", "end_us", "group", "types", "click_count", "max_animals", "truncated")
    yield from map(_track, track_rows(selection, located=True))
    for entry in logbook(selection):
        if entry["topic"] == "sighting":
            yield _point(entry, "time_us", "species", "group_size", "note", "types_heard")


def _runs(positions: Iterable[PositionEvent], efforts: list[Row]) -> Iterator[tuple[list, bool | None]]:
    """Unbroken stretches of one state of effort. None is drawn across a lost fix or the antimeridian."""
    run: list[PositionEvent] = []
    on = None
    for position in positions:
        if position["latitude"] is None:
            continue
        marked = bisect_right(efforts, position["time_us"], key=lambda effort: effort["time_us"])
        now_on = efforts[marked - 1]["on"] if marked else None
        if run and 0 <= position["time_us"] - run[-1]["time_us"] <= POSITION_US and _same_side(position, run[-1]):
            run.append(position)
            if now_on == on and len(run) < LONGEST_LINE:
                continue
        yield run, on
        run, on = [position], now_on
    yield run, on


def _same_side(one: Event, other: Event) -> bool:
    return abs(one["longitude"] - other["longitude"]) < 180


def _trackline(run: list[PositionEvent], on_effort: bool | None) -> Feature:
    line = {**run[0], "topic": "trackline", "start_us": run[0]["time_us"], "end_us": run[-1]["time_us"]}
    geometry = {"type": "LineString", "coordinates": list(map(_coordinates, run))}
    return _feature(geometry, line | {"on_effort": on_effort}, "start_us", "end_us", "on_effort")


def _track(track: Event) -> Feature:
    """Two points, since a line of hydrophones cannot tell port from starboard."""
    geometry = {"type": "MultiPoint", "coordinates": [_coordinates(track[side]) for side in ("port", "starboard")]}
    return _feature(geometry, track, "id", "label", "start_us", "end_us", "abeam_us", "distance_m", "distance_sd_m")


def _point(event: Event, *fields: str) -> Feature:
    known = event.get("latitude") is not None
    return _feature({"type": "Point", "coordinates": _coordinates(event)} if known else None, event, *fields)


def _coordinates(place: Event) -> list[float]:
    return [place["longitude"], place["latitude"]]


def _feature(geometry: Feature | None, event: Event, *fields: str) -> Feature:
    properties = {"kind": event["topic"], "station": event["station"]}
    for name in fields:
        value = event.get(name)
        if name.endswith("_us") and value is not None:
            value = f"{to_datetime(value):%Y-%m-%dT%H:%M:%S}Z"
        properties[name.removesuffix("_us")] = value
    return {"type": "Feature", "geometry": geometry, "properties": properties}
