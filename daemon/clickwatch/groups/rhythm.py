"""The run of clicks that is most like one source's, and how much likelier it is for a source than for chance."""

import numpy as np

from clickwatch.values.jit import helper, kernel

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
def _likeness(cues: np.ndarray, one: int, other: int, variety: float) -> float:
    level = (cues[one].energy_db - cues[other].energy_db) / LEVEL_STEP_DB
    pitch = (cues[one].pitch - cues[other].pitch) / PITCH_STEP
    return 1 / (1 + (level * level + pitch * pitch) / (variety * variety)) ** 2


@helper
def _extend(steps: np.ndarray, click: int, back: int, before: int, interval_us: float, gain: float) -> None:
    """Let a step follow the one `before`, if that is better than what it has."""
    step, earlier = steps[click, back], steps[click - back, before]
    if 1.5 * earlier.beat_us < interval_us:
        interval_us, gain = interval_us / 2, gain * MISSED
    change = 2 * (interval_us - earlier.beat_us) / (interval_us + earlier.beat_us)
    width = 1.6 * earlier.spread  # Student's t with three degrees of freedom
    ratio = earlier.ratio * gain * 2 / (np.pi * width * (1 + (change / width) ** 2) ** 2)
    if ratio > step.ratio:
        spread = earlier.spread + SPREAD_RATE * (min(1.25 * abs(change), 3 * earlier.spread) - earlier.spread)
        step.ratio, step.before, step.spread = min(ratio, CERTAIN), before, min(max(spread, LEAST_SPREAD), MOST_SPREAD)
        step.beat_us = earlier.beat_us + BEAT_RATE * (interval_us - earlier.beat_us)


@kernel
def best_run(
    cues: np.ndarray, shortest_us: float, longest_us: float, variety: float, crowding: float
) -> tuple[np.ndarray, float]:
    """The rows of the best run, and the logarithm of its likelihood ratio.

    Each step is weighed against the chance of finding as good a one among the like clicks that it passes over, so dense
    or bursty noise gains nothing from its numbers.
    """
    steps, best_back = np.zeros((len(cues), NEIGHBOURS + 1), STEP), np.zeros(len(cues), np.int64)
    top, end = 0.0, 0
    for click in range(1, len(cues)):
        passed, mirrored, doubt = 0.0, 1, min(1.0, (2 * cues[click].chance) ** 0.25)
        for back in range(1, min(click, NEIGHBOURS) + 1):
            last = click - back
            interval_us = float(cues[click].time_us - cues[last].time_us)
            if interval_us > longest_us:
                break
            likeness = _likeness(cues, click, last, variety)
            gain = doubt * likeness / (CHANCE_DENSITY + passed)
            passed += crowding * likeness
            if gain < HOPELESS or interval_us < shortest_us:
                continue
            step = steps[click, back]
            step.ratio, step.beat_us, step.spread = min(gain, 1.0), interval_us, FIRST_SPREAD
            # Only the two steps that are about as long as this one, and the best of all, can lead up to it.
            mirrored, reach = max(mirrored - 2, 1), min(last, NEIGHBOURS)
            while mirrored < reach and cues[last].time_us - cues[last - mirrored].time_us < interval_us:
                mirrored += 1
            for before in (mirrored - 1, mirrored, best_back[last]):
                if steps[last, before].ratio > 0:
                    _extend(steps, click, back, before, interval_us, gain)
            if step.ratio > steps[click, best_back[click]].ratio:
                best_back[click] = back
        if steps[click, best_back[click]].ratio >= top:
            top, end = steps[click, best_back[click]].ratio, click
    rows, count, back = np.empty(len(cues), np.int64), 0, best_back[end]
    while top:
        count += 1
        rows[-count] = end
        if not back:
            break
        end, back = end - back, steps[end, back].before
    return rows[len(rows) - count :], np.log(max(top, HOPELESS))
