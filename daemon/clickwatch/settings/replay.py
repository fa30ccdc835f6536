"""Reading recorders' files."""

from clickwatch.settings.section import Section


class ReplaySettings(Section):
    pass
