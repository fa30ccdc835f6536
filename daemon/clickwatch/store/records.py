"""What the store holds besides the pipeline's own values, and how values become bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgpack
import numpy as np

from clickwatch.store.migration import FORMAT_1, FORMAT_VERSION, records
from clickwatch.values.clicks import CLICK, FRAME, WAVE_SAMPLES, Clicks
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event
from clickwatch.values.time import SECOND_US

ARRAY = 1  # msgpack extension: [dtype, bytes] of a one-dimensional array

Topics = str | Sequence[str]  # prefixes


class UnreadableRecord(InputError):
    """Stored bytes fail a check of their own form. Errors in the code that uses them must not be turned into this."""

    def __str__(self) -> str:
        return "a record cannot be read"


def prefixes(topic: Topics) -> tuple[str, ...]:
    return (topic,) if isinstance(topic, str) else tuple(topic)


class Packed(NamedTuple):
    """A numbered event, as a row of the events table. `body` is what goes on the wire."""

    seq: int
    topic: str
    topic_seq: int
    time_us: int | None
    body: bytes

    def unpack(self) -> Event:
        return unpack(self.body)

    def unstored(self) -> "Packed":
        return self._replace(body=msgpack.packb({**self.unpack(), "stored": False}))


class Gone(NamedTuple):
    """Events from `first_seq` to `last_seq` that the store does not hold: those of `topic`, or all if it is None."""

    topic: str | None
    first_seq: int
    last_seq: int


class AudioFile(NamedTuple):
    """A file that was replayed, or one timed part of it."""

    path: str
    first: int  # the part's first frame in the file
    start_us: int
    end_us: int
    samples: int
    rate: int
    fingerprint: int = 0  # of some of its samples, which tells it from another file of the same name


@dataclass(frozen=True)
class Run:
    """What made the events from `first_seq` until the next run's."""

    first_seq: int
    version: str
    settings: dict[str, Any]
    library: bytes | None  # the contents of the library's file


@dataclass(frozen=True)
class Excerpt:
    """The fields of a `Clip` that do not say what it is of."""

    start_us: int
    rate: int
    samples: np.ndarray
    click_times_us: np.ndarray
    recorded: bool
    draft: str | None = None


@dataclass(frozen=True)
class Clip:
    """Audio of channel 0 that holds clicks of one cluster, or of one detection."""

    bin_us: int
    label: str  # the cluster's as it was published, or the detection's group
    start_us: int
    rate: int
    samples: np.ndarray  # of a type in FULL_SCALE
    click_times_us: np.ndarray  # the cluster's or the detection's clicks in it
    recorded: bool  # False: the audio was not at hand, so the clicks' stored waves stand in silence
    item: str | None = None  # `minute N` for a detection, and `cluster N` for a label's further clusters in the bin
    draft: str | None = None  # if a worker wrote the samples to a file, its name then; a reader gets them filled in

    @property
    def key(self) -> str:
        """Tells it from the bin's other clips. No label holds a slash."""
        return f"{self.label}/{self.item}" if self.item else self.label

    def drawn_from(self, clicks: Clicks) -> "Clip":
        """The samples of a clip that was not recorded."""
        clicks = clicks[np.isin(clicks.time_us, self.click_times_us)]
        rate = int(clicks.table["rate"][0])
        start_us = self.start_us - WAVE_SAMPLES * SECOND_US // rate
        firsts = np.rint((clicks.time_us - start_us) * (rate / SECOND_US)).astype(int) - WAVE_SAMPLES // 2
        samples = np.zeros(firsts[-1] + 2 * WAVE_SAMPLES, np.float32)
        samples[firsts[:, None] + np.arange(WAVE_SAMPLES)] = clicks.waves * clicks.table["wave_peak"][:, None] / 127
        return replace(self, start_us=start_us, rate=rate, samples=samples)


def pack_fields(value: Any) -> bytes:
    """A dataclass of plain values and one-dimensional arrays."""
    return msgpack.packb(vars(value), default=plain)


def unpack(body: bytes, **options: Any) -> Any:
    if type(body) is not bytes:
        raise UnreadableRecord
    try:
        return msgpack.unpackb(body, **options)
    except ValueError:  # msgpack's errors for malformed input all derive from it
        raise UnreadableRecord from None


def unpack_fields(body: bytes) -> dict[str, Any]:
    return unpack(body, ext_hook=_array)


def plain(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(ARRAY, msgpack.packb([value.dtype.str, raw(value)]))
    return value.item()


def _array(_code: int, data: bytes) -> np.ndarray:
    dtype, values = unpack(data)
    return np.frombuffer(bytearray(values), dtype)


def raw(array: np.ndarray) -> memoryview:
    """Its bytes, with no copy if they are in order."""
    return np.frombuffer(np.ascontiguousarray(array).data, np.uint8).data


def click_row(clicks: Clicks) -> tuple[int, int, int, memoryview, memoryview, memoryview, int]:
    arrays = raw(clicks.table), raw(clicks.spectra), raw(clicks.waves)
    return int(clicks.time_us[0]), int(clicks.time_us[-1]), len(clicks), *arrays, FORMAT_VERSION


def _record_bytes(dtype: np.dtype, version: int) -> int:
    if not 1 <= version <= FORMAT_VERSION:
        raise UnreadableRecord
    return (dtype if version == FORMAT_VERSION else FORMAT_1[dtype]).itemsize


def frames_of(data: bytes, version: int) -> np.ndarray:
    if len(data) % _record_bytes(FRAME, version):
        raise UnreadableRecord
    return records(data, FRAME, version)


def clicks_of(rows: list[tuple[Any, ...]]) -> Clicks:
    """Join rows of the clicks table that have one format, and spectra of one width."""
    _, _, counts, *blobs, versions = zip(*rows, strict=True)
    features, spectra, waves = (bytearray().join(parts) for parts in blobs)
    count, click_bytes = sum(counts), _record_bytes(CLICK, versions[0])
    if not count or (len(features), len(waves), len(spectra) % count) != (count * click_bytes, count * WAVE_SAMPLES, 0):
        raise UnreadableRecord
    return Clicks(
        records(features, CLICK, versions[0]),
        np.frombuffer(spectra, np.uint8).reshape(count, -1),
        np.frombuffer(waves, np.int8).reshape(-1, WAVE_SAMPLES),
    )
