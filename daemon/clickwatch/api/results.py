"""A store's tables as data frames."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd

from clickwatch.api.frames import ClickArrays, as_frame, click_arrays, joined_arrays
from clickwatch.exports.job import MakaraCodes, export
from clickwatch.exports.tables import read_table
from clickwatch.results.selection import Selection
from clickwatch.results.stations import Stores, cautions, open_stores, select
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event
from clickwatch.values.time import parse_time, to_us

Time = str | datetime | date | np.datetime64 | int  # UTC unless it has a zone; an integer is microseconds since 1970
FURTHEST_US = to_us(datetime.max.replace(tzinfo=UTC))  # nanoseconds given for microseconds lie beyond


class Results:
    """What some stores hold. Each call reads them anew, so a store may still be growing.

    `types` is one label or several. Integer and boolean columns use pandas' nullable types. A label that the store does
    not know, a range outside the store's, or one whose clicks were dropped for space, gives a warning.
    """

    def __init__(self, store: Stores) -> None:
        self._readers = open_stores(store)

    def __repr__(self) -> str:
        return f"Results({', '.join(repr(str(reader.folder)) for reader in self._readers)})"

    def table(
        self, name: str, start: Time | None = None, end: Time | None = None, types: str | Iterable[str] = ()
    ) -> pd.DataFrame:
        """One of `clickwatch.TABLES`: the rows that overlap the range and now have one of these labels."""
        return as_frame(read_table(self._select(start, end, types), name).read_all())

    def chunks(
        self, name: str, start: Time | None = None, end: Time | None = None, types: str | Iterable[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """As `table`, some thousands of rows at a time."""
        return map(as_frame, read_table(self._select(start, end, types), name))

    def clicks(
        self, start: Time | None = None, end: Time | None = None, types: str | Iterable[str] = ()
    ) -> ClickArrays:
        """The clicks table with each click's spectrum and waveform, which take about 2 kB a click."""
        return joined_arrays(list(click_arrays(self._select(start, end, types))))

    def click_chunks(
        self, start: Time | None = None, end: Time | None = None, types: str | Iterable[str] = ()
    ) -> Iterator[ClickArrays]:
        """As `clicks`, some thousands at a time."""
        return click_arrays(self._select(start, end, types))

    def events(
        self, topic: str | Sequence[str] = "", start: Time | None = None, end: Time | None = None
    ) -> Iterator[Event]:
        """Events as they were published, whose topic has one of these prefixes."""
        for reader in self._readers:
            yield from reader.events(topic, start_us=microseconds(start), end_us=microseconds(end))

    def export(
        self,
        out: str | Path,
        format: str | None = None,
        *,
        tables: str | Sequence[str] = (),
        start: Time | None = None,
        end: Time | None = None,
        types: str | Iterable[str] = (),
        makara: MakaraCodes | None = None,
    ) -> list[Path]:
        """As `clickwatch export`. Returns the files that it wrote."""
        return list(export(self._select(start, end, types), out, format, _several(tables), makara).written)

    def _select(self, start: Time | None, end: Time | None, types: str | Iterable[str]) -> list[Selection]:
        selections = select(self._readers, microseconds(start), microseconds(end), _several(types))
        for note in cautions(selections):
            warnings.warn(note, stacklevel=3)
        return selections


def open_store(store: Stores, *more: str | Path) -> Results:
    """Read a store's folder, or several. They are never changed. Stores of one station are read as one record."""
    return Results([*([store] if isinstance(store, str | Path) else store), *more])


def microseconds(moment: Time | None) -> int | None:
    if moment is None:
        return None
    time_us = _as_microseconds(moment) if moment == moment else None  # NaT equals nothing
    if time_us is None or abs(time_us) > FURTHEST_US:
        raise InputError(f"{moment!r} is not a time; give text, a datetime, or whole microseconds since 1970")
    return time_us


def _as_microseconds(moment: Time) -> int | None:
    match moment:
        case str():
            return parse_time(moment)
        case datetime():
            return to_us(moment)
        case date():
            return to_us(datetime.combine(moment, time()))
        case np.datetime64():
            return int(moment.astype("datetime64[us]").astype(np.int64))
        case Integral():
            return int(moment)
    return None


def _several(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)
