"""The default method: a tracker for each group of toothed whales, so that no train mixes two."""

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.counting import count_animals
from clickwatch.trains.ringing import Ringing
from clickwatch.trains.stream import COUNT_US, NO_TRAIN, AnimalCount, Present, Sorting
from clickwatch.trains.tracker import Tracker
from clickwatch.values.clicks import GROUPS, Clicks

DOLPHIN, UNTRACKED = 1 + GROUPS.index("dolphin"), 1 + len(GROUPS)  # values of a click's `group`; the second only here
# Clicks that look like no whale's, in a step of 3 s. Fewer are stray snaps, and more are a reef or a ship.
FEWEST_UNGROUPED, MOST_UNGROUPED = 3, 60


class TrackersByGroup:
    def __init__(self, settings: TrainSettings, present: Present | None) -> None:
        self._settings, self._present = settings, present
        self._trackers: dict[str, Tracker] = {}
        self._ringing = Ringing()

    def _worth_tracking(self, ungrouped: int) -> bool:
        """Without `present`, a click with no group may not have been judged at all."""
        least = 0 if "dolphin" in self._trackers else FEWEST_UNGROUPED
        return self._present is None or least <= ungrouped <= MOST_UNGROUPED

    def sort(self, clicks: Clicks, until_us: int) -> list[Sorting]:
        codes, sortings = clicks.table["group"].copy(), []
        ungrouped = codes == 0
        # A dolphin's clicks are the least distinctive, so its trains may take those with no group.
        codes[ungrouped] = DOLPHIN if self._worth_tracking(int(np.count_nonzero(ungrouped))) else UNTRACKED
        echoes, sources_us = self._ringing.find(clicks)
        if len(echoes):
            codes[echoes] = UNTRACKED
            sortings.append(Sorting(echoes - len(clicks), np.full(len(echoes), NO_TRAIN), sources_us))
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
