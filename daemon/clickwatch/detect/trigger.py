"""One band's trigger: filter where the frame may be loud, and pick the peaks that start a click.

A band works at the lowest rate that holds it, and positions here count its own samples from the start of the buffer.
"""

import numpy as np
from numba import uint64

from clickwatch.detect import filters
from clickwatch.detect.filters import DIGITAL_SILENCE, Record, dot, filtered_lanes, first_reaching, height
from clickwatch.settings.detector import DetectorSettings, Passband
from clickwatch.values.clicks import HIGH_BAND, LOW_BAND, MAIN_BAND
from clickwatch.values.jit import helper, summing_helper
from clickwatch.values.lanes import LANES, first_lane, lanes_after_last, largest, load, prefetch, reaching, store
from clickwatch.values.logarithm import DB_PER_LOG, quick_log

TILE = LANES  # samples filtered at once
CLICK_TILES = 4  # a click is seldom in two tiles this far apart
PEAK_OVER_RMS_DB = 7.5  # of Gaussian noise, in the quieter of two tiles
LONGEST = 2**17  # samples in a frame and its margins, at the highest rate
SAMPLES_PER_CYCLE = 2.4  # the fewest, at the top of a band
ATTACK_S, BEFORE_S, HOLD_S, SETTLE_S = 0.1e-3, 0.6e-3, 0.5e-3, 2e-3  # see TRIGGER
LOW_SLOWER = 2  # a low click takes this much longer over the first three
# A dolphin's click can be as loud in the high band as in the main one when seen head-on, and in the low band from the
# side. A porpoise's is over 20 dB louder in its own band, and a sperm whale's 4 dB or more.
WEIGHTS = {MAIN_BAND: 1, LOW_BAND: 10 ** (-3 / 10), HIGH_BAND: 10 ** (-10 / 10)}

# Lengths are in samples, and levels are amplitudes where full scale is 1.
TRIGGER = np.dtype(
    [
        ("band", "i8"),
        ("halvings", "i8"),  # of the sample rate
        ("attack", "i8"),  # a click may take this long to rise
        ("before", "i8"),  # the length of the moment before that, over which it must rise
        ("hold", "i8"),  # its peak is sought this long, and no other click starts
        ("settle", "i8"),  # after this long under the trigger level, it may take as long to rise
        ("rise", "f4"),
        ("least_level", "f4"),
        ("weight", "f4"),  # of a click's power here, against that in other bands
        ("full_scale_db", "f4"),
        ("fir", filters.FIR),
        ("prefilter", filters.FIR),
        # The rest changes with the frame.
        ("noise", "f4"),
        ("earlier_noise", "f4"),  # the last frame's
        ("level", "f4"),  # of the trigger
        ("loudness_db", "f4"),  # the prefilter's level between clicks
        ("measured_db", "f4"),  # that, when `noise` was measured
        ("tile_peaks", "f4", LONGEST // TILE),  # of the prefilter
        ("ready", "u1", LONGEST // TILE),  # tiles of `filtered`
        ("filtered", "f4", LONGEST),
    ],
    align=True,
)


def set_up(trigger: Record, band: Passband, rate: int, settings: DetectorSettings) -> None:
    trigger.band, trigger.halvings = band.number, max(int(np.log2(rate / (SAMPLES_PER_CYCLE * band.high_hz))), 0)
    own_rate = rate / 2**trigger.halvings
    trigger.fir = filters.band_pass(own_rate, band.low_hz, band.high_hz)
    trigger.prefilter = filters.prefilter(own_rate, band.low_hz, band.high_hz)
    pace = own_rate * (LOW_SLOWER if band.number == LOW_BAND else 1)
    trigger.attack, trigger.before, trigger.hold = (round(each_s * pace) for each_s in (ATTACK_S, BEFORE_S, HOLD_S))
    trigger.settle = round(SETTLE_S * own_rate)
    trigger.rise = 10 ** (settings.rise_db / 20) if settings.rise_db else 0  # with none, a weaker click may follow
    trigger.weight = WEIGHTS[band.number]


@helper
def survey(trigger: Record, x: np.ndarray, start: int, stop: int, upcoming: np.ndarray) -> None:
    """Begin a frame. In quiet audio, this is the only pass over the samples.

    Meanwhile it has the next frame's samples, `upcoming`, brought into the cache, so that reading them need not wait.
    """
    first, end = start // TILE, (stop - 1) // TILE + 1
    fir, peaks = trigger.prefilter, trigger.tile_peaks
    is_alternate, weight = fir.reach == filters.ALTERNATE_REACH, abs(fir.weights[0])
    for tile in range(first, end):
        prefetch(upcoming, (tile - first) * TILE)
        if is_alternate:
            peaks[uint64(tile)] = weight * largest(filters.less_alternate_mean(x, tile * TILE), TILE)
        else:
            peaks[uint64(tile)] = largest(filtered_lanes(fir, x, tile * TILE), TILE)
    trigger.loudness_db, trigger.earlier_noise = _loudness_db(peaks[first:end]), trigger.noise
    ready = trigger.ready
    for tile in range((len(x) >> trigger.halvings) // TILE + 1):
        ready[tile] = False


@summing_helper
def _loudness_db(peaks: np.ndarray) -> np.float32:
    """The mean level of the quieter of each two tiles. Whatever outlasts a click moves it."""
    total, apart = np.float32(0), min(CLICK_TILES, len(peaks) - 1)
    for tile in range(len(peaks) - apart):
        total += quick_log(min(peaks[tile], peaks[uint64(tile + apart)]) + DIGITAL_SILENCE)
    return 2 * DB_PER_LOG * total / (len(peaks) - apart) - PEAK_OVER_RMS_DB


@helper
def _filter(trigger: Record, x: np.ndarray, start: int, stop: int) -> None:
    """Fill in that part of `filtered`. Each tile is filtered once, when it is first asked for."""
    for tile in range(start // TILE, (stop - 1) // TILE + 1):
        if not trigger.ready[uint64(tile)]:
            trigger.ready[uint64(tile)] = True
            store(trigger.filtered, tile * TILE, filtered_lanes(trigger.fir, x, tile * TILE))


@helper
def band_height(trigger: Record, x: np.ndarray, start: int, stop: int) -> np.float32:
    _filter(trigger, x, start, stop)
    return height(trigger.filtered, start, stop)


@helper
def rms(trigger: Record, x: np.ndarray, start: int, stop: int) -> float:
    _filter(trigger, x, start, stop)
    values = trigger.filtered[start:stop]
    return np.sqrt(dot(values, values) / len(values))


@helper
def pick(trigger: Record, x: np.ndarray, start: int, stop: int, peaks: np.ndarray) -> int:
    """Fill in the peaks of the clicks that start in a surveyed stretch, and return how many.

    A click starts where the signal is over the trigger level and well over the moment before.
    """
    count, level, moment = 0, trigger.level, trigger.attack + trigger.before
    free = last_over = start
    earlier, earlier_height = -1, np.float32(0)  # the loudest sample that last kept a click from starting
    tile, end = start // TILE - 1, (stop - 1) // TILE + 1
    while True:
        tile = first_reaching(trigger.tile_peaks, tile + 1, end, level)
        if tile == end:
            return count
        _filter(trigger, x, tile * TILE, (tile + 1) * TILE)
        loud = reaching(load(trigger.filtered, tile * TILE), level)
        while loud:
            i = tile * TILE + first_lane(loud)
            if start <= i < free:  # skip every loud sample within the last click's hold
                held = loud if free >= (tile + 1) * TILE else loud & ~(-1 << free % TILE)
                loud, last_over = loud ^ held, (tile + 1) * TILE - 1 - lanes_after_last(held)
                continue
            loud &= loud - 1  # clears the lowest bit
            if not start <= i < stop:
                continue
            size = abs(trigger.filtered[uint64(i)])
            settled, last_over = i - last_over > trigger.settle, i
            if not settled and earlier >= i - moment and size < trigger.rise * earlier_height:
                continue
            earlier, earlier_height = -1, band_height(trigger, x, i - moment, i - trigger.attack)
            if size < trigger.rise * earlier_height and not (settled and _rose_slowly(trigger, x, i, size)):
                earlier = first_reaching(trigger.filtered, i - moment, i, earlier_height)
                continue
            peak_height = band_height(trigger, x, i, i + trigger.hold)
            peaks[count] = first_reaching(trigger.filtered, i, i + trigger.hold, peak_height)
            free = max(i + trigger.hold, peaks[count] + trigger.hold // 2)
            count += 1


@helper
def _rose_slowly(trigger: Record, x: np.ndarray, at: int, size: np.float32) -> bool:
    """As a ping does, and a tone that hovers at the trigger level does not. Half the rise, in dB, is enough."""
    long_before = band_height(trigger, x, at - trigger.settle - trigger.before, at - trigger.settle)
    return size * size >= trigger.rise * long_before * long_before
