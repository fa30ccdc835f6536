"""Sums a station's events into a digest for each UTC hour."""

import random
from statistics import median

from pydantic import BaseModel, Field

from clickwatch.forward.digest import STATION_BYTES, STEPS_PER_DEGREE, Activity, AlarmStep, Digest, Hour, cut
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events import NOISE, Event
from clickwatch.values.time import BIN_US, HOUR_US, MINUTE_US, SECOND_US, floor_to

TOPICS = ("alarm", "animals", "bin", "detection", "gap", "position", "train", "type.")
SETTLE_US = 30 * SECOND_US  # of audio after an hour, by when its last bin has closed
DEAF_SETTLE_US = 180 * SECOND_US  # of the clock, when no audio comes; a sender's spool may still fill that bin
NO_ANSWER = "no answer from the daemon"


class OpenHour(BaseModel):
    """Minutes are numbered from 0 in the hour."""

    effort_s: float = 0
    masked_s: float = 0
    noise_db: list[float] = []
    audible_s: dict[str, float] = {}
    counts: dict[str, dict[int, tuple[int, bool]]] = {}  # each group's highest by minute, and if it is a lower bound
    group_minutes: dict[str, set[int]] = {}
    train_minutes: dict[str, set[int]] = {}  # by label
    type_groups: dict[str, str] = {}
    type_minutes: dict[str, set[int]] = {}
    position: tuple[int, int] | None = None
    problem: str | None = None

    def presence(self, minutes: set[int], group: str) -> Activity:
        counts = self.counts.get(group, {})
        count, at_least = max((counts[minute] for minute in minutes & counts.keys()), default=(0, False))
        if minutes and not count:  # heard, but too briefly to be counted
            count, at_least = 1, True
        return Activity(len(minutes), -count if at_least else count)


class Digester(BaseModel):
    """Plain values throughout, so that it is saved with the place in the events."""

    series: int = Field(default_factory=lambda: random.getrandbits(16))
    number: int = 0
    station: str = ""
    hours: dict[int, OpenHour] = {}  # by their start
    position: tuple[int, int] | None = None
    free_mb: int | None = None
    problem: str | None = None  # the station's, at present
    clock_hour_us: int | None = None  # the hour that the clock has yet to see out
    last_sent_us: int | None = None

    def take(self, event: Event) -> list[Digest]:
        topic = event["topic"]
        self.station = cut(event["station"], STATION_BYTES)
        if topic == "alarm" and event["state"] != "acknowledged":
            cause = event["cause"] and cut(event["cause"])
            step = AlarmStep(event["state"], event["kind"], event["subject"], cause, event["all_clear"])
            return [self._digest(event["time_us"], self.position, step)]
        if topic == "position":
            self.position = _position(event)
        elif topic == "bin":
            self._take_bin(event)
            return self._close(until_us=event["start_us"])
        elif topic == "gap" and (hour := self.hours.get(floor_to(event["start_us"], HOUR_US))):
            hour.problem = hour.problem or f"gap: {event['cause']}"
        elif topic == "animals":
            hour, minute = self._at(event["end_us"] - 1)
            for group, count in (event.get("groups") or dict.fromkeys(GROUPS, int(event["count"]))).items():
                counts = hour.counts.setdefault(group, {})
                counts[minute] = max(counts.get(minute, (0, False)), (count, event["at_least"]))
        elif topic == "train" and event["label"] not in (None, NOISE):
            for hour, minute in map(self._at, (event["start_us"], event["end_us"])):
                hour.train_minutes.setdefault(event["label"], set()).add(minute)
        elif topic == "detection" and event["final"]:
            hour, minute = self._at(event["start_us"])
            hour.group_minutes.setdefault(event["group"], set()).add(minute)
        elif topic.startswith("type.") and event["final"] and not event["retracted"] and event["label"] != NOISE:
            self._take_type(event)
        return []

    def pass_time(self, status: Event | None, clock_us: int) -> list[Digest]:
        """Every event before `status` must have been taken. With None, the daemon does not answer."""
        self.problem = "; ".join(status["problems"]) or None if status else NO_ANSWER
        if status:
            self.station = cut(status["station"], STATION_BYTES)
            self.free_mb = status["disk"]["free_bytes"] // 1_000_000
        heard_until_us = status and status.get("state") != "not listening" and status["heard_until_us"]
        if hour := self.hours.get(floor_to(heard_until_us or clock_us, HOUR_US)):
            hour.problem = self.problem or hour.problem
        ended_us, self.clock_hour_us = self.clock_hour_us, floor_to(clock_us - DEAF_SETTLE_US, HOUR_US)
        if heard_until_us:
            return self._close(heard_until_us - SETTLE_US)
        if ended_us is not None and ended_us < self.clock_hour_us and ended_us != self.last_sent_us:
            self._at(ended_us)  # a deaf station still reports every hour
        return self._close(self.clock_hour_us)

    def _at(self, time_us: int) -> tuple[OpenHour, int]:
        start_us = floor_to(time_us, HOUR_US)
        if start_us not in self.hours:
            self.hours[start_us] = OpenHour()
        return self.hours[start_us], (time_us - start_us) // MINUTE_US

    def _take_bin(self, event: Event) -> None:
        hour, _ = self._at(event["start_us"])
        hour.effort_s += event["effort_s"]
        hour.masked_s += event["masked_s"]
        hour.noise_db.append(event["noise_db"])
        hour.position = self.position = _position(event) or self.position
        for group, seconds in event.get("audible_s", {}).items():
            hour.audible_s[group] = hour.audible_s.get(group, 0) + sum(seconds)

    def _take_type(self, event: Event) -> None:
        """A type is named for a whole bin, and gets the minutes of its trains there, or else of its group."""
        hour, first = self._at(floor_to(event["start_us"], BIN_US))
        label, group = event["label"], event.get("group") or GROUPS[0]
        in_bin = set(range(first, first + BIN_US // MINUTE_US))
        minutes = in_bin & hour.train_minutes.get(label, set()) or in_bin & hour.group_minutes.get(group, set())
        hour.type_minutes.setdefault(label, set()).update(minutes or {first})
        hour.type_groups[label] = group

    def _close(self, until_us: int) -> list[Digest]:
        digests = []
        for start_us in sorted(start_us for start_us in self.hours if start_us + HOUR_US <= until_us):
            hour, self.last_sent_us = self.hours.pop(start_us), start_us
            digests.append(self._digest(start_us, hour.position or self.position, self._summary(hour)))
        return digests

    def _summary(self, hour: OpenHour) -> Hour:
        problem = hour.problem or self.problem
        return Hour(
            effort_s=round(hour.effort_s),
            masked_s=round(hour.masked_s),
            noise_db=round(median(hour.noise_db)) if hour.noise_db else None,
            free_mb=self.free_mb,
            problem=problem and cut(problem),
            audible_minutes=[round(hour.audible_s.get(group, 0) / 60) for group in GROUPS],
            groups=[hour.presence(hour.group_minutes.get(group, set()), group) for group in GROUPS],
            types={
                label: hour.presence(minutes, hour.type_groups[label]) for label, minutes in hour.type_minutes.items()
            },
        )

    def _digest(self, time_us: int, position: tuple[int, int] | None, content: Hour | AlarmStep) -> Digest:
        self.number += 1
        return Digest(self.station, self.series, self.number, time_us // SECOND_US, position, content)


def _position(event: Event) -> tuple[int, int] | None:
    if event["latitude"] is None:
        return None
    return round(event["latitude"] * STEPS_PER_DEGREE), round(event["longitude"] * STEPS_PER_DEGREE)
