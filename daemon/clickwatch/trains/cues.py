"""What the tracker knows of each click, and how common such clicks are around it."""

from typing import Any

import numpy as np
from numba import uint64

from clickwatch.settings.detector import MAIN_HZ
from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.shapes import BANDS, fill_shape, shape_distance
from clickwatch.values.clicks import GROUP_CODES, LOW_BAND, Clicks
from clickwatch.values.jit import helper, kernel, plain_array
from clickwatch.values.time import SECOND_US

Record = Any  # one row of a structured array, inside a kernel

SLOW_GROUPS = ("beaked", "sperm")
COMPARED_HZ = {"sperm": (2e3, 24e3), "nbhf": (100e3, 160e3)}  # where their energy is; others go by the detector's band
CUE = np.dtype(
    [
        ("time_us", "i8"),
        ("time", "f8"),  # seconds, from the tracker's origin
        ("shape", "f4", (BANDS,)),  # the spectrum, as a unit vector
        ("bands", "i4"),  # 0 when that cue is off. Loops over it are vectorised; over a constant they are only unrolled
        ("level", "f4"),  # NaN when the cue is unknown or switched off
        ("bearing", "f4"),  # likewise
        ("alike", "f4"),  # its similarity to its neighbours, summed
        ("most_alike", "f4"),  # the greatest among the later ones, which is not in that sum
        ("neighbours", "f4"),
        ("clutter", "f4"),  # nearby clicks a second that look like this one, as a density over the cues
        ("rate", "f4"),  # clicks a second of any kind
        ("score", "f4"),  # what it adds to its track's score
        ("evidence", "f4"),  # likewise, by the strict test; NaN until that is needed
        ("source", "i4"),  # for an echo, how many rows back the click is that it repeats; otherwise 0
        ("last_echo", "?"),  # it is the latest echo that came by its path
        ("chained", "?"),  # a new track has just taken it
        ("slow", "?"),  # it looks like a beaked or sperm whale's
        ("loudness", "f4"),  # the level, even with that cue off
        ("grouped", "?"),  # it looks like the tracker's group's
        ("starter", "?"),  # it may be in a new track
        ("faint", "?"),  # it was barely heard, so others like it will have been missed
        ("rhythmic", "?"),  # False when the interval cue is off
        ("tonal", "?"),
    ],
    align=True,
)

T_DEGREES, T_PEAK = 5, 0.3796  # Student's t: its degrees of freedom, and the density at 0 that follows from them
ANY_LEVEL, ANY_BEARING = 1 / 30, 1 / 180  # uniform densities, over 30 dB and over 180°
LEAST_SPAN_S = 1e-3  # keeps a rate finite
# Tuned on simulated scenes. Distances between spectra are squared distances between unit vectors.
SAME_SHAPE = 0.001  # distances under this say no more about who clicked
TWO_CLICKS = 0.62  # a click's distance from its track's mean, as a share of that from another of its clicks
NEIGHBOURS, REACH_S = 16, 2.5  # clutter is measured from at most this many clicks, and this long, on each side
LEVEL_KERNEL_DB, BEARING_KERNEL_DEG = 2.5, 1.5  # how far apart two clicks of one source typically are
WRONG_BEARINGS = 0.02  # the share of bearings that come from a wrong correlation peak
STRAY_PER_S, STRAY_SHAPE = 1.0, 0.08  # clutter assumed even in silence: its rate, and its distance from any click
FAINT_DB = 6.0  # over the trigger
TONE_BANDWIDTH_HZ, TONE_DURATION_US = 6_000, 250  # a pulse that is narrower and longer than this is a tone


def fill_cues(
    cues: np.ndarray, clicks: Clicks, rows: np.ndarray, origin_us: int, settings: TrainSettings, group: str
) -> None:
    """Put in `cues`, which are zeros, those of some of these clicks for one group's tracker."""
    used = settings.use_spectrum, settings.use_level, settings.use_interval, settings.use_bearing
    _fill_cues(
        cues,
        plain_array(clicks.table),
        plain_array(clicks.spectra),
        rows,
        origin_us,
        *used,
        GROUP_CODES[group],
        group in SLOW_GROUPS,
        *COMPARED_HZ.get(group, (0.0, 0.0)),
    )


@kernel
def _fill_cues(
    cues: np.ndarray,
    table: np.ndarray,
    spectra: np.ndarray,
    rows: np.ndarray,
    origin_us: int,
    use_spectrum: bool,
    use_level: bool,
    use_interval: bool,
    use_bearing: bool,
    group: int,
    slow: bool,
    low_hz: float,
    high_hz: float,
) -> None:
    for place in range(len(rows)):
        cue, click = cues[place], table[rows[place]]
        cue.time_us, cue.loudness, cue.rhythmic, cue.slow = click.time_us, click.level_db, use_interval, slow
        cue.time, cue.grouped = (click.time_us - origin_us) / SECOND_US, click.group == group
        cue.faint = click.excess_db < FAINT_DB
        cue.level = click.level_db if use_level else np.nan
        cue.bearing = click.bearing_deg if use_bearing else np.nan
        cue.tonal = click.bandwidth_hz < TONE_BANDWIDTH_HZ and click.duration_us > TONE_DURATION_US
        if use_spectrum:
            cue.bands = BANDS
            band = (low_hz, high_hz) if high_hz else (np.float64(click.low_hz), np.float64(click.high_hz))
            if not high_hz and click.band == LOW_BAND:  # such as a dolphin's, from far off its beam
                band = np.float64(MAIN_HZ[0]), min(np.float64(MAIN_HZ[1]), click.rate / 2)
            fill_shape(cue.shape[: cue.bands], spectra[rows[place]], band[0], band[1])


@helper
def clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


@helper
def shape_density(distance: float) -> float:
    """Density of a squared distance between shapes, in six effective dimensions and at no particular scale."""
    inverse = 1 / (distance + SAME_SHAPE)
    return inverse * inverse * inverse


@helper
def student_t(error: float, variance: float) -> float:
    """Student's t density with five degrees of freedom: like a normal curve, but tolerant of outliers."""
    width = T_DEGREES * variance + error * error  # written so as to need only one division
    return T_PEAK * T_DEGREES**3 * variance * variance * np.sqrt(variance) / (width * width * width)


@helper
def learn_variance(variance: float, error: float, rate: float, least: float) -> float:
    """Move a variance towards an error's square, giving outliers the lower weight that `student_t` implies."""
    squared = error * error
    weighted = (T_DEGREES + 1) * squared / (T_DEGREES + squared / variance)
    return max(least, variance + rate * (weighted - variance))


@helper
def level_density(level: float, around: float, variance: float) -> float:
    return 1.0 if np.isnan(level) else student_t(level - around, variance)


@helper
def bearing_density(bearing: float, around: float, variance: float) -> float:
    if np.isnan(bearing):
        return 1.0
    if np.isnan(around):
        return ANY_BEARING
    return (1 - WRONG_BEARINGS) * student_t(bearing - around, variance) + WRONG_BEARINGS * ANY_BEARING


@helper
def similarity(click: Record, other: Record) -> float:
    return (
        shape_density(TWO_CLICKS * shape_distance(click, other))
        * level_density(click.level, other.level, LEVEL_KERNEL_DB**2)
        * bearing_density(click.bearing, other.bearing, BEARING_KERNEL_DEG**2)
    )


@helper
def measure_clutter(cues: np.ndarray, new: int, now: float) -> None:
    """Set `clutter` and `rate` for the clicks from `new` on, and for the earlier ones that those are neighbours of.

    The most similar click on each side is left out, as probably the same animal's.
    """
    for row in range(new, len(cues)):
        click, nearest, total, first = cues[row], 0.0, 0.0, max(row - NEIGHBOURS, 0)
        while click.time - cues[first].time > REACH_S:
            first += 1
        for earlier in range(row - 1, first - 1, -1):
            other = cues[uint64(earlier)]
            alike = back = similarity(click, other)
            if np.isnan(click.bearing) != np.isnan(other.bearing):
                back = alike / ANY_BEARING if np.isnan(other.bearing) else alike * ANY_BEARING
            total += min(alike, nearest)
            other.alike += min(back, other.most_alike)
            nearest, other.most_alike = max(alike, nearest), max(back, np.float64(other.most_alike))
            other.neighbours += 1
        click.alike, click.neighbours = total, row - first
    for row in range(max(new - NEIGHBOURS, 0), len(cues)):
        click = cues[row]
        before = click.time - cues[row - NEIGHBOURS].time if row >= NEIGHBOURS else REACH_S
        after = (cues[row + NEIGHBOURS].time if row + NEIGHBOURS < len(cues) else now) - click.time
        span = LEAST_SPAN_S + min(before, REACH_S) + min(after, REACH_S)
        stray = STRAY_PER_S * shape_density(STRAY_SHAPE)
        stray *= (1.0 if np.isnan(click.level) else ANY_LEVEL) * (1.0 if np.isnan(click.bearing) else ANY_BEARING)
        click.clutter, click.rate = stray + click.alike / span, (click.neighbours + 1) / span
