"""Start times in file names."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from clickwatch.settings.replay import parse_zone
from clickwatch_replay.recordings.stamps import YEARS, Stamp, slack_of

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = r"(?P<month>\d\d)(?P<day>\d\d)"
_CLOCK = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
# Three digits after the seconds are PAMGuard's milliseconds; six are trusted as microseconds only before a Z.
_FRACTION = r"(?:(?:_(?=\d{3}(?!\d)|\d{6}Z)|\.)(?P<fraction>\d{1,6}))?"
# After a minus, four digits are a zone only in an ISO time; elsewhere they are a counter.
_OFFSET = r"(?:\+|(?<=T\d{6})-|(?<=T\d\d:\d\d:\d\d)-)[01]\d:?[034][05]"
_ZONE = rf"(?P<zone>Z(?![a-z])|_?UTC(?:[+-]\d\d?(?:\d\d)?)?|{_OFFSET})?(?!\d)"
KNOWN_NAMES = [
    re.compile(expression, re.IGNORECASE)
    for expression in (
        rf"^\d+\.(?P<year>\d\d){_DAY}{_CLOCK}(?!\d)",  # SoundTrap
        # AudioMoth, PAMGuard, icListen, AMAR, Wildlife Acoustics
        rf"(?<!\d)(?P<year>\d{{4}}){_DAY}[-_T$ .]?{_CLOCK}{_FRACTION}{_ZONE}",
        r"(?<!\d)(?P<year>\d{4})[-_.](?P<month>\d\d)[-_.](?P<day>\d\d)[-_T ]"  # RTSys
        rf"(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)[-_.:m]?(?P<second>\d\d){_FRACTION}{_ZONE}",
        rf"(?<!\d)(?P<year>\d\d){_DAY}[-_]{_CLOCK}(?=\D*$|[._]df?\d+\D*$)",  # HARP
        rf"\.(?P<year>\d\d){_DAY}{_CLOCK}(?!\d)",  # SoundTrap, renamed
        r"^(?!\d+$)(?P<hex>[56][0-9A-F]{7})$",  # early AudioMoth
    )
]


def stamp_from_name(path: Path, pattern: re.Pattern[str] | None = None) -> Stamp | None:
    for match, moment in _times(path, pattern):
        fraction = match.groupdict().get("fraction") or ""
        return Stamp(moment, "pattern" if pattern else "name", slack_of(len(fraction)))
    return None


def series_of(path: Path, pattern: re.Pattern[str] | None = None) -> str:
    """The name without its time: what one recorder's files have in common."""
    for match, _ in _times(path, pattern):
        return match.string[: match.start(1)] + match.string[match.end() :]
    return path.stem


def _times(path: Path, pattern: re.Pattern[str] | None) -> Iterator[tuple[re.Match[str], datetime]]:
    """The likeliest first."""
    name = path.stem if pattern is None else path.as_posix() if "/" in pattern.pattern else path.name
    for expression in [pattern] if pattern else KNOWN_NAMES:
        position = 0
        while match := expression.search(name, position):
            position = match.start() + 1
            try:
                moment = _moment({key: text for key, text in match.groupdict().items() if text})
            except (ValueError, OverflowError):
                continue  # a serial number, say
            if moment.year in YEARS:
                yield match, moment


def _moment(fields: dict[str, str]) -> datetime:
    fraction = timedelta(microseconds=int(fields.get("fraction", "").ljust(6, "0")))
    if "hex" in fields or "unix" in fields:
        return (
            datetime.fromtimestamp(int(fields["hex"], 16) if "hex" in fields else int(fields["unix"]), UTC) + fraction
        )
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year += 2000 if year < 70 else 1900
    month = MONTHS.index(fields["month_name"].lower()) + 1 if "month_name" in fields else int(fields.get("month", 1))
    day, hour, minute, second = (int(fields.get(key, key == "day")) for key in ("day", "hour", "minute", "second"))
    zone = parse_zone(fields["zone"].lstrip("_")) if "zone" in fields else None
    moment = datetime(year, month, day, hour, minute, second, tzinfo=zone) + fraction
    if "day_of_year" in fields:
        moment += timedelta(days=int(fields["day_of_year"]) - 1)
    if moment.year != year:
        raise ValueError("no such day")
    return moment
