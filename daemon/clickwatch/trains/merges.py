"""Joins tracks that one animal explains better than two."""

import numpy as np

from clickwatch.trains.cues import Record
from clickwatch.trains.initiation import NEW_TRACK_CLICKS
from clickwatch.trains.model import fit_track
from clickwatch.trains.rhythm import LONGEST_FADE_S
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot, count_before
from clickwatch.values.jit import kernel

# Tuned on simulated scenes.
NEW_ANIMAL = 6.0  # the score by which two tracks must beat their union to stay apart
BEFORE, AFTER = 12, 20  # clicks of each track compared around the place where the two meet
MOST_COMPARED = (
    200  # clicks of either track on each side of that place, which bounds the work if the other is much slower
)
UNEVEN_RATIO = 0.7  # an interval under this share of the one before it breaks the rhythm
UNEVEN_ALLOWED, UNEVEN_ONE_IN = 3, 8  # a union may have this many such intervals, and one more in this many clicks
THIRDS_REACH, THIRDS_LEVEL_DB = 0.04, 3.0  # how far a skipped click may be off: as a share of the gap, and in level
THIRDS_CLICKS, THIRDS_SCORE = 12, 1.5  # the least length of a filled-in track, and its least score a click
THIRDS_HOLE_ONE_IN = 6  # filling in stops when more than one click in this many is missing


@kernel
def _merge_score(track: Record, cues: np.ndarray, older: np.ndarray, newer: np.ndarray, first: int) -> float:
    """The score gained by joining two tracks: end to end over a fade, or interleaved if they took turns."""
    meeting = max(newer[0], min(first, older[-1], newer[-1]))
    one, other = count_before(older, meeting), count_before(newer, meeting)
    start = min(older[max(one - BEFORE, 0)], newer[max(other - BEFORE, 0)])
    stop = max(older[min(one + AFTER, len(older) - 1)], newer[min(other + AFTER, len(newer) - 1)]) + 1
    for rows, middle in ((older, one), (newer, other)):
        start = max(start, rows[middle - MOST_COMPARED]) if middle > MOST_COMPARED else start
        stop = min(stop, rows[middle + MOST_COMPARED]) if middle + MOST_COMPARED < len(rows) else stop
    older = older[count_before(older, start) : count_before(older, stop)]
    newer = newer[count_before(newer, start) : count_before(newer, stop)]
    if min(len(older), len(newer)) < NEW_TRACK_CLICKS:
        return -1.0
    both = np.empty(len(older) + len(newer), np.int64)
    one = other = close = 0
    for index in range(len(both)):
        if other == len(newer) or (one < len(older) and older[one] < newer[other]):
            both[index] = older[one]
            one += 1
        else:
            both[index] = newer[other]
            other += 1
        if index >= 2:
            gap = cues[both[index]].time - cues[both[index - 1]].time
            last_gap = cues[both[index - 1]].time - cues[both[index - 2]].time
            close += gap < UNEVEN_RATIO * last_gap
    if close > UNEVEN_ALLOWED + len(both) // UNEVEN_ONE_IN:  # no rhythm, so not worth scoring
        return -1.0
    return NEW_ANIMAL + fit_track(track, cues, both) - fit_track(track, cues, older) - fit_track(track, cues, newer)


@kernel
def merge_tracks(track: Record, cues: np.ndarray, owners: np.ndarray, first: int, confirmed: np.ndarray) -> None:
    """Join each live track to the older one that gains most by it, if any does."""
    starts, rows = clicks_by_slot(owners)
    for slot in range(SLOTS):
        newer = rows[starts[slot] : starts[slot + 1]]
        if not len(newer) or newer[-1] < first:
            continue
        best, partner = 0.0, FREE
        for other in range(SLOTS):
            if starts[other] == starts[other + 1] or rows[starts[other]] >= newer[0]:
                continue
            older = rows[starts[other] : starts[other + 1]]
            if cues[max(newer[0], first)].time - cues[older[-1]].time < 2 * LONGEST_FADE_S:
                score = _merge_score(track, cues, older, newer, first)
                if score > best:
                    best, partner = score, other
        if partner != FREE:
            keeper, joiner = (slot, partner) if confirmed[slot] and not confirmed[partner] else (partner, slot)
            for row in rows[starts[joiner] : starts[joiner + 1]]:
                owners[row] = keeper
            confirmed[joiner] = False
            starts, rows = clicks_by_slot(owners)


@kernel
def _click_near(cues: np.ndarray, before: int, after: int, share: float) -> int:
    """The click that best fills the place `share` of the way between two others, or FREE."""
    one, other = cues[before], cues[after]
    time, reach = one.time + share * (other.time - one.time), THIRDS_REACH * (other.time - one.time)
    best, found = THIRDS_LEVEL_DB, FREE
    for row in range(before + 1, after):
        if abs(cues[row].time - time) < reach:
            unlike = abs(cues[row].loudness - one.loudness - share * (other.loudness - one.loudness))
            if unlike < best:
                best, found = unlike, row
    return found


@kernel
def fill_thirds(track: Record, cues: np.ndarray, owners: np.ndarray, first: int) -> None:
    """Give a track that took every third click the two between. Merging cannot: two such tracks are uneven."""
    starts, rows = clicks_by_slot(owners)
    chain = np.empty(3 * len(cues), np.int64)
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if len(own) < NEW_TRACK_CLICKS or own[-1] < first or owners[own[-1]] != slot:
            continue
        size = holes = 0
        for index in range(len(own) - 1, 0, -1):
            if holes > 1 + size // THIRDS_HOLE_ONE_IN:
                break
            chain[size] = own[index]
            size += 1
            for share in (2 / 3, 1 / 3):
                chain[size] = _click_near(cues, own[index - 1], own[index], share)
                holes, size = holes + (chain[size] == FREE), size + (chain[size] != FREE)
        if size >= THIRDS_CLICKS and fit_track(track, cues, chain[:size]) > THIRDS_SCORE * size:
            for row in chain[:size]:
                owners[row] = slot
