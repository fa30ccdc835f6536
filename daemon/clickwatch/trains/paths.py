"""Follows one path of echoes along a track.

An echo copies every irregularity of an animal's rhythm, which a second animal cannot, however like its pace. So a path
is known by a lag that holds from click to click far better than the rhythm itself does, whatever its length.
"""

import numpy as np

from clickwatch.trains.cues import Record, clip, student_t
from clickwatch.trains.rhythm import MOST_BEATS
from clickwatch.trains.slots import FREE
from clickwatch.values.jit import helper

FIRST_DRIFT = 1.3e-3  # of a lag, in seconds a second: the most that swimming at 1 m/s can give
# Tuned on simulated scenes. A path's loss is how many dB weaker its echoes are than their clicks.
DRIFT_CHANGE = 0.4e-3  # in one second
SHARP_S, BLURRED_S = 60e-6, 600e-6  # how much a lag scatters from click to click, off a calm surface and a rough one
CALM = 0.6  # the share of echoes that are of the first kind
GATE = 2.5  # an echo is looked for within this many blurred scatters of where it should be
LOSS_SPREAD_DB, LOSS_WEIGHT = 4.0, 0.6  # how much the loss scatters, and one echo's weight in its running mean
WHALE_SCATTER = 3.0  # times the sharp scatter and the other two variances: a whale's click is long, and its beam narrow
ANY_LOSS = 1 / 20  # the density of a loss by chance: uniform over 20 dB
CLEAR_LOSS_DB = 3.0  # with less, the "echoes" may well be the animal's own next clicks
HEARD, SELDOM_HEARD = 0.7, 0.35  # the share of clicks that a path repeats; if it is faint, or they are several whales'
HEARD_WEIGHT = 0.25  # one click's weight in that share, which stays between the two
STEADIEST_WHALE = 0.015  # the least change in a whale's interval that is expected, as a share of it
FASTEST_WANDER = 0.25  # two animals part as if each beat lasted at least this share of the time that has passed
BUZZ_S, BUZZ_LAG_S = 0.012, 0.3  # two trains this quick and this close in time are far likelier one buzz than two
FIRST_DROP, MOST_DROP = 8.0, 100.0  # a path is given up when its odds are so many times under their best,
LIKELY, SURE = 9.0, 1e12  # the second once they have been LIKELY; past SURE they are no longer counted


@helper
def could_repeat(cues: np.ndarray, owners: np.ndarray, source: int, row: int, own_too: bool) -> bool:
    """With `own_too`, even a click of the same track, which may have strayed on to its echo."""
    return row != source and not cues[row].source and (own_too or owners[row] == FREE or owners[row] != owners[source])


@helper
def _second_animal(track: Record, slow: bool, gap: float, last_gap: float, error: float) -> float:
    """The density of a change in lag over a gap, were the echo a second animal's click at the very same pace."""
    if slow:  # with no track to say how rough the rhythm is, go by how far it has just strayed
        strayed = gap - last_gap * np.rint(gap / last_gap) if last_gap else 0.0
        return student_t(error, (STEADIEST_WHALE * gap) ** 2 + strayed * strayed)
    return student_t(error, 2 * track.jitter * gap * max(track.period, FASTEST_WANDER * gap))


@helper
def follow_path(
    states: np.ndarray, cues: np.ndarray, owners: np.ndarray, own: np.ndarray, echoes: np.ndarray, place: int, way: int
) -> tuple[int, float]:
    """Follow the path from `own[place]` to `echoes[place]` along a track, FORWARD or BACKWARD.

    Fills `echoes` with a row or FREE for each click. Returns the place where the odds were highest, and those odds.
    """
    source, echo = cues[own[place]], cues[echoes[place]]
    known, heard = echo.source != 0, SELDOM_HEARD if source.slow or echo.faint else HEARD
    lag, loss, time = echo.time - source.time, source.loudness - echo.loudness, source.time
    drift, drift_variance, last_gap = 0.0, FIRST_DRIFT**2, 0.0
    scale = WHALE_SCATTER if source.slow else 1.0
    row, best_place, total, most = echoes[place], place, 1.0, 1.0
    while total * (MOST_DROP if known or most > LIKELY else FIRST_DROP) > most and 0 <= place + way < len(own):
        place += way
        source, track, echoes[place] = cues[own[place]], states[own[place]], FREE
        if source.source:
            continue
        gap, due = abs(source.time - time), source.time + lag + drift * (source.time - time)
        unsure = (drift_variance + DRIFT_CHANGE**2 * gap) * gap * gap
        sharp, blurred = (scale * SHARP_S) ** 2 + unsure, scale * BLURRED_S**2 + unsure
        reach, buzzing = GATE * np.sqrt(blurred), 0 < track.period < BUZZ_S and lag < BUZZ_LAG_S
        while row > 0 and cues[row].time > due - reach:
            row -= 1
        while row < len(cues) - 1 and cues[row].time < due - reach:
            row += 1

        odds, weight = 1 - heard, 0.0  # of the likeliest echo so far, or of none; its weight in the drift
        for other in range(row, len(cues)):
            error = cues[other].time - due
            if abs(error) > reach:
                break
            if not could_repeat(cues, owners, own[place], other, not buzzing and (known or loss > CLEAR_LOSS_DB)):
                continue
            like = student_t(source.loudness - cues[other].loudness - loss, scale * LOSS_SPREAD_DB**2)
            chance, free = cues[other].rate * ANY_LOSS / like, owners[other] == FREE
            if not free and states[other].period:
                chance = max(chance, 1 / states[other].period)
            if loss < CLEAR_LOSS_DB or not (buzzing or (known and free)):
                chance += _second_animal(track, source.slow, gap, last_gap, error)
            narrow, wide = CALM * student_t(error, sharp), (1 - CALM) * student_t(error, blurred)
            if heard * (narrow + wide) > odds * chance:
                echoes[place], odds = other, heard * (narrow + wide) / chance
                weight = unsure * (narrow / sharp + wide / blurred) / (narrow + wide)

        total *= odds
        heard = clip(heard + HEARD_WEIGHT * ((echoes[place] != FREE) - heard), SELDOM_HEARD, HEARD)
        if echoes[place] != FREE:
            echo = cues[echoes[place]]
            drift += weight * (echo.time - due) / (source.time - time)
            drift_variance = (1 - weight) * unsure / (gap * gap)
            lag, time, last_gap = echo.time - source.time, source.time, gap
            loss += LOSS_WEIGHT * (source.loudness - echo.loudness - loss)
            if total > most:
                best_place = place
                total = most = min(total, SURE)
    return best_place, most


@helper
def mark_path(
    states: np.ndarray, cues: np.ndarray, owners: np.ndarray, own: np.ndarray, echoes: np.ndarray, low: int, high: int
) -> None:
    """Mark the echoes from one place to another. If a track had taken two, its few clicks between are echoes too."""
    last, last_owner = FREE, FREE
    for place in range(low, high + 1):
        echo = echoes[place]
        if echo == FREE or cues[own[place]].source:
            continue
        owner = owners[echo]
        if last != FREE:
            near = cues[echo].time - cues[last].time < MOST_BEATS * states[echo].period
            if owner == last_owner and owner != FREE and owner != owners[own[place]] and near and not cues[echo].slow:
                for row in range(last, echo):
                    if owners[row] == owner:
                        owners[row], cues[row].source = FREE, row - own[place - 1]
            cues[last].last_echo = False
        owners[echo], cues[echo].source, cues[echo].last_echo = FREE, echo - own[place], True
        last, last_owner = echo, owner
