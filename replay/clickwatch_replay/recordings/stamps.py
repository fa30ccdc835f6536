"""The start times that files state in their names, headers and logs. A damaged one gives no time, never an error."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from xml.etree import ElementTree

from clickwatch.settings.replay import parse_zone
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US, to_us

# How far the stated times of two files may disagree with their samples when no audio is missing between them.
WHOLE_SECONDS, MILLISECONDS, EXACT = SECOND_US, 20_000, 25
YEARS = range(1970, 2100)
TIME_FIRST = "name, time first"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = r"(?P<month>\d\d)(?P<day>\d\d)"
_CLOCK = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
# Three digits after the seconds are PAMGuard's milliseconds; six are trusted as microseconds only before a Z.
# Digits that run on into letters are the start of a serial number or a rate, and no fraction.
_FRACTION = r"(?:(?:_(?=\d{3}(?!\d)|\d{6}Z)|\.)(?P<fraction>\d{1,6})(?=Z|UTC|[\W_]|$))?"
# After a minus, digits are a zone only in an ISO time, which has a T; elsewhere they are a counter.
_OFFSET = r"(?(iso)[+-]|\+)(?:0\d|1[0-4])(?::?(?:00|30|45))?(?![a-z])"
_ZONE = rf"(?P<zone>Z(?![a-z])|_?UTC(?:[+-]\d\d?(?:\d\d)?)?|{_OFFSET})?(?!\d)"
KNOWN_NAMES = [
    re.compile(expression, re.IGNORECASE)
    for expression in (
        rf"^\d+\.(?P<year>\d\d){_DAY}{_CLOCK}(?!\d)",  # SoundTrap
        # AudioMoth, PAMGuard, icListen, AMAR, Wildlife Acoustics
        rf"(?<!\d)(?P<year>\d{{4}}){_DAY}(?:(?P<iso>T)|[-_$ .])?{_CLOCK}{_FRACTION}{_ZONE}",
        r"(?<!\d)(?P<year>\d{4})[-_.](?P<month>\d\d)[-_.](?P<day>\d\d)(?:(?P<iso>T)|[-_ ])"  # RTSys
        rf"(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)[-_.:m]?(?P<second>\d\d){_FRACTION}{_ZONE}",
        rf"(?<!\d)(?P<year>\d\d){_DAY}[-_]{_CLOCK}(?=\D*$|[._]df?\d+\D*$)",  # HARP
        rf"(?<!\d)(?P<year>\d\d){_DAY}(?P<iso>T){_CLOCK}{_FRACTION}{_ZONE}",  # NOAA's noise reference stations
        rf"(?:\.|(?<=\d{{4}})_)(?P<year>\d\d){_DAY}{_CLOCK}(?!\d)",  # SoundTrap, renamed
        rf"(?<!\d)(?P<time_first>){_CLOCK}[-_](?P<year>\d{{4}}){_DAY}(?![-_T]?\d)",
        r"^(?!\d+$)(?P<hex>[56][0-9A-F]{7})$",  # early AudioMoth
    )
]
AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \((UTC[-+:\d]*)\)")
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.(\d+))?(?:Z|[+-]\d\d(?::?\d\d)?)?")
LARGEST_LOG = 2**24


@dataclass(frozen=True, slots=True)
class Stamp:
    """A stated time, with where it came from and how far rounding may have moved it."""

    moment: datetime  # with a zone only if its source states one
    source: str
    slack_us: int = WHOLE_SECONDS

    def time_us(self, zone: tzinfo | None) -> int:
        if self.moment.tzinfo or zone is None:
            return to_us(self.moment)
        local = self.moment.replace(tzinfo=zone)
        if local.utcoffset() != local.replace(fold=1).utcoffset():
            raise InputError(
                f"the clocks of {zone} changed at {self.moment}; set replay.zone to the recorder's offset, like UTC+2"
            )
        return to_us(local)


def slack_of(fraction_digits: int) -> int:
    """Of a time written with this many decimals of a second."""
    return EXACT if fraction_digits >= 6 else max(MILLISECONDS, WHOLE_SECONDS // 10**fraction_digits)


def stamp_from_name(path: Path, pattern: re.Pattern[str] | None = None) -> Stamp | None:
    for match, moment in _times(path, pattern):
        fraction = match.groupdict().get("fraction") or ""
        source = "pattern" if pattern else TIME_FIRST if "time_first" in match.groupdict() else "name"
        return Stamp(moment, source, slack_of(len(fraction)))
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


def guano_fields(chunk: bytes) -> dict[str, str]:
    lines = (line.partition(":") for line in chunk.decode(errors="replace").splitlines())
    return {key.strip(): value.strip("\0 \t") for key, _, value in lines}


def from_iso(text: str, source: str) -> Stamp | None:
    text = re.sub(r"(?<=[+-])(?=\d:\d\d$)", "0", text)  # Wildlife Acoustics writes -4:00
    match = ISO_TIME.fullmatch(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    if not match or moment.year not in YEARS:
        return None
    # Recorders pad whole seconds with zeros, and none of them knows the time to a microsecond.
    return Stamp(moment, source, slack_of(min(3, len(match[1])) if moment.microsecond else 0))


def from_audiomoth(comment: str) -> Stamp | None:
    if not (match := AUDIOMOTH.search(comment)):
        return None
    clock, day, month, year, zone = match.groups()
    try:
        offset = datetime.now(parse_zone(zone)).strftime("%z")
    except ValueError:
        return None
    return from_iso(f"{year}-{month}-{day}T{clock}{offset}", "AudioMoth header")


def from_bwf(chunk: bytes, rate: int) -> Stamp | None:
    parts = re.fullmatch(rb"(\d{4}).(\d\d).(\d\d)(\d\d).(\d\d).(\d\d)", chunk[320:338])
    stamp = from_iso((b"%b-%b-%bT%b:%b:%b" % parts.groups()).decode(), "BWF header") if parts else None
    samples = int.from_bytes(chunk[338:346], "little")
    if stamp is None or not 0 < samples < 86_400 * rate:
        return stamp
    # The count of samples since midnight is finer, but film recorders fill it from a timecode that is not the clock.
    counted = stamp.moment.replace(hour=0, minute=0, second=0) + timedelta(seconds=samples / rate)
    if samples % rate and abs(counted - stamp.moment) <= timedelta(seconds=1):
        return Stamp(counted, stamp.source, MILLISECONDS)
    return stamp


def from_soundtrap_log(log: Path) -> Stamp | None:
    try:
        with log.open("rb") as file:
            root = ElementTree.fromstring(file.read(LARGEST_LOG))
    except (OSError, ElementTree.ParseError, LookupError, ValueError):
        return None
    # With the click detector on, other events describe its snippets.
    audio = {entry.get("ID") for entry in root.iter("CFG") if entry.findtext("SUFFIX", "").strip() == "wav"}
    for event in root.iter("PROC_EVENT"):
        handler = event.find("WavFileHandler[@SamplingStartTimeUTC]")
        if handler is not None and (event.get("ID") in audio or not audio):
            stamp = from_iso(handler.attrib["SamplingStartTimeUTC"].strip(), "SoundTrap log")
            return stamp and Stamp(stamp.moment.replace(tzinfo=UTC), stamp.source)
    return None
