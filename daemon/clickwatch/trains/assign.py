"""Shares the undecided clicks among the live tracks, by a beam search over joint hypotheses."""

import numpy as np
from numba import int64, uint64

from clickwatch.trains.cues import Record
from clickwatch.trains.model import TRACK, click_odds, update_track
from clickwatch.trains.rhythm import longest_silence
from clickwatch.trains.slots import FREE, MOST_LIVE, SLOTS, clicks_by_slot, clicks_of, count_before
from clickwatch.values.jit import array_helper, helper, variable
from clickwatch.values.lanes import first_lane

# Tuned on simulated scenes.
BEAM, LEAST_SHARE = 12, np.exp(-9)  # hypotheses kept, and their least odds as a share of the best's
FIXED_CLICKS = 3  # a track's first clicks are never reassigned
EARLIEST_BEATS, LEVEL_GATE_DB = 0.55, 14.0  # a click that is sooner, or further off in level, is not scored
NONE, NOBODY = variable(0), 0  # the second is the node that stands for leaving a click to no track

# A track after one more click. A hypothesis holds one node for each live track, and most nodes are held by several.
NODE = np.dtype(
    [
        ("row", "i8"),
        ("slot", "i8"),
        ("parent", "i8"),
        ("key", "i8"),
        ("holders", "i8"),  # a bit for each place in the beam
        ("gain", "f8"),  # the odds of its click
        ("odds", "f8"),  # those of the click now being decided,
        ("child", "i8"),  # and the node that this would make
    ]
)
# A hypothesis: its parent's place in the beam, and the node that takes the click.
CHOICE = np.dtype([("odds", "f8"), ("key", "i8"), ("parent", "i8"), ("taker", "i8")])


@helper
def _key(row: int, node: Record) -> int:
    """A hash of a track's last two clicks, once it has taken this row. Any large odd multipliers would do.

    A hypothesis's key is the sum over its tracks. Two with one key predict alike, so only the better is kept.
    """
    mixed = (row * 1_000_003 + node.row) * SLOTS + node.slot
    mixed *= 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D


@helper
def _offer(choices: np.ndarray, size: int, odds: float, key: int, parent: int, taker: int) -> int:
    """Insert a hypothesis among the best BEAM, best first and one for each key. Returns how many there are."""
    place = size
    for other in range(size if taker != NOBODY else 0):  # without the click, keys stay as unlike as they were
        place = other if choices[other].key == key else place
    if place == BEAM:
        place -= 1
    if place == size:
        size += 1
    elif choices[uint64(place)].odds >= odds:
        return size
    while place and choices[uint64(place - 1)].odds < odds:
        choices[uint64(place)] = choices[uint64(place - 1)]
        place -= 1
    choice = choices[uint64(place)]
    choice.odds, choice.key, choice.parent, choice.taker = odds, key, parent, taker
    return size


@helper
def _score_takers(tracks: np.ndarray, nodes: np.ndarray, held: np.ndarray, click: Record, takers: np.ndarray) -> int:
    """List and score the held nodes that could take a click, the best first and NOBODY last. Returns how many."""
    count, best, gate_db = 0, 0, LEVEL_GATE_DB * (1 + click.slow)
    for at in held:
        track, takers[uint64(count)] = tracks[at], at
        due = click.time - track.time > EARLIEST_BEATS * track.period * (not track.resumed)
        count += due & (not abs(click.level - track.level) > gate_db)
    most, takers[count] = -np.inf, NOBODY
    for place in range(count):
        node, odds = nodes[takers[place]], click_odds(tracks[takers[place]], click)
        node.odds, node.child, best, most = odds, NOBODY, place if odds > most else best, max(odds, most)
    takers[0], takers[best] = takers[best], takers[0]
    return count + 1


@helper
def _extend(nodes: np.ndarray, takers: np.ndarray, row: int, beam: np.ndarray, choices: np.ndarray) -> int:
    """Fill `choices` with the best ways to give a click to a node of a hypothesis. Returns how many there are."""
    size, floor = NONE, beam[0].odds * LEAST_SHARE
    for at in takers:
        node = nodes[at]
        holders, change = node.holders, _key(row, node) - node.key if at != NOBODY else 0
        while holders:
            parent = uint64(first_lane(holders))
            odds = beam[parent].odds * node.odds
            if not odds > floor:
                break
            size = _offer(choices, size, odds, beam[parent].key + change, parent, at)
            floor = max(floor, choices[0].odds * LEAST_SHARE)
            if size == BEAM:
                floor = max(floor, choices[BEAM - 1].odds)
            holders &= holders - 1  # clears the lowest bit
    while choices[size - 1].odds < choices[0].odds * LEAST_SHARE:
        size -= 1
    for place in range(size - 1, -1, -1):  # so that a long product stays in range
        choices[place].odds /= choices[0].odds
    return size


@array_helper
def assign(states: np.ndarray, cues: np.ndarray, owners: np.ndarray, first: int, confirmed: np.ndarray) -> None:
    """Decide afresh who owns each click from `first` on, and record the tracks' states after those clicks."""
    room = 1 + MOST_LIVE + BEAM * (len(cues) - first)
    tracks, nodes = np.empty(room, TRACK), np.empty(room, NODE)
    held, takers = np.empty(BEAM * (MOST_LIVE + 1), np.uint64), np.empty(BEAM * (MOST_LIVE + 1), np.uint64)
    index, count = clicks_by_slot(owners), 0
    for slot in range(SLOTS):  # take each live track back to its state before `first`, and free its later clicks
        own = clicks_of(index, slot)
        confirmed[slot] &= len(own) > 0
        kept = min(max(count_before(own, first), FIXED_CLICKS), len(own))
        if kept and count < MOST_LIVE:
            last = own[kept - 1]
            if cues[first].time - cues[last].time <= longest_silence(states[last]):
                for place in range(kept, len(own)):
                    owners[own[place]] = FREE
                count += 1
                held[count - 1], tracks[count], node = count, states[last], nodes[count]
                node.row, node.slot, node.parent, node.key, node.holders = last, slot, NOBODY, 0, 1

    beam, choices = np.empty(BEAM, CHOICE), np.empty(BEAM, CHOICE)
    beam[0].odds, beam[0].key, nodes[NOBODY].odds, nodes[NOBODY].holders = 1.0, 0, 1.0, 1
    used = count + 1
    for row in range(first, len(cues)):
        click = cues[row]
        if owners[row] != FREE or click.source:
            continue
        rivals = _score_takers(tracks, nodes, held[:count], click, takers)
        size = _extend(nodes, takers[:rivals], row, beam, choices)
        beam, choices = choices, beam
        nodes[NOBODY].holders = (1 << size) - 1
        for at in held[:count]:  # each new hypothesis holds what its parent did
            node, holders = nodes[at], 0
            for place in range(size):
                holders |= (node.holders >> beam[place].parent & 1) << place
            node.holders = holders
        for place in range(size):  # but for the node that takes the click
            at = uint64(beam[place].taker)
            if at != NOBODY:
                node = nodes[at]
                if node.child == NOBODY:
                    tracks[used], held[count], child = tracks[at], used, nodes[used]
                    update_track(tracks[used], click)
                    child.row, child.slot, child.parent, child.key = row, node.slot, at, _key(row, node)
                    child.gain, child.holders, node.child, used, count = node.odds, 0, used, used + 1, count + 1
                node.holders ^= 1 << place
                nodes[uint64(node.child)].holders |= 1 << place
        still_held, count = held[:count], 0
        for at in still_held:
            held[uint64(count)] = at
            count += nodes[at].holders != 0

    for place in range(count):  # write out the best hypothesis
        latest = int64(held[place])
        while nodes[held[place]].holders & 1 and nodes[latest].parent != NOBODY:
            node = nodes[latest]
            owners[node.row], states[node.row] = node.slot, tracks[latest]
            cues[node.row].score, cues[node.row].evidence, latest = np.log(node.gain), np.nan, node.parent
