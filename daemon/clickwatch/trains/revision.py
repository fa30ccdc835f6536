"""Takes a tracker's new clicks in a few hops, each of which also decides the latest earlier ones again."""

import numpy as np

from clickwatch.trains.assign import assign
from clickwatch.trains.cues import measure_clutter
from clickwatch.trains.echoes import mark_echoes
from clickwatch.trains.initiation import NEW_TRACK_CLICKS, confirm_tracks, initiate_tracks
from clickwatch.trains.merges import fill_tracks, merge_tracks
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot
from clickwatch.trains.stream import WINDOW_US
from clickwatch.values.jit import array_helper, helper, kernel
from clickwatch.values.time import SECOND_US

# Tuned on simulated scenes.
HOP_CLICKS, MOST_HOPS = 40, 3  # new clicks are taken in hops of at least this many, and in at most so many hops
REVISED_S = 0.5  # each hop also decides this long before it again,
FEWEST_REVISED, MOST_REVISED = 10, 100  # but within so many clicks
OLDER_SEEDS = 20  # at the last hop, a slow train may start from any of this many older free clicks
NEW_TRACK, NEW_SCAN = 10.0, 2.0  # the score that starts a track: in general, and for a brief scan of a whale's beam
FURTHER_ANIMAL, FIRST_ANIMAL, FIRST_ANIMAL_AMONG_STRAYS = 10.0, 12.0, 18.0  # log odds that confirm a track
LONE_SCAN, SCAN_CLICKS = 1.0, 40  # and those for a scan: a hop of up to so many clicks that look like a whale's
EVIDENCE_PER_LOG_RATE = 3  # the first animal needs this much more for each e-fold rise in stray clicks a second


@kernel
def revise(
    states: np.ndarray,
    all_cues: np.ndarray,
    all_owners: np.ndarray,
    names: np.ndarray,
    confirmed: np.ndarray,
    machine: np.ndarray,
    known: int,
    now: float,
    most_lag: float,
) -> None:
    """The clicks after the first `known` are new."""
    size, starters, none_skipped = len(all_cues) - known, 0, np.empty(SLOTS + 1, np.bool_)
    hops, has_tracks = min(max(size // HOP_CLICKS, 1), MOST_HOPS), False
    for slot in range(SLOTS + 1):
        none_skipped[slot], has_tracks = False, has_tracks or confirmed[slot]
    for hop in range(hops):
        new, stop = known + size * hop // hops, known + size * (hop + 1) // hops
        cues, owners, last = all_cues[:stop], all_owners[:stop], hop == hops - 1
        measure_clutter(cues, new, now if last else all_cues[stop].time)
        for row in range(new if hop else 0, stop):
            starters += cues[row].starter
        if starters < NEW_TRACK_CLICKS and not has_tracks:
            continue
        first = _first_revised(cues, new)
        assign(states, cues, owners, first, confirmed)
        mark_echoes(states, cues, owners, owners, none_skipped, first, most_lag)
        if cues[first].slow:  # their tracks are often too broken, so all their clicks are also searched as one
            mark_echoes(states, cues, owners, _as_one_track(cues), none_skipped, first, most_lag)
        least_score, needed = _thresholds(cues, owners, first, confirmed, machine)
        index = clicks_by_slot(owners)  # made again after each step that changes an owner
        if initiate_tracks(states, cues, owners, index, first, OLDER_SEEDS * last, least_score, names):
            mark_echoes(states, cues, owners, owners, confirmed, first, most_lag)
            index = clicks_by_slot(owners)
        while merge_tracks(states, cues, owners, index, first, confirmed):
            index = clicks_by_slot(owners)
        if fill_tracks(states, cues, owners, index, first):
            index = clicks_by_slot(owners)
        confirm_tracks(states, cues, owners, index, confirmed, needed)


@helper
def _first_revised(cues: np.ndarray, new: int) -> int:
    first = max(new - FEWEST_REVISED, 0)
    while first > max(new - MOST_REVISED, 0) and cues[first - 1].time >= cues[new].time - REVISED_S:
        first -= 1
    return first


@array_helper
def _as_one_track(cues: np.ndarray) -> np.ndarray:
    owners = np.empty(len(cues), np.int64)
    for row in range(len(cues)):
        owners[row] = 0 if cues[row].starter else FREE
    return owners


@helper
def _thresholds(
    cues: np.ndarray, owners: np.ndarray, first: int, confirmed: np.ndarray, machine: np.ndarray
) -> tuple[float, float]:
    """The score that starts a track, and the evidence that confirms one.

    Chance gives a train in about 5 exp(evidence) strays. Clicks that look like a whale's are evidence themselves.
    """
    if cues[first].slow:
        return NEW_SCAN, 0.0
    grouped = taken = animals = strays = 0
    for row in range(first, len(cues)):
        grouped, taken = grouped + cues[row].grouped, taken + (confirmed[owners[row]] > machine[owners[row]])
    for slot in range(SLOTS):
        animals += confirmed[slot] > machine[slot]
    is_scan = len(cues) - first <= min(SCAN_CLICKS, 2 * grouped - 1) and not taken
    if animals and not is_scan:
        return NEW_TRACK, FURTHER_ANIMAL
    for row in range(len(cues)):
        strays += owners[row] == FREE and not cues[row].source
    for_strays = EVIDENCE_PER_LOG_RATE * np.log1p(strays * SECOND_US / WINDOW_US)
    if is_scan:
        return NEW_SCAN, min(LONE_SCAN + for_strays, FURTHER_ANIMAL)
    return NEW_TRACK, min(FIRST_ANIMAL + for_strays, FIRST_ANIMAL_AMONG_STRAYS)
