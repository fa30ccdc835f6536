"""What the tracker knows of each click, and how common such clicks are around it."""

from typing import Any

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.values.clicks import DB_PER_STEP, HZ_PER_BIN, Clicks
from clickwatch.values.jit import kernel, summing_kernel

Record = Any  # one row of a structured array, inside a kernel

BANDS = 24  # of the spectrum
CUE = np.dtype(
    [
        ("time_us", "i8"),
        ("time", "f8"),  # seconds, from an origin that moves with the window
        ("shape", "f4", (BANDS,)),  # the spectrum, as a unit vector
        ("level", "f4"),  # NaN when the cue is unknown or switched off
        ("bearing", "f4"),  # likewise
        ("clutter", "f4"),  # nearby clicks a second that look like this one, as a density over the cues
        ("rate", "f4"),  # clicks a second of any kind
        ("time_density", "f4"),  # density of this click's time, by its own track's rhythm
        ("timing_spread", "f4"),  # the spread of that rhythm, in seconds
        ("loudness", "f4"),  # the level, even with that cue off
        ("rhythmic", "?"),  # False when the interval cue is off
        ("tonal", "?"),
        ("echo", "?"),
    ],
    align=True,
)

POWER = (10 ** (-DB_PER_STEP * np.arange(256) / 10)).astype(np.float32)
T_DEGREES, T_PEAK = 5, 0.3796  # Student's t: its degrees of freedom, and the density at 0 that follows from them
ANY_LEVEL, ANY_BEARING = 1 / 30, 1 / 180  # uniform densities, over 30 dB and over 180°
LEAST_SPAN_S = 1e-3  # keeps a rate finite
# Tuned on simulated scenes. Distances between spectra are squared distances between unit vectors.
POWER_FLOOR = 0.002  # of the peak's power (-27 dB); weaker bands are mostly noise
SAME_SHAPE = 0.001  # distances under this say no more about who clicked
TWO_CLICKS = 0.62  # a click's distance from its track's mean, as a share of that from another of its clicks
NEIGHBOURS, REACH_S = 16, 2.5  # clutter is measured from at most this many clicks, and this long, on each side
LEVEL_KERNEL_DB, BEARING_KERNEL_DEG = 2.5, 1.5  # how far apart two clicks of one source typically are
WRONG_BEARINGS = 0.02  # the share of bearings that come from a wrong correlation peak
STRAY_PER_S, STRAY_SHAPE = 1.0, 0.08  # clutter assumed even in silence: its rate, and its distance from any click
TONE_BANDWIDTH_HZ, TONE_DURATION_US = 6_000, 250  # a pulse that is narrower and longer than this is a tone


def cues_of(clicks: Clicks, settings: TrainSettings) -> np.ndarray:
    table, cues = clicks.table, np.zeros(len(clicks), CUE)
    cues["time_us"], cues["loudness"] = table["time_us"], table["level_db"]
    cues["level"] = table["level_db"] if settings.use_level else np.nan
    cues["bearing"] = table["bearing_deg"] if settings.use_bearing else np.nan
    cues["rhythmic"] = settings.use_interval
    cues["tonal"] = (table["bandwidth_hz"] < TONE_BANDWIDTH_HZ) & (table["duration_us"] > TONE_DURATION_US)
    if settings.use_spectrum and len(clicks):
        _fill_shapes(cues, np.ascontiguousarray(clicks.spectra), table["low_hz"].copy(), table["high_hz"].copy())
    return cues


@summing_kernel
def _fill_shapes(cues: np.ndarray, spectra: np.ndarray, low_hz: np.ndarray, high_hz: np.ndarray) -> None:
    """Use the fourth root of power: a log would magnify noise in weak bands, and power the ripple in strong ones."""
    for row in range(len(cues)):
        shape, total = cues[row].shape, 0.0
        top = min(high_hz[row] / HZ_PER_BIN, spectra.shape[1] - 1)
        bottom = min(low_hz[row] / HZ_PER_BIN, top)
        width = (top - bottom) / BANDS
        for band in range(BANDS):
            first, last, power = int(bottom + band * width), int(bottom + (band + 1) * width), 0.0
            for column in range(first, last + 1):
                power += POWER[spectra[row, column]]
            amplitude = np.sqrt(power / (last + 1 - first) + POWER_FLOOR)
            shape[band] = np.sqrt(amplitude)
            total += amplitude
        for band in range(BANDS):
            shape[band] /= np.sqrt(total)


@summing_kernel
def shape_distance(one: Record, other: Record) -> float:
    total = np.float32(0)
    for band in range(BANDS):
        difference = one.shape[band] - other.shape[band]
        total += difference * difference
    return float(total)


@kernel
def clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


@kernel
def shape_density(distance: float) -> float:
    """Density of a squared distance between shapes, in six effective dimensions and at no particular scale."""
    inverse = 1 / (distance + SAME_SHAPE)
    return inverse * inverse * inverse


@kernel
def student_t(error: float, variance: float) -> float:
    """Student's t density with five degrees of freedom: like a normal curve, but tolerant of outliers."""
    fall = 1 / (1 + error * error / (T_DEGREES * variance))
    return T_PEAK * fall * fall * fall / np.sqrt(variance)


@kernel
def learn_variance(variance: float, error: float, rate: float, least: float) -> float:
    """Move a variance towards an error's square, giving outliers the lower weight that `student_t` implies."""
    squared = error * error
    weighted = (T_DEGREES + 1) * squared / (T_DEGREES + squared / variance)
    return max(least, variance + rate * (weighted - variance))


@kernel
def level_density(level: float, around: float, variance: float) -> float:
    return 1.0 if np.isnan(level) else student_t(level - around, variance)


@kernel
def bearing_density(bearing: float, around: float, variance: float) -> float:
    if np.isnan(bearing):
        return 1.0
    if np.isnan(around):
        return ANY_BEARING
    return (1 - WRONG_BEARINGS) * student_t(bearing - around, variance) + WRONG_BEARINGS * ANY_BEARING


@kernel
def similarity(click: Record, other: Record) -> float:
    return (
        shape_density(TWO_CLICKS * shape_distance(click, other))
        * level_density(click.level, other.level, LEVEL_KERNEL_DB**2)
        * bearing_density(click.bearing, other.bearing, BEARING_KERNEL_DEG**2)
    )


@kernel
def measure_clutter(cues: np.ndarray, first: int, now: float) -> None:
    """Set `clutter` and `rate`. The most similar click on each side is left out, as probably the same animal's."""
    for row in range(first, len(cues)):
        click = cues[row]
        total, span, count = 0.0, LEAST_SPAN_S, 1
        for side in (-1, 1):
            reach, nearest = REACH_S if side < 0 else min(REACH_S, now - click.time), 0.0
            for step in range(1, NEIGHBOURS + 1):
                other = row + side * step
                if not 0 <= other < len(cues) or abs(cues[other].time - click.time) > reach:
                    break
                alike = similarity(click, cues[other])
                total, nearest, count = total + min(alike, nearest), max(alike, nearest), count + 1
                if step == NEIGHBOURS:
                    reach = abs(cues[other].time - click.time)
            span += reach
        stray = STRAY_PER_S * shape_density(STRAY_SHAPE)
        stray *= (1.0 if np.isnan(click.level) else ANY_LEVEL) * (1.0 if np.isnan(click.bearing) else ANY_BEARING)
        click.clutter, click.rate = stray + total / span, count / span
