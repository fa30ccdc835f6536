"""Click group separation: which clicks came from one animal, and how many animals there are."""

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.by_group import TrackersByGroup
from clickwatch.trains.hamilton import Hamilton
from clickwatch.trains.stream import IsNoise, Present, Separator
from clickwatch.values.clicks import Clicks
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import MEMORY_US, Separated, Train


def separator(settings: TrainSettings, is_noise: IsNoise | None = None, present: Present | None = None) -> Separator:
    """Without `present`, the clicks' groups may be unknown, and every train that is not noise is counted."""
    if settings.method == "tracker":
        return Separator(settings, lambda: TrackersByGroup(settings, present), is_noise)
    return Separator(settings, lambda: Hamilton(settings), is_noise)


def separate(clicks: Clicks, settings: TrainSettings, present: Present | None = None) -> Separated:
    """All the trains and counts of a finished recording, as the stream would have given them."""
    stage, steps = separator(settings, present=present), []
    seconds = np.unique(clicks.time_us // SECOND_US)
    # Long after the last click nothing is left to give out, so silences can be skipped.
    for second in np.unique(seconds[:, None] + np.arange(MEMORY_US // SECOND_US)).tolist():
        if second <= seconds[-1]:
            until_us = (second + 1) * SECOND_US
            steps.append(stage.step(clicks.between(until_us - SECOND_US, until_us), until_us))
    steps.append(stage.flush())
    trains = [train for step in steps for train in step.trains]
    counts = [count for step in steps for count in step.counts]
    return Separated(trains, counts, np.concatenate([step.echoes_us for step in steps]))


def whole_trains(separated: Separated) -> list[list[Train]]:
    """The parts of each train."""
    parts: dict[int, list[Train]] = {}
    for train in separated.trains:
        parts.setdefault(train.id, []).append(train)
    return [parts[train_id] for train_id in sorted(parts)]


def highest_count(separated: Separated) -> tuple[int, bool]:
    """The most animals at one time, and whether there may have been more than can be told apart."""
    counts = separated.counts
    return max((event["count"] for event in counts), default=0), any(event["at_least"] for event in counts)
