"""Encounters: for each group, a run of detections with a long quiet before and after."""

from clickwatch.values.clicks import GROUPS
from clickwatch.values.events.sounds import AnimalsEvent, DetectionEvent, EncounterEvent
from clickwatch.values.events.survey import Place
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import PART_US

DECIDED_US = PART_US  # a click this old that shows a group has been reported


class Encounters:
    def __init__(self, gap_s: float) -> None:
        self._gap_us = round(gap_s * SECOND_US)
        # Each is replaced and never changed, so that a checkpoint can hold it. Only final detections add to its clicks.
        self.current: dict[str, EncounterEvent] = {}
        self._provisional = dict.fromkeys(GROUPS, 0)  # detections that are not yet final or retracted
        self._recent: list[AnimalsEvent] = []  # counts can come sooner than the detection that opens their encounter

    def restore(self, encounters: list[EncounterEvent]) -> None:
        """After the open bin's detections have been added again."""
        self.current = {group: encounter for group, encounter in self.current.items() if self._provisional[group]}
        self.current |= {encounter["group"]: encounter for encounter in encounters}

    def add_detection(self, detection: DetectionEvent, place: Place) -> list[EncounterEvent]:
        group = detection["group"]
        if not detection["final"] and not detection["retracted"]:
            opened = [] if self._continues(detection) else self._close(group, False) + self._open(detection, place)
            self._provisional[group] += 1
            return opened
        self._provisional[group] -= 1
        encounter = self.current[group]
        if detection["final"]:
            click_count = encounter["click_count"] + detection["click_count"]
            self.current[group] = encounter | {"end_us": detection["end_us"], "click_count": click_count}
        elif not encounter["click_count"] and not self._provisional[group]:
            return [closed | {"retracted": True} for closed in self._close(group, truncated=False)]
        return []

    def add_count(self, animals: AnimalsEvent) -> None:
        since_us = animals["start_us"] - DECIDED_US
        self._recent = [*(count for count in self._recent if count["end_us"] > since_us), animals]
        for group in self.current:
            self._count(group, animals)

    def pass_time(self, now_us: int, listening: bool) -> list[EncounterEvent]:
        quiet_since_us = now_us - self._gap_us - (DECIDED_US if listening else 0)
        ended = [group for group in self.current if self._quiet_by(group, quiet_since_us)]
        return [closed for group in ended for closed in self._close(group, truncated=not listening)]

    def finish(self) -> list[EncounterEvent]:
        return [closed for group in list(self.current) for closed in self._close(group, truncated=True)]

    def _continues(self, detection: DetectionEvent) -> bool:
        group = detection["group"]
        return group in self.current and not self._quiet_by(group, detection["start_us"] - self._gap_us)

    def _quiet_by(self, group: str, time_us: int) -> bool:
        return not self._provisional[group] and (self.current[group]["end_us"] or 0) <= time_us

    def _open(self, detection: DetectionEvent, place: Place) -> list[EncounterEvent]:
        group = detection["group"]
        self.current[group] = EncounterEvent(
            topic="encounter",
            group=group,
            start_us=detection["start_us"],
            end_us=detection["end_us"],
            click_count=0,
            max_animals=1,
            at_least=False,
            final=False,
            truncated=False,
            **place,
        )
        for animals in self._recent:
            if animals["end_us"] > detection["start_us"]:
                self._count(group, animals)
        return [self.current[group] | {"end_us": None, "click_count": detection["click_count"]}]

    def _count(self, group: str, animals: AnimalsEvent) -> None:
        count = animals["groups"].get(group, 0) if "groups" in animals else animals["count"]
        encounter = self.current[group]
        most, at_least = max(
            (encounter["max_animals"], encounter["at_least"]), (count, count > 0 and animals["at_least"])
        )
        self.current[group] = encounter | {"max_animals": most, "at_least": at_least}

    def _close(self, group: str, truncated: bool) -> list[EncounterEvent]:
        closed = self.current.pop(group, None)
        return [closed | {"final": True, "truncated": truncated}] if closed else []
