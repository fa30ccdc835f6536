"""Choosing evidence clips.

A bin's types are known only when it closes, long after its audio has passed. So a few short windows are kept on the
way: the best for each band of peak frequency, and the best of each part of the bin. Each type then takes the window
that shows it best.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clickwatch.store.records import Clip
from clickwatch.values.audio import Block
from clickwatch.values.clicks import Heard, join_records
from clickwatch.values.nodes import Node
from clickwatch.values.time import BIN_US, SECOND_US, floor_to

BAND_HZ = 5_000
PART_US = 30 * SECOND_US
BETTER = 1.25  # a window must beat the one it replaces by this factor, which keeps copying rare
AUDIO_BYTES = 4_000_000  # looked through at a time
BIN_BYTES = 24_000_000  # of windows
LAG_US = SECOND_US  # the detector is less than this behind its audio


class Window(NamedTuple):
    score: float
    click_count: int
    audio: Block


class Evidence:
    """Holds on to recent blocks without copying them, so their samples must not be overwritten."""

    def __init__(self, clip_s: float) -> None:
        self._clip_us = round(clip_s * SECOND_US)
        self._blocks: deque[Block] = deque()
        self._fresh_bytes = 0
        self._tables: list[np.ndarray] = []
        self._heard_until_us = 0
        self._bins: defaultdict[int, dict[int, Window]] = defaultdict(dict)

    def add_audio(self, block: Block) -> None:
        if not self._clip_us:
            return
        last = self._blocks[-1] if self._blocks else block
        alike = (last.rate, last.samples.dtype) == (block.rate, block.samples.dtype)
        if self._blocks and not (alike and last.index + len(last) == block.index):
            self._look(everything=True)
            self._blocks.clear()
        elif self._fresh_bytes >= AUDIO_BYTES:
            self._look(everything=False)
        self._blocks.append(block)
        self._fresh_bytes += block.samples.nbytes

    def add_heard(self, heard: Heard) -> None:
        self._heard_until_us = heard.end_us
        if self._blocks and len(heard.clicks):
            self._tables.append(heard.clicks.table)

    def clips(self, nodes: Sequence[Node], closed_until_us: int) -> list[Clip]:
        """One for each label in each bin of the nodes. Closed bins are then forgotten."""
        members = defaultdict(list)
        for node in nodes if self._clip_us else ():
            if len(node.click_times_us):
                members[int(node.start_us), node.label].append(node.click_times_us)
        if members:
            self._look(everything=True)
        clips = [self._clip(*key, np.sort(np.concatenate(times))) for key, times in members.items()]
        for bin_us in [bin_us for bin_us in self._bins if bin_us + BIN_US <= closed_until_us]:
            del self._bins[bin_us]
        return clips

    def _clip(self, bin_us: int, label: str, times_us: np.ndarray) -> Clip:
        def within(start_us: int, end_us: int) -> np.ndarray:
            return times_us[slice(*times_us.searchsorted((start_us, end_us)))]

        def merit(window: Window) -> float:  # many of the type's clicks, and few others
            return len(within(window.audio.start_us, window.audio.end_us)) ** 2 / window.click_count

        best = max(self._bins[floor_to(bin_us, BIN_US)].values(), key=merit, default=None)
        if best and merit(best):
            audio = best.audio
            shown = within(audio.start_us, audio.end_us)
            return Clip(bin_us, label, audio.start_us, audio.rate, audio.samples[:, 0], shown, recorded=True)
        ends = times_us.searchsorted(times_us + self._clip_us)
        start_us = int(times_us[np.argmax(ends - np.arange(len(ends)))])
        return Clip(bin_us, label, start_us, 0, np.empty(0), within(start_us, start_us + self._clip_us), recorded=False)

    def _look(self, everything: bool) -> None:
        until_us = floor_to(self._heard_until_us, self._clip_us)
        if self._tables:
            table = join_records(self._tables)
            stop = len(table) if everything else table["time_us"].searchsorted(until_us)
            self._tables = [table[stop:]] if stop < len(table) else []
            self._consider(table[:stop])
        self._fresh_bytes = 0
        while self._blocks and self._blocks[0].end_us < self._blocks[-1].end_us - self._clip_us - LAG_US:
            self._blocks.popleft()

    def _consider(self, table: np.ndarray) -> None:
        scores: defaultdict[tuple[int, int], float] = defaultdict(float)
        counts: defaultdict[int, int] = defaultdict(int)
        starts = (table["time_us"] // self._clip_us * self._clip_us).tolist()
        bands = (table["peak_hz"] // BAND_HZ).astype(int).tolist()
        for start_us, band, snr_db in zip(starts, bands, table["snr_db"].tolist(), strict=True):
            scores[start_us, band] += snr_db
            scores[start_us, -1 - start_us % BIN_US // PART_US] += snr_db
            counts[start_us] += 1
        cut: dict[int, Block | None] = {}
        for (start_us, key), score in sorted(scores.items(), key=lambda item: -item[1]):
            windows = self._bins[floor_to(start_us, BIN_US)]
            if key not in windows or score > BETTER * windows[key].score:
                audio = cut[start_us] = cut.get(start_us) or self._cut(start_us)
                if audio:
                    windows[key] = Window(score, counts[start_us], audio)
                while len(windows) > 1 and sum(w.audio.samples.nbytes for w in windows.values()) > BIN_BYTES:
                    del windows[min(windows, key=lambda key: windows[key].score)]

    def _cut(self, start_us: int) -> Block | None:
        parts = []
        for block in self._blocks:
            first = (start_us - block.start_us) * block.rate // SECOND_US
            stop = first + self._clip_us * block.rate // SECOND_US
            if stop > 0 and first < len(block):
                parts.append(block.cut(max(first, 0), stop))
        if not parts:
            return None
        samples = np.concatenate([part.samples[:, :1] for part in parts])
        return Block(samples, parts[0].rate, parts[0].start_us, parts[0].index)
