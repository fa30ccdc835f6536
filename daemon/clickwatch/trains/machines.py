"""Tells echosounders, propellers and other machines from animals."""

import numpy as np

from clickwatch.trains.cues import shape_distance
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot
from clickwatch.values.jit import kernel

# Tuned on simulated scenes.
LEAST_CLICKS, MOSTLY = 6, 0.6  # the shortest track that is tested, and the share of its clicks that must show a sign
TESTS_TO_CLEAR = 3  # tests in a row that a machine's track must pass to count as an animal's again
TIMER_SHARE = 0.001  # a timer's change between intervals, as a share of one; an animal's is ten times as large
TIMING_ERROR_S, TIMING_ERROR_PARTS = (
    15e-6,
    400,
)  # the error in timing a click is allowed too, up to 1/400 of the interval
REPEATED_LEVEL_DB, REPEATED_SHAPE = 0.5, 0.002  # between repeats of one pulse; the second is a `shape_distance`
JITTER_SHARE, MISSED_SHARE = 0.04, 0.35  # changes between intervals that mean jitter, and a missed beat
QUICKEST_BLADE_S = 0.02  # between a propeller's blades
LOWEST_BLADE_RATE, HIGHEST_BLADE_RATE = 0.9, 1.1  # the rates searched, as shares of the track's mean rate
STEP_CYCLES = 0.25  # the step of that search, as a change of phase over the whole window
LOCKED, BLADE_BEATS = 0.75, 80  # phase coherence that shows a propeller by itself, over this many clicks
IN_PHASE, BLADE_POWER = 0.5, 25.0  # coherence that does so when the free clicks have this Rayleigh statistic too


@kernel
def _is_pinger(cues: np.ndarray, own: np.ndarray) -> bool:
    """Its pulses are mostly tones, or keep a clock's time and also repeat their level or spectrum."""
    tones = on_time = same_level = same_shape = 0
    for index in range(2, len(own)):
        click, last = cues[own[index]], cues[own[index - 1]]
        interval, last_interval = click.time - last.time, last.time - cues[own[index - 2]].time
        tones += click.tonal
        allowed = max(TIMER_SHARE * interval, min(TIMING_ERROR_S, interval / TIMING_ERROR_PARTS))
        on_time += abs(interval - last_interval) < allowed
        same_level += abs(click.loudness - last.loudness) < REPEATED_LEVEL_DB
        same_shape += click.shape[0] > 0 and shape_distance(click, last) < REPEATED_SHAPE
    most = MOSTLY * (len(own) - 2)
    return tones > most or (on_time > most and max(same_level, same_shape) > most)


@kernel
def _stray_power(cues: np.ndarray, owners: np.ndarray, hz: float) -> float:
    """Rayleigh's statistic for the clicks in no track: about 1 unless they bunch at this rate."""
    total, count = 0j, 1
    for row in range(len(cues)):
        if owners[row] == FREE:
            total, count = total + np.exp(2j * np.pi * hz * cues[row].time), count + 1
    return abs(total) ** 2 / count


@kernel
def _is_propeller(cues: np.ndarray, owners: np.ndarray, own: np.ndarray) -> bool:
    """Cavitation jitters from beat to beat but keeps the blades' phase; an animal that jitters soon drifts."""
    rough, usual, total = 0, 0, 0.0
    for index in range(2, len(own)):
        interval = cues[own[index]].time - cues[own[index - 1]].time
        change = abs((cues[own[index - 1]].time - cues[own[index - 2]].time) / interval - 1)
        rough += change > JITTER_SHARE
        if change < MISSED_SHARE:
            usual, total = usual + 1, total + interval
    if rough < MOSTLY * (len(own) - 2) or total <= QUICKEST_BLADE_S * usual:
        return False
    hz, step_hz = LOWEST_BLADE_RATE * usual / total, STEP_CYCLES / (cues[-1].time - cues[0].time)
    phases, turns = np.empty(len(own), np.complex128), np.empty(len(own), np.complex128)
    for index in range(len(own)):
        radians = 2 * np.pi * cues[own[index]].time
        phases[index], turns[index] = np.exp(1j * radians * hz), np.exp(1j * radians * step_hz)
    while hz < HIGHEST_BLADE_RATE * usual / total:
        together = 0j
        for index in range(len(own)):
            together += phases[index]
            phases[index] *= turns[index]
        coherence = abs(together) / len(own)
        if coherence > LOCKED and len(own) >= BLADE_BEATS:
            return True
        if coherence > IN_PHASE and _stray_power(cues, owners, hz) > BLADE_POWER:
            return True
        hz += step_hz
    return False


@kernel
def mark_machines(cues: np.ndarray, owners: np.ndarray, first: int, confirmed: np.ndarray, machine: np.ndarray) -> None:
    """Set `machine` above 0 for each machine's track. It counts down only while there are clicks from `first` on."""
    starts, rows = clicks_by_slot(owners)
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if confirmed[slot] and len(own) >= LEAST_CLICKS:
            found = _is_pinger(cues, own) or _is_propeller(cues, owners, own)
            machine[slot] = TESTS_TO_CLEAR if found else max(machine[slot] - (own[-1] >= first), 0)
