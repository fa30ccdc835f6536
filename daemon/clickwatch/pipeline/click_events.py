"""Clicks wait here until stream time reaches them, and leave as `clicks` events on a 200 ms grid."""

from collections import deque
from itertools import pairwise

import msgpack
import numpy as np

from clickwatch.values.clicks import Clicks, join_records
from clickwatch.values.events import TOPICS
from clickwatch.values.packed_event import PackedEvent

GRID_US = 200_000
DECIMALS = 2
# In msgpack a number is a byte for its type, and then its big-endian value. NumPy writes a whole column of those in a
# tenth of the time that it takes to make and pack Python's numbers.
NIL, FALSE = 0xC0, 0xC2
TYPE_BYTES = {">f8": 0xCB, ">u2": 0xCD, ">u4": 0xCE, ">u8": 0xCF}
WHOLE_NUMBERS = {"time_us": ">u8", "peak_hz": ">u4", "bandwidth_hz": ">u4", "duration_us": ">u2"}


class ClickQueue:
    def __init__(self) -> None:
        self._added: deque[Clicks] = deque()
        self._taken = 0  # of the first of those
        self._events: deque[PackedEvent] = deque()
        self._unpacked: list[np.ndarray] = []  # tables of the clicks after those events

    def add(self, clicks: Clicks) -> None:
        if len(clicks):
            self._added.append(clicks.without_waves())  # only the store needs them
            self._unpacked.append(clicks.table)

    def events(self, until_us: int) -> list[PackedEvent]:
        """One for each cell of the grid that ends by then and has clicks."""
        events, edge_us = [], until_us - until_us % GRID_US
        if not self._events or self._events[-1].time_us < edge_us:
            self._pack(edge_us)
        while self._events and self._events[0].time_us < edge_us:
            events.append(self._events.popleft())
        return events

    def _pack(self, edge_us: int) -> None:
        """If a cell ends by then, pack all cells at once, bar a last one that more clicks may join."""
        if not self._unpacked or self._unpacked[0]["time_us"][0] >= edge_us:
            return
        table = join_records(self._unpacked)
        cells = table["time_us"] // GRID_US
        edges = np.concatenate([[0], np.flatnonzero(cells[1:] != cells[:-1]) + 1, [len(table)]])
        edges = edges if table["time_us"][-1] < edge_us else edges[:-1]
        self._events += _events(table[: edges[-1]], edges)
        self._unpacked = [table[edges[-1] :]] if edges[-1] < len(table) else []

    def take(self, until_us: int) -> Clicks | None:
        if not self._added or self._added[0].time_us[self._taken] >= until_us:
            return None
        parts = []
        while self._added:
            clicks, first = self._added[0], self._taken
            if (stop := int(clicks.time_us.searchsorted(until_us))) > first:
                parts.append(clicks[first:stop])
            if stop < len(clicks):
                self._taken = max(first, stop)
                break
            self._added.popleft()
            self._taken = 0
        return Clicks.join(parts) if len(parts) > 1 else parts[0] if parts else None


def _events(table: np.ndarray, edges: np.ndarray) -> list[PackedEvent]:
    """One for the rows from each edge to the next."""
    packer, pieces = msgpack.Packer(), []
    headers = list(map(packer.pack_array_header, np.diff(edges).tolist()))
    for name in TOPICS["clicks"].fields:
        data, offsets = _packed_column(name, table[name], edges)
        values = [data[first:stop] for first, stop in pairwise(offsets.tolist())]
        pieces += [[packer.pack(name)] * len(headers), headers, values]
    times_us, fields = table["time_us"][edges[:-1]].tolist(), map(b"".join, zip(*pieces, strict=True))
    return [PackedEvent("clicks", *each) for each in zip(times_us, fields, strict=True)]


def _packed_column(name: str, values: np.ndarray, edges: np.ndarray) -> tuple[bytes, np.ndarray]:
    """The values in msgpack, and the offset of each edge in those bytes. NaN becomes nil."""
    if values.dtype == bool:
        return (values + np.uint8(FALSE)).tobytes(), edges
    if name in WHOLE_NUMBERS:
        rows = _typed_rows(values.round(), WHOLE_NUMBERS[name])
        return rows.tobytes(), edges * rows.shape[1]
    if (unknown := np.isnan(values)).all():
        return bytes([NIL]) * len(values), edges
    rows = _typed_rows(values.astype(np.float64).round(DECIMALS), ">f8")
    if not unknown.any():
        return rows.tobytes(), edges * rows.shape[1]
    used = np.ones(rows.shape, bool)
    rows[unknown, 0], used[unknown, 1:] = NIL, False
    return rows[used].tobytes(), np.append(0, used.sum(axis=1).cumsum())[edges]


def _typed_rows(values: np.ndarray, dtype: str) -> np.ndarray:
    """A row of bytes for each value."""
    rows = np.full((len(values), 1 + np.dtype(dtype).itemsize), TYPE_BYTES[dtype], np.uint8)
    rows[:, 1:].view(dtype)[:, 0] = values
    return rows
