"""A sender of audio connects a ZeroMQ DEALER to the daemon's `--listen` endpoint.

A message is a msgpack map of up to 4 KiB and, for audio, a second frame of up to 4 MiB of interleaved little-endian
samples. [sender.py](examples/sender.py) is a whole example.

- `version`: 1.
- `kind`: `audio`; `break` when audio has stopped; or `end`, to close the last bin.
- `stream`: a string that is new for each run of the sender.
- `seq`: the message's number, from 0.
- `live`, optional: true if the audio is of the present moment.
- `oldest`, optional: the lowest `seq` that the sender still holds. Anything missed before it becomes a gap.
- `again`, optional: true if a daemon has taken this message before. Without it, old `live` audio is taken for a wrong
  clock.
- `rate`, `channels` and `format`, for audio: 48,000 to 1,000,000; 1 to 64; and `int16`, `int32` or `float32`.
- `start_us`, for audio: UTC of the first sample. It may gain or lose up to 100 µs a block on the count of samples.
- `index`, for audio: the number of the first sample, which starts from `start_us × rate / 10⁶`. A jump is a break, or a
  step of the clock if it is `live` and goes backwards or over 60 s.
- `cause` and `span_us`, for a break: why, and optionally the `[start, end]` of samples that came but held nothing.

Each reply is a map of `stream`, `next` (the `seq` that the daemon wants), `stored` (every message before this is in the
store) and `refused` (null, or the reason). Send at most eight messages past `next`, go back to it after two seconds
without progress, and keep each message until `stored` has passed it. That happens after 15 s or 16 MiB, and at once on
a `break` or an `end`.

A map of `version`, `kind: query` and `since_us` is answered with `heard_until_us`, and with `heard_s` since that time.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

import msgpack
import numpy as np
import pydantic
import zmq
from pydantic import BaseModel, ConfigDict, Field

from clickwatch.values.audio import HIGHEST_RATE, LOWEST_RATE, Block, Break
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US, sample_at

VERSION = 1
MAX_HEADER_BYTES = 4096
MAX_SAMPLE_BYTES = 4 * 2**20
MAX_CHANNELS = 64
LATEST_US = 4_102_444_800 * SECOND_US  # the year 2100; a later time is in the wrong unit

WINDOW = 8  # messages sent ahead of the daemon's `next`
DISCONNECT_S = 10  # a peer silent this long is dropped, since one that lost power never closes its connection
MAX_FRAME_BYTES = 2 * MAX_SAMPLE_BYTES  # past this ZeroMQ cuts the connection, before allocating
SOCKET_OPTIONS: dict[int, int | bytes] = {
    zmq.LINGER: 200,
    zmq.SNDHWM: 2 * WINDOW,
    zmq.RCVHWM: 2 * WINDOW,
    zmq.HEARTBEAT_IVL: 2_000,
    zmq.HEARTBEAT_TIMEOUT: DISCONNECT_S * 1000,
}

Answer = TypeVar("Answer", bound=BaseModel)
Seq = Annotated[int, Field(ge=0, lt=2**62)]
Time = Annotated[int, Field(ge=0, le=LATEST_US)]


@dataclass(frozen=True)
class End:
    """The stream is complete, so its last bin can close."""


Item = Block | Break | End


@dataclass(frozen=True)
class Message:
    stream: str
    seq: int
    oldest: int  # the lowest seq that the sender can still send again
    live: bool
    item: Item
    again: bool = False  # a daemon took it before, and may have stored it and then restarted


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class Query(_Strict):
    """Asks how much the daemon has heard since a time. It belongs to no stream."""

    version: Literal[1] = 1
    kind: Literal["query"] = "query"
    since_us: Time


class QueryReply(_Strict):
    """The answer to a `Query`."""

    heard_until_us: int = 0
    heard_s: float = 0.0


class _Header(_Strict):
    version: Literal[1]
    kind: Literal["audio", "break", "end"]
    stream: str = Field(min_length=1, max_length=100)
    seq: Seq
    oldest: Seq = 0
    live: bool = False
    again: bool = False


class _AudioHeader(_Strict):
    rate: int = Field(ge=LOWEST_RATE, le=HIGHEST_RATE)
    channels: int = Field(ge=1, le=MAX_CHANNELS)
    format: Literal["int16", "int32", "float32"]
    start_us: Time
    index: Annotated[int, Field(ge=0, le=sample_at(LATEST_US, HIGHEST_RATE))]


class _BreakHeader(_Strict):
    cause: str = Field(min_length=1, max_length=1000)
    span_us: Annotated[list[Time], Field(min_length=2, max_length=2)] | None = None


class Reply(_Strict):
    stream: str
    next: Seq  # the message that the daemon wants
    stored: Seq  # every message before this one is in the store
    refused: str | None = None

    def encode(self) -> bytes:
        return msgpack.packb(self.model_dump())


def encode(message: Message) -> list[bytes | memoryview]:
    item = message.item
    header = {"version": VERSION} | {key: value for key, value in vars(message).items() if key != "item"}
    if isinstance(item, End):
        return [msgpack.packb(header | {"kind": "end"})]
    if isinstance(item, Break):
        return [msgpack.packb(header | {"kind": "break", "cause": item.cause[:1000], "span_us": item.span_us})]
    header |= {"kind": "audio", "rate": int(item.rate), "start_us": int(item.start_us), "index": int(item.index)}
    header |= {"channels": item.samples.shape[1], "format": item.samples.dtype.name}
    return [msgpack.packb(header), np.ascontiguousarray(item.samples).data]


def decode(frames: list[bytes]) -> Message | Query:
    """Raises InputError for anything but a whole, sound message."""
    fields = _unpack(frames[0])
    try:
        if fields.get("kind") == "query":
            return Query.model_validate(fields)
        header = _Header.model_validate(fields)
        if len(frames) != (expected := 2 if header.kind == "audio" else 1):
            raise InputError(f"{header.kind} needs {expected} frames, not {len(frames)}")
        if header.oldest > header.seq:
            raise InputError("oldest is past seq")
        item: Item = End()
        if header.kind == "audio":
            item = _block(_AudioHeader.model_validate(fields), frames[1])
        elif header.kind == "break":
            item = _break(_BreakHeader.model_validate(fields))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg'].lower()}") from None
    return Message(header.stream, header.seq, header.oldest, header.live, item, header.again)


def decode_reply(frame: bytes) -> Reply:
    return _decode_answer(Reply, frame)


def decode_progress(frame: bytes) -> QueryReply:
    """A daemon that knows no queries refuses them, and so seems to have heard nothing."""
    return _decode_answer(QueryReply, frame)


def _decode_answer(kind: type[Answer], frame: bytes) -> Answer:
    try:
        return kind.model_validate(_unpack(frame))
    except (InputError, pydantic.ValidationError):
        raise InputError("the answer is not from a clickwatch daemon") from None


def _unpack(frame: bytes) -> dict:
    if len(frame) > MAX_HEADER_BYTES:
        raise InputError(f"the header is over {MAX_HEADER_BYTES} bytes")
    try:
        fields = msgpack.unpackb(frame)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise InputError("the header is not a msgpack map")
    return fields


def _block(header: _AudioHeader, data: bytes) -> Block:
    frame_bytes = header.channels * np.dtype(header.format).itemsize
    if len(data) > MAX_SAMPLE_BYTES:
        raise InputError(f"the samples are over {MAX_SAMPLE_BYTES} bytes")
    if not data or len(data) % frame_bytes:
        raise InputError(f"{len(data)} bytes are not whole frames of {header.channels} × {header.format}")
    samples = np.frombuffer(data, header.format).reshape(-1, header.channels)
    return Block(samples, header.rate, header.start_us, header.index)


def _break(header: _BreakHeader) -> Break:
    if header.span_us is None:
        return Break(header.cause)
    start_us, end_us = header.span_us
    if end_us < start_us:
        raise InputError("span_us ends before it starts")
    return Break(header.cause, (start_us, end_us))
