"""Tells a machine's run of pulses from an animal's. No animal keeps a clock's time, or the same level for long."""

from math import hypot, isfinite

import numpy as np

from clickwatch.groups.cues import LIKELY
from clickwatch.groups.habits import Habits
from clickwatch.groups.pulses import SERIES
from clickwatch.groups.reasons import CLOCK, SPIKES

# An animal's timing errors add up, so the longer its run, the farther it strays from any fixed beat.
TIMER_ERROR_US = 1_200  # rms about the beat: what a sounder's software and a rolling boat add
MOST_STRAY = 0.02  # that error is allowed up to this share of the interval
LEAST_STRAY = 0.0018  # share of the interval, times the root of a run's length, by which the steadiest animal strays
MANY_CLICKS, INDEPENDENT = 24, 0.2  # in so long a run, one click's lateness and the next correlate more in an animal
TIMER_SHARE, LOOSE_TIMER_SHARE = 0.005, 0.02  # by which a sounder's intervals differ, and a memory card's
MOST = 0.65  # the share of a run's clicks that must show a sign
SAME_LEVEL_DB = 0.6  # between a recorder's spikes, in a quiet sea
NOISE_DB = 6.1  # what the background adds to it at a signal-to-noise ratio of 1: 20 / ln 10 / √2
LEAST_CLICKS, SURE_CLICKS = 3, 7  # in a run that is tested, and in one that cannot keep its level by chance
CLOCK_US = 1_500_000  # an animal can keep time for less than this
SLOW_TIMER_US = 10_000  # by which a slow sounder's pings can miss their beat
SAME_PITCH = 0.02  # a machine's other pulses and echoes are within this share of its frequency
CRYSTAL_PITCH = 0.002  # and a sounder's within this, so more of its run may be put down to echoes
CERTAIN_LOOK = 0.998  # a mean chance that no simulated recorder reaches, so a slight change of level clears the run
UNSURE_LOOK, SWING_DB = 0.6, 1.9  # under this mean chance, a run's level must swing this far, as when an animal turns


def machine_of(run: np.ndarray, habits: Habits, now_us: int) -> tuple[str, bool]:
    """What machine a run of cues may be from, if any, and whether it is long enough to be sure."""
    times_us = run["time_us"]
    if _keeps_time(run):
        span_us = times_us[-1] - times_us[0]
        still_running = now_us - times_us[-1] < 3 * span_us / (len(run) - 1)
        if span_us >= CLOCK_US or still_running:
            return CLOCK, span_us >= CLOCK_US
    # A spike is broadband, so it never has a look that suffices by itself.
    if isfinite(habits.most_look) and len(run) > LEAST_CLICKS and middle(run["pulses"]) < SERIES:
        if _repeats_itself(run):
            return SPIKES, len(run) >= SURE_CLICKS
        if run["chance"].sum() < UNSURE_LOOK * len(run) and _agree(run["energy_db"], SWING_DB, share=0.85):
            return SPIKES, False
    return "", False


def sounds_like(cues: np.ndarray, run: np.ndarray) -> np.ndarray:
    return np.abs(cues["pitch"] - middle(run["pitch"])) < SAME_PITCH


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


def _keeps_time(run: np.ndarray) -> bool:
    """Whether its clicks lie on a fixed beat. Some may be missing, and a long run may stray onto echoes."""
    times_us = run["time_us"]
    if len(times_us) < LEAST_CLICKS:
        return False
    intervals_us = gaps(times_us)
    usual_us = middle(intervals_us)
    steps = np.maximum(np.rint(intervals_us / usual_us), 1)
    beats, since_us = np.concatenate([[0.0], steps]).cumsum(), (times_us - times_us[0]).astype(float)
    allowed_us = max(min(TIMER_ERROR_US, MOST_STRAY * usual_us), LEAST_STRAY * len(beats) ** 0.5 * usual_us)
    strays_us = _off_beat(beats, since_us)
    if len(times_us) >= MANY_CLICKS and _correlation(strays_us) < INDEPENDENT:
        return True  # as a propeller's bubbles do, however widely they scatter
    within_us = min(max(TIMER_ERROR_US, TIMER_SHARE * usual_us), 2 * TIMER_SHARE * usual_us)
    if len(times_us) >= SURE_CLICKS and _agree(intervals_us / steps, within_us):
        return True
    if outliers := len(beats) // SURE_CLICKS:
        outliers *= 2 if _agree(run["pitch"], CRYSTAL_PITCH) else 1
        nearest = np.abs(strays_us - middle(strays_us)).argsort()[:-outliers]
        strays_us = _off_beat(beats[nearest], since_us[nearest])
    return bool(strays_us @ strays_us < allowed_us**2 * (len(strays_us) - 2))


def _off_beat(beats: np.ndarray, times_us: np.ndarray) -> np.ndarray:
    """How far each time lies from the straight line that fits them best."""
    beats, times_us = beats - beats.sum() / len(beats), times_us - times_us.sum() / len(beats)
    return times_us - beats * (beats @ times_us / (beats @ beats))


def _repeats_itself(run: np.ndarray) -> bool:
    """Whether its level is as steady as the background lets it be, or its pitch, level and beat are all nearly so."""
    spread_db = hypot(SAME_LEVEL_DB, NOISE_DB * 10 ** (-middle(run["snr_db"]) / 20))
    levels_db = (run["energy_db"] - middle(run["energy_db"])).clip(-3 * spread_db, 3 * spread_db)
    if len(run) >= 2 * SURE_CLICKS and middle(run["chance"]) < LIKELY and middle(np.abs(levels_db)) < spread_db / 1.5:
        return True  # half of the run is spikes, and it strays onto other noise
    if _correlation(levels_db) > 2.8 / len(run) ** 0.5 and levels_db.std() > SAME_LEVEL_DB / 2:
        return False  # it swings slowly, as when an animal turns; chance does that once in 400 runs
    if run["chance"].sum() > CERTAIN_LOOK * len(run) and levels_db.std() > 0.75 * spread_db:
        return False
    if _agree(run["energy_db"], spread_db):
        return True
    intervals_us = gaps(run["time_us"])
    return (
        len(run) >= SURE_CLICKS
        and _agree(run["pitch"], SAME_PITCH)
        and _agree(run["energy_db"], 2 * spread_db)
        and (middle(run["chance"]) < LIKELY or _agree(intervals_us, LOOSE_TIMER_SHARE * middle(intervals_us)))
    )


def _correlation(values: np.ndarray) -> float:
    """Of each value with the next."""
    values = values - values.sum() / len(values)
    return values[1:] @ values[:-1] / (values @ values or 1)


def _agree(values: np.ndarray, within: float, share: float = MOST) -> bool:
    return int(np.count_nonzero(np.abs(values - middle(values)) < within)) >= share * len(values)


def middle(values: np.ndarray) -> float:
    """The lower median, which is always one of the values."""
    ordered = values.copy()
    ordered.sort()
    return ordered.item((len(values) - 1) // 2)


def gaps(times_us: np.ndarray) -> np.ndarray:
    """NumPy's `diff` takes four times as long on a run's few values."""
    return times_us[1:] - times_us[:-1]
