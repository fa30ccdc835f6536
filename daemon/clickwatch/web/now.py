"""What a station is hearing at this moment, worked out from its events."""

from collections import deque
from itertools import count, takewhile
from typing import Any

from clickwatch.results.bins import mostly_masked
from clickwatch.results.labels import Labels
from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.values.time import BIN_US, SECOND_US, floor_to
from clickwatch.vessel.log import amended
from clickwatch.web.clicking import Clicking

TYPE_STANDS_US = BIN_US + 60 * SECOND_US  # from its bin's start; the next bin needs a while to name it again
TRACE_US, TRACE_EVENTS = 65 * SECOND_US, 2_000
TRACKS_US = 600 * SECOND_US
TRACE_FIELDS = {
    "clicks": ("topic", "time_us", "level_db", "bearing_deg"),
    "train": ("topic", "id", "label", "group", "track_id", "ici_s", "click_times_us"),
    "track": ("topic", "id", "label", "end_us", "times_us", "bearings_deg", "distance_m", "distance_sd_m"),
    "gap": ("topic", "start_us", "end_us"),
}
MOST_CLUSTERS = 4

_numbers = count(1)  # Not seq: that starts again with a new store, and is null while a disk is full.


def for_trace(event: Event) -> Event:
    """An event with only what the page draws."""
    return {name: event.get(name) for name in TRACE_FIELDS[event["topic"]]}


class Now:
    def __init__(self) -> None:
        self.labels = Labels()
        self.species: dict[str, tuple] = {}  # with the name and id of each type, in the order first heard
        self._latest: dict[str, Event] = {}
        self._types: dict[tuple[int, str], Event] = {}
        self._trace: deque[tuple[int, int, Event]] = deque(maxlen=TRACE_EVENTS)  # with number and time
        self._tracks: dict[int, tuple[int, Event]] = {}  # with number
        self._encounters: dict[str | None, Event] = {}  # the open ones, by group
        self._log_events: list[Event] = []
        self._log: dict[str, Event] = {}  # the latest entry of each kind, as amended
        self._clicking = Clicking()
        self._now_us: int | None = None

    @property
    def status(self) -> Event | None:
        return self._latest.get("status")

    def take(self, event: Event) -> None:
        topic = event["topic"]
        if topic.startswith("type."):
            self._take_type(event)
        elif topic == "naming":
            self.labels.update([event])
        elif topic in ("effort", "operation", "amendment"):
            self._log_events.append({**event, "seq": len(self._log_events)})  # `seq` is null while a disk is full
            self._log = {entry["topic"]: entry for entry in amended(self._log_events) if not entry["withdrawn"]}
        elif topic == "encounter":
            self._encounters.pop(event.get("group"), None)
            self._encounters |= {} if event["final"] else {event.get("group"): event}
        else:
            self._latest[topic] = event
        self._clicking.take(event)
        if topic == "status":
            self._now_us = event["heard_until_us"]
        elif topic == "track":
            self._take_track(event)
        elif topic in TRACE_FIELDS and event.get("final", True):
            self._take_trace(event)

    def _take_track(self, event: Event) -> None:
        kept = (each for each in self._tracks.items() if abs(event["end_us"] - each[1][1]["end_us"]) < 2 * TRACKS_US)
        self._tracks = dict(kept) | {event["id"]: (next(_numbers), for_trace(event))}

    def _take_trace(self, event: Event) -> None:
        time_us = event["time_us"][-1] if event["topic"] == "clicks" else event["end_us"]
        self._now_us = max(self._now_us or time_us, time_us)
        self._trace.append((next(_numbers), time_us, for_trace(event)))

    def _take_type(self, event: Event) -> None:
        start_us, label = event["start_us"], event["label"]
        self._types = {key: each for key, each in self._types.items() if abs(key[0] - start_us) <= BIN_US}
        before = self._types.pop((start_us, label), None)
        if event.get("retracted"):
            return
        # A bin can have several unknown clusters, of which the largest is shown.
        larger = before and before["final"] and before["click_count"] > event["click_count"]
        self._types[start_us, label] = before if before and larger else event
        if label not in (UNKNOWN, NOISE):
            self.species[label] = event.get("species"), event.get("name"), event.get("type_id")

    def trace_after(self, number: int) -> tuple[int, list[Event]]:
        """The tracks and the last minute's clicks, trains and gaps that follow `number`, and the next to ask with."""
        fresh = list(takewhile(lambda entry: entry[0] > number, reversed(self._trace)))
        numbered = [(at, event) for at, time_us, event in reversed(fresh) if time_us > fresh[0][1] - TRACE_US]
        numbered += [each for each in self._tracks.values() if each[0] > number]
        return max((at for at, _ in numbered), default=number), [event for _, event in numbered]

    def summary(self) -> dict[str, Any]:
        latest, now_us = self._latest, self._now_us or 0
        gap, last_bin = None if latest.get("gap", {}).get("final") else latest.get("gap"), latest.get("bin")
        clusters = self._clusters(now_us)
        return {
            "status": self.status,
            "now_us": self._now_us,
            "listening": bool(now_us) and not gap and (self.status or {}).get("state") != "not listening",
            "level_reference": (self.status or {}).get("level_reference") or (last_bin or {}).get("level_reference"),
            "masked": bool(last_bin and mostly_masked(last_bin)),
            "gap": gap,
            "encounter": min(self._encounters.values(), key=lambda each: each["start_us"], default=None),
            **self._clicking.summary(now_us),
            "position": latest.get("position"),
            "effort": self._log.get("effort"),
            "operation": self._log.get("operation"),
            "last_alarm": latest.get("alarm"),
            "heard": [cluster["label"] for cluster in clusters],
            "clusters": clusters[:MOST_CLUSTERS],
        }

    def _clusters(self, now_us: int) -> list[Event]:
        """The latest event of each label that is still current, in a steady order with animals first."""
        standing = {
            label: event
            for (start_us, label), event in sorted(self._types.items())
            if 0 <= now_us - floor_to(start_us, BIN_US) < TYPE_STANDS_US
        }
        return [standing[label] for label in (*self.species, UNKNOWN, NOISE) if label in standing]
