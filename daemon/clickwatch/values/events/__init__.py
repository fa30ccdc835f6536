"""Events: the maps that are stored and published. Each topic has a typed record in a module of this package.

A record's docstring and the meanings of its fields become the reference in docs/events.md.
"""

# ruff: noqa: F401 (importing a module registers its topics)
from clickwatch.values.events import alarm, edits, sounds, station, survey, types
from clickwatch.values.events.registry import EVENT_VERSION, TOPICS, Event, time_of_event, topics_with, topics_without
from clickwatch.values.events.types import NOISE, UNKNOWN, type_topic
