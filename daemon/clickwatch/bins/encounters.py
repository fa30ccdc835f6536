"""Encounters: runs of animals' trains with a long quiet before and after."""

from clickwatch.bins.tally import count_of
from clickwatch.values.events.sounds import AnimalsEvent, EncounterEvent, TrainEvent
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import PART_US, SETTLE_US

DECIDED_US = PART_US + SETTLE_US  # a train that began this long ago has been reported


class Encounters:
    def __init__(self, gap_s: float) -> None:
        self._gap_us = round(gap_s * SECOND_US)
        self.current: EncounterEvent | None = None  # replaced and never changed, so that a checkpoint can hold it
        self._recent: list[AnimalsEvent] = []  # counts come sooner than the train that opens their encounter

    def add_train(self, train: TrainEvent) -> list[EncounterEvent]:
        start_us, end_us, click_count = train["start_us"], train["end_us"], len(train["click_times_us"])
        if self.current and start_us - self._last_click_us < self._gap_us:
            click_count += self.current["click_count"]
            self.current = self.current | {"end_us": max(self._last_click_us, end_us), "click_count": click_count}
            return []
        closed = self.close(truncated=False)
        most, at_least = max((count_of(each) for each in self._recent if each["end_us"] > start_us), default=(0, False))
        self.current = EncounterEvent(
            topic="encounter",
            start_us=start_us,
            end_us=end_us,
            click_count=click_count,
            max_animals=most,
            at_least=at_least,
            final=False,
            truncated=False,
            latitude=train["latitude"],
            longitude=train["longitude"],
            course_deg=train["course_deg"],
        )
        return [*closed, self.current | {"end_us": None}]

    def add_count(self, animals: AnimalsEvent) -> None:
        since_us = animals["start_us"] - DECIDED_US
        self._recent = [*(count for count in self._recent if count["end_us"] > since_us), animals]
        if self.current:
            most, at_least = max((self.current["max_animals"], self.current["at_least"]), count_of(animals))
            self.current = self.current | {"max_animals": most, "at_least": at_least}

    def pass_time(self, now_us: int, listening: bool) -> list[EncounterEvent]:
        if self.current and now_us >= self._last_click_us + self._gap_us + (DECIDED_US if listening else 0):
            return self.close(truncated=not listening)
        return []

    def close(self, truncated: bool) -> list[EncounterEvent]:
        closed, self.current = self.current, None
        return [closed | {"final": True, "truncated": truncated}] if closed else []

    @property
    def _last_click_us(self) -> int:
        return (self.current and self.current["end_us"]) or 0
