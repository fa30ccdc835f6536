"""The run of clicks that is most like one source's, and how much likelier it is for a source than for chance."""

from typing import Any

import numpy as np
from numba import uint64

from clickwatch.values.jit import array_helper, helper

# A run that ends with one step from an earlier click to a later one.
STEP = np.dtype(
    [
        ("ratio", "f8"),  # of the run's likelihoods for a source and for chance
        ("beat_us", "f4"),  # the interval that it expects next
        ("spread", "f4"),  # the share by which its intervals have missed what was expected
        ("before", "i8"),  # the number of rows that its previous step went back; 0 if this is its first
    ]
)
NEIGHBOURS = 32  # a step may go back this many rows
LEVEL_STEP_DB, PITCH_STEP = 9.0, 0.35  # either change from one click to the next makes them a quarter as alike
FIRST_SPREAD, LEAST_SPREAD, MOST_SPREAD = 0.08, 0.02, 0.25
BEAT_RATE, SPREAD_RATE = 0.6, 0.3  # how far each interval moves those two
MISSED = 0.1  # the chance that a click was not heard
CHANCE_DENSITY = 0.5  # of the logarithm of the wait for the next random click; at its mode it is 1/e
HOPELESS, CERTAIN = 0.02, 1e250  # likelihood ratios that are not worth following, and that need not grow


@helper
def _change(earlier: Any, interval_us: float) -> tuple[float, float, float]:
    """An interval after a step: as one beat, how far that is from the expected one, and the chance of any miss."""
    missed = 1.5 * earlier.beat_us < interval_us
    beat_us = interval_us * (0.5 if missed else 1.0)
    return beat_us, 2 * (beat_us - earlier.beat_us) / (beat_us + earlier.beat_us), MISSED if missed else 1.0


@helper
def _ratio_after(earlier: Any, interval_us: float) -> float:
    """The run's ratio if this interval follows that step, by Student's t with three degrees of freedom."""
    _, change, chance = _change(earlier, interval_us)
    width = 1.6 * earlier.spread
    return earlier.ratio * (chance * (2 / np.pi) * width**3 / (width * width + change * change) ** 2)


@helper
def _follow(step: Any, earlier: Any, interval_us: float) -> None:
    beat_us, change, _ = _change(earlier, interval_us)
    spread = earlier.spread + SPREAD_RATE * (min(1.25 * abs(change), 3 * earlier.spread) - earlier.spread)
    step.spread = min(max(spread, LEAST_SPREAD), MOST_SPREAD)
    step.beat_us = earlier.beat_us + BEAT_RATE * (beat_us - earlier.beat_us)


@array_helper
def best_run(
    cues: np.ndarray, shortest_us: float, longest_us: float, variety: float, crowding: float, in_run: np.ndarray
) -> tuple[int, float]:
    """Mark the best run's clicks in `in_run`. Returns how many, and the logarithm of its likelihood ratio.

    Each step is weighed against the chance of finding as good a one among the like clicks that it passes over, so dense
    or bursty noise gains nothing from its numbers.
    """
    steps, best_back = np.empty((len(cues), NEIGHBOURS + 1), STEP), np.empty(len(cues), np.int64)
    top, end, level_scale, pitch_scale = 0.0, 0, 1 / (LEVEL_STEP_DB * variety), 1 / (PITCH_STEP * variety)
    for click in range(len(cues)):
        cue, own, best, most = cues[uint64(click)], steps[uint64(click)], 0, 0.0
        for step in own:
            step.ratio, step.beat_us, step.spread, step.before = 0.0, 1.0, FIRST_SPREAD, 0
        passed, mirrored, doubt = CHANCE_DENSITY, 1, min(1.0, np.sqrt(np.sqrt(2 * cue.chance)))
        for back in range(1, min(click, NEIGHBOURS) + 1):
            last, previous = cues[uint64(click - back)], steps[uint64(click - back)]
            interval_us = cue.time_us - last.time_us
            if interval_us > longest_us:
                break
            level, pitch = (cue.energy_db - last.energy_db) * level_scale, (cue.pitch - last.pitch) * pitch_scale
            likeness = 1 / (1 + level * level + pitch * pitch) ** 2
            gain = doubt * likeness / passed
            passed += crowding * likeness
            if gain < HOPELESS or interval_us < shortest_us:
                continue
            # Only the two steps that are about as long as this one, and the best of all, can lead up to it.
            mirrored, reach = max(mirrored - 2, 1), min(click - back, NEIGHBOURS)
            while mirrored < reach and last.time_us - cues[uint64(click - back - mirrored)].time_us < interval_us:
                mirrored += 1
            step, ratio, before = own[uint64(back)], min(gain, 1.0), 0
            for each in (mirrored - 1, mirrored, best_back[uint64(click - back)]):
                after = gain * _ratio_after(previous[uint64(each)], interval_us)
                before, ratio = each if after > ratio else before, max(after, ratio)
            step.ratio, step.before, step.beat_us = min(ratio, CERTAIN), before, interval_us
            if before:
                _follow(step, previous[uint64(before)], interval_us)
            best, most = back if step.ratio > most else best, max(step.ratio, most)
        best_back[click] = best
        if most >= top:
            top, end = most, click
    count, back = 0, best_back[end]
    while top:
        count, in_run[end] = count + 1, True
        if not back:
            break
        end, back = end - back, steps[end, back].before
    return count, np.log(max(top, HOPELESS))
