"""Encounters: runs of animals' trains with a long quiet before and after."""

from collections.abc import Callable

from clickwatch.bins.tally import count_of
from clickwatch.values.events import Event
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import PART_US, SETTLE_US

DECIDED_US = PART_US + SETTLE_US  # a train that began this long ago has been reported


class Encounters:
    def __init__(self, gap_s: float, place: Callable[[int], Event]) -> None:
        self._gap_us = round(gap_s * SECOND_US)
        self._place = place
        self.current: Event | None = None  # replaced and never changed, so that a checkpoint can hold it
        self._counts_before: list[Event] = []  # counts come sooner than the train that opens their encounter

    def add_train(self, start_us: int, end_us: int, click_count: int) -> list[Event]:
        events = []
        if self.current and start_us - self.current["end_us"] >= self._gap_us:
            events += self.close(truncated=False)
        if self.current:
            self.current = self.current | {
                "end_us": max(self.current["end_us"], end_us),
                "click_count": self.current["click_count"] + click_count,
            }
            return events
        highest = max(
            (count_of(count) for count in self._counts_before if count["end_us"] > start_us), default=(0, False)
        )
        self.current = {"topic": "encounter", "start_us": start_us, "end_us": end_us, "click_count": click_count}
        self.current |= self._place(start_us)
        self._set_count(highest)
        return [*events, self.current | {"end_us": None, "final": False, "truncated": False}]

    def add_count(self, animals: Event) -> None:
        since_us = animals["start_us"] - DECIDED_US
        self._counts_before = [*(count for count in self._counts_before if count["end_us"] > since_us), animals]
        if self.current:
            self._set_count(max((self.current["max_animals"], self.current["at_least"]), count_of(animals)))

    def pass_time(self, now_us: int, listening: bool) -> list[Event]:
        if self.current and now_us >= self.current["end_us"] + self._gap_us + (DECIDED_US if listening else 0):
            return self.close(truncated=not listening)
        return []

    def close(self, truncated: bool) -> list[Event]:
        closed, self.current = self.current, None
        return [closed | {"final": True, "truncated": truncated}] if closed else []

    def _set_count(self, count: tuple[int, bool]) -> None:
        assert self.current
        self.current = self.current | {"max_animals": count[0], "at_least": count[1]}
