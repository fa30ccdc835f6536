"""Who is clicking at this moment, and how many."""

from typing import Any

from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.values.time import SECOND_US

COUNT_STANDS_US = 12 * SECOND_US  # counts come every few seconds, a few seconds late
NAME_STANDS_US = 22 * SECOND_US  # a train that goes on is reported every 15 s, a few seconds late


class Clicking:
    def __init__(self) -> None:
        self._last_us: dict[tuple[str | None, str | None], int] = {}  # the latest click, by group and label
        self._named_in_us: dict[str, int] = {}  # the latest bin of each label
        self._clicked_us = 0
        self._animals: Event | None = None

    def take(self, event: Event) -> None:
        topic, group, label = event["topic"], event.get("group"), event.get("label")
        if topic == "clicks":
            self._clicked_us = event["time_us"][-1]
        elif topic == "animals":
            self._animals = event
        elif event.get("retracted"):
            self._last_us = {
                key: at for key, at in self._last_us.items() if key[1] != label or group not in (None, key[0])
            }
        elif topic in ("detection", "train") and (group or label) and label != NOISE:
            self._last_us[group, label] = event["end_us"]
        elif topic.startswith("type.") and label and label != NOISE and not event["final"]:
            # These cover the whole bin so far. Only the first of them shows that the type was clicking just then.
            if self._named_in_us.get(label) != event["start_us"]:
                self._last_us[group, label] = self._clicked_us
            self._named_in_us[label] = event["start_us"]

    def summary(self, now_us: int) -> dict[str, Any]:
        animals = self._animals
        if animals and not (animals["count"] and abs(now_us - animals["end_us"]) < COUNT_STANDS_US):
            animals = None
        recent = self._since(now_us, NAME_STANDS_US)
        detected = {group: 1 for group, _ in self._since(now_us, COUNT_STANDS_US)}  # a short pass is never counted
        counts = detected | (animals.get("groups") or {None: animals["count"]} if animals else {})
        shown: dict[tuple[str | None, str | None], None] = {}
        for group, count in counts.items():
            named = [each for each in recent if each[1] not in (None, UNKNOWN) and group in (None, each[0])]
            shown |= dict.fromkeys(named[:count] or ([(group, None)] if group else []))  # one animal is of one type
        return {
            "animals": animals,
            "clicking": [{"group": group, "label": label} for group, label in sorted(shown, key=str)],
            "labels_now": [label for _, label in self._since(now_us, NAME_STANDS_US) if label],
        }

    def _since(self, now_us: int, age_us: int) -> list[tuple[str | None, str | None]]:
        """Latest first."""
        by_time = sorted(self._last_us.items(), key=lambda each: -each[1])
        return [key for key, last_us in by_time if abs(now_us - last_us) < age_us]
