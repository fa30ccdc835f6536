"""Finds the clicks that only repeat a track's: echoes, and a sperm whale's later pulses.

An echo copies every irregularity of an animal's rhythm, which a second animal cannot, however like its pace. So a path
is known by a lag that holds from click to click far better than the rhythm itself does, whatever its length.
"""

import numpy as np

from clickwatch.trains.cues import student_t
from clickwatch.trains.slots import FREE, SLOTS, clicks_by_slot, clicks_of, count_before
from clickwatch.values.jit import helper, kernel

# Tuned on simulated scenes. Evidence is a natural log of a likelihood ratio.
SHARP_S, BLURRED_S = 60e-6, 600e-6  # how much a lag changes between clicks, off a calm surface and a rough one
CALM = 0.6  # the share of changes that are of the first kind
FIRST_DRIFT, DRIFT_CHANGE = 1.3e-3, 0.4e-3  # of a lag each second, as from swimming at 1 m/s; its change in a second
GATE = 2.5  # an echo is looked for within this many blurred changes of where it should be
LOSS_SPREAD_DB, LOSS_WEIGHT, ANY_LOSS = 3.5, 0.4, 1 / 20  # of a path's loss: a click's weight; its density by chance
LOSS_GATE_DB = 7.0  # a path is tried only if two clicks in a row lose the same to within this
HEARD, SELDOM_HEARD = 0.7, 0.35  # the share of clicks that a path repeats; if it is faint, or they are several whales'
STEADIEST_WHALE = 0.015  # the least change in a whale's interval that is expected, as a share of it
BUZZ_S = 0.012  # two trains this quick, at one moment and at one pace, are far likelier one buzz than two
NEW_PATH, SURE = 3e3, 1e12  # odds that show the nearest lag to be a path (n times more for the nth); their limit
MOST_DROP = 100.0  # a path is followed until its odds have fallen to this fraction of their best
TRIED_EVERY, NEAR_CLICKS = 4, 32  # new paths are sought from one click in so many, among this many after it,
FAR_EVERY, FAR_CLICKS = 12, 256  # and less often among this many
PRECURSOR_DB, PRECURSOR_S = 6.0, 0.05  # a pulse this much weaker than its partner is the copy, even this much ahead
LOST_S, LOST_WHALE_S = 2.0, 6.0  # a path that has not been heard for this long must be found anew


@helper
def _could_repeat(cues: np.ndarray, owners: np.ndarray, source: int, row: int) -> bool:
    return row != source and not cues[row].source and (owners[row] == FREE or owners[row] != owners[source])


@helper
def _follow(
    states: np.ndarray,
    cues: np.ndarray,
    owners: np.ndarray,
    own: np.ndarray,
    place: int,
    echoes: np.ndarray,
    way: int,
) -> tuple[int, float]:
    """Follow the path from `own[place]` to `echoes[place]` along a track, forwards (`way` 1) or backwards (-1).

    Fills `echoes` with a row or FREE for each click. Returns the place where the odds were highest, and those odds.
    """
    source, echo = cues[own[place]], cues[echoes[place]]
    known, heard = echo.source != 0, SELDOM_HEARD if source.slow or echo.faint else HEARD
    lag, loss, time = echo.time - source.time, source.loudness - echo.loudness, source.time
    drift, drift_variance = 0.0, FIRST_DRIFT**2
    row, best_place, total, most = echoes[place], place, 1.0, 1.0
    while total * MOST_DROP > most and 0 <= place + way < len(own):
        place += way
        source, track = cues[own[place]], states[own[place]]
        gap, due = abs(source.time - time), source.time + lag + drift * (source.time - time)
        unsure = (drift_variance + DRIFT_CHANGE**2 * gap) * gap * gap
        sharp, blurred = SHARP_S**2 + unsure, BLURRED_S**2 + unsure
        reach = GATE * np.sqrt(blurred)
        while row > 0 and cues[row].time > due - reach:
            row -= 1
        while row < len(cues) - 1 and cues[row].time < due - reach:
            row += 1
        echoes[place], odds, calm = FREE, 1 - heard, 0.0
        for other in range(row, len(cues)):
            error = cues[other].time - due
            if abs(error) > reach:
                break
            if _could_repeat(cues, owners, own[place], other):
                like = student_t(source.loudness - cues[other].loudness - loss, LOSS_SPREAD_DB**2)
                chance = cues[other].rate * ANY_LOSS / like
                if not (known and owners[other] == FREE) and (source.slow or not 0 < track.period < BUZZ_S):
                    # This is how closely a second animal of the same pace would keep the lag.
                    spread = (
                        (STEADIEST_WHALE * gap) ** 2
                        if source.slow
                        else 2 * track.jitter * gap * max(track.period, gap / 4)
                    )
                    chance += student_t(error, spread)
                narrow, wide = CALM * student_t(error, sharp), (1 - CALM) * student_t(error, blurred)
                if heard * (narrow + wide) > odds * chance:
                    echoes[place], odds, calm = other, heard * (narrow + wide) / chance, narrow / (narrow + wide)
        total *= odds
        if echoes[place] != FREE:
            echo, weight = cues[echoes[place]], calm * unsure / sharp + (1 - calm) * unsure / blurred
            drift += weight * (echo.time - due) / (source.time - time)
            drift_variance = (1 - weight) * unsure / (gap * gap)
            lag, time = echo.time - source.time, source.time
            loss += LOSS_WEIGHT * (source.loudness - echo.loudness - loss)
            if total > most:
                best_place, most = place, min(total, SURE)
                total = most
    return best_place, most


@helper
def _mark(cues: np.ndarray, owners: np.ndarray, own: np.ndarray, echoes: np.ndarray) -> None:
    """Mark a path's echoes. If a track had taken two in a row, its clicks between them are echoes too."""
    last, last_owner = FREE, FREE
    for place in range(len(own)):
        echo = echoes[place]
        if echo == FREE or cues[own[place]].source:
            continue
        owner = owners[echo]
        if owner != FREE and owner == last_owner:
            for row in range(last, echo):
                if owners[row] == owner:
                    owners[row], cues[row].source = FREE, row - own[place - 1]
        if last != FREE:
            cues[last].last_echo = False
        owners[echo], cues[echo].source, cues[echo].last_echo = FREE, echo - own[place], True
        last, last_owner = echo, owner


@kernel
def mark_echoes(
    states: np.ndarray, cues: np.ndarray, owners: np.ndarray, tracks: np.ndarray, first: int, most_lag: float
) -> None:
    """Follow the known paths to the clicks from `first` on, and look there for new ones with lags up to `most_lag`.

    `tracks` says which clicks to take for one animal's: `owners`, or all of them where tracks are too broken to trust.
    """
    index, echoes, forward = clicks_by_slot(tracks), np.empty(len(cues), np.int64), np.int64(1)
    lost = cues[first].time - (LOST_WHALE_S if cues[first].slow else LOST_S)
    for row in range(len(cues) - 1, -1, -1):
        source = row - cues[row].source
        if cues[row].time < lost:
            break
        if cues[row].last_echo and source >= 0 and tracks[source] != FREE:
            own = clicks_of(index, tracks[source])
            place = count_before(own, source)
            echoes[place] = row
            stop = _follow(states, cues, owners, own, place, echoes, forward)[0] + 1
            _mark(cues, owners, own[place:stop], echoes[place:stop])

    for slot in range(SLOTS if most_lag else 0):
        own = clicks_of(index, slot)
        for place in range(len(own) - 2, -1, -1):
            row, age = own[place], len(own) - 2 - place
            source, following = cues[row], cues[own[place + 1]]
            if source.time < cues[first].time - most_lag or row + FAR_CLICKS < first:
                break
            if source.source or following.source or (age % TRIED_EVERY and not source.slow):
                continue
            stop = min(row + (NEAR_CLICKS if age % FAR_EVERY and not source.slow else FAR_CLICKS), len(cues))
            start = max(row, first)
            while start > first and source.time - cues[start - 1].time < min(PRECURSOR_S, most_lag):
                start -= 1
            gap, second = following.time - source.time, start
            reach = GATE * (BLURRED_S + FIRST_DRIFT * gap / 2)
            for other in range(start, stop):
                lag, loss = cues[other].time - source.time, source.loudness - cues[other].loudness
                if lag > most_lag:
                    break
                if not _could_repeat(cues, owners, row, other) or source.source:
                    continue
                if loss < (PRECURSOR_DB if lag < 0 else -PRECURSOR_DB if lag < PRECURSOR_S else -np.inf):
                    continue
                while second < len(cues) - 1 and cues[second].time < following.time + lag - reach:
                    second += 1
                repeated, near = source.slow, second
                while not repeated and near < len(cues) and cues[near].time < following.time + lag + reach:
                    repeated, near = abs(following.loudness - cues[near].loudness - loss) < LOSS_GATE_DB, near + 1
                if not repeated:
                    continue
                echoes[place] = other
                low, before = _follow(states, cues, owners, own, place, echoes, -forward)
                high, after = _follow(states, cues, owners, own, place, echoes, forward)
                if before * after > NEW_PATH * abs(other - row):
                    _mark(cues, owners, own[low : high + 1], echoes[low : high + 1])
