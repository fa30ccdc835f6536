"""Choosing evidence clips.

A bin's clusters are known only when it closes, long after its audio has passed. So a few short windows are kept on the
way: the best for each band of peak frequency, for each part of the bin, and for each group in each minute. Each
cluster and each detection then takes the window that shows it best. Choosing needs no label and no store.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from clickwatch.store.records import Clip, Excerpt
from clickwatch.values.audio import Block
from clickwatch.values.clicks import GROUPS, Heard, join_records, of_detection
from clickwatch.values.events import Event
from clickwatch.values.nodes import Node
from clickwatch.values.time import BIN_US, MINUTE_US, SECOND_US, floor_to

BAND_HZ = 5_000
PART_US = 30 * SECOND_US
BETTER = 1.25  # a window must beat the one it replaces by this factor, which keeps copying rare
AUDIO_BYTES = 17_000_000  # held, and looked through together when the oldest must go
BIN_BYTES = 24_000_000  # of windows
LAG_US = SECOND_US  # the detector is less than this behind its audio
DETECTION_SHARE = 0.5  # of the clip length; a bin has five detections for each cluster, and disks are small
PARTS, MINUTES = BIN_US // PART_US, BIN_US // MINUTE_US
# A window is kept under a key: the number of a part, or after those of a minute and group, or after those of a band.
FIRST_BAND_KEY = PARTS + MINUTES * (1 + len(GROUPS))


class Candidate(NamedTuple):
    score: float
    table: np.ndarray  # its clicks
    audio: Block


class Evidence:
    """Holds on to recent blocks without copying them, so their samples must not be overwritten."""

    def __init__(self, clip_s: float) -> None:
        self._clip_us = round(clip_s * SECOND_US)
        self._blocks: deque[Block] = deque()
        self._held_bytes = self._needed_from_us = 0
        self._tables: list[np.ndarray] = []
        self._heard_until_us = 0
        self._bins: defaultdict[int, dict[int, Candidate]] = defaultdict(dict)

    def add_audio(self, block: Block) -> None:
        if not self._clip_us:
            return
        last = self._blocks[-1] if self._blocks else block
        alike = (last.rate, last.samples.dtype) == (block.rate, block.samples.dtype)
        if self._blocks and not (alike and last.index + len(last) == block.index):
            self._look(self._heard_until_us + self._clip_us)
            self._blocks.clear()
            self._held_bytes = self._needed_from_us = 0
        self._make_room(block.samples.nbytes)
        self._blocks.append(block)
        self._held_bytes += block.samples.nbytes

    def _make_room(self, size: int) -> None:
        """No more than is needed, so that the next block reuses that memory: fresh memory is slow."""
        while self._blocks and self._held_bytes + size > AUDIO_BYTES:
            if self._blocks[0].end_us >= self._needed_from_us:
                self._look(self._heard_until_us)
                self._needed_from_us = self._blocks[-1].end_us - self._clip_us - LAG_US
                if self._blocks[0].end_us >= self._needed_from_us:
                    return
            self._held_bytes -= self._blocks.popleft().samples.nbytes

    def add_heard(self, heard: Heard) -> None:
        """In time order, and nothing twice."""
        self._heard_until_us = heard.end_us
        if self._blocks and len(heard.clicks):
            self._tables.append(heard.clicks.table)

    def clips(self, nodes: Sequence[Node], closed_until_us: int, events: Iterable[Event] = ()) -> list[Clip]:
        """One for each node, and for each final detection among the events. Closed bins are then forgotten."""
        if not self._clip_us:
            return []
        nodes = [node for node in nodes if len(node.click_times_us)]
        clips = cluster_clips(nodes, self.of_clusters([node.click_times_us for node in nodes]))
        finals = (event for event in events if event["topic"] == "detection" and event["final"])
        clips += filter(None, map(self.of_detection, finals))
        self.forget(closed_until_us)
        return clips

    def forget(self, closed_until_us: int) -> None:
        for bin_us in [bin_us for bin_us in self._bins if bin_us + BIN_US <= closed_until_us]:
            del self._bins[bin_us]

    def of_clusters(self, clusters_us: Sequence[np.ndarray]) -> list[Excerpt]:
        """For each cluster's click times. Clusters share a window only when no other holds their clicks."""
        taken: set[int] = set()
        excerpts = {}
        for at in np.argsort([len(times_us) for times_us in clusters_us]).tolist():  # the smallest has the least choice
            excerpts[at] = self._of_cluster(np.sort(clusters_us[at]), taken)
            taken.add(excerpts[at].start_us)
        return [excerpts[at] for at in range(len(clusters_us))]

    def _of_cluster(self, times_us: np.ndarray, taken: set[int]) -> Excerpt:
        shown = [
            (each, _within(times_us, each.audio.start_us, each.audio.end_us)) for each in self._windows(times_us[-1])
        ]
        shown = [(window, own_us) for window, own_us in shown if len(own_us)]
        if best := _clearest([each for each in shown if each[0].audio.start_us not in taken] or shown):
            audio, own_us = best
            return Excerpt(audio.start_us, audio.rate, audio.samples[:, 0], own_us, recorded=True)
        own_us = densest(times_us, self._clip_us)
        return Excerpt(int(own_us[0]), 0, np.empty(0), own_us, recorded=False)

    def of_detection(self, event: Event) -> Clip | None:
        """None without audio: a reader then draws one from the stored clicks."""
        shown = [
            (each, each.table["time_us"][of_detection(each.table, event)]) for each in self._windows(event["end_us"])
        ]
        if not (best := _clearest([(window, own_us) for window, own_us in shown if len(own_us)])):
            return None
        (audio, own_us), length_us = best, round(DETECTION_SHARE * self._clip_us)
        own_us = densest(own_us, length_us * 9 // 10)  # which leaves room around the first and the last
        middle = ((own_us[0] + own_us[-1]) // 2 - audio.start_us) * audio.rate // SECOND_US
        length = length_us * audio.rate // SECOND_US
        first = int(max(0, min(middle - length // 2, len(audio) - length)))
        audio, bin_us = audio.cut(first, first + length), floor_to(event["start_us"], BIN_US)
        item = f"minute {(event['start_us'] - bin_us) // MINUTE_US}"
        return Clip(bin_us, event["group"], audio.start_us, audio.rate, audio.samples[:, 0], own_us, True, item)

    def _windows(self, last_us: int) -> Iterable[Candidate]:
        """Of the bin of this click, with all looked through up to it."""
        self._look(last_us + self._clip_us)
        return self._bins[floor_to(int(last_us), BIN_US)].values()

    def _look(self, until_us: int) -> None:
        """Through the windows that end by then."""
        if self._tables:
            table = join_records(self._tables)
            stop = table["time_us"].searchsorted(floor_to(until_us, self._clip_us))
            self._tables = [table[stop:]] if stop < len(table) else []
            if stop:
                self._consider(table[:stop])

    def _consider(self, table: np.ndarray) -> None:
        times_us, cut = table["time_us"], dict[int, Block | None]()
        for score, start_us, key in _best_windows(table, self._clip_us):
            windows = self._bins[floor_to(start_us, BIN_US)]
            if key not in windows or score > BETTER * windows[key].score:
                audio = cut[start_us] = cut.get(start_us) or self._cut(start_us)
                if audio:
                    first, stop = times_us.searchsorted((start_us, start_us + self._clip_us))
                    windows[key] = Candidate(score, join_records([table[first:stop]]), audio)
                    _trim(windows)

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


def cluster_clips(nodes: Sequence[Node], excerpts: Sequence[Excerpt]) -> list[Clip]:
    """The first cluster of each label in a bin gives that label's clip."""
    clips, before = [], Counter[tuple[int, str]]()
    for node, excerpt in zip(nodes, excerpts, strict=True):
        key = int(node.start_us), node.label
        clips.append(Clip(*key, **vars(excerpt), item=f"cluster {before[key]}" if before[key] else None))
        before[key] += 1
    return clips


def matched_clips(nodes: Sequence[Node], excerpts: Sequence[Excerpt]) -> list[Clip]:
    """As `cluster_clips`, from excerpts that were chosen before the clusters were named, and some of them joined."""
    pairs, firsts_us = [], np.array([excerpt.click_times_us[0] for excerpt in excerpts], np.int64)
    for node in nodes:
        times_us = np.sort(node.click_times_us, kind="stable")  # quick, as they are nearly always in order
        is_own = times_us.searchsorted(firsts_us, "right") > times_us.searchsorted(firsts_us)
        if own := list(compress(excerpts, is_own)):
            pairs.append((node, max(own, key=lambda each: (each.recorded, len(each.click_times_us)))))
    return cluster_clips([node for node, _ in pairs], [excerpt for _, excerpt in pairs])


def densest(times_us: np.ndarray, length_us: int) -> np.ndarray:
    """The most of these times that fit in that length."""
    stops = times_us.searchsorted(times_us + length_us)
    first = np.argmax(stops - np.arange(len(stops)))
    return times_us[first : stops[first]]


def _within(times_us: np.ndarray, start_us: int, end_us: int) -> np.ndarray:
    return times_us[slice(*times_us.searchsorted((start_us, end_us)))]


def _clearest(shown: Sequence[tuple[Candidate, np.ndarray]]) -> tuple[Block, np.ndarray] | None:
    """Of windows with the times of an item's clicks in each, the one with many of those and few others."""
    best = max(shown, key=lambda each: len(each[1]) ** 2 / len(each[0].table), default=None)
    return best and (best[0].audio, best[1])


def _best_windows(table: np.ndarray, window_us: int) -> list[tuple[float, int, int]]:
    """For each key in each bin: the highest summed signal-to-noise ratio, its window's start, and the key."""
    times_us, snrs_db = table["time_us"].copy(), table["snr_db"].astype(float)
    is_first = np.diff(times_us // window_us, prepend=-1) > 0
    starts_us, parts = times_us[is_first] // window_us * window_us, (times_us - times_us // BIN_US * BIN_US) // PART_US
    minutes_and_groups = PARTS + parts // (PARTS // MINUTES) + MINUTES * table["group"].astype(int)
    bands = FIRST_BAND_KEY + table["peak_hz"].astype(int) // BAND_HZ
    width = int(bands.max()) + 1
    rows = (is_first.cumsum() - 1) * width
    sums = [np.bincount(rows + keys, snrs_db, len(starts_us) * width) for keys in (parts, minutes_and_groups, bands)]
    scores, bins = np.sum(sums, axis=0).reshape(-1, width), starts_us // BIN_US
    best = list[tuple[float, int, int]]()
    for in_bin in (bins == each for each in set(bins.tolist())):
        its_scores = scores[in_bin]
        keys = np.flatnonzero(its_scores.any(axis=0))
        windows = its_scores.argmax(axis=0)[keys]
        best += zip(its_scores[windows, keys].tolist(), starts_us[in_bin][windows].tolist(), keys.tolist(), strict=True)
    return sorted(best, reverse=True)


def _trim(windows: dict[int, Candidate]) -> None:
    while (
        len(windows) > 1 and sum({id(w.audio): w.audio.samples.nbytes for w in windows.values()}.values()) > BIN_BYTES
    ):
        del windows[min(windows, key=lambda key: windows[key].score)]
