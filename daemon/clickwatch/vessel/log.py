"""The operator's log: effort and sightings."""

from collections.abc import Iterable

from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, Event
from clickwatch.values.time import BIN_US, floor_to

LONGEST_NAME, LONGEST_NOTE, LARGEST_GROUP = 100, 1_000, 100_000


def effort_event(time_us: int, on: bool, note: str | None = None) -> Event:
    if not isinstance(on, bool):
        raise InputError("effort is either on or off")
    return {"topic": "effort", "time_us": time_us, "on": on, "note": _line("note", note, LONGEST_NOTE)}


def sighting_event(time_us: int, species: str, group_size: int | None = None, note: str | None = None) -> Event:
    if not (name := _line("species", species, LONGEST_NAME)):
        raise InputError("a sighting needs a species; write `unidentified` if it is not known")
    if group_size is not None and (type(group_size) is not int or not 1 <= group_size <= LARGEST_GROUP):
        raise InputError(f"the group size must be a whole number from 1 to {LARGEST_GROUP}")
    remark = _line("note", note, LONGEST_NOTE)
    return {"topic": "sighting", "time_us": time_us, "species": name, "group_size": group_size, "note": remark}


def types_heard(time_us: int, type_events: Iterable[Event]) -> list[str]:
    """Labels heard in the bin of that time, most clicks first, from `type.` events in the order they were stored."""
    here = [event for event in type_events if floor_to(event["start_us"], BIN_US) == floor_to(time_us, BIN_US)]
    latest = {event["label"]: event for event in here}
    latest |= {event["label"]: event for event in here if event["final"]}
    standing = [event for event in latest.values() if not event.get("retracted") and event["label"] != NOISE]
    return [event["label"] for event in sorted(standing, key=lambda event: -event["click_count"])]


def _line(name: str, text: str | None, longest: int) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str) or len(text) > longest:
        raise InputError(f"the {name} must be text of at most {longest} characters")
    line = " ".join(text.split())
    if not line.isprintable():
        raise InputError(f"the {name} holds a character that cannot be printed")
    return line or None
