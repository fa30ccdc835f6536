"""The survey as a map, in GeoJSON (RFC 7946)."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from clickwatch.exports.logbook import logbook
from clickwatch.store.reader import StoreReader
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event
from clickwatch.values.time import to_datetime
from clickwatch.vessel.survey import POSITION_US

Feature = dict[str, Any]
LONGEST_LINE = 10_000  # positions, which is about a day


def write_geojson(store: StoreReader, out: Path, start_us: int | None = None, end_us: int | None = None) -> None:
    """Each feature's `kind` is trackline, encounter, track or sighting."""

    def events(topic: str) -> Iterator[Event]:
        return store.events(topic, start_us=start_us, end_us=end_us)

    if not any(event.get("latitude") is not None for event in chain(events("position"), events("bin"))):
        raise InputError(f"{store.folder} has no position to map; set position.nmea, or latitude and longitude")
    efforts = sorted(store.events("effort"), key=lambda effort: effort["time_us"])
    encounters = {event["start_us"]: event for event in events("encounter") if not event["final"]}
    encounters |= {event["start_us"]: event for event in events("encounter") if event["final"]}
    features = chain(
        (_trackline(run, on) for run, on in _runs(events("position"), efforts) if len(run) > 1),
        (
            _point(event, "start_us", "end_us", "click_count", "max_animals", "truncated")
            for event in encounters.values()
        ),
        (_track(track) for track in events("track") if track["final"] and track["distance_m"] is not None),
        (
            _point(entry, "time_us", "species", "group_size", "note", "types_heard")
            for entry in logbook(store, start_us, end_us)
            if entry["topic"] == "sighting"
        ),
    )
    with out.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, feature in enumerate(features):
            file.write(("," if number else "") + "\n" + json.dumps(feature, ensure_ascii=False))
        file.write("\n]}\n")


def _runs(positions: Iterable[Event], efforts: list[Event]) -> Iterator[tuple[list[Event], bool | None]]:
    """Unbroken stretches of one state of effort. None is drawn across a lost fix or the antimeridian."""
    run: list[Event] = []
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


def _trackline(run: list[Event], on_effort: bool | None) -> Feature:
    line = run[0] | {"topic": "trackline", "start_us": run[0]["time_us"], "end_us": run[-1]["time_us"]}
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
