"""Starts tracks among the clicks that no track has taken, then confirms or deletes them."""

import numpy as np

from clickwatch.trains.cues import Record, similarity
from clickwatch.trains.model import begin_track, click_score, evidence, fit_track, update_track
from clickwatch.trains.rhythm import LONGEST_S, SHORTEST_S
from clickwatch.trains.slots import FREE, MOST_LIVE, SLOTS, clicks_by_slot, count_before
from clickwatch.values.jit import kernel

# Tuned on simulated scenes. Scores and evidence are natural logs of likelihood ratios.
NEW_TRACK_SCORE, NEW_TRACK_CLICKS = 10.0, 4  # the least that a chain of clicks needs to become a tentative track
LEAST_EVIDENCE = 3.0  # a tentative track with less is deleted
SEARCHED, PARTNERS = 40, 5  # free clicks that may be a track's second, and the likeliest of them that are tried
LEAST_MERIT = 0.03  # of a second click: its similarity to the first, over the clutter expected between them
SEEDS = 40  # about this many first clicks are tried: older ones too when few are free, a sample when many are
CLICKS_TO_SHOW = 6  # a train is expected to have been found by the time that it has this many
GUESSED_CLICKS = 3  # a chain's first clicks, which were chosen before its rhythm was known
MOST_SCORE_DROP = 3.5  # a chain ends when its score has fallen this far from its best
EARLIEST_BEATS, NEXT_BEATS, LATEST_BEATS = 0.65, 1.4, 3.3  # periods to the next click; the last allows two misses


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
    """Extend a chain of places in `free` by the best click for each beat, forwards (`way` 1) or backwards (-1).

    Returns the length at which its score was highest, and the score added up to there.
    """
    best_size, added, most = size, 0.0, 0.0
    while added > most - MOST_SCORE_DROP:
        place, choice, choice_score = chain[size - 1] + way, -1, -MOST_SCORE_DROP
        last = place + way * 2 * SEARCHED
        while 0 <= place < len(free) and place != last:
            click = cues[free[place]]
            beats = abs(click.time - track.time) / track.period
            if beats > LATEST_BEATS or (beats > NEXT_BEATS and (choice_score > 0 or size < GUESSED_CLICKS)):
                break
            if beats > EARLIEST_BEATS and owners[free[place]] == FREE:
                value = click_score(track, click)
                if value > choice_score:
                    choice, choice_score = place, value
            place += way
        if choice < 0:
            break
        update_track(track, cues[free[choice]])
        chain[size] = choice
        size, added = size + 1, added + choice_score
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
    """Fill `partners` with the likeliest second clicks of a track that starts at `seed`. Returns how many."""
    click, size = cues[free[seed]], 0
    for place in range(seed + 1, min(seed + 1 + SEARCHED, len(free))):
        other = cues[free[place]]
        gap = other.time - click.time
        if gap > LONGEST_S:
            break
        if gap < least_gap or owners[free[place]] != FREE:
            continue
        merit = similarity(other, click) / (other.clutter * gap)
        if merit > LEAST_MERIT and (size < PARTNERS or merit > merits[size - 1]):
            size = min(size + 1, PARTNERS)
            rank = size - 1
            while rank and merits[rank - 1] < merit:
                partners[rank], merits[rank] = partners[rank - 1], merits[rank - 1]
                rank -= 1
            partners[rank], merits[rank] = place, merit
    return size


@kernel
def initiate_tracks(
    track: Record, cues: np.ndarray, owners: np.ndarray, first: int, slow_too: bool, names: np.ndarray
) -> int:
    """Put each new track in an empty slot, name it by a click's time, and return how many there were.

    With `slow_too`, clicks before `first` are tried as well, since a slow train has too few after it.
    """
    free, size = np.empty(len(cues), np.int64), 0
    for row in range(len(cues)):
        if owners[row] == FREE:
            free[size] = row
            size += 1
    free = free[:size]
    starts, rows = clicks_by_slot(owners)
    live = 0
    for slot in range(SLOTS):
        live += starts[slot + 1] > starts[slot] and rows[starts[slot + 1] - 1] >= first
    chain, best_chain = np.empty(size, np.int64), np.empty(size, np.int64)
    partners, merits = np.empty(PARTNERS, np.int64), np.empty(PARTNERS, np.float64)
    started = slot = 0
    two, forward = int(np.int64(2)), int(np.int64(1))  # as literals, each would compile `_grow` once more
    oldest = max(min(count_before(free, first), size - SEEDS * slow_too), 0)
    for seed in range(oldest, size - NEW_TRACK_CLICKS + 1, max((size - oldest) // SEEDS, 1)):
        if owners[free[seed]] != FREE:
            continue
        best_size, best = 0, NEW_TRACK_SCORE
        # A fast train that began at an old click would have been found already, so try only slower ones.
        least_gap = max(SHORTEST_S, (cues[first].time - cues[free[seed]].time) / CLICKS_TO_SHOW)
        for rank in range(_rank_partners(cues, owners, free, seed, least_gap, partners, merits)):
            chain[0], chain[1] = seed, partners[rank]
            begin_track(track, cues[free[seed]])
            total = click_score(track, cues[free[chain[1]]])
            update_track(track, cues[free[chain[1]]])
            length, added = _grow(track, cues, owners, free, chain, two, forward)
            if length >= NEW_TRACK_CLICKS and total + added > best:
                best_size, best = length, total + added
                for index in range(length):
                    best_chain[index] = chain[length - 1 - index]
        if not best_size:
            continue
        while slot < SLOTS and starts[slot + 1] > starts[slot]:
            slot += 1
        if slot == SLOTS or live + started >= MOST_LIVE:
            break
        # Drop the first clicks, and grow the chain backwards to find them again now that the rhythm is known.
        length = max(best_size - GUESSED_CLICKS, NEW_TRACK_CLICKS - 1)
        for index in range(length):
            chain[index] = free[best_chain[index]]
        fit_track(track, cues, chain[:length])
        length, _ = _grow(track, cues, owners, free, best_chain, length, -forward)
        if length >= NEW_TRACK_CLICKS:
            for index in range(length):
                owners[free[best_chain[index]]] = slot
            names[slot] = cues[free[best_chain[length - 1]]].time_us
            started, slot = started + 1, slot + 1
    return started


@kernel
def confirm_tracks(track: Record, cues: np.ndarray, owners: np.ndarray, confirmed: np.ndarray, needed: float) -> None:
    """Confirm the tracks that have the evidence needed, and free the clicks of those with next to none."""
    starts, rows = clicks_by_slot(owners)
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if not len(own):
            confirmed[slot] = False
        elif not confirmed[slot]:
            odds = evidence(track, cues, own, needed)
            confirmed[slot] = odds >= needed
            if odds < LEAST_EVIDENCE or len(own) < NEW_TRACK_CLICKS:
                for row in own:
                    owners[row] = FREE
