"""Joins tracks that one animal explains better than two, and drops those that came to nothing."""

import numpy as np

from clickwatch.trains.births import BIRTH_CLICKS
from clickwatch.trains.cues import Record
from clickwatch.trains.model import evidence, retrace
from clickwatch.trains.rhythm import LONGEST_FADE_S
from clickwatch.trains.roster import FREE, SLOTS, count_before, roster
from clickwatch.values.jit import kernel

NEW_ANIMAL = 6.0  # evidence that a second animal has to earn
LEAST_EVIDENCE = 3.0
THIRDS_REACH, THIRDS_LEVEL_DB, THIRDS_CLICKS, THIRDS_GAIN = 0.04, 3.0, 12, 1.5
BEFORE, AFTER = 12, 20  # clicks of each track compared around the place where the two meet
MOST = 200  # ... and the most of a quick track that a slow one may draw in


@kernel
def _advantage(track: Record, cues: np.ndarray, older: np.ndarray, newer: np.ndarray, first: int) -> float:
    """What is won by joining two tracks: end to end over a fade, or interleaved when each took every other click."""
    meeting = max(newer[0], min(first, older[-1], newer[-1]))
    one, other = count_before(older, meeting), count_before(newer, meeting)
    start = min(older[max(one - BEFORE, 0)], newer[max(other - BEFORE, 0)])
    stop = max(older[min(one + AFTER, len(older) - 1)], newer[min(other + AFTER, len(newer) - 1)]) + 1
    for rows, middle in ((older, one), (newer, other)):
        start = max(start, rows[middle - MOST]) if middle > MOST else start
        stop = min(stop, rows[middle + MOST]) if middle + MOST < len(rows) else stop
    older = older[count_before(older, start) : count_before(older, stop)]
    newer = newer[count_before(newer, start) : count_before(newer, stop)]
    if min(len(older), len(newer)) < BIRTH_CLICKS:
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
            close += gap < 0.7 * last_gap
    if close > 3 + len(both) // 8:  # no rhythm at all: spare the sums
        return -1.0
    return NEW_ANIMAL + retrace(track, cues, both) - retrace(track, cues, older) - retrace(track, cues, newer)


@kernel
def merge_tracks(track: Record, cues: np.ndarray, owners: np.ndarray, first: int, confirmed: np.ndarray) -> None:
    """Join each live track to the older one that gains most by it, if any does."""
    starts, rows = roster(owners)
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
                advantage = _advantage(track, cues, older, newer, first)
                if advantage > best:
                    best, partner = advantage, other
        if partner != FREE:
            keeper, joiner = (slot, partner) if confirmed[slot] and not confirmed[partner] else (partner, slot)
            for row in rows[starts[joiner] : starts[joiner + 1]]:
                owners[row] = keeper
            confirmed[joiner] = False
            starts, rows = roster(owners)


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
    """Give a track that took every third click the two between. No pair of such tracks has a rhythm to merge by."""
    starts, rows = roster(owners)
    chain = np.empty(3 * len(cues), np.int64)
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if len(own) < BIRTH_CLICKS or own[-1] < first or owners[own[-1]] != slot:
            continue
        size = holes = 0
        for index in range(len(own) - 1, 0, -1):
            if holes > 1 + size // 6:
                break
            chain[size] = own[index]
            size += 1
            for share in (2 / 3, 1 / 3):
                chain[size] = _click_near(cues, own[index - 1], own[index], share)
                holes, size = holes + (chain[size] == FREE), size + (chain[size] != FREE)
        if size >= THIRDS_CLICKS and retrace(track, cues, chain[:size]) > THIRDS_GAIN * size:
            for row in chain[:size]:
                owners[row] = slot


@kernel
def review(track: Record, cues: np.ndarray, owners: np.ndarray, confirmed: np.ndarray, needed: float) -> None:
    """Confirm the tracks that have the evidence needed, and free the clicks of those with next to none."""
    starts, rows = roster(owners)
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if not len(own):
            confirmed[slot] = False
        elif not confirmed[slot]:
            odds = evidence(track, cues, own, needed)
            confirmed[slot] = odds >= needed
            if odds < LEAST_EVIDENCE or len(own) < BIRTH_CLICKS:
                for row in own:
                    owners[row] = FREE
