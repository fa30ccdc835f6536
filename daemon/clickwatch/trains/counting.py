"""How many animals are clicking at the same time. `animals` holds each click's slot if it is an animal's own."""

import numpy as np

from clickwatch.trains.cues import shape_distance
from clickwatch.trains.echoes import BLURRED_S
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot
from clickwatch.values.jit import kernel

RUN = np.dtype([("first", "i8"), ("stop", "i8"), ("start", "f8"), ("end", "f8")])
# Tuned on simulated scenes.
RUN_BREAK, RECENT_INTERVALS = 4.5, 3  # a run of clicks ends at a silence this many times the least of these intervals
RUN_CLICKS, EDGE_CLICKS = 5, 2  # the shortest run, and the clicks at each end that are too unsure to count as overlap
EDGE_S, SURE_S = 0.1, 0.5  # more left off each end: for the count, and for its lower bound
STEADY_SHARE = 0.004  # a lag is steady if it changes by less than this share of the interval
IN_STEP_S, IN_STEP_SHARE = 0.012, 0.08  # clicks coincide if nearer than both this time and this share of the interval
IN_STEP_CLICKS, IN_STEP_MARGIN_S = 0.7, 1  # the share of clicks that must, in the counted time and this much around it
SPREAD_RATE = 0.05  # the least weight of a click in the running mean of distances between spectra
IN_STEP_S, IN_STEP_SHARE = 0.012, 0.08  # nearer than both this time and this share of the interval


@kernel
def _find_runs(cues: np.ndarray, starts: np.ndarray, rows: np.ndarray, start: float, end: float) -> np.ndarray:
    """Unbroken runs that reach between two times, as places in `rows`."""
    runs, size = np.empty(len(cues) // RUN_CLICKS + 1, RUN), 0
    for slot in range(SLOTS):
        first = starts[slot]
        for stop in range(starts[slot] + 1, starts[slot + 1] + 1):
            if stop < starts[slot + 1]:
                interval = np.inf
                for near in range(max(stop - RECENT_INTERVALS, starts[slot] + 1), stop + 1):
                    interval = min(interval, cues[rows[near]].time - cues[rows[near - 1]].time)
                if cues[rows[stop]].time - cues[rows[stop - 1]].time <= RUN_BREAK * interval:
                    continue
            if stop - first >= RUN_CLICKS:
                run = runs[size]
                run.first, run.stop = first, stop
                run.start, run.end = cues[rows[first + EDGE_CLICKS]].time, cues[rows[stop - 1 - EDGE_CLICKS]].time
                size += run.start < end and run.end >= start
            first = stop
    return runs[:size]


@kernel
def _in_step(cues: np.ndarray, one: np.ndarray, other: np.ndarray, start: float, end: float, most_lag: float) -> bool:
    """Whether two runs click almost together, in either order, or at a steady lag.

    Such runs are one animal, heard by two paths of like strength or with an echo too brief to have been marked.
    """
    near = close = shared = 0
    last_lag = np.inf
    for row in one:
        time = cues[row].time
        while near < len(other) - 2 and cues[other[near + 1]].time < time:
            near += 1
        before, after = cues[other[near]].time, cues[other[near + 1]].time
        if max(start, before) <= time <= min(end, after):
            shared += 1
            lag = time - before if time - before < after - time else time - after
            together = abs(lag) < min(IN_STEP_S, IN_STEP_SHARE * (after - before))
            steady = abs(lag - last_lag) < min(BLURRED_S, STEADY_SHARE * (after - before))
            close, last_lag = close + ((together or steady) and abs(lag) < most_lag), lag
    return close > IN_STEP_CLICKS * shared


@kernel
def _most_at_once(runs: np.ndarray, duplicates: np.ndarray, trim: float, start: float, end: float) -> int:
    """The most runs at one moment, leaving out duplicates. That moment is always the start of some run."""
    most, counted = 0, np.empty(len(runs), np.int64)
    for opening in range(len(runs)):
        moment, count = max(runs[opening].start + trim, start), 0
        for run in range(len(runs)):
            alone = moment < end and runs[run].start + trim <= moment <= runs[run].end - trim
            for earlier in counted[:count]:
                alone &= not duplicates[run, earlier]
            counted[count] = run
            count += alone
        most = max(most, count)
    return most


@kernel
def count_tracks(
    cues: np.ndarray, animals: np.ndarray, start: float, end: float, most_lag: float
) -> tuple[int, int, int]:
    """Between two times: tracks that surely overlap, those that overlap, and those that are there at all."""
    starts, rows = clicks_by_slot(animals)
    present = 0
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        present += len(own) >= RUN_CLICKS and cues[own[0]].time < end and cues[own[-1]].time >= start
    runs = _find_runs(cues, starts, rows, start, end)
    duplicates = np.empty((len(runs), len(runs)), np.bool_)
    since, until = start - IN_STEP_MARGIN_S, end + IN_STEP_MARGIN_S
    for run in range(len(runs)):
        for earlier in range(run):
            one, other = rows[runs[run].first : runs[run].stop], rows[runs[earlier].first : runs[earlier].stop]
            duplicates[run, earlier] = _in_step(cues, one, other, since, until, most_lag)
    sure = _most_at_once(runs, duplicates, SURE_S, start, end)
    return sure, _most_at_once(runs, duplicates, EDGE_S, start, end), present


@kernel
def untracked_ratio(cues: np.ndarray, animals: np.ndarray, first: int, stop: int) -> float:
    """The number of animal-like clicks in no train, divided by the number of clicks in trains.

    Such a click is about as close in spectrum to the last animal's click as those are to each other, and comes too long
    after it to be its ringing or a stray echo.
    """
    last, spread, taken, left = -1, 0.0, 0, 0
    for row in range(first, stop):
        if animals[row] != FREE:
            if last >= 0:
                taken += 1
                spread += max(SPREAD_RATE, 1 / taken) * (shape_distance(cues[row], cues[last]) - spread)
            last = row
        elif taken and not cues[row].echo and cues[row].time - cues[last].time > IN_STEP_S:
            left += shape_distance(cues[row], cues[last]) <= spread
    return left / max(taken, 1)
