"""The operator's log: its entries, and the amendments that correct or withdraw them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from clickwatch.values.errors import InputError
from clickwatch.values.events import TOPICS, Event
from clickwatch.values.events.registry import Signed
from clickwatch.values.events.survey import AmendmentEvent, EffortEvent, OperationEvent, SightingEvent
from clickwatch.values.time import BIN_US, format_time, parse_time

LONGEST_NAME, LONGEST_NOTE, LARGEST_GROUP = 100, 1_000, 100_000
IDENTITY = ("topic", "topic_seq", "time_us")  # of an entry; unlike `seq`, it holds when stores are read as one
ACTIONS = ("soft start", "full power", "delay", "shutdown")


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


def operation_event(time_us: int, action: str, note: str | None = None) -> OperationEvent:
    if action not in ACTIONS:
        raise InputError(f"an operation is one of: {', '.join(ACTIONS)}")
    return {"topic": "operation", "time_us": time_us, "action": action, "note": _line("note", note, LONGEST_NOTE)}


ENTRIES: dict[str, Callable[..., Event]] = {
    "effort": effort_event,
    "sighting": sighting_event,
    "operation": operation_event,
}
LOG_TOPICS = (*ENTRIES, "amendment")


def signature(author: str, now_us: int) -> Signed:
    if not (name := _line("author", author, LONGEST_NAME)):
        raise InputError("the author needs a name")
    return {"author": name, "entered_us": now_us}


def off_effort_events(entries: Sequence[Event], start_us: int, end_us: int, note: str | None) -> list[EffortEvent]:
    """The marks that put a forgotten stretch off effort, and leave the time after it as it was."""
    if start_us >= end_us:
        raise InputError("the stretch must end after it starts")
    marks = [entry for entry in entries if entry["topic"] == "effort" and entry["time_us"] <= end_us]
    if inside := next((mark for mark in marks if mark["on"] and start_us < mark["time_us"] < end_us), None):
        when = format_time(inside["time_us"])
        raise InputError(f"entry {inside['seq']} goes on effort at {when}, in this stretch; correct or withdraw it")
    resumes = not marks or (marks[-1]["on"] and marks[-1]["time_us"] < end_us)
    return [effort_event(start_us, False, note), *([effort_event(end_us, True)] if resumes else [])]


def amendment_event(
    entries: Iterable[Event], seq: int, now_us: int, changes: Mapping[str, Any], withdrawn: bool = False
) -> AmendmentEvent:
    """`entries` are from `amended`. The changes must leave an entry that could have been logged."""
    if not (entry := next((each for each in entries if each["seq"] == seq), None)):
        raise InputError(f"the log has no entry {seq}")
    before = {name: entry.get(name) for name in TOPICS[entry["topic"]].fields if name not in Signed.__annotations__}
    if foreign := changes.keys() - before.keys():
        raise InputError(f"entry {seq} is of the kind {entry['topic']}, which has no {', '.join(sorted(foreign))}")
    after = ENTRIES[entry["topic"]](**before | dict(changes))
    changed = {name: after[name] for name in before if after[name] != before[name]}
    if not changed and withdrawn == entry["withdrawn"]:
        raise InputError(f"that would leave entry {seq} as it is")
    return {
        "topic": "amendment",
        "time_us": now_us,
        "entry": entry["stored_as"],
        "changes": changed,
        "withdrawn": withdrawn,
    }


def amended(events: Iterable[Event]) -> list[dict[str, Any]]:
    """From events of `LOG_TOPICS`: the entries by time, with whether each is `withdrawn`, and who last amended it."""
    entries: dict[tuple, dict[str, Any]] = {}
    identity = itemgetter(*IDENTITY)
    for event in sorted(events, key=itemgetter("seq")):
        if event["topic"] in ENTRIES:
            unamended = dict.fromkeys(("author", "entered_us", "amended_by", "amended_us"))
            stored_as = {name: event[name] for name in IDENTITY}
            entries[identity(event)] = {**unamended, **event, "withdrawn": False, "stored_as": stored_as}
        elif entry := entries.get(identity(event["entry"])):
            entry |= event["changes"]
            entry |= {
                "withdrawn": event["withdrawn"],
                "amended_by": event.get("author"),
                "amended_us": event["time_us"],
            }
    return sorted(entries.values(), key=itemgetter("time_us"))


def _line(name: str, text: str | None, longest: int) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str) or len(text) > longest:
        raise InputError(f"the {name} must be text of at most {longest} characters")
    line = " ".join(text.split())
    if not line.isprintable():
        raise InputError(f"the {name} holds a character that cannot be printed")
    return line or None
