"""When an animal's next click should come: on a beat, early in a run-up to a buzz, at a new pace, or after a fade."""

import numpy as np

from clickwatch.trains.cues import Record, bell, learn_variance
from clickwatch.values.jit import kernel

RHYTHM_FIELDS = [
    ("offset", "f4"),  # of the smoothed beat from the last click
    ("period", "f4"),  # 0 until there are two clicks
    ("roughness", "f4"),  # variance of timing errors, as a share of the period squared
    ("doubt", "f4"),  # further such variance, while the period is new
    ("agility", "f4"),  # 0 for jitter about a steady beat, 1 for an interval that wanders
    ("last_error", "f4"),
    ("miss_rate", "f4"),
    ("hurry", "f4"),  # chance that the next interval is part of a run-up
    ("ramp", "f4"),  # ... and then, what share of this one it will be
    ("resumed", "?"),  # the last click ended a silence, after which any interval may come
]

SHORTEST_S, LONGEST_S = 0.0015, 1.25  # intervals of 2 ms to 1 s, with room for jitter
LONGEST_FADE_S, MOST_BEATS = 2.0, 4
MOST_PATIENCE_S = 2.5 * LONGEST_S
JUMP, FADE, RAMP = 0, -1, -2  # readings of a gap, besides a number of beats
JUMP_CHANCE, FADE_CHANCE, NEW_PACE_CHANCE = 0.01, 0.02, 0.1
FIRST_ROUGHNESS, LEAST_ROUGHNESS, MOST_ROUGHNESS = 0.04**2, 0.008**2, 0.2**2
PERIOD_DRIFT = 0.1**2  # variance a second of silence
TURN = 0.01  # chance of a ramp the other way: a slowing down, or a run-up followed backwards
LEAST_HURRY, MOST_HURRY, FIRST_RAMP, RAMP_VARIANCE = 0.02, 0.85, 0.87, 0.06**2


@kernel
def begin_rhythm(track: Record) -> None:
    track.offset, track.period, track.roughness, track.doubt = 0, 0, FIRST_ROUGHNESS, 0
    track.agility, track.last_error, track.miss_rate = 0.5, 0, 0.06
    track.hurry, track.ramp, track.resumed = LEAST_HURRY, FIRST_RAMP, False


@kernel
def patience(track: Record) -> float:
    """The longest silence that a track survives."""
    return max(LONGEST_FADE_S, 2.5 * track.period)


@kernel
def timing(track: Record, gap: float) -> tuple[float, int, float]:
    """The density of a gap after the last click, its likeliest reading, and the chance that it is a run-up."""
    period = track.period
    if gap < SHORTEST_S or gap > patience(track):
        return 0.0, FADE, 0.0
    any_interval = 1 / (gap * np.log(LONGEST_S / SHORTEST_S)) if gap <= LONGEST_S else 0.0
    if period == 0:
        return any_interval, JUMP, 0.0
    ratio, beats = gap / period, max(1, int((gap - track.offset) / period + 0.42))
    beat = ramp = jump = fade = 0.0
    if beats <= MOST_BEATS:
        chance = (1 - track.miss_rate) * (1 - track.hurry)
        for skipped in range(1, beats):
            chance *= track.miss_rate if skipped == 1 else 0.35
        variance = (track.roughness * beats + track.doubt * beats * beats) * period * period
        beat = chance * bell(gap - track.offset - beats * period, variance)
    if ratio < 1.5:
        variance = RAMP_VARIANCE + track.roughness
        ramp = (
            track.hurry * bell(ratio - track.ramp, variance) + TURN * bell(ratio - 1 / track.ramp, variance)
        ) / period
    else:
        fade = 0.6 * FADE_CHANCE / (0.3 + gap * gap)
    if gap <= LONGEST_S:
        jump = JUMP_CHANCE * (2 / np.pi) / ((1 + ratio * ratio) * period)
        jump += NEW_PACE_CHANCE * any_interval * track.resumed
    total = beat + ramp + jump + fade
    if max(beat, ramp) >= max(jump, fade):
        return total, beats if beat >= ramp else RAMP, ramp / total
    return total, JUMP if jump > fade and (ratio < 2.6 or track.resumed) else FADE, ramp / total


@kernel
def follow_rhythm(track: Record, gap: float, rate: float) -> None:
    _, reading, hurried = timing(track, gap)
    track.resumed = reading == FADE
    track.hurry = LEAST_HURRY + (MOST_HURRY - LEAST_HURRY) * hurried
    if reading == RAMP:
        ratio = gap / track.period
        if (ratio - 1) * (track.ramp - 1) < 0 and abs(ratio - 1) > 0.08:
            track.ramp = 1 / track.ramp
        ramp = track.ramp + 0.25 * (ratio - track.ramp)
        track.ramp = min(max(ramp, 0.7), 0.96) if track.ramp < 1 else min(max(ramp, 1.04), 1.4)
    elif hurried < 0.1:
        track.ramp = FIRST_RAMP
    if reading > 0:
        _follow_beat(track, gap, reading, rate * (1 - hurried))
        return
    track.offset, track.last_error = 0, 0
    if reading == FADE:
        track.doubt += PERIOD_DRIFT * gap
    else:
        track.doubt = 0.08**2 if track.period else 0.3 * track.roughness
        track.period = gap


@kernel
def _follow_beat(track: Record, gap: float, beats: int, rate: float) -> None:
    error = gap - track.offset - beats * track.period
    variance = track.roughness * beats + track.doubt * beats * beats
    known = track.roughness * beats / variance
    sigmas = error / (track.period * np.sqrt(variance))
    roughness = learn_variance(track.roughness, sigmas * np.sqrt(track.roughness), rate, LEAST_ROUGHNESS)
    track.roughness = min(roughness, MOST_ROUGHNESS)
    # Errors of one sign in a row mean that the filter lags; alternating ones, that it chases jitter.
    sigmas = min(max(sigmas, -2.0), 2.0)
    track.agility = min(max(track.agility + 0.08 * sigmas * track.last_error, 0.0), 1.0)
    track.offset = -error * known * 0.45 * (1 - track.agility)
    period = track.period + error / beats * (1 - known * 0.85 * (1 - track.agility**2))
    track.period = min(max(period, SHORTEST_S), LONGEST_S)
    track.last_error, track.doubt = sigmas, 0.5 * track.doubt * known
    track.miss_rate = min(max(track.miss_rate + 0.06 * ((beats > 1) - track.miss_rate), 0.03), 0.3)
