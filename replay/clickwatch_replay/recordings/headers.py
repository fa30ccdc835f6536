"""Start times in headers and logs. A damaged one gives no time, never an error."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

from clickwatch.settings.replay import parse_zone
from clickwatch_replay.recordings.stamps import MILLISECONDS, YEARS, Stamp, slack_of

AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \((UTC[-+:\d]*)\)")
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.(\d+))?(?:Z|[+-]\d\d(?::?\d\d)?)?")
LARGEST_LOG = 2**24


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
