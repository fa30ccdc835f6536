"""Clicks in one unbroken stream, found in frames of 100 ms on a grid fixed in UTC."""

from itertools import pairwise

import numpy as np

from clickwatch.detect.background import DIGITAL_SILENCE
from clickwatch.detect.bearing import Bearings
from clickwatch.detect.features import Features, decibels
from clickwatch.detect.filters import prefilter_for
from clickwatch.detect.timeline import Timeline
from clickwatch.detect.trigger import Trigger, scan
from clickwatch.settings import Settings
from clickwatch.settings.array import ArraySettings
from clickwatch.values.audio import CLIPPED, FULL_SCALE, Block, Break
from clickwatch.values.clicks import FRAME, Clicks, Heard
from clickwatch.values.errors import InputError
from clickwatch.values.ring import Ring

FRAMES_PER_S = 10
MARGIN_S = 6e-3  # see `Trigger` for this and the next two lines
ATTACK_S, BEFORE_S, HOLD_S, SETTLE_S = 0.1e-3, 0.6e-3, 0.5e-3, 2e-3
DENSE_PER_S = 3_000
PIECE = 2**20  # samples searched in one call
BEARING_BATCH = 128
DEAD = "dead input"


class Detector:
    def __init__(self, settings: Settings, first: Block) -> None:
        self.rate, self.dtype, self.channels = first.rate, first.samples.dtype, first.samples.shape[1]
        self._features = Features(settings.detector, settings.calibration, self.rate)
        self._trigger = self._build_trigger(settings)
        self._bearings = self._build_bearings(settings.array)
        self._look_ahead = self._trigger.margin + self._trigger.band.reach
        self._look_ahead += self._bearings.reach if self._bearings else 0
        capacity = PIECE + self.rate // FRAMES_PER_S + 2 * self._look_ahead + 1
        self._ring = Ring(capacity, self.channels, self.dtype, first.index)
        self._timeline = Timeline(first)
        self._searched, self._last = first.index, first

    def continues_with(self, block: Block) -> bool:
        return block.continues(self._last)

    def feed(self, block: Block) -> list[Heard | Break]:
        self._last = block
        self._timeline.follow(block)
        results = []
        for first in range(0, len(block), PIECE):
            self._ring.write(block.samples[first : first + PIECE])
            results += self._search(self._edges_until(self._ring.stop - self._look_ahead))
        return results

    def flush(self) -> list[Heard | Break]:
        edges = self._edges_until(self._ring.stop - 1)
        return self._search([*edges, self._ring.stop])

    def _build_bearings(self, array: ArraySettings) -> Bearings | None:
        if array.spacing_m is None:
            return None
        if self.channels < array.hydrophones:
            raise InputError(f"array.spacing_m needs {array.hydrophones} channels, but the audio has {self.channels}")
        return Bearings(array, self.rate, self._features.low_hz, self._features.high_hz)

    def _build_trigger(self, settings: Settings) -> Trigger:
        features, rate = self._features, self.rate
        least_trigger = 0.0
        if features.min_level_db is not None:
            least_trigger = 10 ** ((features.min_level_db - features.band_full_scale_db) / 20) / 2
        half_step = 0.5 / FULL_SCALE[self.dtype] if self.dtype.kind == "i" else 0.0
        return Trigger(
            band=features.band_pass,
            prefilter=prefilter_for(rate, features.low_hz, features.high_hz),
            scale=np.float32(1 / FULL_SCALE[self.dtype]),
            margin=max(round(MARGIN_S * rate), features.snippet_reach),
            sigmas=float(settings.detector.threshold_sigmas),
            least_noise=max(half_step, float(DIGITAL_SILENCE)),
            least_trigger=least_trigger,
            rise=10 ** (settings.detector.rise_db / 20),
            attack=round(ATTACK_S * rate),
            before=round(BEFORE_S * rate),
            hold=round(HOLD_S * rate),
            settle=round(SETTLE_S * rate),
            snippet_reach=features.snippet_reach,
            most_per_frame=settings.detector.max_clicks_per_s // FRAMES_PER_S,
            dense_per_frame=DENSE_PER_S // FRAMES_PER_S,
        )

    def _edges_until(self, limit: int) -> list[int]:
        """Where the search stopped, then each edge of the grid up to `limit`."""
        first, last = (index * FRAMES_PER_S // self.rate for index in (self._searched, limit))
        return [self._searched, *(-(-frame * self.rate // FRAMES_PER_S) for frame in range(first + 1, last + 1))]

    def _search(self, edge_list: list[int]) -> list[Heard | Break]:
        if len(edge_list) < 2:
            return []
        ring, edges = self._ring, np.array(edge_list)
        room = (len(edges) - 1) * self._trigger.most_per_frame
        peaks = np.empty(room, np.int64)
        snippets = np.empty((room, 2 * self._trigger.snippet_reach + 1), np.float32)
        count, measured = scan(self._trigger, ring.samples[0], ring.first, ring.stop, edges, peaks, snippets)
        noise, trigger, thinned = measured.T

        times = self._timeline.times(edges)
        frames = np.zeros(len(measured), FRAME)
        frames["start_us"], frames["end_us"], frames["thinned"] = times[:-1], times[1:], thinned
        with np.errstate(divide="ignore"):
            frames["noise_db"] = decibels(noise) + self._features.band_full_scale_db
            frames["threshold_db"] = decibels(2 * trigger) + self._features.band_full_scale_db
        clicks = Clicks.empty()
        if count:
            frame = edges.searchsorted(peaks[:count], "right") - 1
            clicks, shifts = self._features.describe(snippets[:count], noise[frame], trigger[frame])
            centres = peaks[:count] + shifts
            clicks.table["time_us"] = self._timeline.times(centres).clip(times[frame], times[frame + 1] - 1)
            clicks = self._screen(clicks, centres)
        self._searched = edge_list[-1]
        self._timeline.forget_before(self._searched - self._look_ahead)
        return _split_at_dead(frames, clicks, noise > 0)

    def _screen(self, clicks: Clicks, centres: np.ndarray) -> Clicks:
        """Add what only the raw audio shows, and drop the clicks that the settings reject."""
        loud = np.flatnonzero(clicks.table["wave_peak"] > CLIPPED / 8)  # the band-pass may have removed most
        if len(loud):
            raw = self._ring.around(centres[loud], self._trigger.attack)[:, 0] * self._trigger.scale
            clicks.table["clipped"][loud] = np.abs(raw).max(axis=1) >= CLIPPED
        keep = self._features.accepted(clicks.table)
        if self._bearings:
            for first in range(0, len(centres), BEARING_BATCH):
                rows = slice(first, first + BEARING_BATCH)
                raw = self._ring.around(centres[rows], self._bearings.reach) * self._trigger.scale
                clicks.table["bearing_deg"][rows] = self._bearings.measure(raw)
            keep &= ~self._bearings.vetoed(clicks.table["bearing_deg"])
        return clicks if keep.all() else clicks[keep]


def _split_at_dead(frames: np.ndarray, clicks: Clicks, live: np.ndarray) -> list[Heard | Break]:
    if live.all():
        return [Heard(frames, clicks)]
    results: list[Heard | Break] = []
    for first, stop in pairwise([0, *(np.flatnonzero(np.diff(live)) + 1), len(live)]):
        span_us = int(frames["start_us"][first]), int(frames["end_us"][stop - 1])
        results.append(Heard(frames[first:stop], clicks.between(*span_us)) if live[first] else Break(DEAD, span_us))
    return results
