"""One animal's next click: when it should come and what it should look like, learned from those before.

A click's gain is the log of how much better a track explains it than its crowd does.
"""

import numpy as np

from clickwatch.trains.cues import (
    BANDS,
    Record,
    bearing_density,
    learn_variance,
    level_density,
    likeness,
    shape_distance,
)
from clickwatch.trains.rhythm import RHYTHM_FIELDS, begin_rhythm, follow_rhythm, timing
from clickwatch.values.jit import kernel, summing_kernel

TRACK = np.dtype(
    [
        ("time", "f8"),  # of its last click
        ("shape", "f4", (BANDS,)),
        ("shape_error", "f4", (BANDS,)),  # the last one
        ("shape_spread", "f4"),
        ("shape_pull", "f4"),  # how far the shape moves towards each click
        ("clicks", "f4"),
        ("level", "f4"),
        ("level_error", "f4"),
        ("level_variance", "f4"),
        ("level_pull", "f4"),
        ("bearing", "f4"),
        ("bearing_variance", "f4"),
        *RHYTHM_FIELDS,
    ],
    align=True,
)

LEVEL_DRIFT, BEARING_DRIFT, SHAPE_DRIFT = 4.0**2, 2.0**2, 0.004  # variance a second of silence
LEARNING = 0.1
ODD_SHAPE = 3.0  # times a track's usual squared distance
GARBLED = 0.01  # share of clicks whose cues are spoilt, mostly by another click
WELCOME = 1.2  # added to each gain: a click that suits a track is seldom a stray
WORST_GAIN, IMPOSSIBLE = -15.0, -1e3
RIVAL_BEATS = 4.0


@kernel
def begin(track: Record, click: Record) -> None:
    begin_rhythm(track)
    track.time, track.clicks, track.shape_spread, track.shape_pull = click.time, 1, 0, 0.3
    track.level, track.level_error, track.level_variance, track.level_pull = click.level, 0, 1.8**2, 0.7
    track.bearing, track.bearing_variance = click.bearing, 1.0
    for band in range(BANDS):
        track.shape[band], track.shape_error[band] = click.shape[band], 0


@kernel
def _silence(track: Record, gap: float) -> float:
    return max(gap - track.period, 0.0) if track.period else 0.3 * gap


@kernel
def _look(track: Record, click: Record, silence: float) -> float:
    """The density of a click's spectrum, level and bearing."""
    distance = shape_distance(track, click)
    density = likeness(distance * 1.1 / (1 + max(1 / track.clicks, track.shape_pull / 2)))
    if track.clicks >= 3:
        odd = distance / (ODD_SHAPE * (track.shape_spread + SHAPE_DRIFT * silence) + 1e-3)
        density /= 1 + odd * odd
    density *= level_density(click.level, track.level, track.level_variance + LEVEL_DRIFT * silence)
    return density * bearing_density(click.bearing, track.bearing, track.bearing_variance + BEARING_DRIFT * silence)


@kernel
def _when(track: Record, click: Record, gap: float) -> float:
    density = timing(track, gap)[0]
    return density if click.rhythmic or not density else 1.5 / max(gap, track.period)


@kernel
def gain(track: Record, click: Record) -> float:
    gap = abs(click.time - track.time)
    density = _when(track, click, gap)
    if density == 0:
        return IMPOSSIBLE
    return WELCOME + np.log(density * (_look(track, click, _silence(track, gap)) / click.crowd + GARBLED / click.rate))


@summing_kernel
def _follow_shape(track: Record, click: Record) -> None:
    distance = shape_distance(track, click)
    usual = min(distance, ODD_SHAPE * track.shape_spread + 1e-3) if track.clicks >= 3 else distance
    track.shape_spread += max(LEARNING, 1 / track.clicks) * (usual - track.shape_spread)
    trust = np.float32(np.sqrt((usual + 1e-6) / (distance + 1e-6)))
    pull, lag = np.float32(max(track.shape_pull, 1 / (track.clicks + 1))), np.float32(0)
    for band in range(BANDS):
        error = trust * (click.shape[band] - track.shape[band])
        lag += error * track.shape_error[band]
        track.shape_error[band] = error
        track.shape[band] += pull * error
    track.shape_pull = min(max(track.shape_pull + 0.25 * lag / (track.shape_spread + 1e-4), 0.15), 0.9)


@kernel
def follow(track: Record, click: Record) -> None:
    """Add a click. Tracks run backwards in time just as well. Each pull grows while its errors keep one sign."""
    gap, rate = abs(click.time - track.time), max(LEARNING, 1 / (track.clicks + 2))
    silence = _silence(track, gap)
    follow_rhythm(track, gap, rate)
    _follow_shape(track, click)
    if not np.isnan(click.level):
        variance = track.level_variance + LEVEL_DRIFT * silence
        known, sigmas = track.level_variance / variance, (click.level - track.level) / np.sqrt(variance)
        track.level += min(max(sigmas, -3.0), 3.0) * np.sqrt(variance) * (1 - known * (1 - track.level_pull))
        track.level_variance = learn_variance(
            track.level_variance, sigmas * np.sqrt(track.level_variance), rate, 0.7**2
        )
        sigmas = min(max(sigmas, -2.0), 2.0)
        track.level_pull = min(max(track.level_pull + 0.08 * sigmas * track.level_error, 0.3), 1.0)
        track.level_error = sigmas
    if np.isnan(track.bearing):
        track.bearing = click.bearing
    elif not np.isnan(click.bearing):
        error, variance = click.bearing - track.bearing, track.bearing_variance + BEARING_DRIFT * silence
        if error * error < 100 * variance or track.clicks < 3:  # a wild bearing is a wrong correlation peak
            track.bearing += 0.7 * error
        track.bearing_variance = learn_variance(track.bearing_variance, error, rate, 0.3**2)
    track.time, track.clicks = click.time, track.clicks + 1


@kernel
def retrace(track: Record, cues: np.ndarray, rows: np.ndarray) -> float:
    """Run a track along these clicks, and return the sum of their gains."""
    begin(track, cues[rows[0]])
    total = 0.0
    for index in range(1, len(rows)):
        click = cues[rows[index]]
        total += max(gain(track, click), WORST_GAIN)
        follow(track, click)
    return total


@kernel
def evidence(track: Record, cues: np.ndarray, rows: np.ndarray, enough: float) -> float:
    """Log odds of the best stretch of a track against chance, or just `enough` if they get that far.

    Gains are generous, so as to hold on to an animal. This is the strict test: each click competes with all others of
    the next few beats, as if their times had been shuffled. Alike but irregular clicks, such as shrimp, earn nothing.
    """
    begin(track, cues[rows[0]])
    total = most = 0.0
    for index in range(1, len(rows)):
        click = cues[rows[index]]
        gap = click.time - track.time
        silence, reach = _silence(track, gap), gap + (RIVAL_BEATS - 1) * (track.period or gap)
        reach = min(reach, max(cues[-1].time - track.time, gap + 0.5 * track.period))
        rivals, rival = 0.0, rows[index - 1] + 1
        while rival < len(cues) and cues[rival].time - track.time <= reach + 1e-9:
            if np.isnan(cues[rival].bearing) == np.isnan(click.bearing):
                rivals += _look(track, cues[rival], silence)
            rival += 1
        share = _look(track, click, silence) / (rivals + 1e-300)
        total = max(total + np.log(_when(track, click, gap) * reach * share + 1e-3), 0.0)
        most = max(most, total)
        if most >= enough:
            break
        follow(track, click)
    return most
