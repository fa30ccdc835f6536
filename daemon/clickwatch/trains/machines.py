"""Tells echosounders and other machines from animals."""

import numpy as np

from clickwatch.trains.cues import shape_distance
from clickwatch.trains.roster import SLOTS, roster
from clickwatch.values.jit import kernel

CLOCKWORK_SHARE, CLOCKWORK_S = 0.001, 15e-6  # change between intervals; animals are ten times as rough
SAME_LEVEL_DB, SAME_SHAPE = 0.5, 0.002
FEWEST_PULSES = 4


@kernel
def mark_machines(cues: np.ndarray, owners: np.ndarray, machine: np.ndarray) -> None:
    """A machine's pulses are mostly tones, or keep a clock's time and also repeat their level, spectrum or tone."""
    starts, rows = roster(owners)
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if len(own) < FEWEST_PULSES:
            continue
        tones = on_time = same_level = same_shape = 0
        for index in range(2, len(own)):
            click, last = cues[own[index]], cues[own[index - 1]]
            interval, last_interval = click.time - last.time, last.time - cues[own[index - 2]].time
            tones += click.tonal
            on_time += abs(interval - last_interval) < max(CLOCKWORK_SHARE * interval, min(CLOCKWORK_S, interval / 400))
            same_level += abs(click.loudness - last.loudness) < SAME_LEVEL_DB
            same_shape += click.shape[0] > 0 and shape_distance(click, last) < SAME_SHAPE
        most = 0.6 * (len(own) - 2)
        machine[slot] = tones > most or (on_time > most and max(same_level, same_shape, 2 * tones) > most)
