"""The level of a frame's background noise, from a tenth of its samples, and what can raise it: tones and impulses."""

import numpy as np
from numba import int32, uint64

from clickwatch.detect.filters import DIGITAL_SILENCE, Record, apply, dot
from clickwatch.values.jit import helper
from clickwatch.values.lanes import LANES, add, add_scaled, first_lane, load, reaching

RUNS = 16  # short stretches, spread over the frame
LEAST_RUN = 128  # samples; all runs together measure the noise to about 0.2 dB
MEDIAN_OVER_SIGMA = 0.6745  # of the magnitude of Gaussian noise
MEDIAN_PRECISION = 1.01  # the ratio between the bounds at which the search for it ends
LEAST_LIVE_SHARE = 0.04  # with fewer samples above silence than this, they are clicks and not a background
GOLDEN = 0.6180339887  # the golden ratio: samples spaced by it cannot fall into step with a periodic sound
SPREAD = np.arange(256) * GOLDEN % 1  # such places, from 0 to 1
PROBES = 61  # samples tested before a frame's impulses are counted
DENSE_SHARE = 0.08  # they are counted if this share of those samples fall on one
IMPULSE_RATIO = 10  # an impulse is this many times the median: 7 standard deviations of Gaussian noise
QUIET_SAMPLES = 4  # between two impulses
TONE_WINDOW = 160  # samples of a run that are correlated with those a lag later
FIRST_LAG, LAGS, LAG_SPAN = 32, 12, 63  # noise has forgotten its phase by the first of them, and a tone has not
TONE_RUN = TONE_WINDOW + FIRST_LAG + LAG_SPAN
TONE_CORRELATION = 0.07  # mean square over the lags: 0.5 / n for n equal tones, and 0.01 to 0.03 for noise
TONE_RUNS = 3  # in a row, so a tone lasts about 15 ms or more, and a ping or a clink is not one


@helper
def background(fir: Record, x: np.ndarray, start: int, stop: int, scratch: np.ndarray) -> float:
    """The standard deviation in the band, leaving out clicks and digital silence; 0 if nearly all is silence."""
    size = stop - start
    run = max(LEAST_RUN, size // (11 * RUNS) // LEAST_RUN * LEAST_RUN)
    probes = scratch[: min(RUNS * run, size)]
    if len(probes) < size:
        for number in range(RUNS):
            apply(fir, x, start + _run_start(number, size - run), probes[number * run : (number + 1) * run])
    if len(probes) == size or count_under(probes, DIGITAL_SILENCE) > len(probes) // 4:
        probes = scratch[:size]  # so few runs cannot tell clicks from background
        apply(fir, x, start, probes)
    silent = count_under(probes, DIGITAL_SILENCE)
    if len(probes) - silent <= LEAST_LIVE_SHARE * len(probes):
        return 0.0
    # The median by bisection, since counting vectorises and sorting would cost as much as all else.
    low, high = float(DIGITAL_SILENCE), 1e5
    while high > MEDIAN_PRECISION * low:
        middle = np.sqrt(low * high)
        if 2 * count_under(probes, np.float32(middle)) < len(probes) + silent:
            low = middle
        else:
            high = middle
    return np.sqrt(low * high) / MEDIAN_OVER_SIGMA


@helper
def has_tones(fir: Record, x: np.ndarray, start: int, stop: int, scratch: np.ndarray) -> bool:
    """Whether tones hold much of the band's power for some of the time."""
    run, tonal, number = scratch[: TONE_RUN + 1], 0, 0
    while number < RUNS and tonal < TONE_RUNS and stop - start > len(run):
        apply(fir, x, start + _run_start(number, stop - start - len(run)), run)
        for i in range(TONE_RUN):
            run[i] -= run[i + 1]  # flattens the sea's sloping spectrum, which would correlate too
        window, total = run[:TONE_WINDOW], np.float32(0)
        for probe in range(LAGS):
            total += dot(window, run[FIRST_LAG + int(SPREAD[probe] * LAG_SPAN) :]) ** 2
        power = dot(run[:TONE_RUN], run) * TONE_WINDOW / TONE_RUN
        is_tonal = total > TONE_CORRELATION * LAGS * power**2 and power > TONE_WINDOW * DIGITAL_SILENCE**2
        tonal, number = (tonal + 1, number + 1) if is_tonal else (0, number + 2)  # a tone shows in the next run too
    return tonal == TONE_RUNS


@helper
def _run_start(number: int, room: int) -> int:
    return int((number + SPREAD[number]) / RUNS * room)


@helper
def count_under(values: np.ndarray, level: np.float32) -> int:
    count = int32(0)
    for i in range(len(values)):
        count = int32(count + int32(abs(values[uint64(i)]) < level))
    return int(count)


@helper
def count_impulses(raw: np.ndarray, least_step: float, scratch: np.ndarray) -> int:
    """The number of impulses if they fill much of the time, else 0.

    The band-pass smears such dense impulses into what seems background noise; a second difference keeps them apart.
    There must be room for LANES after `raw`.
    """
    probes = scratch[:PROBES]
    for probe in range(PROBES):
        at = 1 + int(SPREAD[probe] * (len(raw) - 2))
        probes[probe] = abs(raw[at - 1] + raw[at + 1] - 2 * raw[at])
    median, too_high = np.float32(0), np.float32(np.inf)
    for value in probes:
        if median < value < too_high:
            if count_under(probes, value) <= PROBES // 2:
                median = value
            else:
                too_high = value
    level = np.float32(IMPULSE_RATIO * max(float(median), 2 * least_step))
    if PROBES - count_under(probes, level) < DENSE_SHARE * PROBES:
        return 0
    count, last = 0, -QUIET_SAMPLES
    for start in range(1, len(raw) - 1, LANES):
        loud = reaching(add_scaled(add(load(raw, start - 1), load(raw, start + 1)), -2, load(raw, start)), level)
        while loud:
            at = start + first_lane(loud)
            count += at - last > QUIET_SAMPLES and at < len(raw) - 1
            last = at
            loud &= loud - 1  # clears the lowest bit
    return count
