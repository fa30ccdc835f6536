"""Choosing each file's time among its name, its header and `--start`."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta, timezone, tzinfo
from pathlib import Path

from clickwatch.settings.replay import ReplaySettings, parse_zone
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US, parse_time, to_datetime, to_us
from clickwatch_replay.recordings.describe import Description
from clickwatch_replay.recordings.stamps import EXACT, TIME_FIRST, YEARS, Stamp, series_of, stamp_from_name
from clickwatch_replay.recordings.timeline import Dated

AGREE_US = 2 * SECOND_US
ZONE_STEP_US, HOUR_US, DAY_US = 900 * SECOND_US, 3600 * SECOND_US, 86_400 * SECOND_US
LATEST_US = parse_time(f"{YEARS.stop}-01-01")
TRUSTED_SOURCES = ("HARP header", "SoundTrap log")
STATES_ZONE = re.compile(r"(Z|UTC|GMT|[T _][\d:.,]+ ?[+-][\d:]+)\s*$", re.IGNORECASE)


def parse_start(text: str, settings: ReplaySettings) -> int:
    """Like any other time that states no zone, it is in `replay.zone`."""
    start_us = parse_time(text)
    if settings.zone and not STATES_ZONE.search(text):
        return Stamp(to_datetime(start_us).replace(tzinfo=None), "--start").time_us(parse_zone(settings.zone))
    return start_us


class Dater:
    """Gives each file its time. Undated files follow one another from `--start`, in the order of calls to `date`."""

    def __init__(self, files: Mapping[Path, Description], settings: ReplaySettings, start_us: int | None) -> None:
        if start_us is not None and not 0 <= start_us < LATEST_US:
            raise InputError(f"--start should lie in the years {YEARS[0]} to {YEARS[-1]}")
        self._files = files
        self._zone = parse_zone(settings.zone) if settings.zone else None
        self._pattern = settings.pattern
        self._use_headers = settings.time_from in ("auto", "header")
        use_names = settings.time_from in ("auto", "name")
        self._named = {path: stamp_from_name(path, self._pattern) for path in files if use_names}
        self._names_by_header = defaultdict(set)
        for path, named in self._named.items():
            if named and files[path].stamps:
                self._names_by_header[files[path].stamps[0]].add(named)
        self._start_us = self._next_us = start_us
        self._zoneless = 0
        self._doubts: defaultdict[str, list[Path]] = defaultdict(list)  # the files that each one concerns
        self._stated = {path: self._choose(path) for path in files}
        if self._zone is None:
            self._share_zones()

    def date(self, path: Path) -> list[Dated]:
        description = self._files[path]
        stated = self._stated[path]
        stamp = stated or self._from_start()
        self._zoneless += stamp.moment.tzinfo is None
        start_us = stamp.time_us(self._zone)
        slack_us = description.stamps[0].slack_us if len(description.segments) > 1 else stamp.slack_us
        segments = [
            Dated(segment, start_us + segment.after_us, slack_us, stamp.source) for segment in description.segments
        ]
        if not stated:
            self._next_us = segments[-1].end_us
        return segments

    def notes(self) -> list[str]:
        notes = []
        if self._zoneless and self._zone is None:
            files = "1 file states" if self._zoneless == 1 else f"{self._zoneless:,} files state"
            notes.append(f"{files} no time zone, so UTC is assumed; replay.zone sets another.")
        if self._start_us is not None and self._next_us == self._start_us:
            notes.append("--start is unused, as every file has a time; replay.time_from=start overrides them.")
        if len({named.moment.utcoffset() for named in self._named.values() if named} - {None}) > 2:
            notes.append("The names end in several zones; if those digits are a counter, set replay.name_pattern.")
        return notes + [f"{first_of(paths)}: {doubt}." for doubt, paths in self._doubts.items()]

    def _share_zones(self) -> None:
        """A file that lost its log or header, as the last before a power cut does, is in its neighbour's zone."""
        local = {path: named for path, named in self._named.items() if named and not named.moment.tzinfo}
        zoneless = [path for path, named in local.items() if self._stated[path] == named]
        offsets = defaultdict(list)
        for path, named in local.items() if zoneless else ():
            if (stated := self._stated[path]) and stated.moment.tzinfo:
                offset_us = _zone_offset_us(to_us(named.moment) - to_us(stated.moment))
                if offset_us is not None:
                    offsets[series_of(path, self._pattern)].append((named.moment, offset_us))
        for known in offsets.values():
            known.sort()
        for path in zoneless if offsets else ():
            if known := offsets.get(series_of(path, self._pattern), []):
                named = local[path]
                at = bisect_left(known, (named.moment,))
                _, offset_us = min(known[max(at - 1, 0) : at + 1], key=lambda each: abs(each[0] - named.moment))
                zone = timezone(timedelta(microseconds=offset_us))
                self._stated[path] = replace(named, moment=named.moment.replace(tzinfo=zone), source=f"name, {zone}")

    def _from_start(self) -> Stamp:
        if self._next_us is not None:
            return Stamp(to_datetime(self._next_us), "--start", EXACT)
        if self._pattern:
            raise InputError("replay.name_pattern does not fit its name, and no --start TIME is given")
        raise InputError("no time was found in its name or header; give --start TIME, or set replay.name_pattern")

    def _choose(self, path: Path) -> Stamp | None:
        named = self._named.get(path)
        header = self._files[path].stamps[0] if self._use_headers and self._files[path].stamps else None
        chosen = self._better(named, header) if named and header else named or header
        if chosen and chosen.source == TIME_FIRST:
            self._doubts["the six digits before the date are taken for the time of day"].append(path)
        if chosen and named and header and (apart_us := _apart_us(named, header, self._zone)) > AGREE_US:
            offset_us = _zone_offset_us(apart_us)
            apart = f"by {offset_us / HOUR_US:g} h" if offset_us else "in time"
            self._doubts[f"the name and the {header.source} differ {apart}; the {chosen.source} is used"].append(path)
        return chosen

    def _better(self, named: Stamp, header: Stamp) -> Stamp:
        if self._pattern or named.slack_us == EXACT:
            return named
        if header.source in TRUSTED_SOURCES:
            return header
        if header.moment.tzinfo:
            return self._name_or_header(named, header)
        # A header with no zone may hold an editor's date of export, so it may only refine the name's time.
        agrees = not named.moment.tzinfo and abs(to_us(named.moment) - to_us(header.moment)) <= AGREE_US
        return header if agrees and header.slack_us < named.slack_us else named

    def _name_or_header(self, named: Stamp, header: Stamp) -> Stamp:
        """A header that states its zone wins, unless a tool that cut the file copied it into every part."""
        named = replace(named, moment=named.moment.replace(tzinfo=named.moment.tzinfo or header.moment.tzinfo))
        later_us = to_us(named.moment) - to_us(header.moment)
        if len(self._names_by_header[header]) > 1:
            return named
        if abs(later_us) <= AGREE_US:
            return min(header, named, key=lambda stamp: stamp.slack_us)
        if _zone_offset_us(later_us) is not None:
            return header  # the name is in another zone
        return named if 0 < later_us < DAY_US else header


def first_of(paths: Collection[Path]) -> str:
    return str(min(paths)) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


def _apart_us(named: Stamp, header: Stamp, zone: tzinfo | None) -> int:
    """A time with no zone may be in the other's zone or in the user's; the nearer reading counts."""
    zones = {zone, named.moment.tzinfo or header.moment.tzinfo}
    readings = ([to_us(s.moment.replace(tzinfo=s.moment.tzinfo or each)) for s in (named, header)] for each in zones)
    return min(abs(one - other) for one, other in readings)


def _zone_offset_us(difference_us: int) -> int | None:
    """The offset that makes two clocks differ by this much, if any zone could have it."""
    offset_us = round(difference_us / ZONE_STEP_US) * ZONE_STEP_US
    return offset_us if abs(offset_us) < DAY_US and abs(difference_us - offset_us) <= AGREE_US else None
