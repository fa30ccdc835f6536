"""Joins tracks that one animal explains better than two."""

import numpy as np

from clickwatch.trains.model import WORST_SCORE, click_score, fit_track, update_track
from clickwatch.trains.rhythm import longest_silence
from clickwatch.trains.slots import FIRST, FREE, SLOTS, clicks_of, count_before
from clickwatch.values.jit import array_helper, helper

# Tuned on simulated scenes.
NEW_ANIMAL = 6.0  # the score by which two tracks must beat their union to stay apart
COMPARED = 12  # clicks of the newer track that are compared on each side of the place where the first of the two ends
HOPELESS = -16.0  # scoring a union stops when it has fallen this far behind
UNEVEN_RATIO = 0.7  # an interval under this share of the one before it breaks the rhythm
UNEVEN_ALLOWED, UNEVEN_ONE_IN = 3, 8  # a union may have this many such intervals, and one more in this many clicks
MOST_PARTS, FILLED_GAPS = 5, 4  # a track may have taken one click in up to so many; this many gaps in a row show it
FILL_REACH, FILL_LEVEL_DB = 0.1, 4.0  # how far a skipped click may be off: as a share of its interval, and in level


@helper
def _interleave(cues: np.ndarray, older: np.ndarray, newer: np.ndarray, both: np.ndarray) -> bool:
    """Fill `both` with two tracks' rows in time order. Gives up, and returns False, if together they have no rhythm."""
    one = other = uneven = 0
    for place in range(len(both)):
        if other == len(newer) or (one < len(older) and older[one] < newer[other]):
            both[place], one = older[one], one + 1
        else:
            both[place], other = newer[other], other + 1
        if place >= 2:
            time, last, before = cues[both[place]].time, cues[both[place - 1]].time, cues[both[place - 2]].time
            uneven += time - last < UNEVEN_RATIO * (last - before)
            if uneven > UNEVEN_ALLOWED + place // UNEVEN_ONE_IN:
                return False
    return True


@array_helper
def merge_tracks(
    states: np.ndarray, cues: np.ndarray, owners: np.ndarray, index: np.ndarray, first: int, confirmed: np.ndarray
) -> int:
    """Join a live track to the older one that gains most by it: end to end over a fade, or interleaved.

    Returns how many were joined. A track takes part in one join at most.
    """
    both, joined = np.empty(len(cues), np.int64), np.empty(SLOTS, np.int64)
    slots, size, joins = np.empty(SLOTS, np.int64), 0, 0
    for slot in range(SLOTS):
        slots[size], joined[slot] = slot, False
        size += len(clicks_of(index, slot)) > 0
    for slot in slots[:size]:
        newer, best, partner, changed = clicks_of(index, slot), 0.0, FREE, first
        if newer[-1] < first or joined[slot]:
            continue
        for other in slots[:size]:
            older = clicks_of(index, other)
            if older[0] >= newer[0] or joined[other]:
                continue
            end = count_before(newer, older[-1])
            if cues[newer[0]].time - cues[older[-1]].time > longest_silence(states[older[-1]]):
                continue
            if end + 2 * COMPARED < count_before(newer, first):  # nothing has changed since these two were last tried
                continue
            late = newer[max(end - COMPARED, 0) : end + COMPARED]
            early = older[count_before(older, late[0]) - 1 : count_before(older, late[-1])]
            rows = both[: len(early) + len(late)]
            if not _interleave(cues, early, late, rows):
                continue
            states[-1], gain = states[early[0]], NEW_ANIMAL
            for row in rows[1:]:
                gain += max(click_score(states[-1], cues[row]), WORST_SCORE) - cues[row].score
                if gain < HOPELESS:
                    break
                update_track(states[-1], cues[row])
            if gain > best:
                best, partner, changed = gain, other, late[0]
        if partner != FREE:
            keeper, joiner = (slot, partner) if confirmed[slot] and not confirmed[partner] else (partner, slot)
            length = 0
            for row in range(len(owners)):
                if owners[row] == slot or owners[row] == partner:
                    owners[row], both[length] = keeper, row
                    length += 1
            fit_track(states, cues, both[:length], count_before(both[:length], changed))
            confirmed[joiner], joined[slot], joined[partner], joins = False, True, True, joins + 1
    return joins


@array_helper
def fill_tracks(states: np.ndarray, cues: np.ndarray, owners: np.ndarray, index: np.ndarray, first: int) -> int:
    """Give a track that has lately taken only every third to fifth click of a train those in between.

    Merging cannot mend that, as two such tracks together are uneven. Returns how many tracks were filled.
    """
    chain, filled = np.empty(len(cues), np.int64), 0
    for slot in range(SLOTS):
        own = clicks_of(index, slot)
        if len(own) <= FILLED_GAPS or own[-1] < first or owners[own[-1]] != slot:
            continue
        for parts in range(3, MOST_PARTS + 1):
            start, place, holes = len(chain), len(own) - 1, 0  # go back until half a click a gap is missing
            while place and holes <= (len(chain) - start) // (2 * parts):
                start -= 1
                chain[start], place = own[place], place - 1
                row, late, early = own[place + 1] - 1, cues[own[place + 1]], cues[own[place]]
                interval = (late.time - early.time) / parts
                for part in range(parts - 1, 0, -1):
                    due, level = early.time + part * interval, (early.loudness + late.loudness) / 2
                    while cues[row].time > due + FILL_REACH * interval:
                        row -= 1
                    click = cues[row]
                    if (
                        click.time > due - FILL_REACH * interval
                        and abs(click.loudness - level) < FILL_LEVEL_DB
                        and not click.source
                    ):
                        start -= 1
                        chain[start] = row
                    else:
                        holes += 1
            if len(own) - 2 - place >= FILLED_GAPS:
                for row in chain[start:]:
                    owners[row] = slot
                fit_track(states, cues, chain[start:], FIRST)
                filled += 1
                break
    return filled
