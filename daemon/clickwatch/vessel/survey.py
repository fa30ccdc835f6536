"""What a vessel adds to the events: positions, and bearing tracks with their distance."""

from collections.abc import Sequence
from math import inf, isnan
from typing import Any

import numpy as np

from clickwatch.settings.array import ArraySettings
from clickwatch.settings.position import PositionSettings
from clickwatch.values.events import Event
from clickwatch.values.events.survey import Distance, Place, Point, PositionEvent, TrackEvent
from clickwatch.values.fixes import KNOT_M_S
from clickwatch.values.time import SECOND_US, floor_to
from clickwatch.values.trains import PART_US, SETTLE_US
from clickwatch.vessel.bearing_filter import Bearing
from clickwatch.vessel.distance import Crossing, cross_bearings
from clickwatch.vessel.ship_path import Pose, ShipPath
from clickwatch.vessel.tracks import Linker, Track

POSITION_US = 10 * SECOND_US
SHORTEST_TRACK_US = 10 * SECOND_US
DECIDED_US = PART_US + SETTLE_US  # a train that began this long ago has been reported
NO_DISTANCE = Distance(distance_m=None, distance_sd_m=None, abeam_us=None, port=None, starboard=None, no_distance=None)


class Survey:
    def __init__(self, array: ArraySettings, position: PositionSettings) -> None:
        self._array, self._position = array, position
        self._path = ShipPath(position.stale_s, array.tow_m)
        self._linker = Linker(array.track_gap_s)
        self._stepped_us = 0

    @property
    def memory(self) -> list[Any]:
        """The open tracks, as nested sequences of plain values: they outlast the audio that a restart hears again."""
        return list(self._linker.tracks.values())

    def recall(self, memory: Sequence[Any]) -> None:
        self._linker.tracks = {track.id: track for track in map(Track.recalled, memory)}

    def locate(self, fixes: np.ndarray) -> None:
        """Take FIX rows in time order, no later than the audio that they belong to. Sooner changes nothing."""
        self._path.add(fixes)

    def place(self, time_us: int) -> Place:
        if self._position.nmea:
            return _place_fields(self._path.ship(time_us))
        return {"latitude": self._position.latitude, "longitude": self._position.longitude, "course_deg": None}

    def link(self, times_us: Sequence[int], bearings: Sequence[tuple[int, float]], label: str | None) -> int:
        """Add a train, given by its click times and `steady_bearings`, to a track. Returns that track's id."""
        return self._linker.link(times_us, [Bearing(*each, self._path.array(each[0])) for each in bearings], label)

    def step(self, until_us: int) -> list[Event]:
        """The `position` and `track` events due by then. Time may jump ahead, as it does over a gap."""
        before_us, self._stepped_us = self._stepped_us, until_us
        events: list[Event] = []
        if self._position.nmea and (grid_us := floor_to(until_us, POSITION_US)) > before_us:
            events += self._position_events(grid_us)
        if self._linker.tracks:
            events += self._track_events(self._linker.close(until_us - DECIDED_US), final=True)
            if (settled_us := floor_to(until_us - SETTLE_US, PART_US)) > before_us - SETTLE_US:
                grown = [track for track in self._linker.tracks.values() if track.end_us >= settled_us - PART_US]
                events += self._track_events(grown, final=False)
        return events

    def flush(self) -> list[TrackEvent]:
        """The run has ended. A gap in the audio needs no flush: a track bridges it as it does any silence."""
        return self._track_events(self._linker.close(inf), final=True)

    def _position_events(self, time_us: int) -> list[PositionEvent]:
        """One while there is a fix, and one of nulls when it has just been lost."""
        pose = self._path.ship(time_us)
        if not pose and not self._path.ship(time_us - POSITION_US):
            return []
        speed_kn = _known(pose.speed_m_s / KNOT_M_S, 1) if pose else None
        return [{"topic": "position", "time_us": time_us, **_place_fields(pose), "speed_kn": speed_kn}]

    def _track_events(self, tracks: list[Track], final: bool) -> list[TrackEvent]:
        return [
            {
                "topic": "track",
                "id": track.id,
                "start_us": track.start_us,
                "end_us": track.end_us,
                "final": final,
                "label": max(track.clicks_by_label, key=lambda pair: (pair[0] is not None, pair[1]))[0],
                "train_count": track.train_count,
                "click_count": sum(count for _, count in track.clicks_by_label),
                "times_us": [point.time_us for point in track.points],
                "bearings_deg": [point.bearing_deg for point in track.points],
                **_crossing_fields(cross_bearings(track.points, self._array.swim_m_s)),
            }
            for track in tracks
            if track.end_us - track.start_us >= SHORTEST_TRACK_US
        ]


def _place_fields(pose: Pose | None) -> Place:
    latitude, longitude, course_deg, _ = pose or [np.nan] * 4
    return {"latitude": _known(latitude, 6), "longitude": _known(longitude, 6), "course_deg": _known(course_deg, 1)}


def _crossing_fields(found: Crossing | str) -> Distance:
    if isinstance(found, str):
        return NO_DISTANCE | {"no_distance": found}
    port, starboard = (Point(latitude=round(n, 6), longitude=round(e, 6)) for n, e in (found.port, found.starboard))
    return Distance(
        distance_m=round(found.distance_m, 1),
        distance_sd_m=round(found.sd_m, 1),
        abeam_us=found.abeam_us,
        port=port,
        starboard=starboard,
        no_distance=None,
    )


def _known(value: float, decimals: int) -> float | None:
    return None if isnan(value) else round(value, decimals)
