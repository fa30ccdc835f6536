"""Marks the stretches of a track that only repeat another at a steady lag: echoes, and a sperm whale's later pulses."""

import numpy as np

from clickwatch.trains.cues import Record, bell
from clickwatch.trains.model import begin, follow
from clickwatch.trains.rhythm import timing
from clickwatch.trains.roster import SLOTS, roster
from clickwatch.values.jit import kernel

SHARP_S, BLURRED_S = 40e-6, 600e-6  # how much the lag changes between clicks, off a calm surface and a rough one
SHARE_OF_LEEWAY = 0.3  # ... but always well under the rhythm's own jitter, or two like rhythms would pass
LAGS_KEPT, LEADERS = 3, 16
NEW_LAG = 5.0  # density, per second, of a lag not seen before
UNEXPLAINED = 0.25  # share of an echo's clicks whose lag is new, or whose direct click was missed
DOUBT, SWITCH = 1.5, 9.0  # evidence needed for an echo from a track's start, and for a change within it
PRECURSOR_DB, PRECURSOR_S = 8.0, 0.01  # a pulse this much weaker than its partner is the copy, even this much ahead


@kernel
def _note_rhythm(track: Record, cues: np.ndarray, own: np.ndarray) -> float:
    """Record how well the track foresaw each of its clicks, and return their mean level."""
    level = 0.0
    begin(track, cues[own[0]])
    for index in range(len(own)):
        click = cues[own[index]]
        level += click.loudness
        if index:
            click.expected = timing(track, click.time - track.time)[0] + 1e-3
            click.leeway = np.sqrt(track.roughness) * (track.period or click.time - track.time)
            follow(track, click)
    return level / len(own)


@kernel
def _weigh_lags(
    cues: np.ndarray, own: np.ndarray, leader: np.ndarray, least_lag: float, most_lag: float, odds: np.ndarray
) -> None:
    """For each click, how much better the leader's click plus a recent lag foretells it than its own rhythm does."""
    lags, weights = np.empty((LAGS_KEPT + 1, LEADERS), np.float64), np.empty((LAGS_KEPT + 1, LEADERS), np.float64)
    sizes = np.empty(LAGS_KEPT + 1, np.int64)
    after = 0
    for index in range(len(own)):
        click, now = cues[own[index]], index % (LAGS_KEPT + 1)
        while after < len(leader) and click.time - cues[leader[after]].time > least_lag:
            after += 1
        size, density = 0, 0.0
        sharp, blurred = min(SHARP_S, SHARE_OF_LEEWAY * click.leeway), min(BLURRED_S, SHARE_OF_LEEWAY * click.leeway)
        while size < min(after, LEADERS):
            lag = click.time - cues[leader[after - 1 - size]].time
            if lag > most_lag:
                break
            fit = 0.0
            for back in range(1, min(index, LAGS_KEPT) + 1):
                then = (index - back) % (LAGS_KEPT + 1)
                for earlier in range(sizes[then]):
                    change = lag - lags[then, earlier]
                    if abs(change) < 6 * blurred:
                        fit += weights[then, earlier] * (bell(change, blurred**2) + bell(change, sharp**2))
            fit /= 2 * max(min(index, LAGS_KEPT), 1)
            lags[now, size], weights[now, size] = lag, fit + NEW_LAG
            size, density = size + 1, density + fit
        sizes[now] = size
        for place in range(size):  # lags that have held so far count for most
            weights[now, place] /= density + size * NEW_LAG
        odds[index] = min(UNEXPLAINED + (1 - UNEXPLAINED) * density / click.expected, 20.0) if index else 1.0


@kernel
def mark_echoes(track: Record, cues: np.ndarray, owners: np.ndarray, first: int, most_lag: float) -> None:
    """Decide `echo` afresh from `first` on: the likeliest path between two states, against each other track."""
    starts, rows = roster(owners)
    levels, odds = np.empty(SLOTS, np.float64), np.empty(len(cues), np.float64)
    for slot in range(SLOTS):
        if starts[slot + 1] > starts[slot]:
            levels[slot] = _note_rhythm(track, cues, rows[starts[slot] : starts[slot + 1]])
    for row in range(first, len(cues)):
        cues[row].echo = False
    switch = np.exp(SWITCH)
    for slot in range(SLOTS):
        own = rows[starts[slot] : starts[slot + 1]]
        if not len(own) or own[-1] < first:
            continue
        for other in range(SLOTS):
            leader = rows[starts[other] : starts[other + 1]]
            if other == slot or not len(leader) or levels[slot] > levels[other] + PRECURSOR_DB:
                continue
            least_lag = -min(PRECURSOR_S, most_lag) if levels[other] > levels[slot] + PRECURSOR_DB else 0.0
            _weigh_lags(cues, own, leader, least_lag, most_lag, odds)
            lead = np.exp(-DOUBT)
            for index in range(len(own)):
                odds[index] = lead = min(max(lead, 1 / switch), switch) * odds[index]
            echo = lead > 1
            for index in range(len(own) - 1, -1, -1):
                echo = odds[index] > (1 / switch if echo else switch)
                if echo and own[index] >= first:
                    cues[own[index]].echo = True
