"""Finds the clicks that only repeat a track's: echoes, and a sperm whale's later pulses. No track may take them."""

import numpy as np
from numba import uint64

from clickwatch.trains.paths import BLURRED_S, FIRST_DRIFT, GATE, could_repeat, follow_path, mark_path
from clickwatch.trains.slots import BACKWARD, FORWARD, FREE, SLOTS, clicks_by_slot, clicks_of, count_before
from clickwatch.values.jit import array_helper, helper

# Tuned on simulated scenes.
NEW_PATH = 3e3  # odds that show the nearest lag to be a path; the nth nearest needs n times as much
NEW_WHALE_PATH = 100.0  # the same among whales' clicks, which offer chance far fewer pairs
PRECURSOR_DB, PRECURSOR_S = 6.0, 0.05  # a pulse this much weaker than its partner is the copy, even this much ahead
LOST_S, LOST_WHALE_S = 2.0, 6.0  # a path that has not been heard for this long must be found anew
# These bound the work of the search. Whales click so seldom that every pair of their clicks is tried.
TRIED_EVERY, NEAR_CLICKS = 4, 32  # new paths are sought from one click in so many, among this many after it,
FAR_EVERY, FAR_CLICKS = 24, 256  # and less often among this many
LOSS_GATE_DB = 7.0  # a path is tried only if the track's next click has an echo too, with a loss this near the same,
CHANCE_HITS = 0.06  # and with a lag so near that chance gives no more than this many clicks on either side
PROMISING = 3.0  # the odds, forwards, that make a path worth following backwards


@helper
def _is_repeated(cues: np.ndarray, row: int, until: float, loudness: float) -> bool:
    """Whether a click from `row` on, before a time, is about this loud."""
    while row < len(cues) and cues[row].time < until:
        if abs(cues[row].loudness - loudness) < LOSS_GATE_DB:
            return True
        row += 1
    return False


@array_helper
def mark_echoes(
    states: np.ndarray,
    cues: np.ndarray,
    owners: np.ndarray,
    tracks: np.ndarray,
    skipped: np.ndarray,
    first: int,
    most_lag: float,
) -> None:
    """For each slot not skipped, follow its known paths, and look for new ones among the clicks from `first` on.

    `tracks` says which clicks to take for one animal's: `owners`, or all of them where tracks are too broken to trust.
    """
    index, echoes = clicks_by_slot(tracks), np.empty(len(cues), np.int64)
    slow, since = cues[first].slow, cues[first].time
    for row in range(len(cues) - 1, -1, -1):
        if cues[row].time < since - (LOST_WHALE_S if slow else LOST_S):
            break
        origin = row - cues[row].source
        if cues[row].last_echo and origin >= 0 and tracks[origin] != FREE and not skipped[tracks[origin]]:
            own = clicks_of(index, tracks[origin])
            low = count_before(own, origin)
            echoes[low] = row
            high, _ = follow_path(states, cues, owners, own, echoes, low, FORWARD)
            mark_path(states, cues, owners, own, echoes, low, high)

    for slot in range(SLOTS):
        own = clicks_of(index, slot)
        for place in range(len(own) - 2, -1, -1 if slow else -TRIED_EVERY):
            row, far = own[place], slow or (len(own) - 2 - place) % FAR_EVERY == 0
            source, following = cues[row], cues[own[place + 1]]
            if skipped[slot] or source.time < since - most_lag or row + FAR_CLICKS < first:
                break
            start = second = max(row, first)
            while start > first and source.time - cues[start - 1].time < min(PRECURSOR_S, most_lag):
                start = second = start - 1
            reach = min(GATE * BLURRED_S, CHANCE_HITS / source.rate) + FIRST_DRIFT * (following.time - source.time)
            for other in range(start, min(row + (FAR_CLICKS if far else NEAR_CLICKS), len(cues))):
                lag, loss = cues[uint64(other)].time - source.time, source.loudness - cues[uint64(other)].loudness
                if lag > most_lag or source.source:
                    break
                due = following.time + lag
                while second < len(cues) and cues[uint64(second)].time < due - reach:
                    second += 1
                if not (slow or _is_repeated(cues, second, due + reach, following.loudness - loss)):
                    continue
                least_loss = PRECURSOR_DB if lag < 0 else -PRECURSOR_DB if lag < PRECURSOR_S else -np.inf
                if loss >= least_loss and could_repeat(cues, owners, row, other, loss > PRECURSOR_DB):
                    echoes[place] = other
                    high, after = follow_path(states, cues, owners, own, echoes, place, FORWARD)
                    if slow or after > PROMISING:
                        low, before = follow_path(states, cues, owners, own, echoes, place, BACKWARD)
                        if before * after > (NEW_WHALE_PATH if slow else NEW_PATH) * abs(other - row):
                            mark_path(states, cues, owners, own, echoes, low, high)
