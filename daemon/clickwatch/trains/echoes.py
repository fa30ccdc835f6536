"""Marks the stretches of a track that only repeat another at a steady lag: echoes, and a sperm whale's later pulses."""

import numpy as np

from clickwatch.trains.cues import Record, student_t
from clickwatch.trains.model import begin_track, update_track
from clickwatch.trains.rhythm import timing
from clickwatch.trains.slots import SLOTS, clicks_by_slot
from clickwatch.values.jit import kernel

# Tuned on simulated scenes.
SHARP_S, BLURRED_S = 40e-6, 600e-6  # how much the lag changes between clicks, off a calm surface and a rough one
SHARE_OF_JITTER = 0.3  # neither may pass this share of the rhythm's own jitter, or two like rhythms would seem echoes
LAG_GATE = 6  # lags that differ by more than this many times the larger of the two are not compared
LAGS_KEPT, DIRECT_CLICKS = 3, 16  # earlier clicks whose lags are remembered, and direct clicks tried for each
NEW_LAG, LEAST_DENSITY = 5.0, 1e-3  # densities, per second: of a lag not seen before, and of a click off the rhythm
UNEXPLAINED = 0.25  # share of an echo's clicks whose lag is new, or whose direct click was missed
MOST_ODDS = 20.0  # that one click can give for an echo
ECHO_PRIOR, SWITCH = 1.5, 9.0  # log odds needed for an echo from a track's start, and for a change within it
PRECURSOR_DB, PRECURSOR_S = 8.0, 0.01  # a pulse this much weaker than its partner is the copy, even this much ahead


@kernel
def _note_rhythm(track: Record, cues: np.ndarray, own: np.ndarray) -> float:
    """Record how well the track predicted each of its clicks, and return their mean level."""
    level = 0.0
    begin_track(track, cues[own[0]])
    for index in range(len(own)):
        click = cues[own[index]]
        level += click.loudness
        if index:
            click.time_density = timing(track, click.time - track.time)[0] + LEAST_DENSITY
            click.timing_spread = np.sqrt(track.jitter) * (track.period or click.time - track.time)
            update_track(track, click)
    return level / len(own)


@kernel
def _weigh_lags(
    cues: np.ndarray, own: np.ndarray, direct: np.ndarray, least_lag: float, most_lag: float, odds: np.ndarray
) -> None:
    """Fill `odds`: how much better a direct click plus a recent lag predicts each click than its own rhythm does."""
    lags, weights = (
        np.empty((LAGS_KEPT + 1, DIRECT_CLICKS), np.float64),
        np.empty((LAGS_KEPT + 1, DIRECT_CLICKS), np.float64),
    )
    sizes = np.empty(LAGS_KEPT + 1, np.int64)
    after = 0
    for index in range(len(own)):
        click, now = cues[own[index]], index % (LAGS_KEPT + 1)
        while after < len(direct) and click.time - cues[direct[after]].time > least_lag:
            after += 1
        size, density = 0, 0.0
        sharp, blurred = (
            min(SHARP_S, SHARE_OF_JITTER * click.timing_spread),
            min(BLURRED_S, SHARE_OF_JITTER * click.timing_spread),
        )
        while size < min(after, DIRECT_CLICKS):
            lag = click.time - cues[direct[after - 1 - size]].time
            if lag > most_lag:
                break
            fit = 0.0
            for back in range(1, min(index, LAGS_KEPT) + 1):
                then = (index - back) % (LAGS_KEPT + 1)
                for earlier in range(sizes[then]):
                    change = lag - lags[then, earlier]
                    if abs(change) < LAG_GATE * blurred:
                        fit += weights[then, earlier] * (student_t(change, blurred**2) + student_t(change, sharp**2))
            fit /= 2 * max(min(index, LAGS_KEPT), 1)
            lags[now, size], weights[now, size] = lag, fit + NEW_LAG
            size, density = size + 1, density + fit
        sizes[now] = size
        for place in range(size):  # lags that have held so far count for most
            weights[now, place] /= density + size * NEW_LAG
        odds[index] = min(UNEXPLAINED + (1 - UNEXPLAINED) * density / click.time_density, MOST_ODDS) if index else 1.0


@kernel
def mark_echoes(track: Record, cues: np.ndarray, owners: np.ndarray, first: int, most_lag: float) -> None:
    """Decide `echo` afresh from `first` on: against each other track, a Viterbi path through "echo" and "direct"."""
    starts, rows = clicks_by_slot(owners)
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
            direct = rows[starts[other] : starts[other + 1]]
            if other == slot or not len(direct) or levels[slot] > levels[other] + PRECURSOR_DB:
                continue
            least_lag = -min(PRECURSOR_S, most_lag) if levels[other] > levels[slot] + PRECURSOR_DB else 0.0
            _weigh_lags(cues, own, direct, least_lag, most_lag, odds)
            lead = np.exp(-ECHO_PRIOR)  # forwards: the odds of the best path that ends in "echo" over the best other
            for index in range(len(own)):
                odds[index] = lead = min(max(lead, 1 / switch), switch) * odds[index]
            echo = lead > 1  # backwards: keep the state unless the odds outweigh the cost of a change
            for index in range(len(own) - 1, -1, -1):
                echo = odds[index] > (1 / switch if echo else switch)
                if echo and own[index] >= first:
                    cues[own[index]].echo = True
