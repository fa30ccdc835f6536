"""The default method: a tracker for each group of toothed whales, so that no train mixes two."""

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.counting import count_animals
from clickwatch.trains.stream import COUNT_US, NO_TRAIN, AnimalCount, Present, Sorting
from clickwatch.trains.tracker import Tracker
from clickwatch.values.clicks import GROUPS, Clicks

DOLPHIN, UNTRACKED = 1 + GROUPS.index("dolphin"), 1 + len(GROUPS)  # values of a click's `group`; the second only here
MOST_UNGROUPED = 60  # in one step of 3 s; past that, clicks that look like no whale's are a reef's or a ship's


class TrackersByGroup:
    def __init__(self, settings: TrainSettings, present: Present | None) -> None:
        self._settings, self._present = settings, present
        self._trackers: dict[str, Tracker] = {}
        self._last_us = 0  # of the latest click that the detector did not flag as an echo

    def sort(self, clicks: Clicks, until_us: int) -> list[Sorting]:
        codes, flagged, sortings = clicks.table["group"].copy(), clicks.table["echo"], []
        ungrouped = codes == 0
        # A dolphin's clicks are the least distinctive, so its trains may take those with no group.
        crowded = self._present and np.count_nonzero(ungrouped) > MOST_UNGROUPED
        codes[ungrouped] = UNTRACKED if crowded else DOLPHIN
        if len(echoes := flagged.nonzero()[0]):
            codes[echoes] = UNTRACKED
            sources_us = np.maximum.accumulate(np.where(flagged, max(self._last_us, 1), clicks.time_us))
            sortings.append(Sorting(echoes - len(clicks), np.full(len(echoes), NO_TRAIN), sources_us[echoes]))
            self._last_us = int(sources_us[-1])
        elif len(clicks):
            self._last_us = int(clicks.time_us[-1])
        sizes = np.bincount(codes, minlength=UNTRACKED).tolist()
        for code, group in enumerate(GROUPS, 1):
            if sizes[code] and group not in self._trackers:
                self._trackers[group] = Tracker(self._settings, group, until_us)
            if tracker := self._trackers.get(group):
                sortings += tracker.sort(clicks, (codes == code).nonzero()[0], until_us)
                if not len(tracker.cues):
                    del self._trackers[group]
        return sortings

    finish = sort

    def count(self, start_us: int, ignored: list[int]) -> list[AnimalCount]:
        groups = self._present(start_us, start_us + COUNT_US) if self._present and self._trackers else GROUPS
        return [
            count_animals(self._trackers[group], start_us, ignored, detected=self._present is not None)
            for group in GROUPS
            if group in self._trackers and group in groups
        ]
