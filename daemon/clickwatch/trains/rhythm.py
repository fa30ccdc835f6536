"""When an animal's next click should come: on a beat, in a ramp, at a new pace, or after a fade.

A ramp is a run of intervals that shrink or grow by a steady ratio, as before a buzz. A fade is a silence in a train.
"""

import numpy as np

from clickwatch.trains.cues import Record, clip, learn_variance, student_t
from clickwatch.values.jit import helper

RHYTHM_FIELDS = [
    ("offset", "f4"),  # of the smoothed beat from the last click
    ("period", "f4"),  # 0 until there are two clicks
    ("jitter", "f4"),  # variance of timing errors, as a share of the period squared
    ("period_variance", "f4"),  # further such variance, while the period is new
    ("wander", "f4"),  # 0 for jitter about a steady beat, 1 for an interval that wanders
    ("last_error", "f4"),  # in standard deviations
    ("miss_rate", "f4"),  # the share of beats with no click
    ("ramp_chance", "f4"),  # chance that the next interval is part of a ramp
    ("ramp", "f4"),  # the ratio of the next interval to this one, if it is
    ("unbroken", "f4"),  # clicks since the last fade
    ("resumed", "?"),  # the last click ended a silence, after which any interval may come
]

JUMP, FADE, RAMP = 0, -1, -2  # what a gap can be, besides a number of beats
SHORTEST_S, LONGEST_S = 0.0015, 2.8  # intervals of 2 ms to 2 s, with room for jitter
# Tuned on simulated scenes. Variances are of shares of the period.
LONGEST_FADE_S, LONGEST_FADE_PERIODS = 2.0, 2.5  # a track survives the longer of these silences
MOST_BEATS, BEAT_ROUNDING = 4, 0.42  # in one gap; rounded down a little, as a late click is likelier than a miss
FIRST_MISS_RATE, LEAST_MISS_RATE, MOST_MISS_RATE, MISS_WEIGHT = 0.06, 0.03, 0.3, 0.06  # the last is one click's
FURTHER_MISSES = 0.35 ** (np.arange(MOST_BEATS + 1) - 2).clip(
    0
)  # the chance of those after the first, for so many beats
JUMP_CHANCE, FADE_CHANCE, NEW_PACE_CHANCE = 0.01, 0.02, 0.1  # for each click; the last, just after a fade
FADE_SCALE_S, FADE_WIDTH_S2 = 0.6, 0.3  # fades have a density of scale / (width + length²)
EARLY_FADE = 0.01  # of that, within three clicks of the last: clicks in pairs or threes are a click and its echoes
LEAST_FADE_RATIO, MOST_JUMP_RATIO = 1.5, 2.6  # of a gap to the period
FIRST_JITTER, LEAST_JITTER, MOST_JITTER = 0.04**2, 0.008**2, 0.2**2
SLOW_JITTER = 0.13**2  # at first, for a beaked or sperm whale
PERIOD_DRIFT, NEW_PERIOD_VARIANCE = 0.1**2, 0.08**2  # added by each second of silence; after a jump or in a ramp
FIRST_PERIOD_SHARE, PERIOD_VARIANCE_KEPT = 0.3, 0.5  # the period's variance: over the jitter's at first; after a beat
FIRST_WANDER, OFFSET_SMOOTHING, PERIOD_SMOOTHING = 0.5, 0.45, 0.85  # shares of an error ignored, with no wander
ADAPTATION, ADAPTING_SIGMAS = 0.08, 2.0  # a filter adapts by this times the product of two errors, each limited so
LEAST_RAMP_CHANCE, MOST_RAMP_CHANCE = 0.02, 0.85
RAMP_ENDED = 0.1  # under this chance of a ramp, its ratio is forgotten
FIRST_RAMP, RAMP_VARIANCE, RAMP_WEIGHT = 0.87, 0.06**2, 0.25  # a ramp's ratio, and one interval's weight in it
SHRINKING, GROWING = (0.7, 0.96), (1.04, 1.4)  # the ranges of that ratio
TURN, TURN_CHANGE = 0.01, 0.08  # the chance of a ramp the other way, and the change in interval that shows one


@helper
def begin_rhythm(track: Record, slow: bool) -> None:
    track.offset, track.period, track.jitter, track.period_variance = 0, 0, SLOW_JITTER if slow else FIRST_JITTER, 0
    track.wander, track.last_error, track.miss_rate = FIRST_WANDER, 0, FIRST_MISS_RATE
    track.ramp_chance, track.ramp, track.resumed, track.unbroken = LEAST_RAMP_CHANCE, FIRST_RAMP, False, 0


@helper
def longest_silence(track: Record) -> float:
    """The longest silence that a track survives."""
    return max(LONGEST_FADE_S, LONGEST_FADE_PERIODS * track.period) if track.period else LONGEST_S


@helper
def gap_densities(track: Record, gap: float) -> tuple[int, float, float, float, float]:
    """How many beats a gap after the last click is, and its density as those, in a ramp, as a jump and as a fade."""
    if gap < SHORTEST_S or gap > longest_silence(track):
        return 0, 0.0, 0.0, 0.0, 0.0
    beat = ramp = jump = fade = 0.0
    if (track.resumed or not track.period) and gap <= LONGEST_S:
        jump = (NEW_PACE_CHANCE if track.period else 1.0) / (gap * np.log(LONGEST_S / SHORTEST_S))
    if not track.period:
        return 0, beat, ramp, jump, fade
    pace = 1.0 / track.period
    ratio, phase = gap * pace, (gap - track.offset) * pace
    beats = max(1, int(phase + BEAT_ROUNDING))
    if beats <= MOST_BEATS:
        chance = (1.0 - track.miss_rate) * (1.0 - track.ramp_chance)
        chance *= (track.miss_rate if beats > 1 else 1.0) * FURTHER_MISSES[beats]
        beat = chance * student_t(phase - beats, (track.jitter + track.period_variance * beats) * beats) * pace
    if ratio < LEAST_FADE_RATIO:
        variance = RAMP_VARIANCE + track.jitter
        turned = TURN * student_t(ratio - 1.0 / track.ramp, variance)
        ramp = (track.ramp_chance * student_t(ratio - track.ramp, variance) + turned) * pace
    else:
        fade = FADE_SCALE_S * FADE_CHANCE / (FADE_WIDTH_S2 + gap * gap) * (1.0 if track.unbroken > 2 else EARLY_FADE)
    if gap <= LONGEST_S:
        jump += JUMP_CHANCE * (2 / np.pi) * pace / (1 + ratio * ratio)  # a half-Cauchy density
    return beats, beat, ramp, jump, fade


@helper
def _kind_of_gap(track: Record, gap: float) -> tuple[int, float]:
    """The likeliest, and the chance that it is part of a ramp."""
    beats, beat, ramp, jump, fade = gap_densities(track, gap)
    if not beats:
        return JUMP if SHORTEST_S <= gap <= longest_silence(track) else FADE, 0.0
    in_ramp = ramp / (beat + ramp + jump + fade)
    if max(beat, ramp) >= max(jump, fade):
        return beats if beat >= ramp else RAMP, in_ramp
    return JUMP if jump > fade and (gap < MOST_JUMP_RATIO * track.period or track.resumed) else FADE, in_ramp


@helper
def update_rhythm(track: Record, gap: float, rate: float) -> None:
    kind, in_ramp = _kind_of_gap(track, gap)
    track.resumed, track.unbroken = kind == FADE, 0.0 if kind == FADE else track.unbroken + 1.0
    track.ramp_chance = LEAST_RAMP_CHANCE + (MOST_RAMP_CHANCE - LEAST_RAMP_CHANCE) * in_ramp
    if kind == RAMP:
        ratio = gap / track.period
        if (ratio - 1) * (track.ramp - 1) < 0 and abs(ratio - 1) > TURN_CHANGE:
            track.ramp = 1 / track.ramp
        least, most = SHRINKING if track.ramp < 1 else GROWING
        track.ramp = clip(track.ramp + RAMP_WEIGHT * (ratio - track.ramp), least, most)
    elif in_ramp < RAMP_ENDED:
        track.ramp = FIRST_RAMP
    if kind > 0:
        _update_beat(track, gap, kind, rate * (1 - in_ramp))
        return
    track.offset, track.last_error = 0, 0
    if kind == FADE:
        track.period_variance += PERIOD_DRIFT * gap
    else:
        track.period_variance = NEW_PERIOD_VARIANCE if track.period else FIRST_PERIOD_SHARE * track.jitter
        track.period = gap


@helper
def _update_beat(track: Record, gap: float, beats: int, rate: float) -> None:
    """An alpha-beta filter of the beat's phase and period. `known` falls from 1 as the period grows uncertain."""
    error = gap - track.offset - beats * track.period
    variance = track.jitter * beats + track.period_variance * beats * beats
    known = track.jitter * beats / variance
    sigmas = error / (track.period * np.sqrt(variance))
    jitter = learn_variance(track.jitter, sigmas * np.sqrt(track.jitter), rate, LEAST_JITTER)
    track.jitter = min(jitter, MOST_JITTER)
    # Errors of one sign in a row mean that the filter lags; alternating ones, that it chases jitter.
    sigmas = clip(sigmas, -ADAPTING_SIGMAS, ADAPTING_SIGMAS)
    track.wander = clip(track.wander + ADAPTATION * sigmas * track.last_error, 0.0, 1.0)
    track.offset = -error * known * OFFSET_SMOOTHING * (1 - track.wander)
    period = track.period + error / beats * (1 - known * PERIOD_SMOOTHING * (1 - track.wander**2))
    track.period = clip(period, SHORTEST_S, LONGEST_S)
    track.last_error, track.period_variance = sigmas, PERIOD_VARIANCE_KEPT * track.period_variance * known
    miss_rate = track.miss_rate + MISS_WEIGHT * ((beats > 1) - track.miss_rate)
    track.miss_rate = clip(miss_rate, LEAST_MISS_RATE, MOST_MISS_RATE)
