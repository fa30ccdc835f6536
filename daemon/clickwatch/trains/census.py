"""How many animals are clicking at the same time."""

import numpy as np

from clickwatch.trains.roster import SLOTS, roster
from clickwatch.values.jit import kernel

RUN_BREAK = 4.5  # intervals of silence that end a run of clicks
RUN_CLICKS, EDGE_CLICKS = 5, 2  # the ends of a run are the least sure, so they do not count as overlap
SURE_S = 0.5  # for the lower bound, this much more is left off each end


@kernel
def _most_at_once(spans: np.ndarray, trim: float, start: float, end: float) -> int:
    most = 0
    for one in range(len(spans)):
        moment, count = max(spans[one, 0] + trim, start), 0
        for other in range(len(spans)):
            count += spans[other, 0] + trim <= moment <= spans[other, 1] - trim
        if moment < end:
            most = max(most, count)
    return most


@kernel
def census(cues: np.ndarray, animals: np.ndarray, start: float, end: float) -> tuple[int, int, int]:
    """Tracks that surely overlap between two times, those that overlap, and those that are there at all."""
    starts, rows = roster(animals)
    spans, size, present = np.empty((len(cues) // RUN_CLICKS + 1, 2), np.float64), 0, 0
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if len(own) < RUN_CLICKS:
            continue
        present += cues[own[0]].time < end and cues[own[-1]].time >= start
        first = 0
        for stop in range(1, len(own) + 1):
            if stop < len(own):
                interval = np.inf
                for near in range(max(stop - 3, 1), min(stop + 1, len(own))):
                    interval = min(interval, cues[own[near]].time - cues[own[near - 1]].time)
                if cues[own[stop]].time - cues[own[stop - 1]].time <= RUN_BREAK * interval:
                    continue
            if stop - first >= RUN_CLICKS:
                spans[size, 0], spans[size, 1] = (
                    cues[own[first + EDGE_CLICKS]].time,
                    cues[own[stop - 1 - EDGE_CLICKS]].time,
                )
                size += spans[size, 0] < end and spans[size, 1] >= start
            first = stop
    count = _most_at_once(spans[:size], 0.0, start, end)
    return _most_at_once(spans[:size], SURE_S, start, end), count, present
