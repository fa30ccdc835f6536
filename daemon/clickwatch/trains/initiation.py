"""Starts tracks among the clicks that no track has taken, then confirms or deletes them."""

import numpy as np

from clickwatch.trains.cues import Record, similarity
from clickwatch.trains.model import IMPOSSIBLE, begin_track, click_evidence, click_score, fit_track, update_track
from clickwatch.trains.rhythm import LONGEST_S, SHORTEST_S
from clickwatch.trains.slots import (
    BACKWARD,
    FIRST,
    FORWARD,
    FREE,
    MOST_LIVE,
    SLOTS,
    clicks_of,
    count_before,
)
from clickwatch.values.jit import array_helper, helper, variable

PAIR = variable(2)  # the clicks that a chain starts from
# Tuned on simulated scenes. Scores and evidence are natural logs of likelihood ratios.
NEW_TRACK_CLICKS = 4  # the shortest chain of clicks that becomes a tentative track
THIRD_SLACK, SLOW_THIRD_SLACK = 0.2, 0.45  # a pair is tried only if a third click comes within this share of its gap
OLDEST_FREE = 400  # free clicks before the new ones that a chain may reach back through
LEAST_EVIDENCE = 3.0  # a tentative track with less is deleted
SEARCHED, PARTNERS = 40, 5  # free clicks that may be a track's second, and the likeliest of them that are tried
GOOD_MERIT, LEAST_MERIT = 0.7, 0.03  # of a second click: its similarity to the first, over the clutter between them
SEEDS = 20  # about this many first clicks are tried: a sample, when many are free
CLICKS_TO_SHOW = 6  # a train is expected to have been found by the time that it has this many
GUESSED_CLICKS = 3  # a chain's first clicks, which were chosen before its rhythm was known
MOST_SCORE_DROP = 3.5  # a chain ends when its score has fallen this far from its best
EARLIEST_BEATS, NEXT_BEATS, LATEST_BEATS = 0.65, 1.4, 3.3  # periods to the next click; the last allows two misses


@helper
def _grow(
    track: Record, cues: np.ndarray, free: np.ndarray, chain: np.ndarray, size: int, way: int
) -> tuple[int, float]:
    """Extend a chain of places in `free` by the best click for each beat, FORWARD or BACKWARD.

    `track` begins again at the chain's first click. Returns the length at which the score was highest, and that score.
    """
    begin_track(track, cues[free[chain[0]]])
    length, total, best_size, most = 1, 0.0, size, IMPOSSIBLE
    while length <= size or total > most - MOST_SCORE_DROP:
        if length < size:
            choice, choice_score = chain[length], click_score(track, cues[free[chain[length]]])
        else:
            place, choice, choice_score = chain[length - 1] + way, -1, -MOST_SCORE_DROP
            last = place + way * 2 * SEARCHED
            while 0 <= place < len(free) and place != last:
                click = cues[free[place]]
                beats = abs(click.time - track.time) / track.period
                if beats > LATEST_BEATS or (beats > NEXT_BEATS and (choice_score > 0 or length < GUESSED_CLICKS)):
                    break
                if beats > EARLIEST_BEATS and not click.chained:
                    value = click_score(track, click)
                    if value > choice_score:
                        choice, choice_score = place, value
                place += way
            if choice < 0:
                break
        update_track(track, cues[free[choice]])
        chain[length] = choice
        length, total = length + 1, total + choice_score
        if length == size or (length > size and total > most):
            best_size, most = length, total
    return best_size, most


@helper
def _rank_partners(
    cues: np.ndarray, free: np.ndarray, seed: int, least_gap: float, least_merit: float, partners: np.ndarray
) -> int:
    """Fill `partners` with the likeliest second clicks of a track that starts at `seed`. Returns how many."""
    click, size, third = cues[free[seed]], 0, seed
    slack = SLOW_THIRD_SLACK if click.slow else THIRD_SLACK
    for place in range(seed + 1, min(seed + 1 + SEARCHED, len(free))):
        other = cues[free[place]]
        gap = other.time - click.time
        if gap > LONGEST_S:
            break
        if gap < least_gap or other.chained:
            continue
        while third < len(free) - 1 and cues[free[third]].time < other.time + gap * (1 - slack):
            third += 1
        if abs(cues[free[third]].time - other.time - gap) > gap * slack:
            continue
        other.score = similarity(other, click) / (other.clutter * gap)  # a free click has no other use for a score
        if other.score > least_merit and (size < PARTNERS or other.score > cues[free[partners[size - 1]]].score):
            size = min(size + 1, PARTNERS)
            rank = size - 1
            while rank and cues[free[partners[rank - 1]]].score < other.score:
                partners[rank] = partners[rank - 1]
                rank -= 1
            partners[rank] = place
    return size


@array_helper
def initiate_tracks(
    states: np.ndarray,
    cues: np.ndarray,
    owners: np.ndarray,
    index: np.ndarray,
    first: int,
    older: int,
    least: float,
    names: np.ndarray,
) -> int:
    """Put each chain that scores `least` in an empty slot, name it by a click's time, and return how many there were.

    Up to `older` free clicks before `first` are tried as well, since a slow train has too few after it.
    """
    all_free, size, live = clicks_of(index, FREE), 0, 0
    free = np.empty(len(all_free), np.int64)  # the latest that may start a track
    for place in range(max(count_before(all_free, first) - OLDEST_FREE, 0), len(all_free)):
        click = cues[all_free[place]]
        free[size], click.chained = all_free[place], False
        size += click.starter and not click.source
    free = free[:size]
    for slot in range(SLOTS):
        own = clicks_of(index, slot)
        live += len(own) > 0 and own[-1] >= first
    chain, best_chain, partners = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(PARTNERS, np.int64)
    track, started, slot = states[-1], 0, FIRST
    newest = count_before(free, first)
    step, older = max((size - newest) // SEEDS, 1), min(older, newest)
    new_seeds = (size - newest) // step
    # Chains that might skip a fast train's clicks come last: those from a less likely pair, then from an older click.
    for turn in range(2 * new_seeds + older):
        seed = newest + turn % new_seeds * step if turn < 2 * new_seeds else newest - older + turn - 2 * new_seeds
        least_merit = GOOD_MERIT if turn < new_seeds else LEAST_MERIT
        while slot < SLOTS and len(clicks_of(index, slot)):
            slot += 1
        if slot == SLOTS or live + started >= MOST_LIVE:
            break
        if cues[free[seed]].chained:
            continue
        best_size, best = 0, least
        # A fast train that began at an old click would have been found already, so try only slower ones.
        least_gap = max(SHORTEST_S, (cues[first].time - cues[free[seed]].time) / CLICKS_TO_SHOW)
        for rank in range(_rank_partners(cues, free, seed, least_gap, least_merit, partners)):
            if new_seeds <= turn < 2 * new_seeds and cues[free[partners[rank]]].score > GOOD_MERIT:
                continue  # it has been tried
            chain[0], chain[1] = seed, partners[rank]
            length, score = _grow(track, cues, free, chain, PAIR, FORWARD)
            if length >= NEW_TRACK_CLICKS and score > best:
                best_size, best = length, score
                for place in range(length):
                    best_chain[place] = chain[length - 1 - place]
        if not best_size:
            continue
        # Drop the first clicks, and grow the chain backwards to find them again now that the rhythm is known.
        kept = max(best_size - GUESSED_CLICKS, NEW_TRACK_CLICKS - 1)
        length, _ = _grow(track, cues, free, best_chain, kept, BACKWARD)
        if length >= NEW_TRACK_CLICKS:
            for place in range(length):
                row = chain[place] = free[best_chain[length - 1 - place]]
                owners[row], cues[row].chained = slot, True
            fit_track(states, cues, chain[:length], FIRST)
            names[slot] = cues[chain[0]].time_us
            started, slot = started + 1, slot + 1
    return started


@array_helper
def confirm_tracks(
    states: np.ndarray, cues: np.ndarray, owners: np.ndarray, index: np.ndarray, confirmed: np.ndarray, needed: float
) -> None:
    """Confirm the tracks whose best stretch has the evidence needed, and free the clicks of those with next to none."""
    for slot in range(SLOTS):
        own = clicks_of(index, slot)
        if len(own) >= NEW_TRACK_CLICKS and confirmed[slot]:
            continue
        total = most = 0.0
        for place in range(1, len(own)):
            click = cues[own[place]]
            if np.isnan(click.evidence):
                click.evidence = click_evidence(states[own[place - 1]], cues, own[place - 1], own[place])
            total = max(total + click.evidence, 0.0)
            most = max(most, total)
            if most >= needed:
                break
        confirmed[slot] = len(own) > 0 and (confirmed[slot] or (most >= needed and len(own) >= NEW_TRACK_CLICKS))
        if not confirmed[slot] and (most < LEAST_EVIDENCE or len(own) < NEW_TRACK_CLICKS):
            for place in range(len(own)):
                owners[own[place]] = FREE
