"""Five-minute bins while they are open: what was heard in each, and how well."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from clickwatch.groups.reasons import NO_SIGN, reasons
from clickwatch.settings.bins import BinSettings
from clickwatch.settings.calibration import CalibrationSettings
from clickwatch.values.clicks import Clicks, join_records
from clickwatch.values.events.sounds import AnimalsEvent, BinEvent, DetectionEvent
from clickwatch.values.events.survey import Place
from clickwatch.values.time import BIN_US, MINUTE_US, SECOND_US, floor_to
from clickwatch.values.trains import Train

# Memory stays bounded in a storm: past this many clicks, typing gets only a few of each second's.
WHOLE_CLICKS, THEN_PER_S = 70_000, 100
NO_PLACE = Place(latitude=None, longitude=None, course_deg=None)


@dataclass
class Tally:
    start_us: int
    end_us: int
    frames: list[np.ndarray] = field(default_factory=list)
    trains: list[Train] = field(default_factory=list)
    detections: list[DetectionEvent] = field(default_factory=list)  # the final ones, and those that may become so
    machine_clicks: Counter[str] = field(default_factory=Counter)  # in trains, by the kind of machine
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

    @property
    def noise_reason(self) -> str:
        """Why most of its other clicks are noise. A machine counts double, for its echoes, which are in no train."""
        table = join_records([part.table for part in self._clicks])
        by_look = reasons(table, {detection["group"] for detection in self.detections})
        return (by_look | self.machine_clicks + self.machine_clicks or Counter([NO_SIGN])).most_common(1)[0][0]

    def add_detection(self, detection: DetectionEvent) -> None:
        """It replaces the provisional one of its group and minute."""
        key = detection["group"], detection["start_us"] // MINUTE_US
        self.detections = [each for each in self.detections if (each["group"], each["start_us"] // MINUTE_US) != key]
        if not detection["retracted"]:
            self.detections.append(detection)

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

    def add_count(self, animals: AnimalsEvent) -> None:
        self.max_animals, self.at_least = max((self.max_animals, self.at_least), count_of(animals))

    def clicks(self) -> Clicks:
        return Clicks.join(self._clicks)

    def event(self, settings: BinSettings, calibration: CalibrationSettings) -> BinEvent:
        """`Audibility` has yet to say how much of it was masked."""
        frames = join_records(self.frames)
        heard_us = frames["end_us"].clip(max=self.end_us) - frames["start_us"].clip(min=self.start_us)
        thresholds = np.sort(frames["threshold_db"])
        above_reference = None
        if calibration.calibrated:
            above_reference = int(np.sum(np.concatenate([[], *self._levels_db]) >= settings.reference_level_db))
        return {
            "topic": "bin",
            "start_us": self.start_us,
            "end_us": self.end_us,
            "effort_s": int(heard_us.sum()) / SECOND_US,
            "masked_s": 0.0,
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
            **NO_PLACE,
        }


class OpenBins:
    """One bin, and a second while the first waits for its last trains."""

    def __init__(self, settings: BinSettings, calibration: CalibrationSettings) -> None:
        self._settings, self._calibration, self.closed_until_us = settings, calibration, 0
        self.tallies: list[Tally] = []

    def add_frames(self, frames: np.ndarray) -> None:
        """A bin opens with its first audio. After a clean stop, the rest of that bin is a bin of its own."""
        start_us, end_us = max(int(frames["start_us"][0]), self.closed_until_us), int(frames["end_us"][-1])
        while start_us < end_us:
            tally = self.at(start_us)
            if tally is None:
                edge = floor_to(start_us, BIN_US)
                tally = Tally(max(edge, self.closed_until_us), edge + BIN_US)
                self.tallies.append(tally)
            whole = tally.start_us <= frames["start_us"][0] and end_us <= tally.end_us
            tally.frames.append(
                frames if whole else frames[(frames["end_us"] > tally.start_us) & (frames["start_us"] < tally.end_us)]
            )
            start_us = tally.end_us

    def at(self, time_us: int) -> Tally | None:
        for tally in self.tallies:
            if tally.start_us <= time_us < tally.end_us:
                return tally
        return None

    def close_first(self, heard_until_us: int) -> tuple[Tally, BinEvent]:
        tally = self.tallies.pop(0)
        self.closed_until_us = min(tally.end_us, heard_until_us)
        return tally, tally.event(self._settings, self._calibration)


def count_of(animals: AnimalsEvent) -> tuple[int, bool]:
    """Ordered so that "at least 5" is more than "5"."""
    return animals["count"], animals["at_least"]
