"""The table of raw files in a HARP x.wav."""

import struct
from dataclasses import dataclass
from datetime import datetime

from clickwatch.values.errors import InputError
from clickwatch_replay.recordings.stamps import MILLISECONDS, YEARS, Stamp

HEAD_BYTES, COUNT_AT = 56, 36
ENTRY = struct.Struct("<6BHIIIIB7x")


@dataclass(frozen=True, slots=True)
class RawFile:
    stamp: Stamp
    offset: int  # of its first sample, from the start of the x.wav
    size: int
    rate: int
    gain: int


def raw_files(chunk: bytes, channels: int) -> list[RawFile]:
    count = int.from_bytes(chunk[COUNT_AT : COUNT_AT + 2], "little")
    per_channel = 4 * channels if chunk[:1] == b"\2" else 0
    first, step = HEAD_BYTES + per_channel, ENTRY.size + per_channel
    if count == 0 or len(chunk) < first + count * step:
        raise InputError("its HARP table is damaged")
    files = []
    for number in range(count):
        year, *clock, milliseconds, offset, size, _, rate, gain = ENTRY.unpack_from(chunk, first + number * step)
        try:
            moment = datetime(2000 + year, *clock, milliseconds * 1000)  # type: ignore[call-arg]  # noqa: DTZ001
        except ValueError:
            moment = None
        if moment is None or moment.year not in YEARS:
            raise InputError(f"its HARP table is damaged: raw file {number + 1} has no valid time")
        files.append(RawFile(Stamp(moment, "HARP header", MILLISECONDS), offset, size, rate, gain))
    return files
