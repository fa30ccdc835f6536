"""The part of a store that is asked for."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cache, partial
from typing import Self

from clickwatch.store.in_time import events_in_time
from clickwatch.store.labels import LABEL_TOPICS, Labels
from clickwatch.store.library_file import parse_library
from clickwatch.store.reader import StoreReader
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, Event
from clickwatch.values.time import floor_to, format_time

EARLIEST, LATEST = -(2**62), 2**62  # far enough from the ends of int64 to be rounded to any grid


class Selection:
    """A time range and some labels, in the store as it was when this was made. No labels means all of them."""

    def __init__(
        self, reader: StoreReader, start_us: int | None = None, end_us: int | None = None, types: Iterable[str] = ()
    ) -> None:
        self.reader = reader
        self.start_us = EARLIEST if start_us is None else start_us
        self.end_us = LATEST if end_us is None else end_us
        if self.start_us > self.end_us:
            raise InputError(f"the start, {format_time(self.start_us)}, is after the end, {format_time(self.end_us)}")
        self.types = sorted(set(types))
        self.last_bin = reader.latest("bin")  # first, so that a growing store has given it a seq up to `last_seq`
        self.last_seq = reader.last_seq()
        self.topics = list(reader.topics())
        self.labels = Labels(reader.events(LABEL_TOPICS, until=self.last_seq))
        self._species = cache(partial(_library_species, reader))  # read when first needed, and shared with copies

    @property
    def known_labels(self) -> list[str]:
        """All that were heard, given by an amendment, or listened for with the latest library."""
        stored = {topic[len("type.") : -1] for topic in self.topics if topic.startswith("type.")}
        return sorted(stored | self.labels.mentioned | set(self._species()))

    @property
    def animal_labels(self) -> list[str]:
        return [label for label in self.known_labels if label != NOISE]

    @property
    def sought_labels(self) -> list[str]:
        """Those asked for whose absence means something: nothing ever listened for a label that the store lacks."""
        return list(filter(self.wants, self.animal_labels))

    def species(self, label: str) -> str | None:
        return self.labels.species(label) or self._species().get(label)

    def cautions(self, labels: Iterable[str] = ()) -> list[str]:
        """Why there may be less here than the user expects."""
        notes, known = [], self.known_labels
        if strangers := [label for label in (*self.types, *labels) if label not in known]:
            notes.append(f"The store has no type {', '.join(strangers)}; it has {', '.join(known) or 'none'}.")
        if (self.start_us, self.end_us) != (EARLIEST, LATEST):
            heard = self.reader.heard()
            if self.start_us == self.end_us:
                notes.append("The range is empty, as its end is left out; a day ends at the next day's date.")
            elif heard and not self.overlaps(heard[0][0], heard[-1][1]):
                whole = f"{format_time(heard[0][0])} to {format_time(heard[-1][1])}"
                notes.append(f"Nothing was listened to in this range; the store runs from {whole}.")
        kept_us = self.reader.clicks_kept_from_us()
        if kept_us is not None and kept_us > self.start_us:
            notes.append(f"Clicks and trains before {format_time(kept_us)} were dropped for space; the rest remains.")
        return notes

    def wants(self, label: str | None) -> bool:
        return not self.types or label in self.types

    def overlaps(self, start_us: int, end_us: int | None) -> bool:
        """A null end is still to come."""
        return start_us < self.end_us and (end_us is None or end_us > self.start_us or start_us >= self.start_us)

    def everything(self, start_us: int = EARLIEST, end_us: int = LATEST) -> Self:
        """Every type, in another range of the same store."""
        other = copy(self)
        other.start_us, other.end_us, other.types = start_us, end_us, []
        return other

    def widened(self, grid_us: int) -> Self:
        """Every type, in the whole cells of this grid that the range touches."""
        return self.everything(floor_to(self.start_us, grid_us), -floor_to(-self.end_us, grid_us))

    def events(self, *prefixes: str) -> Iterator[Event]:
        """Those that start in the range, by time, whatever their label."""
        topics = [topic for topic in self.topics if topic.startswith(prefixes)]
        return events_in_time(self.reader.folder, topics, self.start_us, self.end_us, self.last_seq)


def _library_species(reader: StoreReader) -> dict[str, str | None]:
    """Of each animal type in the latest library that was used."""
    content = next((run.library for run in reversed(reader.runs()) if run.library), None)
    return {each.label: each.species for each in parse_library(content).templates if not each.noise} if content else {}
