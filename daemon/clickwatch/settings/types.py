"""Clustering, naming and discovery of click types."""

from clickwatch.settings.section import Section


class TypeSettings(Section):
    pass
