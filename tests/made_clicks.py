"""Clicks made without audio, for testing click group separation."""

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains import separator
from clickwatch.values.clicks import CLICK, DB_PER_STEP, HZ_PER_BIN, WAVE_SAMPLES, Clicks
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import Separated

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


def steps(clicks, **settings):
    """What each second gives, as the pipeline calls it, and then what the flush gives."""
    stage = separator(TrainSettings(**settings))
    first, last = (int(time) // SECOND_US * SECOND_US for time in clicks.time_us[[0, -1]])
    for start_us in range(first, last + 1, SECOND_US):
        yield start_us + SECOND_US, stage.step(clicks.between(start_us, start_us + SECOND_US), start_us + SECOND_US)
    yield last + SECOND_US, stage.flush()


def separate(clicks, **settings):
    whole = Separated()
    for _, separated in steps(clicks, **settings):
        whole.trains += separated.trains
        whole.counts += separated.counts
    return whole


def highest(separated):
    return max(event["count"] for event in separated.counts)
