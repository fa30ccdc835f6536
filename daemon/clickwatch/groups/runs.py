"""Takes the best run out of some clicks and measures it. This is done so often that it is one compiled call."""

from typing import Any, NamedTuple

import numpy as np

from clickwatch.groups.cues import ALIKE_DB, CUE
from clickwatch.groups.echoes import mark_steady_echoes
from clickwatch.groups.machines import LEAST_CLICKS, Signs, signs_of
from clickwatch.groups.rhythm import best_run
from clickwatch.groups.statistics import lower_median, mean
from clickwatch.values.jit import kernel


class Run(NamedTuple):
    cues: np.ndarray  # none, or at least two
    rest: np.ndarray  # the clicks that it leaves
    echoes: np.ndarray  # which of all the clicks are outside it and keep a steady lag from its own
    evidence: float  # of its rhythm
    interval_us: float  # the median
    pitch: float  # the median
    starts: int  # how many of all the clicks are loud enough to have begun it
    signs: Signs  # of a machine


def take_run(cues: np.ndarray, shortest_us: float, longest_us: float, variety: float, crowding: float) -> Run:
    return Run._make(_take_run(cues, shortest_us, longest_us, variety, crowding))


@kernel
def _take_run(cues: np.ndarray, shortest_us: float, longest_us: float, variety: float, crowding: float) -> Any:
    in_run = np.zeros(len(cues), np.bool_)
    size, evidence = best_run(cues, shortest_us, longest_us, variety, crowding, in_run)
    run, rest, taken = np.empty(size, CUE), np.empty(len(cues) - size, CUE), 0
    for row in range(len(cues)):
        if in_run[row]:
            run[taken] = cues[row]
            taken += 1
        else:
            rest[row - taken] = cues[row]
    echoes = np.zeros(len(cues), np.bool_)
    mark_steady_echoes(run, cues, echoes)

    rows = np.empty((7, size))
    levels_db, snrs_db, pitches, chances, intervals_us = rows[0], rows[1], rows[2], rows[3], rows[4][1:]
    for i in range(size):
        levels_db[i], snrs_db[i], pitches[i], chances[i] = run[i].energy_db, run[i].snr_db, run[i].pitch, run[i].chance
        if i:
            intervals_us[i - 1] = run[i].time_us - run[i - 1].time_us
    interval_us, least_db, starts = lower_median(intervals_us), mean(levels_db) - ALIKE_DB, 0
    for row in range(len(cues)):
        starts += cues[row].energy_db > least_db
        echoes[row] &= not in_run[row]
    signs = False, False, False
    if size >= LEAST_CLICKS:
        signs = signs_of(levels_db, snrs_db, pitches, chances, intervals_us, rows[5:])
    return run, rest, echoes, evidence, interval_us, lower_median(pitches), starts, signs
