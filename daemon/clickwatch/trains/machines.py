"""Tells echosounders, propellers and other machines from animals."""

import numpy as np

from clickwatch.trains.cues import shape_distance
from clickwatch.trains.roster import FREE, SLOTS, roster
from clickwatch.values.jit import kernel

MOSTLY = 0.6
ACQUITTALS = 3  # judgements in a row before a machine's track passes for an animal's again
CLOCKWORK_SHARE, CLOCKWORK_S = 0.001, 15e-6  # change between intervals; animals are ten times as rough
SAME_LEVEL_DB, SAME_SHAPE = 0.5, 0.002
ROUGH_SHARE, QUICKEST_BLADE_S = 0.04, 0.02
LOCKED, BLADE_BEATS = 0.75, 80  # phase coherence that is proof in itself, over this many clicks
IN_PHASE, BLADE_POWER = 0.5, 25.0  # ... and that is proof when the stray clicks bunch at the same rate


@kernel
def _is_pinger(cues: np.ndarray, own: np.ndarray) -> bool:
    """Its pulses are mostly tones, or keep a clock's time and also repeat their level or spectrum."""
    tones = on_time = same_level = same_shape = 0
    for index in range(2, len(own)):
        click, last = cues[own[index]], cues[own[index - 1]]
        interval, last_interval = click.time - last.time, last.time - cues[own[index - 2]].time
        tones += click.tonal
        on_time += abs(interval - last_interval) < max(CLOCKWORK_SHARE * interval, min(CLOCKWORK_S, interval / 400))
        same_level += abs(click.loudness - last.loudness) < SAME_LEVEL_DB
        same_shape += click.shape[0] > 0 and shape_distance(click, last) < SAME_SHAPE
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
    """Cavitation is rough from beat to beat, yet never slips from the blades' phase; a rough animal soon does."""
    rough, usual, total = 0, 0, 0.0
    for index in range(2, len(own)):
        interval = cues[own[index]].time - cues[own[index - 1]].time
        change = abs((cues[own[index - 1]].time - cues[own[index - 2]].time) / interval - 1)
        rough += change > ROUGH_SHARE
        if change < 0.35:
            usual, total = usual + 1, total + interval
    if rough < MOSTLY * (len(own) - 2) or total <= QUICKEST_BLADE_S * usual:
        return False
    hz, step_hz = 0.9 * usual / total, 0.25 / (cues[-1].time - cues[0].time)
    phases, turns = np.empty(len(own), np.complex128), np.empty(len(own), np.complex128)
    for index in range(len(own)):
        radians = 2 * np.pi * cues[own[index]].time
        phases[index], turns[index] = np.exp(1j * radians * hz), np.exp(1j * radians * step_hz)
    while hz < 1.1 * usual / total:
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
    """Set `machine` above 0 for each machine's track. Only one with clicks from `first` on can be acquitted."""
    starts, rows = roster(owners)
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if confirmed[slot] and len(own) >= 6:
            found = _is_pinger(cues, own) or _is_propeller(cues, owners, own)
            machine[slot] = ACQUITTALS if found else max(machine[slot] - (own[-1] >= first), 0)
