"""Tells echosounders, propellers and other machines from animals."""

import numpy as np

from clickwatch.trains.cues import Record
from clickwatch.trains.shapes import shape_distance
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot, clicks_of
from clickwatch.values.jit import array_helper, helper, summing_kernel

# Tuned on simulated scenes.
LEAST_CLICKS, MOSTLY = 6, 0.6  # the shortest track that is tested, and the share of its clicks that must show a sign
TESTS_TO_CLEAR = 3  # tests in a row that a machine's track must pass to count as an animal's again
TIMER_SHARE = 0.001  # a timer's change between intervals, as a share of one; an animal's is ten times as large
TIMING_ERROR_S, TIMING_ERROR_PARTS = (
    15e-6,
    400,
)  # the error in timing a click is allowed too, up to 1/400 of an interval
REPEATED_LEVEL_DB, REPEATED_SHAPE = 0.5, 0.002  # between repeats of one pulse; the second is a `shape_distance`
# A timer may also jitter, but it keeps its phase over many beats, to within a share of one, while an animal drifts.
CLOCK_BEATS, CLOCK_SHARE, NEARLY_ALL = 4, 0.04, 0.8
JITTER_SHARE, MISSED_SHARE = 0.04, 0.35  # changes between intervals that mean jitter, and a missed beat
QUICKEST_BLADE_S, SLOWEST_BLADE_S = 0.02, 0.5  # between a propeller's blades
LOWEST_BLADE_RATE, HIGHEST_BLADE_RATE = 0.9, 1.1  # the rates searched, as shares of the track's mean rate
STEP_CYCLES = 0.25  # the step of that search, as a change of phase over the whole window
LOCKED, BLADE_BEATS = 0.75, 80  # phase coherence that shows a propeller by itself, over this many clicks
IN_PHASE, BLADE_POWER = 0.5, 25.0  # coherence that does so when the free clicks have this Rayleigh statistic too


def mark_propellers(cues: np.ndarray, owners: np.ndarray, beats_hz: np.ndarray, machine: np.ndarray) -> None:
    """Set `machine` above 0 for each propeller's track, of those to which `mark_pingers` gave a rate."""
    for slot in beats_hz.nonzero()[0].tolist():
        times = cues["time"]
        own, strays = (times.compress(owners == owner) - times[-1] for owner in (slot, FREE))
        if _is_propeller(own, strays, beats_hz[slot], STEP_CYCLES / (times[-1] - times[0])):
            machine[slot] = TESTS_TO_CLEAR


@helper
def _same_level(click: Record, last: Record) -> bool:
    return abs(click.loudness - last.loudness) < REPEATED_LEVEL_DB


@helper
def _same_shape(click: Record, last: Record) -> bool:
    return click.bands > 0 and shape_distance(click, last) < REPEATED_SHAPE


@array_helper
def mark_pingers(
    cues: np.ndarray, owners: np.ndarray, since: float, confirmed: np.ndarray, machine: np.ndarray, beats_hz: np.ndarray
) -> None:
    """Set `machine` above 0 for each pinger's track, of those with clicks since a time.

    Its pulses are mostly tones, or keep a clock's time and also repeat their level or spectrum. For each track that
    jitters as cavitation does, set its mean rate in `beats_hz`.
    """
    index = clicks_by_slot(owners)
    for slot in range(SLOTS):
        own = clicks_of(index, slot)
        machine[slot] *= confirmed[slot]
        if not confirmed[slot] or len(own) < LEAST_CLICKS or cues[own[-1]].time < since:
            continue
        tones = on_time = same_level = same_shape = rough = usual = in_phase = 0
        total = 0.0
        for place in range(2, len(own)):
            click, last = cues[own[place]], cues[own[place - 1]]
            interval = click.time - last.time
            change = abs(interval - last.time + cues[own[place - 2]].time)
            tones += click.tonal
            if change < max(TIMER_SHARE * interval, min(TIMING_ERROR_S, interval / TIMING_ERROR_PARTS)):
                on_time += 1
                same_level += _same_level(click, last)
                same_shape += _same_shape(click, last)
            if place >= 2 * CLOCK_BEATS:
                middle, early = cues[own[place - CLOCK_BEATS]].time, cues[own[place - 2 * CLOCK_BEATS]].time
                steady = abs(click.time - 2 * middle + early) < CLOCK_SHARE * (middle - early) / CLOCK_BEATS
                in_phase += steady and (_same_level(click, last) or _same_shape(click, last))
            rough += change > JITTER_SHARE * interval
            if change < MISSED_SHARE * interval:
                usual, total = usual + 1, total + interval
        most = MOSTLY * (len(own) - 2)
        pinger = tones > most or (on_time > most and max(same_level, same_shape) > MOSTLY * on_time)
        pinger |= in_phase >= max(LEAST_CLICKS, NEARLY_ALL * (len(own) - 2 * CLOCK_BEATS))
        machine[slot] = TESTS_TO_CLEAR if pinger else max(machine[slot] - 1, 0)
        if rough >= most and QUICKEST_BLADE_S * usual < total < SLOWEST_BLADE_S * usual:
            beats_hz[slot] = usual / total


def _is_propeller(own: np.ndarray, strays: np.ndarray, mean_hz: float, step_hz: float) -> bool:
    """Cavitation jitters from beat to beat but keeps the blades' phase; an animal that jitters soon drifts."""
    if len(own) < BLADE_BEATS and len(strays) < BLADE_POWER:
        return False
    hz = np.arange(LOWEST_BLADE_RATE * mean_hz, HIGHEST_BLADE_RATE * mean_hz, step_hz)
    coherence = _resultant(own, hz, step_hz) / len(own)
    if len(own) >= BLADE_BEATS and coherence.max() > LOCKED:
        return True
    if not len(best := (coherence > IN_PHASE).nonzero()[0]):
        return False
    lengths = _resultant(strays, hz[best[0] : best[-1] + 1], step_hz)[best - best[0]]
    return bool(lengths.max() ** 2 > BLADE_POWER * (len(strays) + 1))


def _resultant(times: np.ndarray, hz: np.ndarray, step_hz: float) -> np.ndarray:
    """For each of some evenly spaced rates, the length of the sum of the clicks' phases."""
    radians = np.outer(2 * np.pi * np.array([hz[0], step_hz]), times).astype(np.float32)
    lengths = np.empty(len(hz))
    _turn_and_sum(np.cos(radians), np.sin(radians), lengths)
    return lengths


@summing_kernel
def _turn_and_sum(cosines: np.ndarray, sines: np.ndarray, lengths: np.ndarray) -> None:
    """Each has two rows: of the phases at the first rate, and of how far they turn from one rate to the next."""
    x, y, turn_x, turn_y = cosines[0], sines[0], cosines[1], sines[1]
    for rate in range(len(lengths)):
        sum_x = sum_y = np.float32(0)
        for i in range(len(x)):
            sum_x, sum_y = sum_x + x[i], sum_y + y[i]
            x[i], y[i] = x[i] * turn_x[i] - y[i] * turn_y[i], x[i] * turn_y[i] + y[i] * turn_x[i]
        lengths[rate] = np.sqrt(sum_x * sum_x + sum_y * sum_y)
