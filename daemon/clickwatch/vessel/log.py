"""The operator's log: effort and sightings."""

from clickwatch.values.errors import InputError
from clickwatch.values.events.survey import EffortEvent, SightingEvent
from clickwatch.values.time import BIN_US, format_time, parse_time

LONGEST_NAME, LONGEST_NOTE, LARGEST_GROUP = 100, 1_000, 100_000


def entry_time(text: str | None, now_us: int) -> int:
    """The time that was typed, or now."""
    time_us = parse_time(text) if text else now_us
    if not 0 < time_us <= now_us + BIN_US:
        raise InputError(f"{text} is in the future or before 1970; it is now {format_time(now_us)}")
    return time_us


def effort_event(time_us: int, on: bool, note: str | None = None) -> EffortEvent:
    if not isinstance(on, bool):
        raise InputError("effort is either on or off")
    return {"topic": "effort", "time_us": time_us, "on": on, "note": _line("note", note, LONGEST_NOTE)}


def sighting_event(time_us: int, species: str, group_size: int | None = None, note: str | None = None) -> SightingEvent:
    if not (name := _line("species", species, LONGEST_NAME)):
        raise InputError("a sighting needs a species; write `unidentified` if it is not known")
    if group_size is not None and (type(group_size) is not int or not 1 <= group_size <= LARGEST_GROUP):
        raise InputError(f"the group size must be a whole number from 1 to {LARGEST_GROUP}")
    remark = _line("note", note, LONGEST_NOTE)
    return {"topic": "sighting", "time_us": time_us, "species": name, "group_size": group_size, "note": remark}


def _line(name: str, text: str | None, longest: int) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str) or len(text) > longest:
        raise InputError(f"the {name} must be text of at most {longest} characters")
    line = " ".join(text.split())
    if not line.isprintable():
        raise InputError(f"the {name} holds a character that cannot be printed")
    return line or None
