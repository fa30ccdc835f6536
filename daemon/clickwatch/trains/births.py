"""Finds new tracks among the clicks that no track has taken."""

import numpy as np

from clickwatch.trains.cues import Record, resemblance
from clickwatch.trains.model import begin, follow, gain, retrace
from clickwatch.trains.rhythm import LONGEST_S, SHORTEST_S
from clickwatch.trains.roster import FREE, MOST_LIVE, SLOTS, count_before, roster
from clickwatch.values.jit import kernel

BIRTH_GAIN, BIRTH_CLICKS = 10.0, 4
SEARCHED, PARTNERS = 40, 5  # free clicks that may be a track's second, and the likeliest of them that are tried
SEEDS = 40  # about this many first clicks are tried: older ones too when few are free, a sample when many are
CLICKS_TO_SHOW = 6
GIVE_UP = 3.5  # a chain ends when its total has fallen this far


@kernel
def _grow(
    track: Record,
    cues: np.ndarray,
    owners: np.ndarray,
    free: np.ndarray,
    chain: np.ndarray,
    size: int,
    way: int,
) -> tuple[int, float]:
    """Extend a chain of places in `free` by the best click for each beat. Returns its best length and its gain."""
    best_size, added, most = size, 0.0, 0.0
    while added > most - GIVE_UP:
        place, choice, choice_gain = chain[size - 1] + way, -1, -GIVE_UP
        last = place + way * 2 * SEARCHED
        while 0 <= place < len(free) and place != last:
            click = cues[free[place]]
            beats = abs(click.time - track.time) / track.period
            if beats > 3.3 or (beats > 1.4 and choice_gain > 0) or (beats > 1.4 and size < 3):
                break
            if beats > 0.65 and owners[free[place]] == FREE:
                value = gain(track, click)
                if value > choice_gain:
                    choice, choice_gain = place, value
            place += way
        if choice < 0:
            break
        follow(track, cues[free[choice]])
        chain[size] = choice
        size, added = size + 1, added + choice_gain
        if added > most:
            best_size, most = size, added
    return best_size, most


@kernel
def _rank_partners(
    cues: np.ndarray,
    owners: np.ndarray,
    free: np.ndarray,
    seed: int,
    least_gap: float,
    partners: np.ndarray,
    merits: np.ndarray,
) -> int:
    click, size = cues[free[seed]], 0
    for place in range(seed + 1, min(seed + 1 + SEARCHED, len(free))):
        other = cues[free[place]]
        gap = other.time - click.time
        if gap > LONGEST_S:
            break
        if gap < least_gap or owners[free[place]] != FREE:
            continue
        merit = resemblance(other, click) / (other.crowd * gap)
        if merit > 0.03 and (size < PARTNERS or merit > merits[size - 1]):
            size = min(size + 1, PARTNERS)
            rank = size - 1
            while rank and merits[rank - 1] < merit:
                partners[rank], merits[rank] = partners[rank - 1], merits[rank - 1]
                rank -= 1
            partners[rank], merits[rank] = place, merit
    return size


@kernel
def found_tracks(
    track: Record, cues: np.ndarray, owners: np.ndarray, first: int, slow_too: bool, names: np.ndarray
) -> int:
    """Put each new track in an empty slot, name it by a click's time, and return how many there were."""
    free, size = np.empty(len(cues), np.int64), 0
    for row in range(len(cues)):
        if owners[row] == FREE:
            free[size] = row
            size += 1
    free = free[:size]
    starts, rows = roster(owners)
    live = 0
    for slot in range(SLOTS):
        live += starts[slot + 1] > starts[slot] and rows[starts[slot + 1] - 1] >= first
    chain, best_chain = np.empty(size, np.int64), np.empty(size, np.int64)
    partners, merits = np.empty(PARTNERS, np.int64), np.empty(PARTNERS, np.float64)
    born = slot = 0
    two, forward = int(np.int64(2)), int(np.int64(1))  # as literals, each would compile `_grow` once more
    oldest = max(min(count_before(free, first), size - SEEDS * slow_too), 0)
    for seed in range(oldest, size - BIRTH_CLICKS + 1, max((size - oldest) // SEEDS, 1)):
        if owners[free[seed]] != FREE:
            continue
        best_size, best = 0, BIRTH_GAIN
        # A quick chain from an old click has had its chance.
        least_gap = max(SHORTEST_S, (cues[first].time - cues[free[seed]].time) / CLICKS_TO_SHOW)
        for rank in range(_rank_partners(cues, owners, free, seed, least_gap, partners, merits)):
            chain[0], chain[1] = seed, partners[rank]
            begin(track, cues[free[seed]])
            total = gain(track, cues[free[chain[1]]])
            follow(track, cues[free[chain[1]]])
            length, added = _grow(track, cues, owners, free, chain, two, forward)
            if length >= BIRTH_CLICKS and total + added > best:
                best_size, best = length, total + added
                for index in range(length):
                    best_chain[index] = chain[length - 1 - index]
        if not best_size:
            continue
        while slot < SLOTS and starts[slot + 1] > starts[slot]:
            slot += 1
        if slot == SLOTS or live + born >= MOST_LIVE:
            break
        # The first clicks were guesses; find them again from the far side, now that the rhythm is known.
        length = max(best_size - 3, BIRTH_CLICKS - 1)
        for index in range(length):
            chain[index] = free[best_chain[index]]
        retrace(track, cues, chain[:length])
        length, _ = _grow(track, cues, owners, free, best_chain, length, -forward)
        if length >= BIRTH_CLICKS:
            for index in range(length):
                owners[free[best_chain[index]]] = slot
            names[slot] = cues[free[best_chain[length - 1]]].time_us
            born, slot = born + 1, slot + 1
    return born
