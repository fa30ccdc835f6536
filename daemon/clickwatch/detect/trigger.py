"""The per-sample loop: measure each frame's background, filter where it may be loud, and pick its clicks.

A frame's result depends only on its own samples and a margin either side, so there is no state to warm up.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.detect.background import background, count_impulses, count_under
from clickwatch.detect.filters import Fir, Prefilter, apply, may_reach
from clickwatch.values.jit import kernel

SPAN, TILE = 1024, 128  # samples pre-filtered at once, and then band-passed at once


class Trigger(NamedTuple):
    """Lengths are in samples, and levels are amplitudes where full scale is 1."""

    band: Fir
    prefilter: Prefilter
    scale: np.float32
    margin: int  # searched on each side of a frame
    sigmas: float  # the trigger level, in standard deviations of the noise
    least_noise: float
    least_trigger: float
    rise: float  # the factor by which a click must exceed the moment before it
    attack: int  # a click may take this long to rise
    before: int  # the length of that moment
    hold: int  # its peak is sought this long, and no other click starts
    settle: int  # after this long under the trigger level, no rise is asked for
    snippet_reach: int
    most_per_frame: int
    dense_per_frame: int  # more impulses than this are not the ringing of fewer clicks


@kernel
def scan(
    trigger: Trigger,
    ring: np.ndarray,
    first: int,
    stop: int,
    edges: np.ndarray,
    peaks: np.ndarray,
    snippets: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Search the frames between `edges` of a stream whose samples `first` to `stop` went into `ring`.

    Fills `peaks` with sample numbers and `snippets` with band-passed audio around each. Returns how many, and for
    each frame its noise (0 if the input is dead), trigger level and number thinned.
    """
    margin, reach = trigger.margin, trigger.band.reach
    longest = 0
    for frame in range(len(edges) - 1):
        longest = max(longest, edges[frame + 1] - edges[frame])
    raw = np.empty(longest + 2 * (margin + reach), np.float32)
    band = np.empty(longest + 2 * margin, np.float32)
    found = np.empty(len(band), np.int64)
    frames = np.zeros((len(edges) - 1, 3))
    count = 0
    for frame in range(len(edges) - 1):
        origin = edges[frame] - margin
        size = edges[frame + 1] + margin - origin
        _unwrap(ring, first, stop, origin - reach, trigger.scale, raw[: size + 2 * reach])
        sigma = background(trigger.band, raw[max(first - origin, 0) : min(stop - origin, size) + 2 * reach], band)
        if _constant(ring, edges[frame], edges[frame + 1]) and (sigma == 0 or size > 3 * margin):
            continue
        noise = max(sigma, trigger.least_noise)
        level = max(noise * trigger.sigmas, trigger.least_trigger)
        picked = _pick(trigger, raw, band[:size], np.float32(level), found)
        kept = _keep_loudest(band, found[:picked], trigger.most_per_frame)
        impulses = count_impulses(raw[margin + reach - 1 : size - margin + reach + 1], trigger.least_noise)
        thinned = (impulses if impulses > trigger.dense_per_frame else picked) - kept
        frames[frame, 0], frames[frame, 1], frames[frame, 2] = noise, level, thinned
        for peak in found[:kept]:
            at = origin + peak
            if sigma > 0 and _beside_silence(ring, first, stop, at, 2 * reach, trigger.hold):
                continue
            peaks[count] = at
            for i in range(snippets.shape[1]):
                snippets[count, i] = band[uint64(peak - trigger.snippet_reach + i)]
            count += 1
    return count, frames


@kernel
def _unwrap(ring: np.ndarray, first: int, stop: int, start: int, scale: np.float32, out: np.ndarray) -> None:
    """Copy from the ring as floats. Past either end of the stream its end sample repeats, which makes no step."""
    done = 0
    while done < len(out):
        index = start + done
        if first <= index < stop:
            at = index % len(ring)
            run = min(len(out) - done, stop - index, len(ring) - at)
            for i in range(run):
                out[uint64(done + i)] = np.float32(ring[uint64(at + i)]) * scale
            done += run
        else:
            out[done] = np.float32(ring[min(max(index, first), stop - 1) % len(ring)]) * scale
            done += 1


@kernel
def _constant(ring: np.ndarray, start: int, stop: int) -> bool:
    value = ring[start % len(ring)]
    for index in range(start + 1, stop):  # noqa: SIM110 (numba has no generator expressions)
        if ring[index % len(ring)] != value:
            return False
    return True


@kernel
def _beside_silence(ring: np.ndarray, first: int, stop: int, at: int, gap: int, length: int) -> bool:
    """Whether a peak is only the step between a background and a run of digital silence."""
    early, late = at - gap - length, at + gap
    return (early >= first and _constant(ring, early, early + length)) or (
        late + length <= stop and _constant(ring, late, late + length)
    )


@kernel
def _loudest(band: np.ndarray, start: int, stop: int) -> int:
    best, height = start, np.float32(0)
    for i in range(start, stop):
        if abs(band[uint64(i)]) > height:
            best, height = i, abs(band[uint64(i)])
    return best


@kernel
def _loud_tiles(
    trigger: Trigger, raw: np.ndarray, band: np.ndarray, start: int, stop: int, level: np.float32
) -> np.ndarray:
    """Where each tile starts that reaches the level. The cheapest tests come first, and rule out most audio."""
    prefilter, reach = trigger.prefilter, trigger.band.reach
    tiles, count = np.empty((stop - start) // TILE + 1, np.int64), 0
    for span in range(start, stop, SPAN):
        span_end = min(span + SPAN, stop)
        if not may_reach(prefilter, raw, span + reach, span_end + reach, level):
            continue
        for tile in range(span, span_end, TILE):
            end = min(tile + TILE, stop)
            if may_reach(prefilter, raw, tile + reach, end + reach, level):
                apply(trigger.band, raw[tile:], band[tile:end])
                if count_under(band[tile:end], level) < end - tile:
                    tiles[count] = tile
                    count += 1
    return tiles[:count]


@kernel
def _pick(trigger: Trigger, raw: np.ndarray, band: np.ndarray, level: np.float32, found: np.ndarray) -> int:
    """Peaks between the margins. A click starts where the signal is over `level` and well over the moment before.

    Fills `band` from `raw` around every loud stretch, far enough for the snippets.
    """
    count, stop = 0, len(band) - trigger.margin
    context, filtered = max(trigger.hold + trigger.snippet_reach, trigger.attack + trigger.before), 0
    free = last_over = trigger.attack + trigger.before
    for tile in _loud_tiles(trigger, raw, band, free, stop, level):
        end = min(tile + TILE, stop)
        start, filtered = max(filtered, tile - context), min(end + context, len(band))
        apply(trigger.band, raw[start:], band[start:filtered])
        earlier = -1  # the loudest sample of the moment before, while it stays in that moment
        for i in range(tile, end):
            height = abs(band[uint64(i)])
            if height < level:
                continue
            settled, last_over = i - last_over > trigger.settle, i
            if i < free:
                continue
            if not settled:
                since = i - trigger.attack - trigger.before
                if earlier >= since and height < trigger.rise * abs(band[earlier]):
                    continue
                earlier = _loudest(band, since, i - trigger.attack)
                if height < trigger.rise * abs(band[earlier]):
                    continue
            peak = _loudest(band, i, i + trigger.hold)
            free = max(i + trigger.hold, peak + trigger.hold // 2)
            if trigger.margin <= peak < stop:
                found[count] = peak
                count += 1
    return count


@kernel
def _keep_loudest(band: np.ndarray, peaks: np.ndarray, most: int) -> int:
    """Move the loudest `most` peaks to the front, still in time order."""
    count = len(peaks)
    while count > most:
        weakest = 0
        for i in range(count):
            if abs(band[peaks[i]]) < abs(band[peaks[weakest]]):
                weakest = i
        count -= 1
        for i in range(weakest, count):
            peaks[i] = peaks[i + 1]
    return count
