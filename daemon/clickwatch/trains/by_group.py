"""The default method: a tracker for each group of toothed whales, so that no train mixes two.

One click's look can mislead, and a dolphin's most of all: far off its beam, or as an echo, it may look like a whale's.
So a dolphin's train may take any click that fits it, bar a porpoise's, if enough of its clicks look like a dolphin's.
"""

import numpy as np

from clickwatch.groups.habits import HABITS
from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.counting import count_animals
from clickwatch.trains.ringing import Ringing
from clickwatch.trains.stream import COUNT_US, NO_ROWS, NO_TRAIN, AnimalCount, Present, Sorting
from clickwatch.trains.tracker import Tracker
from clickwatch.values.clicks import GROUP_CODES, GROUPS, NUISANCES, Clicks
from clickwatch.values.time import SECOND_US

DOLPHIN, NBHF, SNAPS = GROUP_CODES["dolphin"], GROUP_CODES["nbhf"], 1 + NUISANCES.index("snaps")
RINGING = 1 + len(GROUPS)  # a further value, used only here
# In a step of 3 s. Fewer clicks that look like no whale's are stray snaps, and more are a reef or a ship.
FEWEST_UNGROUPED, MOST_UNGROUPED = 3, 60
UNGROUPED_PER_DOLPHIN = 1.5  # but dolphins alone may give this many for each click that looks like theirs
SLOWEST_DOLPHIN_US = HABITS["dolphin"].longest_s * SECOND_US
LIKELY = 128  # a `likeness` of one in two; on a reef, most snaps that are given a group have less
OTHERS_PER_DOLPHIN = 3  # with more other clicks than this for each dolphin's, the two are taken to be unrelated
# A reef gives more snaps than this that have at most this `likeness` in all, as under one dolphin's click in 200 has.
REEF_SNAPS, SURE_SNAP = 20, 6


class TrackersByGroup:
    def __init__(self, settings: TrainSettings, present: Present | None) -> None:
        """Without `present`, a click that has no group may not have been judged at all."""
        self._settings, self._present = settings, present
        self._trackers: dict[str, Tracker] = {}
        self._ringing = Ringing()

    def sort(self, clicks: Clicks, until_us: int) -> list[Sorting]:
        if not len(clicks) and not self._trackers:
            return []
        codes, sortings = clicks.table["group"].copy(), []
        ringing, sources_us = self._ringing.find(clicks)
        if len(ringing):
            codes[ringing] = RINGING
            sortings.append(Sorting(ringing - len(clicks), np.full(len(ringing), NO_TRAIN), sources_us))
        sizes, taken_us = np.bincount(codes, minlength=RINGING).tolist(), NO_ROWS
        if not self._trackers and self._are_strays(clicks, sizes, until_us):
            return sortings
        starters = self._starters(clicks, codes, sizes)
        for code, group in enumerate(GROUPS, 1):
            if not (code == DOLPHIN or sizes[code] or group in self._trackers):
                continue
            rows = (_for_dolphins(clicks, codes, sizes, starters) if code == DOLPHIN else codes == code).nonzero()[0]
            if group not in self._trackers and starters[rows].any():
                self._trackers[group] = Tracker(self._settings, group, until_us)
            if tracker := self._trackers.get(group):
                sortings += tracker.sort(clicks, rows, starters[rows], taken_us, until_us)
                taken_us = tracker.taken_us if code == DOLPHIN else taken_us
                if not len(tracker.cues):
                    del self._trackers[group]
        return sortings

    finish = sort

    def _are_strays(self, clicks: Clicks, sizes: list[int], until_us: int) -> bool:
        """A quiet sea has a few snaps. Some look like a dolphin's, but a dolphin would have clicked again."""
        if self._present is None or not sizes[0] + sizes[DOLPHIN] == len(clicks) < FEWEST_UNGROUPED:
            return False
        return not sizes[DOLPHIN] or until_us - clicks.time_us[-1] > SLOWEST_DOLPHIN_US

    def _starters(self, clicks: Clicks, codes: np.ndarray, sizes: list[int]) -> np.ndarray:
        """Which clicks may start a track. A moderate number with no group may, which gives a sounder its train."""
        if self._present is None or sizes[0] <= max(MOST_UNGROUPED, UNGROUPED_PER_DOLPHIN * sizes[DOLPHIN]):
            return np.ones(len(codes), bool)
        doubtful = (clicks.table["nuisance"] > 0) & (clicks.table["likeness"].max(axis=1) < LIKELY)
        return (codes > 0) & ~doubtful

    def count(self, start_us: int, ignored: list[int]) -> list[AnimalCount]:
        groups = self._present(start_us, start_us + COUNT_US) if self._present and self._trackers else GROUPS
        counts: list[AnimalCount] = []
        for group in GROUPS:
            if group in self._trackers and group in groups:
                alone = not any(count.best for count in counts)
                counts.append(count_animals(self._trackers[group], start_us, ignored, self._present is not None, alone))
        return counts


def _for_dolphins(clicks: Clicks, codes: np.ndarray, sizes: list[int], starters: np.ndarray) -> np.ndarray:
    """Which clicks the dolphins' tracker is offered."""
    if len(codes) - sizes[DOLPHIN] > OTHERS_PER_DOLPHIN * sizes[DOLPHIN]:
        return (codes == DOLPHIN) | (starters & (codes == 0))
    offered = (codes != RINGING) & (codes != NBHF)
    if sizes[0] > REEF_SNAPS:
        snaps = (clicks.table["nuisance"] == SNAPS) & (clicks.table["likeness"].sum(axis=1) <= SURE_SNAP)
        if np.count_nonzero(snaps) > REEF_SNAPS:
            offered &= ~snaps
    return offered
