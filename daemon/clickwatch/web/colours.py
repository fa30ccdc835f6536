"""Which colour each click type gets."""

import re
import zlib
from collections.abc import Iterable

TYPE_COLOURS = 7  # in theme.css


class TypeColours:
    """A label's colour follows from its text, or is the next that is free. It holds for all stations, and for good."""

    def __init__(self) -> None:
        self._given: dict[str, int] = {}

    def of(self, labels: Iterable[str]) -> dict[str, int]:
        return {label: self._colour(label) for label in sorted(labels)}

    def _colour(self, label: str) -> int:
        if label not in self._given:
            stem = re.sub(r"\d+$", "", label)  # T1, T2, ... then take colours in turn, and never compete
            first = zlib.crc32(stem.encode()) + int(label[len(stem) :] or 0)
            choices = [(first + step) % TYPE_COLOURS for step in range(TYPE_COLOURS)]
            self._given[label] = min(choices, key=list(self._given.values()).count)
        return self._given[label]
