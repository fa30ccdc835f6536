"""Tells echosounders, propellers and other machines from animals."""

import numpy as np

from clickwatch.trains.cues import Record
from clickwatch.trains.shapes import shape_distance
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot, clicks_of
from clickwatch.values.jit import array_helper, helper, summing_helper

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


@helper
def _same_level(click: Record, last: Record) -> bool:
    return abs(click.loudness - last.loudness) < REPEATED_LEVEL_DB


@helper
def _same_shape(click: Record, last: Record) -> bool:
    return click.bands > 0 and shape_distance(click, last) < REPEATED_SHAPE


@array_helper
def mark_machines(
    cues: np.ndarray, owners: np.ndarray, since: float, confirmed: np.ndarray, machine: np.ndarray
) -> None:
    """Set `machine` above 0 for each pinger's or propeller's track, of those with clicks since a time.

    A pinger's pulses are mostly tones, or keep a clock's time and also repeat their level or spectrum.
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
        jitters = rough >= most and QUICKEST_BLADE_S * usual < total < SLOWEST_BLADE_S * usual
        is_machine = pinger or (jitters and _is_propeller(cues, own, clicks_of(index, FREE), usual / total))
        machine[slot] = TESTS_TO_CLEAR if is_machine else max(machine[slot] - 1, 0)


@array_helper
def _is_propeller(cues: np.ndarray, own: np.ndarray, strays: np.ndarray, mean_hz: float) -> bool:
    """Cavitation jitters from beat to beat but keeps the blades' phase; an animal that jitters soon drifts."""
    if len(own) < BLADE_BEATS and len(strays) < BLADE_POWER:
        return False
    lowest_hz, step_hz = LOWEST_BLADE_RATE * mean_hz, STEP_CYCLES / (cues[-1].time - cues[0].time)
    own_phases = stray_phases = _phases(cues, own, lowest_hz, step_hz)
    first = -1  # the first rate at which its own clicks are in phase
    for rate in range(int((HIGHEST_BLADE_RATE * mean_hz - lowest_hz) / step_hz) + 1):
        coherence = _sum_and_turn(own_phases) / len(own)
        if len(own) >= BLADE_BEATS and coherence > LOCKED:
            return True
        if coherence > IN_PHASE and first < 0:
            first, stray_phases = rate, _phases(cues, strays, lowest_hz + rate * step_hz, step_hz)
        if first >= 0 and _sum_and_turn(stray_phases) ** 2 > BLADE_POWER * (len(strays) + 1) and coherence > IN_PHASE:
            return True
    return False


@array_helper
def _phases(cues: np.ndarray, rows: np.ndarray, hz: float, step_hz: float) -> np.ndarray:
    """Four rows: the cosine and sine of each click's phase at a rate, and of how far it turns in a step of the rate."""
    phases = np.empty((4, len(rows)), np.float32)
    for place in range(len(rows)):
        radians = 2 * np.pi * (cues[rows[place]].time - cues[-1].time)
        phase, turn = np.float32(radians * hz), np.float32(radians * step_hz)
        phases[0, place], phases[1, place] = np.cos(phase), np.sin(phase)
        phases[2, place], phases[3, place] = np.cos(turn), np.sin(turn)
    return phases


@summing_helper
def _sum_and_turn(phases: np.ndarray) -> float:
    """Returns the length of the phases' sum, and turns them to the next rate."""
    x, y, turn_x, turn_y = phases[0], phases[1], phases[2], phases[3]
    sum_x = sum_y = np.float32(0)
    for i in range(len(x)):
        sum_x, sum_y = sum_x + x[i], sum_y + y[i]
        x[i], y[i] = x[i] * turn_x[i] - y[i] * turn_y[i], x[i] * turn_y[i] + y[i] * turn_x[i]
    return np.sqrt(sum_x * sum_x + sum_y * sum_y)
