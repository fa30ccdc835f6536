"""Shares the undecided clicks among the live tracks, by a beam search over joint hypotheses."""

import numpy as np

from clickwatch.trains.model import TRACK, click_score, fit_track, update_track
from clickwatch.trains.rhythm import LONGEST_SILENCE_S, longest_silence
from clickwatch.trains.slots import FREE, MOST_LIVE, SLOTS, clicks_by_slot, count_before
from clickwatch.values.jit import kernel

# Tuned on simulated scenes.
BEAM, MARGIN = 12, 9.0  # hypotheses kept, and how far their score may fall behind the best
FIXED_CLICKS, STATE_CLICKS = 3, 20  # a track's first clicks are never reassigned; its last ones set its state

# A track after one more click. Hypotheses share these, so each is scored once for each click.
NODE = np.dtype([(name, "i8") for name in ("row", "parent", "key", "tried", "child")] + [("score", "f8")])
# A hypothesis: its parent's place in the beam, and the track that takes the click.
CHOICE = np.dtype([("score", "f8"), ("key", "i8"), ("parent", "i8"), ("taker", "i8")])


@kernel
def _key(row: int, previous_row: int, taker: int) -> int:
    """A hash of a track's last two clicks. Any large odd multipliers would do.

    A hypothesis's key is the sum over its tracks. Two with one key predict alike, so only the better is kept.
    """
    mixed = (row * 1_000_003 + previous_row) * 64 + taker
    mixed *= 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D


@kernel
def _offer(choices: np.ndarray, size: int, score: float, key: int, parent: int, taker: int) -> int:
    """Insert a hypothesis among the best BEAM, best first and one for each key. Returns how many there are."""
    place = 0
    while place < size and choices[place].key != key:
        place += 1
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
def assign(cues: np.ndarray, owners: np.ndarray, first: int) -> None:
    """Decide afresh who owns each click from `first` on."""
    room = MOST_LIVE + BEAM * (len(cues) - first)
    tracks, nodes = np.empty(room, TRACK), np.empty(room, NODE)
    beam, next_beam = np.empty((BEAM, MOST_LIVE), np.int64), np.empty((BEAM, MOST_LIVE), np.int64)
    slots, live = np.empty(MOST_LIVE, np.int64), 0
    starts, rows = clicks_by_slot(owners)
    # Take each live track back to its state before `first`, and free its later clicks.
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if len(own) and live < MOST_LIVE and cues[first].time - cues[own[-1]].time < LONGEST_SILENCE_S:
            kept = min(max(count_before(own, first), FIXED_CLICKS), len(own))
            fit_track(tracks[live], cues, own[max(kept - STATE_CLICKS, 0) : kept])
            if cues[first].time - tracks[live].time <= longest_silence(tracks[live]):
                for row in own[kept:]:
                    owners[row] = FREE
                node = nodes[live]
                node.row, node.parent, node.key, node.tried = own[kept - 1], -1, 0, -1
                beam[0, live], slots[live] = live, slot
                live += 1

    # For each free click, extend every hypothesis by giving the click to each track, or to none.
    held, choices = np.empty(BEAM, CHOICE), np.empty(BEAM, CHOICE)
    held[0].score, held[0].key = 0.0, 0
    size, used = 1, live
    for row in range(first, len(cues)):
        if owners[row] != FREE:
            continue
        click, offered, floor = cues[row], 0, held[0].score - MARGIN
        for parent in range(size):
            score, key = held[parent].score, held[parent].key
            for taker in range(live):
                at = beam[parent, taker]
                node = nodes[at]
                if node.tried != row:
                    node.tried, node.child = row, -1
                    node.score = click_score(tracks[at], click) if row > node.row else -np.inf
                if score + node.score > floor:
                    new_key = key - node.key + _key(row, node.row, taker)
                    offered = _offer(choices, offered, score + node.score, new_key, parent, taker)
                    floor = max(floor, score + node.score - MARGIN)
            if score > floor:
                offered = _offer(choices, offered, score, key, parent, FREE)
        size = 0
        while size < offered and choices[size].score >= floor:
            parent, taker = choices[size].parent, choices[size].taker
            for track in range(live):
                next_beam[size, track] = beam[parent, track]
            if taker != FREE:
                at = beam[parent, taker]
                if nodes[at].child < 0:
                    tracks[used] = tracks[at]
                    update_track(tracks[used], click)
                    node = nodes[used]
                    node.row, node.parent, node.key, node.tried = row, at, _key(row, nodes[at].row, taker), -1
                    nodes[at].child = used
                    used += 1
                next_beam[size, taker] = nodes[at].child
            held[size] = choices[size]
            size += 1
        for place in range(size):
            for track in range(live):
                beam[place, track] = next_beam[place, track]

    for taker in range(live):  # write out the best hypothesis
        at = beam[0, taker]
        while nodes[at].parent >= 0:
            owners[nodes[at].row] = slots[taker]
            at = nodes[at].parent
