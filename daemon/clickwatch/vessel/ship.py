"""Cavitation, by its spectrum or its rhythm. Bow-riding dolphins share the ship's bearing, so that never decides."""

import numpy as np

from clickwatch.settings.array import ArraySettings
from clickwatch.settings.position import PositionSettings
from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN, Clicks

BOTTOM_COLUMNS = 8  # the lowest 4 kHz of the band
BOTTOM_DB = -5
FEWEST_BEATS = 30  # over fewer, an animal can keep time by chance
LOCKED, WANDERING = 0.8, 0.4  # a propeller's least phase coherence, and most correlation of lateness


def is_ship(clicks: Clicks, array: ArraySettings, position: PositionSettings) -> bool:
    if array.spacing_m is None or position.latitude is not None:
        return False
    ahead = int(np.count_nonzero(clicks.table["bearing_deg"] < array.ship_sector_deg))
    return 2 * ahead > len(clicks) and is_cavitation(clicks)


def is_cavitation(clicks: Clicks) -> bool:
    return _is_loud_at_low_frequencies(clicks) or (
        len(clicks) >= FEWEST_BEATS and _has_a_propellers_rhythm(clicks.time_us)
    )


def _is_loud_at_low_frequencies(clicks: Clicks) -> bool:
    """Bubbles are as loud at the bottom of the band as anywhere, and a dolphin's click has a peak above it."""
    first, stop = (int(clicks.table[edge][0] // HZ_PER_BIN) for edge in ("low_hz", "high_hz"))
    spectrum_db = clicks.spectra[:, first:stop].sum(axis=0, dtype=np.int32) * (-DB_PER_STEP / len(clicks))
    return bool(spectrum_db[:BOTTOM_COLUMNS].mean() - spectrum_db.max() > BOTTOM_DB)


def _has_a_propellers_rhythm(times_us: np.ndarray) -> bool:
    """Its bursts scatter independently about a steady beat, while an animal's timing errors add up."""
    beats = (times_us - times_us[0]) / np.median(np.diff(times_us))
    size = 1 << int(64 * beats[-1]).bit_length()
    spectrum = np.abs(np.fft.rfft(np.bincount(np.rint(16 * beats).astype(int)), size))
    near = np.arange(round(0.8 * size / 16), round(1.25 * size / 16))
    phases = np.exp(2j * np.pi * beats * near[spectrum[near].argmax()] * 16 / size)
    lateness = np.angle(phases * np.conj(phases.mean()))
    lateness -= np.polyval(np.polyfit(beats, lateness, 1), beats)
    return bool(abs(phases.mean()) > LOCKED and lateness[1:] @ lateness[:-1] < WANDERING * (lateness @ lateness))
