"""Events about where the station and the animals are, and the operator's log."""

from typing import Annotated, Any, Literal, TypedDict

from clickwatch.values.events.registry import Envelope, Signed, topic


class Point(TypedDict):
    latitude: float
    longitude: float


class Place(TypedDict):
    latitude: Annotated[float | None, "of the station, in degrees north"]
    longitude: Annotated[float | None, "of the station, in degrees east"]
    course_deg: Annotated[float | None, "of the station, over the ground"]


@topic("position", "frequent")
class PositionEvent(Envelope, Place):
    """Every 10 s while the GPS has a fix, and once with nulls when it is lost."""

    topic: Literal["position"]
    time_us: Annotated[int, "on a 10 s grid"]
    speed_kn: Annotated[float | None, "over the ground"]


class Distance(TypedDict):
    distance_m: Annotated[float | None, "from the ship's line to where the bearings cross"]
    distance_sd_m: Annotated[float | None, "its standard deviation"]
    abeam_us: Annotated[int | None, "when the array passed it"]
    port: Annotated[Point | None, "its place, as `latitude` and `longitude`, if it is to port"]
    starboard: Annotated[Point | None, "its place if it is to starboard"]
    no_distance: Annotated[str | None, "why the distance and the places are null"]


@topic("track", "frequent")
class TrackEvent(Envelope, Distance):
    """Trains that follow one course of bearings. Sent whole every 15 s while it grows, and when it ends."""

    topic: Literal["track"]
    id: Annotated[int, "the same each time, and the `track_id` of its trains"]
    start_us: Annotated[int, "its first click"]
    end_us: Annotated[int, "its last click so far"]
    final: Annotated[bool, "it has ended"]
    label: Annotated[str | None, "the type of most of its clicks"]
    train_count: Annotated[int, "so far"]
    click_count: Annotated[int, "so far"]
    times_us: Annotated[list[int], "the times of its bearings"]
    bearings_deg: Annotated[list[float], "its course of bearings"]


@topic("effort", "lasting")
class EffortEvent(Envelope, Signed):
    """From the operator's log: survey effort went on or off."""

    topic: Literal["effort"]
    time_us: Annotated[int, "when"]
    on: Annotated[bool, "the survey is on effort from then on"]
    note: Annotated[str | None, "why"]


@topic("sighting")
class SightingEvent(Envelope, Signed):
    """From the operator's log: animals were seen."""

    topic: Literal["sighting"]
    time_us: Annotated[int, "when"]
    species: Annotated[str, "what was seen"]
    group_size: Annotated[int | None, "how many"]
    note: Annotated[str | None, "free text"]


@topic("operation", "lasting")
class OperationEvent(Envelope, Signed):
    """From the operator's log: what was done with the sound source."""

    topic: Literal["operation"]
    time_us: Annotated[int, "when"]
    action: Annotated[str, "`soft start`, `full power`, `delay` or `shutdown`"]
    note: Annotated[str | None, "free text"]


@topic("amendment", "lasting")
class AmendmentEvent(Envelope, Signed):
    """An entry of the operator's log was corrected, withdrawn or restored."""

    topic: Literal["amendment"]
    time_us: Annotated[int, "when it was amended"]
    entry: Annotated[dict[str, Any], "the entry's `topic`, `topic_seq` and `time_us`, as it was first stored"]
    changes: Annotated[dict[str, Any], "new values for some of its fields"]
    withdrawn: Annotated[bool, "it no longer counts"]
