"""What a station is hearing at this moment, worked out from its events."""

from collections import deque
from itertools import count, takewhile
from typing import Any

from clickwatch.results.bins import mostly_masked
from clickwatch.results.labels import Labels
from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.values.time import BIN_US, SECOND_US, floor_to

COUNT_STANDS_US = 12 * SECOND_US  # counts come every few seconds, a few seconds late
TYPE_STANDS_US = BIN_US + 60 * SECOND_US  # from its bin's start; the next bin needs a while to name it again
TRACE_US, TRACE_EVENTS = 65 * SECOND_US, 2_000
TRACE_FIELDS = {
    "clicks": ("topic", "time_us", "level_db", "bearing_deg"),
    "train": ("topic", "id", "label", "ici_s", "click_times_us"),
    "gap": ("topic", "start_us", "end_us"),
}
MOST_CLUSTERS = 4

_numbers = count(1)  # Not seq: that starts again with a new store, and is null while a disk is full.


def for_trace(event: Event) -> Event:
    """An event with only what the page draws."""
    return {name: event[name] for name in TRACE_FIELDS[event["topic"]]}


class Now:
    def __init__(self) -> None:
        self.labels = Labels()
        self.species: dict[str, str | None] = {}  # of each type, in the order first heard
        self._latest: dict[str, Event] = {}
        self._types: dict[tuple[int, str], Event] = {}
        self._trace: deque[tuple[int, int, Event]] = deque(maxlen=TRACE_EVENTS)  # with number and time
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
        elif topic != "effort" or event["time_us"] >= self._latest.get(topic, event)["time_us"]:
            self._latest[topic] = event  # Effort may be entered after the fact.
        if topic == "status":
            self._now_us = event["heard_until_us"]
        elif topic in TRACE_FIELDS and event.get("final", True):
            self._take_trace(event)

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
            self.species[label] = event.get("species")

    def trace_after(self, number: int) -> tuple[int, list[Event]]:
        """The last minute's clicks, trains and gaps that follow `number`, and the number to ask with next time."""
        fresh = list(takewhile(lambda entry: entry[0] > number, reversed(self._trace)))
        if not fresh:
            return number, []
        return fresh[0][0], [event for _, time_us, event in reversed(fresh) if time_us > fresh[0][1] - TRACE_US]

    def summary(self) -> dict[str, Any]:
        latest, now_us = self._latest, self._now_us or 0
        gap, encounter = (
            None if latest.get(topic, {}).get("final") else latest.get(topic) for topic in ("gap", "encounter")
        )
        animals, last_bin = latest.get("animals"), latest.get("bin")
        counted = animals and animals["count"] and abs(now_us - animals["end_us"]) < COUNT_STANDS_US
        clusters = self._clusters(now_us)
        return {
            "status": self.status,
            "now_us": self._now_us,
            "listening": bool(now_us) and not gap and (self.status or {}).get("state") != "not listening",
            "level_reference": (self.status or {}).get("level_reference") or (last_bin or {}).get("level_reference"),
            "masked": bool(last_bin and mostly_masked(last_bin)),
            "gap": gap,
            "encounter": encounter,
            "animals": animals if counted else None,
            "position": latest.get("position"),
            "effort": latest.get("effort"),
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
