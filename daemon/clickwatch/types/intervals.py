"""The modal inter-click interval of a cluster, however many animals are in it."""

from typing import NamedTuple

import numpy as np

from clickwatch.types.graph import spread_over
from clickwatch.values.jit import kernel
from clickwatch.values.time import SECOND_US

SHORTEST_US, LONGEST_US = 10_000, 2_500_000  # buzzes and a sperm whale's inner pulses are shorter
STEP = 0.03  # of the histogram, in natural logarithms
STEPS = int(np.log(LONGEST_US / SHORTEST_US) / STEP) + 1
SMOOTHING = np.exp(-0.5 * (np.arange(-7, 8) / 3) ** 2)
ON_BEAT = 0.07  # how much an animal's interval changes from one click to the next
BEAT_EDGES = 1 + ON_BEAT * np.array([-3, -1, 1, 3])  # of early, on time and late, as shares of the interval before
ANCHORS, FOLLOWERS = 500, 32
LEAST_EVIDENCE = 4  # standard deviations
NEARLY_DOUBLE = int(np.log(1.8) / STEP)
HISTOGRAM_EDGES_US = SHORTEST_US * 10 ** (np.arange(25) / 10)


class Beat(NamedTuple):
    ici_s: float | None
    strength: float  # roughly the share of clicks that keep it


def modal_interval_s(intervals_us: np.ndarray) -> float | None:
    """Of intervals that are each one animal's, the one at which most time was spent.

    Counting clicks instead would let a short spell of fast clicking outvote the rest of the bin.
    """
    intervals_us = intervals_us[(intervals_us >= SHORTEST_US) & (intervals_us < LONGEST_US)]
    steps = (np.log(intervals_us / SHORTEST_US) / STEP).astype(int)
    return _seconds(int(_smoothed(np.bincount(steps, intervals_us, STEPS)).argmax())) if len(steps) else None


def find_beat(times_us: np.ndarray) -> Beat:
    """The interval of clicks that no train has sorted out, from evenly spaced triples.

    Triples also arise by chance, as often as ones that are a little off the beat, so those are taken away. Other
    animals' clicks in between do no harm, and an echo makes a pair but no triple.
    """
    times_us = times_us[np.diff(times_us, prepend=times_us[0] - SHORTEST_US) >= SHORTEST_US]
    anchors, triples = spread_over(np.arange(len(times_us)), ANCHORS), np.zeros((3, STEPS))
    _count_triples(times_us, anchors, triples)
    early, on_time, late = map(_smoothed, triples)
    excess, chance = on_time - (early + late) / 2, on_time + (early + late) / 4
    evidence = excess / np.sqrt(chance + 1)
    if evidence.max() < LEAST_EVIDENCE:
        return Beat(None, 0.0)
    # Multiples of the interval make triples too, so the first strong peak is the one.
    first = int((evidence >= max(evidence.max() / 2, LEAST_EVIDENCE)).argmax())
    near = np.arange(first, min(first + NEARLY_DOUBLE, STEPS))
    step = int(near[(excess[near] * np.exp(near * STEP)).argmax()])
    # Where chance triples outnumber the clicks, luck alone could make the excess look like all of them.
    return Beat(_seconds(step), float(excess[step] / max(len(anchors), on_time[step])))


@kernel
def _count_triples(times_us: np.ndarray, anchors: np.ndarray, triples: np.ndarray) -> None:
    """By the step of the first interval, in a row each: those whose third click is early, on time and late."""
    last, edges = len(times_us), np.empty(len(BEAT_EDGES), np.int64)  # the first click from each edge on
    for first in anchors:
        for edge in range(len(BEAT_EDGES)):
            edges[edge] = first
        for second in range(first + 1, min(first + 1 + FOLLOWERS, last)):
            lag_us = times_us[second] - times_us[first]
            if lag_us >= LONGEST_US:
                break
            step = int(np.log(lag_us / SHORTEST_US) / STEP)
            for edge in range(len(BEAT_EDGES)):
                due_us, third = times_us[second] + int(lag_us * BEAT_EDGES[edge]), edges[edge]
                while third < last and times_us[third] < due_us:
                    third += 1
                edges[edge] = third
                if edge:
                    triples[edge - 1, step] += third - edges[edge - 1]


def histogram(intervals_us: np.ndarray) -> list[int]:
    """Counts in tenths of a decade from 10 ms to 2.5 s."""
    return np.bincount(HISTOGRAM_EDGES_US.searchsorted(intervals_us, "right"), minlength=26)[1:25].tolist()


def _smoothed(by_step: np.ndarray) -> np.ndarray:
    return np.convolve(by_step, SMOOTHING, "same")


def _seconds(step: int) -> float:
    return float(f"{SHORTEST_US * np.exp((step + 0.5) * STEP) / SECOND_US:.3g}")
