"""The recent clicks of one group, tested as they come."""

from math import inf, log

import numpy as np

from clickwatch.groups.cues import ALIKE_PITCH, LIKELY, SURE
from clickwatch.groups.echoes import possible
from clickwatch.groups.evidence import IsKnown, weigh
from clickwatch.groups.habits import HABITS
from clickwatch.groups.recent import RecentCues
from clickwatch.settings.detector import MAIN_HZ
from clickwatch.values.click_times import NONE, Times, are_among, union, without
from clickwatch.values.clicks import GROUPS, join_records
from clickwatch.values.events.sounds import DetectionEvent
from clickwatch.values.time import SECOND_US, floor_to

NEAR_US = 10 * SECOND_US  # a group is taken to be present this long before and after the clicks that show it
REST_US = 3 * SECOND_US  # a group that has shown is not tested again in the same cell of this grid
# Nor is one whose window is long and crowded with others' clicks: one second more seldom changes the answer.
LONG_WINDOW_US, CROWD = 5 * REST_US, 300
SURE_IN_CROWD = 2  # with fewer sure clicks than this there, a group that must have the look cannot show
# The grid is coarser for a group that this many clicks show up to the last second. So it is in a school of dolphins for
# sperm whales that have no low click, since a dolphin's from off its beam look like theirs but are not as low.
LONG_REST_US, PLENTY, LOW_PITCH = 2 * REST_US, 20, log(MAIN_HZ[0])


class Watch:
    """One group's recent clicks, and what they showed."""

    def __init__(self, group: str, recent: RecentCues) -> None:
        self.group, self._habits = group, HABITS[group]
        self._recent, self._row = recent, GROUPS.index(group)
        self._window_us = round(self._habits.window_s * SECOND_US)
        self._possible_us = self._rests_until_us = self._shows_until_us = -inf
        self._has_untested = False
        self.shown, self.machines, self.in_trains = Times(), Times(), Times()
        self.reason = ""  # what the latest machine was
        self.announced: dict[int, DetectionEvent] = {}  # by the start of each open minute

    def wake(self, last_us: int) -> None:
        """Some of the clicks up to this time may be the group's."""
        self._possible_us, self._has_untested = last_us, True

    def is_due(self, now_us: int, last: bool) -> bool:
        """It needs a click that may be its own, and is recent or has not been tested."""
        is_new = self._has_untested or self._possible_us >= now_us - REST_US
        return is_new and (last or now_us > self._rests_until_us)

    def test(self, now_us: int, is_known: IsKnown, showing: set[str]) -> np.ndarray | None:
        """The clicks that show the group now, if any do, beside the groups that are `showing`."""
        cues, self._has_untested = self._recent.between(self._row, now_us - self._window_us, now_us), False
        is_crowded = self._window_us >= LONG_WINDOW_US and len(cues) - _count(cues, LIKELY) > CROWD
        if is_crowded and self._habits.needs_look and _count(cues, SURE) < SURE_IN_CROWD:
            self._rest(now_us, long=False)
            return None
        # A sperm whale's creak has a dolphin's rhythm, so beside one a dolphin must also have the look.
        if self.group == "dolphin" and "sperm" in showing:
            cues = join_records([cues])  # a copy
            cues["chance"] *= cues["chance"] >= LIKELY
        finding = weigh(cues, self._habits, now_us, is_known, among_dolphins="dolphin" in showing)
        for reason, times_us in finding.machines:
            self.reason = reason
            self.machines.add(times_us)
        if (shown_us := finding.animal_us) is not None:
            self.shown.add(shown_us)
            is_steady = len(shown_us) >= PLENTY and now_us - shown_us[-1] < SECOND_US
            self._rest(now_us, long=is_steady and not finding.machines)
            self._shows_until_us = max(now_us + REST_US, self._rests_until_us + SECOND_US)
        elif is_crowded:
            self._rest(now_us, long=self.group == "sperm" and "dolphin" in showing and not _has_low_click(cues))
        return shown_us

    def _rest(self, now_us: int, long: bool) -> None:
        grid_us = LONG_REST_US if long else REST_US
        self._rests_until_us = floor_to(now_us - 1, grid_us) + grid_us

    def is_showing(self, now_us: int) -> bool:
        return now_us <= self._shows_until_us

    def is_near(self, start_us: int, end_us: int) -> bool:
        parts, first_us, stop_us = self.shown.parts, start_us - NEAR_US, end_us + NEAR_US
        return bool(parts) and any(part[0] < stop_us and first_us <= part[-1] for part in reversed(parts))

    def clicks(self, start_us: int, end_us: int, echoes_us: np.ndarray = NONE) -> np.ndarray:
        """The times of the group's clicks: those that showed it, those in its trains, and the likely ones beside."""
        cues = possible(self._recent.between(self._row, start_us, end_us), self._habits)
        shown_us, is_likely = self.shown.between(start_us, end_us), cues["chance"] >= LIKELY
        if self._habits.has_pulses and len(pitches := cues["pitch"][are_among(cues["time_us"], shown_us)]):
            # Dolphins' far clicks look like a sperm whale's too, but are mostly higher than those that showed it.
            is_likely &= cues["pitch"] < pitches.max() + ALIKE_PITCH
        likely_us = cues["time_us"][is_likely]
        near = np.zeros(len(likely_us), bool)
        for part in self.shown.parts:
            near[slice(*likely_us.searchsorted((part[0] - self._window_us, part[-1] + self._window_us)))] = True
        likely_us = without(likely_us[near], self.machines.between(start_us, end_us))
        times_us = without(union([likely_us, shown_us, self.in_trains.between(start_us, end_us)]), echoes_us)
        # A train may hold another pulse of the same click.
        return times_us[np.diff(times_us, prepend=-np.inf) >= self._habits.repeat_s * SECOND_US]

    def forget(self, before_us: int) -> None:
        for times in (self.shown, self.machines, self.in_trains):
            times.forget(before_us)


def _count(cues: np.ndarray, least_chance: float) -> int:
    return int(np.count_nonzero(cues["chance"] >= least_chance))


def _has_low_click(cues: np.ndarray) -> bool:
    return bool(np.count_nonzero((cues["pitch"] < LOW_PITCH) & (cues["chance"] >= LIKELY)))
