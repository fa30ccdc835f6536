"""Click group separation for clicks that were detected elsewhere, such as burst-mode recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from clickwatch.detect.spectrum import band_columns, spectra, tukey
from clickwatch.settings.detector import DetectorSettings
from clickwatch.settings.load import load_settings
from clickwatch.trains import highest_count, separate, whole_trains
from clickwatch.values.audio import HIGHEST_RATE, LOWEST_RATE
from clickwatch.values.clicks import CLICK, GROUP_CODES, GROUPS, HZ_PER_BIN, Clicks
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US

BURST_TAPER = 0.6  # Hamilton et al. use this for snippets shorter than the usual window
FEWEST_SAMPLES, BATCH = 8, 1024
LONGEST_SPAN_S = 1e9


@dataclass(frozen=True)
class Group:
    """One source's train."""

    clicks: np.ndarray  # indexes into the input, in time order
    ici_s: float
    buzzes_s: list[tuple[float, float]]
    machine: bool


@dataclass(frozen=True)
class Grouping:
    """What `group_clicks` found."""

    labels: np.ndarray  # each click's index in `groups`, or -1 for echoes and strays
    groups: list[Group]
    count: int  # the most animals clicking at the same time
    at_least: bool  # there may be more than can be told apart


def group_clicks(
    times_s: ArrayLike,
    waveforms: Sequence[ArrayLike] | np.ndarray,
    rate: int,
    *,
    bearings_deg: ArrayLike | None = None,
    group: str | None = None,
    band_hz: tuple[float, float] = (10_000, 160_000),
    config: str | Path | None = None,
    overrides: Sequence[str] = (),
) -> Grouping:
    """Sort another detector's clicks into one `Group` for each animal, count the animals, and return a `Grouping`.

    `times_s` are seconds from any origin, in any order. `waveforms` has a snippet for each, of any length and in any
    one unit, sampled at `rate`. Levels come from them as given, so filter out low-frequency noise first. `bearings_deg`
    is NaN where unknown. Spectra are compared within `band_hz`. `config` and `overrides` are the command line's
    `--config` and `--set`; for porpoises, give `overrides=["trains.use_spectrum=false"]`. Give `group` if you know
    whose clicks they are: brief and rough trains are then trusted.

    ```python
    import numpy as np
    from clickwatch import group_clicks

    rng = np.random.default_rng(0)
    t = np.arange(-75, 75) / 1e6  # 150 µs at 1 MHz
    times, snippets = [], []
    for interval, khz in ((0.05, 40), (0.08, 60)):
        times += list(np.cumsum(rng.normal(interval, interval / 50, 60)))
        click = np.exp(-((t / 20e-6) ** 2)) * np.cos(2000 * np.pi * khz * t)
        snippets += list(click + rng.normal(0, 0.01, (60, 150)))

    print(group_clicks(times, snippets, rate=1_000_000).count)  # 2
    ```
    """
    settings = load_settings(config, overrides)
    times = _numbers(times_s, "times_s")
    bearings = np.full(len(times), np.nan) if bearings_deg is None else _numbers(bearings_deg, "bearings_deg")
    for name, values in (("waveforms", waveforms), ("bearings_deg", bearings)):
        if len(values) != len(times):
            raise InputError(f"there are {len(times)} times but {len(values)} {name}")
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise InputError(f"rate is {rate} Hz; clickwatch needs {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    if not 0 <= band_hz[0] <= min(band_hz[1], rate / 2) - 2 * HZ_PER_BIN:
        raise InputError(f"band_hz {band_hz} should rise, and start under half the rate")
    if group is not None and group not in GROUPS:
        raise InputError(f"group is {group!r}; it should be one of {', '.join(GROUPS)}")
    if not len(times):
        return Grouping(np.empty(0, int), [], 0, False)
    if not np.isfinite(times).all() or np.ptp(times) > LONGEST_SPAN_S:
        raise InputError("times_s should be finite, and in seconds")

    order, origin_s = np.argsort(times, kind="stable"), np.floor(times.min())
    band_hz = band_hz[0], min(band_hz[1], rate / 2)
    batches = np.split(order, range(BATCH, len(order), BATCH))
    clicks = Clicks.join([_measure(waveforms, batch, rate, band_hz, settings.detector) for batch in batches])
    # Clicks are known by their times, so equal ones are moved a microsecond apart.
    times_us = np.rint((times[order] - origin_s) * SECOND_US).astype(np.int64) - np.arange(len(order))
    times_us = clicks.table["time_us"] = np.maximum.accumulate(times_us) + np.arange(len(order))
    clicks.table["bearing_deg"] = np.where(np.isfinite(bearings), bearings, np.nan)[order]
    clicks.table["excess_db"] -= clicks.table["excess_db"].min()  # the weakest click shows where the trigger was

    if group:
        clicks.table["group"] = GROUP_CODES[group]

    separated = separate(clicks, settings.trains, (lambda start_us, end_us: {group}) if group else None)
    labels = np.full(len(order), -1)
    groups: list[Group] = []
    for parts in whole_trains(separated):
        members = order[times_us.searchsorted(np.concatenate([part.clicks.time_us for part in parts]))]
        labels[members] = len(groups)
        buzzes = [
            (float(origin_s + start_us / SECOND_US), float(origin_s + end_us / SECOND_US))
            for part in parts
            for start_us, end_us in part.buzzes
        ]
        ici_s = float(np.median([part.ici_s for part in parts]))
        groups.append(Group(members, ici_s, buzzes, all(part.machine for part in parts)))
    return Grouping(labels, groups, *highest_count(separated))


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        numbers = np.asarray(values)
    except ValueError:
        numbers = np.empty(())
    if numbers.ndim != 1 or numbers.dtype.kind not in "iuf":
        raise InputError(f"{name} should be one row of numbers")
    return numbers.astype(float)


def _measure(
    waveforms: Sequence[ArrayLike] | np.ndarray,
    indexes: np.ndarray,
    rate: int,
    band_hz: tuple[float, float],
    detector: DetectorSettings,
) -> Clicks:
    """Clicks that lack their times."""
    length = min(round(detector.window_us * 1e-6 * rate), round(rate / HZ_PER_BIN))
    window = tukey(length, 1.0 if detector.window == "hann" else detector.taper)
    windowed = np.zeros((len(indexes), length), np.float32)
    heights, peaks, widths = np.empty((3, len(indexes)))
    for row, index in enumerate(indexes):
        wave = _numbers(waveforms[index], f"waveform {index}")
        if len(wave) < FEWEST_SAMPLES or not 0 < (height := wave.max() - wave.min()) < np.inf:
            raise InputError(f"waveform {index} should have {FEWEST_SAMPLES} or more finite samples, not all equal")
        wave = (wave - wave.mean()) / height
        size = np.abs(wave)
        peak = size.argmax()
        heights[row], peaks[row], widths[row] = height, size[peak], np.ptp(np.flatnonzero(size > size[peak] / 2))
        if len(wave) < length:
            windowed[row, : len(wave)] = wave * tukey(len(wave), BURST_TAPER)
        else:
            first = peak - length // 2
            cut = wave[max(first, 0) : first + length]
            windowed[row, max(-first, 0) :][: len(cut)] = cut
            windowed[row] *= window
    band = band_columns(*band_hz)
    spectrum = spectra(windowed, rate, band, np.zeros(band.stop))
    table = np.zeros(len(indexes), CLICK)
    table["level_db"], table["excess_db"] = 20 * np.log10(heights), 20 * np.log10(heights * peaks)
    table["bandwidth_hz"], table["duration_us"] = spectrum.bandwidth_hz, widths * 1e6 / rate
    table["low_hz"], table["high_hz"] = band_hz
    return Clicks(table, spectrum.steps, np.empty((len(indexes), 0), np.int8))
