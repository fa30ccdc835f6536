"""Tells a machine's run of pulses from an animal's. No animal keeps a clock's time, or the same level for long."""

from math import hypot, isfinite

import numpy as np

from clickwatch.groups.cues import LIKELY
from clickwatch.groups.habits import Habits
from clickwatch.groups.pulses import SERIES
from clickwatch.groups.reasons import CLOCK, SPIKES
from clickwatch.groups.statistics import (
    gaps,
    lower_median,
    mean,
    middle,
    remove_line,
    share_agreeing,
    variance_and_correlation,
)
from clickwatch.values.jit import helper

# An animal's timing errors add up, so the longer its run, the farther it strays from any fixed beat.
TIMER_ERROR_US = 1_200  # rms about the beat: what a sounder's software and a rolling boat add
MOST_STRAY = 0.02  # that error is allowed up to this share of the interval
LEAST_STRAY = 0.0018  # share of the interval, times the root of a run's length, by which the steadiest animal strays
MANY_CLICKS, INDEPENDENT = 24, 0.2  # in so long a run, one click's lateness and the next correlate more in an animal
TIMER_SHARE, LOOSE_TIMER_SHARE = 0.005, 0.02  # by which a sounder's intervals differ, and a memory card's
MOST, NEARLY_ALL = 0.65, 0.85  # the share of a run's clicks that must show a sign, and a weak one
SAME_LEVEL_DB = 0.6  # between a recorder's spikes, in a quiet sea
NOISE_DB = 6.1  # what the background adds to it at a signal-to-noise ratio of 1: 20 / ln 10 / √2
LEAST_CLICKS, SURE_CLICKS = 3, 7  # in a run that is tested, and in one that cannot keep its level by chance
CLOCK_US = 1_500_000  # an animal can keep time for less than this
SLOW_TIMER_US = 10_000  # by which a slow sounder's pings can miss their beat
SAME_PITCH = 0.02  # a machine's other pulses and echoes are within this share of its frequency
CRYSTAL_PITCH = 0.002  # and a sounder's within this, so more of its run may be put down to echoes
CERTAIN_LOOK = 0.998  # a mean chance that no simulated recorder reaches, so a slight change of level clears the run
UNSURE_LOOK, SWING_DB = 0.6, 1.9  # under this mean chance, a run's level must swing this far, as when an animal turns

Signs = tuple[bool, bool, bool]  # see `signs_of`


def machine_of(run: np.ndarray, signs: Signs, habits: Habits, now_us: int) -> tuple[str, bool]:
    """What machine a run of cues may be from, if any, and whether it is long enough to be sure."""
    keeps_time, repeats_itself, barely_swings = signs
    if keeps_time:
        times_us = run["time_us"]
        span_us = times_us[-1] - times_us[0]
        still_running = now_us - times_us[-1] < 3 * span_us / (len(run) - 1)
        if span_us >= CLOCK_US or still_running:
            return CLOCK, span_us >= CLOCK_US
    # A spike is broadband, so it never has a look that suffices by itself.
    may_be_spikes = isfinite(habits.most_look) and len(run) > LEAST_CLICKS
    if may_be_spikes and (repeats_itself or barely_swings) and middle(run["pulses"]) < SERIES:
        return SPIKES, repeats_itself and len(run) >= SURE_CLICKS
    return "", False


def sounds_like(cues: np.ndarray, pitch: float) -> np.ndarray:
    return np.abs(cues["pitch"] - pitch) < SAME_PITCH


def keeps_slow_time(times_us: np.ndarray, longest_us: float) -> bool:
    """Whether most of these are a whole number of slow beats from a neighbour, as a sounder's pings are with gaps."""
    intervals_us = gaps(times_us)
    beats_us = np.append(intervals_us, intervals_us / 2)[:, None]
    beats_us = beats_us[beats_us[:, 0] >= longest_us]
    on_beat, pairs = np.zeros((len(beats_us), len(times_us)), bool), np.zeros(len(beats_us), int)
    for step in (1, 2):
        lags_us = times_us[step:] - times_us[:-step]
        whole = np.abs(lags_us - np.rint(lags_us / beats_us).clip(min=1) * beats_us) < SLOW_TIMER_US
        on_beat[:, step:] |= whole
        on_beat[:, :-step] |= whole
        pairs += whole.sum(axis=1)
    return bool(np.any((on_beat.mean(axis=1) >= MOST) & (pairs >= LEAST_CLICKS)))


@helper
def signs_of(
    levels_db: np.ndarray,
    snrs_db: np.ndarray,
    pitches: np.ndarray,
    chances: np.ndarray,
    intervals_us: np.ndarray,
    work: np.ndarray,
) -> Signs:
    """Whether a run keeps time, whether it repeats itself, and whether it has a doubtful look and a level that holds.

    `work` is two rows of working space, and the intervals are overwritten.
    """
    spread_db = hypot(SAME_LEVEL_DB, NOISE_DB * 10 ** (-lower_median(snrs_db) / 20))
    repeats_itself = _repeats_itself(levels_db, spread_db, pitches, chances, intervals_us, work[0])
    barely_swings = mean(chances) < UNSURE_LOOK and share_agreeing(levels_db, SWING_DB) >= NEARLY_ALL
    return _keeps_time(intervals_us, pitches, work[0], work[1]), repeats_itself, barely_swings


@helper
def _keeps_time(intervals_us: np.ndarray, pitches: np.ndarray, beats: np.ndarray, strays_us: np.ndarray) -> bool:
    """Whether its clicks lie on a fixed beat. Some may be missing, and a long run may stray onto echoes.

    The last two arrays are working space, and each interval is left as that of one beat.
    """
    size, usual_us = len(pitches), lower_median(intervals_us)
    beats[0] = strays_us[0] = 0
    for i in range(size - 1):
        steps = max(np.rint(intervals_us[i] / usual_us), 1.0)
        beats[i + 1], strays_us[i + 1] = beats[i] + steps, strays_us[i] + intervals_us[i]
        intervals_us[i] /= steps
    remove_line(beats, strays_us)
    if size >= MANY_CLICKS and variance_and_correlation(strays_us)[1] < INDEPENDENT:
        return True  # as a propeller's bubbles do, however widely they scatter
    within_us = min(max(TIMER_ERROR_US, TIMER_SHARE * usual_us), 2 * TIMER_SHARE * usual_us)
    if size >= SURE_CLICKS and share_agreeing(intervals_us, within_us) >= MOST:
        return True
    outliers = size // SURE_CLICKS * (2 if share_agreeing(pitches, CRYSTAL_PITCH) >= MOST else 1)
    kept, middle_us = size - outliers, lower_median(strays_us)
    for last in range(size - 1, kept - 1, -1):
        furthest = last
        for i in range(last):
            if abs(strays_us[i] - middle_us) > abs(strays_us[furthest] - middle_us):
                furthest = i
        beats[furthest], strays_us[furthest] = beats[last], strays_us[last]
    remove_line(beats[:kept], strays_us[:kept])
    allowed_us = max(min(TIMER_ERROR_US, MOST_STRAY * usual_us), LEAST_STRAY * np.sqrt(size) * usual_us)
    return variance_and_correlation(strays_us[:kept])[0] * kept < allowed_us * allowed_us * (kept - 2)


@helper
def _repeats_itself(
    levels_db: np.ndarray,
    spread_db: float,
    pitches: np.ndarray,
    chances: np.ndarray,
    intervals_us: np.ndarray,
    offsets_db: np.ndarray,
) -> bool:
    """Whether its level is as steady as the background lets it be, or its pitch, level and beat are all nearly so."""
    size, usual_db, doubtful = len(levels_db), lower_median(levels_db), lower_median(chances) < LIKELY
    if size >= 2 * SURE_CLICKS and doubtful and share_agreeing(levels_db, spread_db / 1.5) >= 0.5:
        return True  # half of the run is spikes, and it strays onto other noise
    for i in range(size):
        offsets_db[i] = min(max(levels_db[i] - usual_db, -3 * spread_db), 3 * spread_db)
    variance, correlation = variance_and_correlation(offsets_db)
    if correlation > 2.8 / np.sqrt(size) and np.sqrt(variance) > SAME_LEVEL_DB / 2:
        return False  # it swings slowly, as when an animal turns; chance does that once in 400 runs
    if mean(chances) > CERTAIN_LOOK and np.sqrt(variance) > 0.75 * spread_db:
        return False
    if share_agreeing(levels_db, spread_db) >= MOST:
        return True
    if size < SURE_CLICKS or min(share_agreeing(pitches, SAME_PITCH), share_agreeing(levels_db, 2 * spread_db)) < MOST:
        return False
    return doubtful or share_agreeing(intervals_us, LOOSE_TIMER_SHARE * lower_median(intervals_us)) >= MOST
