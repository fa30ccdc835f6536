"""Events: the maps that are stored and published."""

from typing import Any

EVENT_VERSION = 1
UNKNOWN, NOISE = "unknown", "noise"

# Holds "topic" and plain Python values only. The store adds seq, topic_seq, station and version.
Event = dict[str, Any]


def type_topic(label: str) -> str:
    return f"type.{label}."
