"""How many animals of one group are clicking at the same time."""

import numpy as np

from clickwatch.trains.shapes import shape_distance
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot, clicks_of
from clickwatch.trains.stream import COUNT_US, AnimalCount
from clickwatch.trains.tracker import Tracker
from clickwatch.values.jit import array_helper, helper, kernel
from clickwatch.values.time import SECOND_US

STRAY = -2  # in place of a slot: the click is in no train, but could be an animal's
# Tuned on simulated scenes.
RUN_BREAK, RECENT_INTERVALS = 4.5, 3  # a run of clicks ends at a silence this many times the least of these intervals
RUN_CLICKS, EDGE_CLICKS = 5, 2  # the shortest run, and the clicks at each end that are too unsure to count as overlap
RUN_S = 0.5  # a briefer run adds no animal: it is usually a piece of a buzz
EDGE_S, SURE_S = 0.1, 0.5  # more left off each end: for the count, and for its lower bound
FAINT_RUN_CLICKS, FAINT_RUN_DB = 30, 15.0  # the shortest run that is barely heard and this far under the loudest click
STRAY_ECHO_S = 0.012  # a click in no train that comes this soon after an animal's is probably its echo
SPREAD_RATE = 0.05  # the least weight of a click in the running mean of distances between spectra
TOO_MANY, TOO_MANY_WITH_BEARINGS = 6, 10  # counts from here on are only "at least"; see docs/validation.md
SOME_UNTRACKED, MANY_UNTRACKED = 0.15, 0.4  # animal-like clicks in no train, as a share of those in one
HIDING_CLICKS = 300  # this many in no train, in one count's time, could be a school too dense to follow

# The count by click rate.
SOONEST_SHARE = 0.6  # of its usual interval; with 15 % jitter, a whale clicks sooner less than once in 200 clicks
RATE_CLICKS = 6  # the time counted is widened, if need be, to hold this many of one whale's
STRAYS_ALLOWED = {"beaked": 1, "sperm": 3}  # clicks that fit no whale yet show no other; a sperm whale echoes more
BURST_CLICKS, BURST_S = 4, 0.22  # a burst is at least this many clicks, each this soon after the last
USUAL_PERCENTILE = 30  # of the intervals in tracks; under the median, since many span a missed click
LONGEST_USUAL_S = {"beaked": 0.5, "sperm": 2.0}  # the slowest species; a slower track is made of scattered clicks
GUESSED_INTERVAL_S, GUESS_WEIGHT = {"beaked": 0.4, "sperm": 0.5}, 4  # counts as so many intervals beside those heard


def count_animals(tracker: Tracker, start_us: int, ignored: list[int], detected: bool, alone: bool) -> AnimalCount:
    """In the COUNT_US from a time, bar some trains. With `detected`, the group is known to be there.

    A whale's single click then counts, but only `alone`: beside other animals it may be an odd one of theirs.
    """
    cues, owners = tracker.cues, tracker.owners
    first, stop = tracker.rows_before(start_us), tracker.rows_before(start_us + COUNT_US)
    if not detected and stop - first <= HIDING_CLICKS and not tracker.has_tracks:
        return AnimalCount(0, 0, 0)
    counted = tracker.animals(detected)
    if ignored:
        counted &= ~np.isin(tracker.names, ignored)
    start = (start_us - tracker.origin_us) / SECOND_US
    end, animals = start + COUNT_US / SECOND_US, np.empty(len(cues), np.int64)
    stray_count, without_bearing, left, present, sure, count = _survey(
        cues, owners, counted, tracker.confirmed, detected, first, stop, start, end, animals
    )
    count = max(count, min(present, 1), int(detected and stray_count >= RUN_CLICKS))
    if tracker.slow and (count or (detected and alone and (stray_count or (animals[first:stop] >= 0).any()))):
        interval_s, allowed = _usual_interval(cues["time"], animals, tracker.group), STRAYS_ALLOWED[tracker.group]
        margin_s, times = max(RATE_CLICKS * interval_s - (end - start), 0) / 2, cues["time"][animals != FREE]
        times = times[(times >= start - margin_s) & (times < end + margin_s)]
        if tracker.group == "sperm":
            times = _without_bursts(times)
        count = max(count, _fewest_whales(times, interval_s, allowed))
        left = min(left, MANY_UNTRACKED)  # they have now been counted

    limit = TOO_MANY_WITH_BEARINGS if 2 * without_bearing < stop - first else TOO_MANY
    if count >= limit:
        count = max(limit, count - 1)  # among so many, one train may well be made of others' clicks
    at_least = count >= limit or left > MANY_UNTRACKED or stray_count > HIDING_CLICKS
    high = None if at_least else max(present, count + (left > SOME_UNTRACKED))
    return AnimalCount(count, min(max(sure, 1), count), high, tracker.group)


def _usual_interval(times: np.ndarray, animals: np.ndarray, group: str) -> float:
    intervals = [GUESSED_INTERVAL_S[group]] * GUESS_WEIGHT
    latest: dict[int, float] = {}
    for time, slot in zip(times.tolist(), animals.tolist(), strict=True):
        if slot >= 0 and slot in latest:
            intervals.append(time - latest[slot])
        latest[slot] = time
    return min(sorted(intervals)[len(intervals) * USUAL_PERCENTILE // 100], LONGEST_USUAL_S[group])


def _without_bursts(times: np.ndarray) -> np.ndarray:
    """Keep only the first click of a coda or a bouncing chain, which is one source however quick."""
    runs = np.split(times, np.flatnonzero(np.diff(times) > BURST_S) + 1)
    return np.concatenate([run[:1] if len(run) >= BURST_CLICKS else run for run in runs])


def _fewest_whales(times: np.ndarray, interval_s: float, strays_allowed: int) -> int:
    """The fewest that could have made these clicks, with none clicking much sooner than usual."""
    for whales in range(1, len(times) + 1):
        turns, strays = [-np.inf] * whales, 0  # each whale's last click, the oldest first
        for time in times.tolist():
            if time - turns[0] >= SOONEST_SHARE * interval_s:
                turns = [*turns[1:], time]
            else:
                strays += 1
        if strays <= strays_allowed:
            return whales
    return 0


@kernel
def _survey(
    cues: np.ndarray,
    owners: np.ndarray,
    counted: np.ndarray,
    confirmed: np.ndarray,
    detected: bool,
    first: int,
    stop: int,
    start: float,
    end: float,
    animals: np.ndarray,
) -> tuple[int, int, float, int, int, int]:
    """Put in `animals` each click's slot if it is an animal's own, and otherwise STRAY or FREE.

    Of the rows from `first` to `stop`, returns how many are strays and how many have no bearing; the
    `_untracked_ratio`; the number of tracks; and how many animals click at once, surely and probably.
    """
    strays, without_bearing, loudest = 0, 0, -np.inf
    for row in range(len(cues)):
        animals[row] = owners[row] if counted[owners[row]] else FREE
    for row in range(first, stop):
        without_bearing, loudest = without_bearing + np.isnan(cues[row].bearing), max(loudest, cues[row].loudness)
    left = _untracked_ratio(cues, animals, first, stop)
    edges = np.empty(len(cues))
    size, present = _find_runs(cues, animals, start, end, loudest, edges)
    sure, count = _most_at_once(edges, size, SURE_S, start, end), _most_at_once(edges, size, EDGE_S, start, end)
    for row in range(len(cues)):
        click = cues[row]
        if not confirmed[owners[row]] and not click.source and (not detected or (click.grouped and click.starter)):
            animals[row], strays = STRAY, strays + (first <= row < stop)
    return strays, without_bearing, left, present, sure, count


@array_helper
def _find_runs(
    cues: np.ndarray, animals: np.ndarray, start: float, end: float, loudest: float, edges: np.ndarray
) -> tuple[int, int]:
    """Put in `edges` the start and end of each unbroken run between two times. Returns how many, and how many tracks.

    A brief, faint run beside a much louder animal is left out: that is how an echo at the edge of hearing looks.
    """
    index, size, present = clicks_by_slot(animals), 0, 0
    for slot in range(SLOTS):
        own, first = clicks_of(index, slot), 0
        if len(own) < RUN_CLICKS or cues[own[0]].time >= end or cues[own[-1]].time < start:
            continue
        present, faint = present + 1, 0
        for stop in range(1, len(own) + 1):
            faint += cues[own[stop - 1]].faint and cues[own[stop - 1]].loudness < loudest - FAINT_RUN_DB
            if stop < len(own):
                interval = np.inf
                for near in range(max(stop - RECENT_INTERVALS, 1), stop + 1):
                    interval = min(interval, cues[own[near]].time - cues[own[near - 1]].time)
                if cues[own[stop]].time - cues[own[stop - 1]].time <= RUN_BREAK * interval:
                    continue
            if stop - first >= (FAINT_RUN_CLICKS if 2 * faint > stop - first else RUN_CLICKS):
                edges[size], edges[size + 1] = (
                    cues[own[first + EDGE_CLICKS]].time,
                    cues[own[stop - 1 - EDGE_CLICKS]].time,
                )
                size += 2 * (edges[size] < end and edges[size + 1] >= start)
            first, faint = stop, 0
    return size, present


@helper
def _most_at_once(edges: np.ndarray, size: int, trim: float, start: float, end: float) -> int:
    """Of the runs, each cut short at both ends. The most is reached where one of them begins."""
    most = 0
    for one in range(0, size, 2):
        time, count = max(edges[one] + trim, start), 0
        for other in range(0, size, 2):
            first, last = edges[other], edges[other + 1]
            count += last - first > RUN_S and first + trim <= time < min(last - trim, end)
        most = max(most, count)
    return most


@helper
def _untracked_ratio(cues: np.ndarray, animals: np.ndarray, first: int, stop: int) -> float:
    """The number of animal-like clicks in no train, divided by the number of clicks in trains.

    Such a click is about as close in spectrum to the last animal's click as those are to each other, and comes too long
    after it to be its ringing or a stray echo.
    """
    last, spread, taken, left = -1, 0.0, 0, 0
    for row in range(first, stop):
        if animals[row] != FREE:
            if last >= 0:
                taken += 1
                spread += max(SPREAD_RATE, 1 / taken) * (shape_distance(cues[row], cues[last]) - spread)
            last = row
        elif taken and not cues[row].source and cues[row].time - cues[last].time > STRAY_ECHO_S:
            left += shape_distance(cues[row], cues[last]) <= spread
    return left / max(taken, 1)
