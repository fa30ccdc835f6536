"""One animal's next click: when it should come and what it should look like, learned from those before.

A click's gain is the log of how much better a track explains it than its crowd does. A track's evidence is the sum.
"""

import numpy as np

from clickwatch.trains.cues import BANDS, Record, bearing_density, bell, level_density, likeness, shape_distance
from clickwatch.values.jit import kernel

TRACK = np.dtype(
    [
        ("time", "f8"),  # of its last click
        ("shape", "f4", (BANDS,)),
        ("shape_spread", "f4"),
        ("clicks", "f4"),
        ("offset", "f4"),  # of the smoothed beat from the last click
        ("period", "f4"),
        ("roughness", "f4"),  # variance of timing errors, as a share of the period squared
        ("doubt", "f4"),  # further such variance, while the period is new
        ("agility", "f4"),  # 0 for jitter about a steady beat, 1 for an interval that wanders
        ("last_error", "f4"),
        ("miss_rate", "f4"),
        ("level", "f4"),
        ("level_variance", "f4"),
        ("bearing", "f4"),
        ("bearing_variance", "f4"),
        ("resumed", "?"),  # its last click ended a silence, after which any interval may come
    ],
    align=True,
)

SHORTEST_S, LONGEST_S = 0.0015, 1.25  # intervals of 2 ms to 1 s, with room for jitter
LONGEST_FADE_S, MOST_BEATS = 2.0, 4
JUMP, FADE = 0, -1  # in place of a number of beats: the interval changed abruptly, or the animal turned away
JUMP_CHANCE, FADE_CHANCE, NEW_PACE_CHANCE = 0.01, 0.02, 0.1
FIRST_ROUGHNESS, LEAST_ROUGHNESS, MOST_ROUGHNESS = 0.04**2, 0.008**2, 0.22**2
PERIOD_DRIFT, LEVEL_DRIFT, BEARING_DRIFT, SHAPE_DRIFT = 0.1**2, 4.0**2, 2.0**2, 0.004  # variance a second of silence
LEARNING, LEVEL_GAIN, SHAPE_GAIN, ODD_SHAPE = 0.1, 0.6, 0.2, 3.0
IMPOSSIBLE = -1e3


@kernel
def begin(track: Record, click: Record) -> None:
    track.time, track.clicks, track.offset, track.period = click.time, 1, 0, 0
    track.roughness, track.doubt, track.agility, track.last_error = FIRST_ROUGHNESS, 0, 0.4, 0
    track.miss_rate, track.shape_spread, track.resumed = 0.06, 0, False
    track.level, track.level_variance = click.level, 1.8**2
    track.bearing, track.bearing_variance = click.bearing, 1.0
    for band in range(BANDS):
        track.shape[band] = click.shape[band]


@kernel
def patience(track: Record) -> float:
    """The longest silence that a track survives."""
    return max(LONGEST_FADE_S, 2.5 * track.period)


@kernel
def timing(track: Record, click: Record) -> tuple[float, int]:
    """The density of a click's time, and the likeliest reading of it: a number of beats, JUMP or FADE."""
    gap, period = abs(click.time - track.time), track.period
    if gap < SHORTEST_S or gap > patience(track):
        return 0.0, FADE
    any_interval = 1 / (gap * np.log(LONGEST_S / SHORTEST_S)) if gap <= LONGEST_S else 0.0
    if period == 0:
        return any_interval, JUMP
    beats = max(1, int((gap - track.offset) / period + 0.42))
    best, reading = 0.0, FADE
    if beats <= MOST_BEATS:
        chance = 1 - track.miss_rate
        for skipped in range(1, beats):
            chance *= track.miss_rate if skipped == 1 else 0.35
        variance = (track.roughness * beats + track.doubt * beats * beats) * period * period
        best, reading = chance * bell(gap - track.offset - beats * period, variance), beats
    ratio = gap / period
    jump = JUMP_CHANCE * ratio / ((1 + ratio * ratio) * 1.571 * gap) if gap <= LONGEST_S else 0.0
    if track.resumed:
        jump += NEW_PACE_CHANCE * any_interval
    fade = FADE_CHANCE / (0.3 + gap * gap) * 0.6 if ratio > 1.5 else 0.0
    if best < max(jump, fade):
        reading = JUMP if jump > fade and (ratio < 2.6 or track.resumed) else FADE
    return best + jump + fade, reading


@kernel
def gain(track: Record, click: Record) -> float:
    density, _ = timing(track, click)
    if density == 0:
        return IMPOSSIBLE
    gap = abs(click.time - track.time)
    if not click.rhythmic:
        density = 2 / max(gap, track.period)
    silence = max(gap - track.period, 0.0) if track.period else 0.3 * gap
    distance = shape_distance(track, click) * (1 + SHAPE_GAIN / 2) / (1 + max(1 / track.clicks, SHAPE_GAIN / 2))
    density *= likeness(distance)
    if track.clicks >= 3:
        odd = distance / (ODD_SHAPE * (track.shape_spread + SHAPE_DRIFT * silence) + 1e-3)
        density /= 1 + odd * odd * odd
    density *= level_density(click.level, track.level, track.level_variance + LEVEL_DRIFT * silence)
    density *= bearing_density(click.bearing, track.bearing, track.bearing_variance + BEARING_DRIFT * silence)
    return np.log(density / click.crowd + 1e-30)


@kernel
def _learn(variance: float, error: float, rate: float, least: float) -> float:
    """Move a variance towards an error's square, with outliers tamed as Student's t has it."""
    squared = error * error
    return max(least, variance + rate * (6 * squared / (5 + squared / variance) - variance))


@kernel
def _follow_rhythm(track: Record, click: Record, rate: float) -> None:
    gap, beats = abs(click.time - track.time), timing(track, click)[1]
    track.resumed = beats == FADE
    if beats == FADE:
        track.offset, track.last_error = 0, 0
        track.doubt += PERIOD_DRIFT * gap
    elif beats == JUMP:
        track.doubt = 0.08**2 if track.period else 0.3 * track.roughness
        track.offset, track.last_error, track.period = 0, 0, gap
    else:
        error = gap - track.offset - beats * track.period
        variance = track.roughness * beats + track.doubt * beats * beats
        known = track.roughness * beats / variance
        sigmas = error / (track.period * np.sqrt(variance))
        track.roughness = min(
            _learn(track.roughness, sigmas * np.sqrt(track.roughness), rate, LEAST_ROUGHNESS), MOST_ROUGHNESS
        )
        # Errors of one sign in a row mean that the filter lags; alternating ones, that it chases jitter.
        sigmas = min(max(sigmas, -2.0), 2.0)
        track.agility = min(max(track.agility + 0.08 * sigmas * track.last_error, 0.0), 1.0)
        track.offset = -error * known * 0.45 * (1 - track.agility)
        period = track.period + error / beats * (1 - known * 0.85 * (1 - track.agility))
        track.period = min(max(period, SHORTEST_S), LONGEST_S)
        track.last_error, track.doubt = sigmas, 0.5 * track.doubt * known
        track.miss_rate = min(max(track.miss_rate + 0.06 * ((beats > 1) - track.miss_rate), 0.03), 0.3)


@kernel
def follow(track: Record, click: Record) -> None:
    """Add a click. Tracks run backwards in time just as well."""
    rate = max(LEARNING, 1 / (track.clicks + 2))
    silence = max(abs(click.time - track.time) - track.period, 0.0) if track.period else 0.0
    _follow_rhythm(track, click, rate)
    if not np.isnan(click.level):
        known = track.level_variance / (track.level_variance + LEVEL_DRIFT * silence)
        error = click.level - track.level
        track.level += error * (1 - known * (1 - LEVEL_GAIN))
        track.level_variance = _learn(track.level_variance, error * np.sqrt(known), rate, 0.7**2)
    if np.isnan(track.bearing):
        track.bearing = click.bearing
    elif not np.isnan(click.bearing):
        error, variance = click.bearing - track.bearing, track.bearing_variance + BEARING_DRIFT * silence
        if error * error < 100 * variance or track.clicks < 3:  # a wild bearing is a wrong correlation peak
            track.bearing += 0.7 * error
        track.bearing_variance = _learn(track.bearing_variance, error, rate, 0.3**2)
    distance = shape_distance(track, click)
    if track.clicks >= 3:
        distance = min(distance, ODD_SHAPE * track.shape_spread + 1e-3)
    track.shape_spread += max(LEARNING, 1 / track.clicks) * (distance - track.shape_spread)
    track.time, track.clicks = click.time, track.clicks + 1
    pull = np.float32(max(SHAPE_GAIN, 1 / track.clicks))
    for band in range(BANDS):
        track.shape[band] += pull * (click.shape[band] - track.shape[band])


@kernel
def retrace(track: Record, cues: np.ndarray, rows: np.ndarray) -> float:
    """Run a track along these clicks, and return its evidence."""
    begin(track, cues[rows[0]])
    evidence = 0.0
    for index in range(1, len(rows)):
        click = cues[rows[index]]
        evidence += max(gain(track, click), -15.0)
        follow(track, click)
    return evidence
