"""Clicks in one unbroken stream, found in frames of 100 ms on a grid fixed in UTC."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from clickwatch.detect.bearing import Bearings
from clickwatch.detect.faults import LONGEST_BUFFER, PATTERN
from clickwatch.detect.features import Features
from clickwatch.detect.reach import REACH_SAMPLES, reach_hz
from clickwatch.detect.samples import Excerpts, Samples
from clickwatch.detect.scan import FRAMES_PER_S, Scanner
from clickwatch.detect.timeline import Timeline
from clickwatch.detect.tones import segment_at, without_tones
from clickwatch.settings import Settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import FRAME, Clicks, Heard
from clickwatch.values.errors import InputError

PIECE = 2**22  # samples searched in one call
TONAL_BATCH = 64  # clicks whose audio is cleaned at once, for their bearings
REACH_EVERY_S = 10
DEAD = "dead input"


class Detector:
    def __init__(self, settings: Settings, first: Block) -> None:
        self.rate, array, channels = first.rate, settings.array, first.samples.shape[1]
        features = self._features = Features(settings.detector, settings.calibration, self.rate)
        self._scanner = Scanner(settings.detector, first, features.band_full_scale_db, features.min_level_db)
        self._bearings: list[Bearings] = []  # for each band
        if array.spacing_m is not None:
            if channels < array.hydrophones:
                raise InputError(f"array.spacing_m needs {array.hydrophones} channels, but the audio has {channels}")
            self._bearings = [Bearings(array, self.rate, band.low_hz, band.high_hz) for band in self._scanner.bands]
        self._hydrophones = array.hydrophones
        bearing_reach = max((each.reach + segment_at(self.rate) for each in self._bearings), default=0)
        self._look_ahead = max(self._scanner.tail, bearing_reach + features.slack)
        self._look_back = max(self._look_ahead, LONGEST_BUFFER + PATTERN)
        self._samples, self._timeline = Samples(first), Timeline(first)
        self._began = self._searched = first.index
        self._last = first

    def continues_with(self, block: Block) -> bool:
        return block.continues(self._last)

    def feed(self, block: Block) -> list[Heard | Break]:
        self._last = block
        self._timeline.follow(block)
        results = []
        for first in range(0, len(block), PIECE):
            self._samples.add(block.samples[first : first + PIECE])
            results += self._search(self._edges_until(self._samples.stop - self._look_ahead))
            self._samples.keep_from(self._searched - self._look_back)
        return results

    def flush(self) -> list[Heard | Break]:
        edges = self._edges_until(self._samples.stop - 1)
        return self._search([*edges, self._samples.stop])

    def _edges_until(self, limit: int) -> list[int]:
        """Where the search stopped, then each edge of the grid up to `limit`."""
        first, last = (index * FRAMES_PER_S // self.rate for index in (self._searched, limit))
        return [self._searched, *(-(-np.arange(first + 1, last + 1) * self.rate // FRAMES_PER_S)).tolist()]

    def _search(self, edge_list: list[int]) -> list[Heard | Break]:
        if len(edge_list) < 2:
            return []
        edges, source = np.array(edge_list), self._samples.source()
        times = self._timeline.times(edges)
        frames = np.zeros(len(edges) - 1, FRAME)
        frames["start_us"], frames["end_us"] = times[:-1], times[1:]
        done, parts, features = 0, [], self._features
        while done < len(frames):
            done, count, tonal = self._scanner.search(source, edges, frames, done, features.shapes, features.batch)
            if count:
                clicks, picks = features.describe(count), features.batch.picks[:count]
                frame = picks["frame"]
                clicks.table["time_us"] = self._timeline.times(picks["at"]).clip(times[frame], times[frame + 1] - 1)
                parts.append(self._screen(clicks, picks, tonal[frame]))
        for due in np.flatnonzero((edges[:-1] % (REACH_EVERY_S * self.rate) == 0) | (edges[:-1] == self._began)):
            frames["reach_hz"][due] = self._reach_hz(edges[due], edges[due + 1])
        self._searched = edge_list[-1]
        self._timeline.forget_before(self._searched - self._look_ahead)
        return _split_at_dead(frames, Clicks.join(parts), frames["rate"] > 0)

    def _reach_hz(self, start: int, stop: int) -> float:
        half = min(stop - start, REACH_SAMPLES) // 2
        return reach_hz(
            self._samples.around(np.array([start + half]), half, 1)[0, 0], self.rate, self._last.samples.dtype
        )

    def _screen(self, clicks: Clicks, picks: np.ndarray, tonal: np.ndarray) -> Clicks:
        """Add bearings, and drop the clicks that the settings reject."""
        keep = self._features.accepted(clicks.table)
        for number, bearings in enumerate(self._bearings):
            for rows, excerpts in self._excerpts(
                picks["at"], keep & (picks["trigger"] == number), tonal, bearings.reach
            ):
                found = bearings.measure(excerpts)
                clicks.table["bearing_deg"][rows], keep[rows] = found, ~bearings.vetoed(found)
        return clicks if keep.all() else clicks[keep]

    def _excerpts(
        self, centres: np.ndarray, wanted: np.ndarray, tonal: np.ndarray, reach: int
    ) -> Iterator[tuple[np.ndarray, Excerpts]]:
        """The wanted clicks' rows and audio, in batches. Tones are cut out of it."""
        if not wanted.any():
            return
        source, plain, with_tones = self._samples.source(), *(np.flatnonzero(wanted & each) for each in (~tonal, tonal))
        yield plain, Excerpts(source, centres[plain])
        for first in range(0, len(with_tones), TONAL_BATCH):
            rows = with_tones[first : first + TONAL_BATCH]
            raw = self._samples.around(centres[rows], reach + segment_at(self.rate), self._hydrophones)
            yield rows, Excerpts(source, centres[rows], np.ascontiguousarray(without_tones(raw, self.rate), np.float32))


def _split_at_dead(frames: np.ndarray, clicks: Clicks, live: np.ndarray) -> list[Heard | Break]:
    if live.all():
        return [Heard(frames, clicks)]
    results: list[Heard | Break] = []
    for first, stop in pairwise([0, *(np.flatnonzero(np.diff(live)) + 1), len(live)]):
        span_us = int(frames["start_us"][first]), int(frames["end_us"][stop - 1])
        results.append(Heard(frames[first:stop], clicks.between(*span_us)) if live[first] else Break(DEAD, span_us))
    return results
