"""Shares the undecided clicks among the live tracks, by a beam search over joint hypotheses."""

import numpy as np

from clickwatch.trains.model import IMPOSSIBLE, TRACK, click_score, update_track
from clickwatch.trains.rhythm import longest_silence
from clickwatch.trains.slots import (
    FREE,
    MOST_LIVE,
    SLOTS,
    clicks_by_slot,
    clicks_of,
    count_before,
)
from clickwatch.values.jit import helper, kernel, variable

# Tuned on simulated scenes.
BEAM, MARGIN = 12, 9.0  # hypotheses kept, and how far their score may fall behind the best
HALF = BEAM * MOST_LIVE  # entries that hold all hypotheses
NONE = variable(0)
FIXED_CLICKS = 3  # a track's first clicks are never reassigned
EARLIEST_BEATS, LEVEL_GATE_DB = 0.55, 14.0  # a click that is sooner, or further off in level, is not scored

# A track after one more click, which added `gain`. Hypotheses share these, so each gets one `score` for each click.
NODE = np.dtype(
    [(name, "i8") for name in ("row", "parent", "key", "tried", "child")] + [("gain", "f8"), ("score", "f8")]
)
# A hypothesis: its parent's place in the beam, and the track that takes the click.
CHOICE = np.dtype([("score", "f8"), ("key", "i8"), ("parent", "i8"), ("taker", "i8")])


@helper
def _key(row: int, previous_row: int, taker: int) -> int:
    """A hash of a track's last two clicks. Any large odd multipliers would do.

    A hypothesis's key is the sum over its tracks. Two with one key predict alike, so only the better is kept.
    """
    mixed = (row * 1_000_003 + previous_row) * 64 + taker
    mixed *= 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D


@helper
def _offer(choices: np.ndarray, size: int, score: float, key: int, parent: int, taker: int) -> int:
    """Insert a hypothesis among the best BEAM, best first and one for each key. Returns how many there are."""
    place = size
    for other in range(size):
        place = other if choices[other].key == key else place
    if place == BEAM:
        place -= 1
    if place == size:
        size += 1
    elif choices[place].score >= score:
        return size
    while place and choices[place - 1].score < score:
        choices[place] = choices[place - 1]
        place -= 1
    choice = choices[place]
    choice.score, choice.key, choice.parent, choice.taker = score, key, parent, taker
    return size


@kernel
def assign(states: np.ndarray, cues: np.ndarray, owners: np.ndarray, first: int, confirmed: np.ndarray) -> None:
    """Decide afresh who owns each click from `first` on, and record the tracks' states after those clicks."""
    room = MOST_LIVE + BEAM * (len(cues) - first)
    tracks, nodes = np.empty(room, TRACK), np.empty(room, NODE)
    # A hypothesis is a node for each live track. The beam's two halves hold those before and after a click.
    beam, slots, takers = np.empty(2 * HALF, np.int64), np.empty(MOST_LIVE, np.int64), np.empty(MOST_LIVE, np.int64)
    index, live = clicks_by_slot(owners), 0
    for slot in range(SLOTS):  # take each live track back to its state before `first`, and free its later clicks
        own = clicks_of(index, slot)
        confirmed[slot] &= len(own) > 0
        kept = min(max(count_before(own, first), FIXED_CLICKS), len(own))
        if kept and live < MOST_LIVE:
            last = own[kept - 1]
            if cues[first].time - cues[last].time <= longest_silence(states[last]):
                for place in range(kept, len(own)):
                    owners[own[place]] = FREE
                tracks[live], node = states[last], nodes[live]
                node.row, node.parent, node.key, node.tried = last, -1, 0, -1
                beam[live], slots[live] = live, slot
                live += 1

    # For each free click, extend every hypothesis by giving the click to each track, or to none.
    held, choices = np.empty(BEAM, CHOICE), np.empty(BEAM, CHOICE)
    held[0].score, held[0].key = 0.0, 0
    size, used, now = 1, live, 0
    for row in range(first, len(cues)):
        click, near = cues[row], 0
        if owners[row] != FREE or click.source:
            continue
        for taker in range(live):
            takers[near] = taker
            near += not abs(click.level - tracks[beam[now + taker]].level) > LEVEL_GATE_DB * (1 + click.slow)
        offered, floor = NONE, held[0].score - MARGIN
        for parent in range(size):
            for place in range(near):
                taker = takers[place]
                at = beam[now + parent * MOST_LIVE + taker]
                node = nodes[at]
                if node.tried != row:
                    track = tracks[at]
                    due = click.time - track.time > EARLIEST_BEATS * track.period * (not track.resumed)
                    node.tried, node.child, node.score = row, -1, click_score(track, click) if due else IMPOSSIBLE
                score = held[parent].score + node.score
                if score > floor:
                    key = held[parent].key - node.key + _key(row, node.row, taker)
                    offered = _offer(choices, offered, score, key, parent, taker)
                    floor = max(choices[0].score - MARGIN, choices[BEAM - 1].score if offered == BEAM else floor)
        for parent in range(size):
            if held[parent].score <= floor:
                break
            offered = _offer(choices, offered, held[parent].score, held[parent].key, parent, FREE)
            floor = max(choices[0].score - MARGIN, choices[BEAM - 1].score if offered == BEAM else floor)
        size, then = 0, HALF - now
        while size < offered and choices[size].score >= choices[0].score - MARGIN:
            old, new, taker = now + choices[size].parent * MOST_LIVE, then + size * MOST_LIVE, choices[size].taker
            for other in range(live):
                beam[new + other] = beam[old + other]
            if taker != FREE:
                at = beam[old + taker]
                if nodes[at].child < 0:
                    tracks[used], node = tracks[at], nodes[used]
                    update_track(tracks[used], click)
                    node.row, node.parent, node.key, node.tried = row, at, _key(row, nodes[at].row, taker), -1
                    node.gain, nodes[at].child = nodes[at].score, used
                    used += 1
                beam[new + taker] = nodes[at].child
            held[size] = choices[size]
            size += 1
        now = then

    for taker in range(live):  # write out the best hypothesis
        at = beam[now + taker]
        while nodes[at].parent >= 0:
            row = nodes[at].row
            owners[row], states[row] = slots[taker], tracks[at]
            cues[row].score, cues[row].evidence = nodes[at].gain, np.nan
            at = nodes[at].parent
