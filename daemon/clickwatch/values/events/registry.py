"""The list of topics. Whatever needs to know the topics or their fields asks here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar, get_args, get_type_hints

EVENT_VERSION = 1

Event = Mapping[str, Any]  # of any topic; it holds plain values only, as it goes over the wire
Record = TypeVar("Record", bound=type)

# detail: grows with the number of clicks, and is dropped first when the store runs out of room
# frequent: sent every few seconds, so a reader fetches it by time and does not keep it all in memory
# lasting: may still hold however long ago it was sent
# amends: changes what earlier events mean
Trait = Literal["detail", "frequent", "lasting", "amends"]


class Envelope(TypedDict, total=False):
    """Every event has its `topic`, as in the first frame of its message, and these fields, which the store adds.

    Times are integer microseconds since 1970, UTC, and unknown values are null. Levels are dB re 1 µPa with a
    calibration, and dB re full scale without. A later version may add topics and fields.
    """

    seq: Annotated[int | None, "counts the store's events from 1; never reused"]
    topic_seq: Annotated[int | None, "counts within the topic"]
    station: Annotated[str, "the `station` setting"]
    version: Annotated[int, f"of these fields: {EVENT_VERSION}"]
    stored: Annotated[bool, "present, and false, only on an event that was published when it could not be stored"]


class Signed(TypedDict, total=False):
    author: Annotated[str, "who entered it"]
    entered_us: Annotated[int, "when they did"]


class Field(NamedTuple):
    type: Any
    meaning: str


def fields_of(record: type) -> dict[str, Field]:
    """The fields that are annotated with a meaning."""
    types, fields = get_type_hints(record), {}
    for name, hint in get_type_hints(record, include_extras=True).items():
        meanings = [each.__metadata__[0] for each in (hint, *get_args(hint)) if hasattr(each, "__metadata__")]
        if meanings:
            fields[name] = Field(types[name], meanings[0])
    return fields


@dataclass(frozen=True)
class Topic:
    name: str  # a prefix that ends in a dot stands for a family of topics
    record: type
    traits: tuple[Trait, ...]

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Its own, without the envelope's."""
        return {name: field for name, field in fields_of(self.record).items() if name not in Envelope.__annotations__}


TOPICS: dict[str, Topic] = {}


def topic(name: str, *traits: Trait) -> Callable[[Record], Record]:
    def register(record: Record) -> Record:
        TOPICS[name] = Topic(name, record, traits)
        return record

    return register


def topics_with(trait: Trait) -> tuple[str, ...]:
    return tuple(name for name, each in TOPICS.items() if trait in each.traits)


def topics_without(trait: Trait) -> tuple[str, ...]:
    return tuple(name for name, each in TOPICS.items() if trait not in each.traits)


def time_of_event(event: Event) -> int | None:
    """Its start, or else its first time."""
    time_us = event.get("start_us", event.get("time_us"))
    return time_us[0] if isinstance(time_us, list) else time_us
