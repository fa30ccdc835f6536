"""What click group separation gives to the stages after it."""

from dataclasses import dataclass, field

import numpy as np

from clickwatch.values.clicks import Clicks
from clickwatch.values.events.sounds import AnimalsEvent
from clickwatch.values.time import SECOND_US

PART_US = 15 * SECOND_US  # long trains are cut on this UTC grid, so no part crosses a bin's edge
SETTLE_US = 4 * SECOND_US  # this long after a grid line, all before it has been given out
MEMORY_US = 30 * SECOND_US  # a run started this long before a bin finds the same trains and counts in it


@dataclass(frozen=True)
class Train:
    """One source's run of clicks, or one part of a long run."""

    id: int  # the time of the first part's first click
    clicks: Clicks
    ici_s: float
    machine: bool = False  # an echosounder or the like: never counted as an animal
    buzzes: list[list[int]] = field(default_factory=list)  # the times of each one's first and last click
    tracked: bool = False  # it has a steady bearing and is no noise, so it joins a bearing track
    group: str | None = None  # the group of toothed whales, if that is known
    echo_times_us: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # echoes of its clicks

    @property
    def start_us(self) -> int:
        return int(self.clicks.time_us[0])

    @property
    def end_us(self) -> int:
        return int(self.clicks.time_us[-1])


@dataclass
class Separated:
    trains: list[Train] = field(default_factory=list)
    counts: list[AnimalsEvent] = field(default_factory=list)  # none crosses the PART_US grid
    echoes_us: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # all echoes among the clicks counted
