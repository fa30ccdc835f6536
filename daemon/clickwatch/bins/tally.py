"""One five-minute bin while it is open: what was heard in it, and how well."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from clickwatch.settings.bins import BinSettings
from clickwatch.settings.calibration import CalibrationSettings
from clickwatch.values.clicks import Clicks, join_records
from clickwatch.values.events import Event
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import Train

# Memory stays bounded in a storm: past this many clicks, typing gets only a few of each second's.
WHOLE_CLICKS, THEN_PER_S = 70_000, 100
DEAF_DBFS = -20  # a threshold this near full scale masks, whatever the calibration might be


@dataclass
class Tally:
    start_us: int
    end_us: int
    frames: list[np.ndarray] = field(default_factory=list)
    trains: list[Train] = field(default_factory=list)
    click_count: int = 0
    typed_count: int = 0
    max_animals: int = 0
    at_least: bool = False
    _clicks: list[Clicks] = field(default_factory=list)
    _levels_db: list[np.ndarray] = field(default_factory=list)

    @property
    def middle_us(self) -> int:
        """Of the time heard."""
        return (int(self.frames[0]["start_us"][0]) + int(self.frames[-1]["end_us"][-1])) // 2

    def add_clicks(self, clicks: Clicks) -> None:
        """One second's."""
        self.click_count += len(clicks)
        self._levels_db.append(clicks.table["level_db"].copy())
        if self.typed_count >= WHOLE_CLICKS:
            clicks = clicks[np.arange(min(len(clicks), THEN_PER_S))]  # a copy, which lets the rest go
        self._clicks.append(clicks)
        self.typed_count += len(clicks)

    def add_train(self, train: Train) -> None:
        if self.typed_count < WHOLE_CLICKS:  # so all its clicks were kept
            self.trains.append(train)

    def add_count(self, animals: Event) -> None:
        self.max_animals, self.at_least = max((self.max_animals, self.at_least), count_of(animals))

    def clicks(self, since_us: int = 0) -> Clicks:
        first = bisect_left(self._clicks, since_us, key=lambda part: part.time_us[-1])
        joined = Clicks.join(self._clicks[first:])
        if first == 0 and len(joined):
            self._clicks = [joined]
        return joined.between(since_us, self.end_us)

    def event(self, settings: BinSettings, calibration: CalibrationSettings) -> Event:
        frames = join_records(self.frames)
        heard_us = frames["end_us"].clip(max=self.end_us) - frames["start_us"].clip(min=self.start_us)
        thresholds = np.sort(frames["threshold_db"])
        above_reference = None
        if calibration.calibrated:
            audible_db = settings.reference_level_db + 0.01  # a trigger set at that very level is not masking
            above_reference = int(np.sum(np.concatenate([[], *self._levels_db]) >= settings.reference_level_db))
        else:
            audible_db = min(thresholds[len(frames) // 10] + settings.masking_rise_db, DEAF_DBFS)
        masked = (frames["threshold_db"] > audible_db) | (frames["thinned"] > 0) | frames["impaired"]
        return {
            "topic": "bin",
            "start_us": self.start_us,
            "end_us": self.end_us,
            "effort_s": int(heard_us.sum()) / SECOND_US,
            "masked_s": int(heard_us[masked].sum()) / SECOND_US,
            "click_count": self.click_count,
            "thinned_count": int(frames["thinned"][frames["start_us"] >= self.start_us].sum()),
            "typed_count": self.typed_count,
            "reference_count": above_reference,
            "reference_level_db": settings.reference_level_db if calibration.calibrated else None,
            "noise_db": round(float(np.sort(frames["noise_db"])[len(frames) // 2]), 2),
            "threshold_db": round(float(thresholds[len(frames) // 2]), 2),
            "level_reference": calibration.level_reference,
            "max_animals": self.max_animals,
            "at_least": self.at_least,
        }


def count_of(animals: Event) -> tuple[int, bool]:
    """Ordered so that "at least 5" is more than "5"."""
    return animals["count"], bool(animals.get("at_least"))
