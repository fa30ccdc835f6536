"""What a file in `clicks/` holds: a byte that says whether it is compressed, then features, waves and spectra."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from clickwatch.store.records import UnreadableRecord, raw
from clickwatch.values.clicks import CLICK, WAVE_SAMPLES, Clicks

UNCOMPRESSED, COMPRESSED = b"\0", b"\1"


def uncompressed(parts: Sequence[Clicks]) -> Iterator[bytes | memoryview]:
    yield UNCOMPRESSED
    for name in ("table", "waves", "spectra"):
        yield from (raw(getattr(part, name)) for part in parts)


def compressed(parts: Sequence[Clicks]) -> Iterator[bytes]:
    """To about half. Like bytes must be together for that: the features go by column, and spectra as differences."""
    clicks, deflater = Clicks.join(parts), zlib.compressobj(strategy=zlib.Z_RLE)
    columns = np.frombuffer(raw(clicks.table), np.uint8).reshape(len(clicks), -1).T
    yield COMPRESSED
    for array in (columns, clicks.waves, np.diff(clicks.spectra, prepend=np.uint8(0))):
        yield deflater.compress(raw(array))
    yield deflater.flush()


def arrays_of(file: bytes, count: int) -> tuple[memoryview, memoryview, memoryview]:
    """The features, spectra and waves of `count` clicks, as a row of the `clicks` table has them."""
    kind, data = file[:1], memoryview(file)[1:]
    waves_at, spectra_at = count * CLICK.itemsize, count * (CLICK.itemsize + WAVE_SAMPLES)
    if kind == UNCOMPRESSED:
        return data[:waves_at], data[spectra_at:], data[waves_at:spectra_at]
    try:
        values = np.frombuffer(zlib.decompress(data), np.uint8)
        features, steps = values[:waves_at].reshape(-1, count).T, values[spectra_at:].reshape(count, -1)
    except (zlib.error, ValueError):
        raise UnreadableRecord from None
    return raw(features), raw(steps.cumsum(axis=1, dtype=np.uint8)), raw(values[waves_at:spectra_at])
