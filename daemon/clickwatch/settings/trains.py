"""Click group separation."""

from clickwatch.settings.section import Section


class TrainSettings(Section):
    pass
