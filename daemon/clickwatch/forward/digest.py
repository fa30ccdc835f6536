"""A digest is the MessagePack array `[1, crc32(body), body]`, and its body is MessagePack too.

- The body is `[station, series, number, time_s, position, content]`. `position` is null, or latitude and longitude in
  ten-thousandths of a degree.
- An hour's content is `[effort_s, masked_s, noise_db, free_mb, problem, audible_minutes, groups, types,
  types_left_out]`. `audible_minutes` and `groups` are lists in the order `dolphin`, `nbhf`, `beaked`, `sperm`, and
  `types` is a map by label. A group or type has `[minutes, max_animals]`, where a negative count means "at least".
- An alarm's content is `[state, kind, subject, cause, all_clear]`. Acknowledgements are not sent.

Over HTTP or MQTT, it is the base64 `data` of an event with the topic `digest`. `clickwatch digests` reads lines of that
JSON, lines of hexadecimal, or the bytes themselves.
"""

import base64
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import msgpack
from pydantic import TypeAdapter

from clickwatch.values.events import Event
from clickwatch.values.events.alarm import Kind, Step

MOST_BYTES = 340  # of an Iridium short-burst message from a 9602 or 9603 modem
FORMAT, FIRST_BYTE = 1, b"\x93"  # MessagePack's mark of an array of three
STATION_BYTES, TEXT_BYTES = 16, 60
STEPS_PER_DEGREE = 10_000  # 11 m


class Activity(NamedTuple):
    minutes: int
    max_animals: int  # negative for "at least"


class Hour(NamedTuple):
    effort_s: int
    masked_s: int
    noise_db: int | None
    free_mb: int | None
    problem: str | None
    audible_minutes: list[int]  # for each of GROUPS
    groups: list[Activity]  # likewise
    types: dict[str, Activity]
    types_left_out: int = 0


class AlarmStep(NamedTuple):
    state: Step
    kind: Kind
    subject: str
    cause: str | None
    all_clear: bool


class Digest(NamedTuple):
    station: str
    series: int  # drawn at random with the state file, since numbers then start again
    number: int  # from 1
    time_s: int  # the start of the hour, or the time of the step
    position: tuple[int, int] | None  # latitude and longitude, in STEPS_PER_DEGREE
    content: Hour | AlarmStep


def cut(text: str, most_bytes: int = TEXT_BYTES) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")


def pack(digest: Digest) -> bytes:
    """Types are left out, the least heard first, until it fits."""
    while True:
        body = msgpack.packb(digest)
        data, hour = msgpack.packb([FORMAT, zlib.crc32(body), body]), digest.content
        if len(data) <= MOST_BYTES or not isinstance(hour, Hour):
            return data
        kept = dict(sorted(hour.types.items(), key=lambda each: -each[1].minutes)[:-1])
        digest = digest._replace(content=hour._replace(types=kept, types_left_out=hour.types_left_out + 1))


def unpack(data: bytes) -> Iterator[Digest]:
    """Each of the digests that lie end to end. Raises ValueError on reaching anything else."""
    unpacker, reader = msgpack.Unpacker(max_buffer_size=max(len(data), MOST_BYTES)), TypeAdapter(Digest)
    unpacker.feed(data)
    while unpacker.tell() < len(data):
        try:
            version, checksum, body = unpacker.unpack()
            if version != FORMAT or zlib.crc32(body) != checksum:
                raise ValueError
        except (ValueError, TypeError, msgpack.UnpackException):
            raise ValueError("it is damaged, or is not a digest") from None
        yield reader.validate_python(msgpack.unpackb(body))


def wrapped(digest: Digest) -> Event:
    """As an event, for links that carry JSON."""
    names = {"station": digest.station, "series": digest.series, "number": digest.number}
    return {"topic": "digest", **names, "data": base64.b64encode(pack(digest)).decode()}


def unwrapped(event: Event) -> bytes:
    return base64.b64decode(event["data"])
