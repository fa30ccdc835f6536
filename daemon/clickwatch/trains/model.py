"""One animal's next click: when it should come and what it should look like, learned from those before.

A click's odds are the likelihood ratio of the track against clutter, and its score is their logarithm. Each cue is
followed by a smoothing filter whose weight for a new click grows while its errors keep one sign, and shrinks while they
alternate.
"""

import numpy as np

from clickwatch.trains.cues import (
    Record,
    bearing_density,
    clip,
    learn_variance,
    level_density,
    shape_density,
)
from clickwatch.trains.rhythm import (
    ADAPTATION,
    ADAPTING_SIGMAS,
    RHYTHM_FIELDS,
    begin_rhythm,
    gap_densities,
    update_rhythm,
)
from clickwatch.trains.shapes import BANDS, shape_distance
from clickwatch.values.jit import helper, summing_helper

TRACK = np.dtype(
    [
        ("time", "f8"),  # of its last click
        ("shape", "f4", (BANDS,)),
        ("shape_error", "f4", (BANDS,)),  # the last one
        ("shape_spread", "f4"),  # the usual `shape_distance` of its clicks
        ("shape_weight", "f4"),  # how far the shape moves towards each click
        ("clicks", "f4"),
        ("level", "f4"),
        ("level_error", "f4"),
        ("level_variance", "f4"),
        ("level_weight", "f4"),
        ("bearing", "f4"),
        ("bearing_variance", "f4"),
        *RHYTHM_FIELDS,
    ],
    align=True,
)

# Tuned on simulated scenes. Levels are in dB, bearings in degrees, and shapes in units of `shape_distance`.
LEVEL_DRIFT, BEARING_DRIFT, SHAPE_DRIFT = 4.0**2, 2.0**2, 0.004  # variance added by each second of silence
FIRST_GAP_SILENCE = 0.3  # the share of a track's first interval that counts as silence
LEARNING, SETTLED_CLICKS = 0.1, 3  # a click's least weight in a variance; clicks needed before outliers can be told
FIRST_SHAPE_WEIGHT, LEAST_SHAPE_WEIGHT, MOST_SHAPE_WEIGHT, SHAPE_ADAPTATION = 0.3, 0.15, 0.9, 0.25
SHAPE_SCALE = 1.1  # brings a click's distance from a track to the scale that clutter is measured on
ODD_SHAPE, ODD_SHAPE_FLOOR = 3.0, 1e-3  # a spectrum is an outlier past this many usual distances, plus the floor
FIRST_LEVEL_WEIGHT, LEAST_LEVEL_WEIGHT, LEVEL_STEP_SIGMAS = 0.7, 0.3, 3.0  # the last limits an outlier's effect
FIRST_LEVEL_VARIANCE, LEAST_LEVEL_VARIANCE = 1.8**2, 0.7**2
SLOW_LEVEL_VARIANCE = 4.0**2  # at first; a slow clicker's beam swings further from one click to the next
FIRST_BEARING_VARIANCE, LEAST_BEARING_VARIANCE = 1.0, 0.3**2
BEARING_WEIGHT, BEARING_GATE_SIGMAS = 0.7, 10  # a bearing outside the gate is from a wrong correlation peak
NO_RHYTHM_DENSITY = 1.5  # of a click's time, per interval, when the interval cue is off
GARBLED = 0.01  # share of clicks whose cues are spoilt, mostly by another click
ODDS_BONUS = np.exp(1.2)  # a factor in all odds, since a click that suits a track is seldom clutter
WORST_SCORE, IMPOSSIBLE = -15.0, -1e3  # the least that one click adds to a track's score; a score that never wins
RIVAL_BEATS, LEAST_RIVAL_BEATS = 4.0, 0.5  # periods searched for rivals; the least past the click, at the window's end
LEAST_ODDS = 1e-3  # that one click can give as evidence
TINY_DISTANCE, TINY_SPREAD, TINY_DENSITY, TINY_S = 1e-6, 1e-4, 1e-300, 1e-9  # against division by zero and rounding


@helper
def begin_track(track: Record, click: Record) -> None:
    begin_rhythm(track, click.slow)
    track.time, track.clicks, track.shape_spread, track.shape_weight = click.time, 1, 0, FIRST_SHAPE_WEIGHT
    track.level, track.level_error = click.level, 0
    track.level_variance = SLOW_LEVEL_VARIANCE if click.slow else FIRST_LEVEL_VARIANCE
    track.level_weight = FIRST_LEVEL_WEIGHT
    track.bearing, track.bearing_variance = click.bearing, FIRST_BEARING_VARIANCE
    for band in range(BANDS):
        track.shape[band], track.shape_error[band] = click.shape[band], 0


@helper
def _silence(track: Record, gap: float) -> float:
    return max(gap - track.period, 0.0) if track.period else FIRST_GAP_SILENCE * gap


@helper
def _cue_density(track: Record, click: Record, silence: float) -> float:
    """The density of a click's spectrum, level and bearing."""
    distance = shape_distance(track, click)
    density = shape_density(distance * SHAPE_SCALE / (1 + max(1 / track.clicks, track.shape_weight / 2)))
    if track.clicks >= SETTLED_CLICKS:
        odd = distance / (ODD_SHAPE * (track.shape_spread + SHAPE_DRIFT * silence) + ODD_SHAPE_FLOOR)
        density /= 1 + odd * odd
    density *= level_density(click.level, track.level, track.level_variance + LEVEL_DRIFT * silence)
    return density * bearing_density(click.bearing, track.bearing, track.bearing_variance + BEARING_DRIFT * silence)


@helper
def _time_density(track: Record, click: Record, gap: float) -> float:
    _, beat, ramp, jump, fade = gap_densities(track, gap)
    density = beat + ramp + jump + fade
    return density if click.rhythmic or not density else NO_RHYTHM_DENSITY / max(gap, track.period)


@helper
def click_odds(track: Record, click: Record) -> float:
    gap = abs(click.time - track.time)
    density = _time_density(track, click, gap)
    if density == 0:
        return 0.0
    cue_ratio = _cue_density(track, click, _silence(track, gap)) / click.clutter
    return ODDS_BONUS * density * (cue_ratio + GARBLED / click.rate)


@helper
def click_score(track: Record, click: Record) -> float:
    odds = click_odds(track, click)
    return np.log(np.float32(odds)) if odds else IMPOSSIBLE


@summing_helper
def _update_shape(track: Record, click: Record) -> None:
    distance = shape_distance(track, click)
    usual = min(distance, ODD_SHAPE * track.shape_spread + ODD_SHAPE_FLOOR)
    usual = usual if track.clicks >= SETTLED_CLICKS else distance
    track.shape_spread += max(LEARNING, 1 / track.clicks) * (usual - track.shape_spread)
    trust = np.float32(np.sqrt((usual + TINY_DISTANCE) / (distance + TINY_DISTANCE)))  # shrinks an outlier
    weight, lag = np.float32(max(track.shape_weight, 1 / (track.clicks + 1))), np.float32(0)
    for band in range(click.bands):
        error = trust * (click.shape[band] - track.shape[band])
        lag += error * track.shape_error[band]
        track.shape_error[band] = error
        track.shape[band] += weight * error
    adapted = track.shape_weight + SHAPE_ADAPTATION * lag / (track.shape_spread + TINY_SPREAD)
    track.shape_weight = clip(adapted, LEAST_SHAPE_WEIGHT, MOST_SHAPE_WEIGHT)


@helper
def update_track(track: Record, click: Record) -> None:
    """Add a click. Tracks run backwards in time just as well."""
    gap, rate = abs(click.time - track.time), max(LEARNING, 1 / (track.clicks + 2))
    silence = _silence(track, gap)
    update_rhythm(track, gap, rate)
    _update_shape(track, click)
    if not np.isnan(click.level):
        variance = track.level_variance + LEVEL_DRIFT * silence
        known, sigmas = track.level_variance / variance, (click.level - track.level) / np.sqrt(variance)
        step = clip(sigmas, -LEVEL_STEP_SIGMAS, LEVEL_STEP_SIGMAS) * np.sqrt(variance)
        track.level += step * (1 - known * (1 - track.level_weight))
        error = sigmas * np.sqrt(track.level_variance)
        track.level_variance = learn_variance(track.level_variance, error, rate, LEAST_LEVEL_VARIANCE)
        sigmas = clip(sigmas, -ADAPTING_SIGMAS, ADAPTING_SIGMAS)
        track.level_weight = clip(track.level_weight + ADAPTATION * sigmas * track.level_error, LEAST_LEVEL_WEIGHT, 1.0)
        track.level_error = sigmas
    if np.isnan(track.bearing):
        track.bearing = click.bearing
    elif not np.isnan(click.bearing):
        error, variance = click.bearing - track.bearing, track.bearing_variance + BEARING_DRIFT * silence
        if error * error < BEARING_GATE_SIGMAS**2 * variance or track.clicks < SETTLED_CLICKS:
            track.bearing += BEARING_WEIGHT * error
        track.bearing_variance = learn_variance(track.bearing_variance, error, rate, LEAST_BEARING_VARIANCE)
    track.time, track.clicks = click.time, track.clicks + 1


@helper
def fit_track(states: np.ndarray, cues: np.ndarray, rows: np.ndarray, start: int) -> None:
    """Run a track along these clicks, from its state after the first `start`, and record each one's state and score."""
    for index in range(start, len(rows)):
        row, click = rows[index], cues[rows[index]]
        click.score, click.evidence = 0.0, np.nan
        if index:
            states[row] = states[rows[index - 1]]
            click.score = max(click_score(states[row], click), WORST_SCORE)
            update_track(states[row], click)
        else:
            begin_track(states[row], click)


@helper
def click_evidence(track: Record, cues: np.ndarray, previous: int, row: int) -> float:
    """Log odds that a click follows a track's previous one by more than chance.

    Scores are generous, so as to hold on to an animal. This is the strict test: the click competes with all others of
    the next few beats, as if their times had been shuffled. Alike but irregular clicks, such as shrimp, earn nothing.
    """
    click = cues[row]
    gap = click.time - track.time
    silence, reach = _silence(track, gap), gap + (RIVAL_BEATS - 1) * (track.period or gap)
    reach = min(reach, max(cues[-1].time - track.time, gap + LEAST_RIVAL_BEATS * track.period))
    own = rivals = 0.0
    for rival in range(previous + 1, len(cues)):
        if cues[rival].time - track.time > reach + TINY_S:
            break
        if not cues[rival].source and np.isnan(cues[rival].bearing) == np.isnan(click.bearing):
            density = _cue_density(track, cues[rival], silence)
            rivals, own = rivals + density, density if rival == row else own
    return np.log(_time_density(track, click, gap) * reach * own / (rivals + TINY_DENSITY) + LEAST_ODDS)
