"""Clicks made without audio, for testing click group separation."""

import numpy as np

from clickwatch import trains
from clickwatch.settings.trains import TrainSettings
from clickwatch.values.clicks import CLICK, DB_PER_STEP, GROUPS, HZ_PER_BIN, LOW_BAND, WAVE_SAMPLES, Clicks
from clickwatch.values.time import SECOND_US

START_US = 1_717_200_000 * SECOND_US
KHZ = np.arange(97) * HZ_PER_BIN / 1000


def hump(centre_khz=30.0, width_khz=10.0):
    return 20 * np.log10(np.exp(-0.5 * ((KHZ - centre_khz) / width_khz) ** 2) + 0.03)


def made(times_s, level_db=130.0, spectra_db=None, **fields):
    """Clicks at 96 kHz over a trigger of 110 dB."""
    table = np.zeros(len(times_s), CLICK)
    table["time_us"] = START_US + np.round(np.asarray(times_s) * SECOND_US).astype(np.int64)
    usual = {"bearing_deg": np.nan, "low_hz": 10_000, "high_hz": 46_000, "rate": 96_000, "bandwidth_hz": 20_000}
    usual |= {"level_db": level_db, "excess_db": np.asarray(level_db) - 110, "duration_us": 50, "peak_hz": 30_000}
    for name, value in (usual | fields).items():
        table[name] = value
    spectra_db = np.broadcast_to(hump() if spectra_db is None else spectra_db, (len(table), len(KHZ)))
    steps = (spectra_db.max(axis=1, keepdims=True) - spectra_db) / DB_PER_STEP
    return Clicks(table, steps.round().clip(0, 255).astype(np.uint8), np.zeros((len(table), WAVE_SAMPLES), np.int8))


def mixed(*sources):
    clicks = Clicks.join(sources)
    return clicks[np.argsort(clicks.time_us, kind="stable")]


def animal(seed, ici_s=0.07, start_s=0.0, end_s=10.0, level_db=135.0, roughness=0.02, times_s=None, **fields):
    """Interval and level wander and jitter, and the spectrum has a ripple of the animal's own."""
    rng = np.random.default_rng(seed)
    if times_s is None:
        beats = np.arange(round((end_s - start_s) / ici_s))
        swing = 0.06 * np.sin(beats * min(ici_s, 0.2) + rng.uniform(0, 6)) + rng.normal(0, roughness, len(beats))
        times_s = start_s + np.cumsum(ici_s * np.exp(swing))
    levels_db = level_db + 3 * np.sin(1.3 * times_s + rng.uniform(0, 6)) + rng.normal(0, 0.6, len(times_s))
    ripple_db = np.interp(KHZ, np.arange(0, 50, 6), rng.normal(0, 1.2, 9))
    return made(times_s, levels_db, hump() + ripple_db + rng.normal(0, 1.5, (len(times_s), len(KHZ))), **fields)


def seconds(clicks):
    return (clicks.time_us - START_US) / SECOND_US


def separate(clicks, present=None, **settings):
    """`present` is the set of groups that are detected throughout."""
    return trains.separate(clicks, TrainSettings(**settings), present and (lambda start_us, end_us: present))


def highest(separated):
    return trains.highest_count(separated)[0]


def best_share(separated, source):
    """The share of a source's clicks in the train that has most of them."""
    return max(
        sum(np.isin(part.clicks.time_us, source.time_us).sum() for part in parts)
        for parts in trains.whole_trains(separated)
    ) / len(source)


def echo_of(source, lag_s, weaker_db=7, blur_s=0.0, **fields):
    rng = np.random.default_rng(1)
    lags_s = lag_s + rng.normal(0, blur_s, len(source))
    return made(seconds(source) + lags_s, source.table["level_db"] - weaker_db, source.relative_spectra_db(), **fields)


def strays(per_s, length_s, seed=0):
    """At random times, but otherwise as alike as one animal's clicks."""
    rng = np.random.default_rng(seed)
    return animal(seed, times_s=np.cumsum(0.0005 + rng.exponential(1 / per_s, int(per_s * length_s))))


def whale(seed, group, ici_s, size, jitter=0.15):
    """So many clicks that look like a group's, whose level jumps as the beam swings."""
    rng = np.random.default_rng(seed)
    times_s = rng.uniform(0, ici_s) + np.cumsum(ici_s * np.exp(rng.normal(0, jitter, size)))
    clicks = animal(seed, times_s=times_s, group=1 + GROUPS.index(group))
    clicks.table["band"] = LOW_BAND if group == "sperm" else 0
    clicks.table["level_db"] += rng.normal(0, min(3, 10 * ici_s), size)
    return clicks
