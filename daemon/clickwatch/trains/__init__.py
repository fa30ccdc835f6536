"""Click group separation: which clicks came from one animal, and how many animals there are."""

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.hamilton import Hamilton
from clickwatch.trains.stream import Separator


def separator(settings: TrainSettings) -> Separator:
    return Separator(settings, Hamilton)
