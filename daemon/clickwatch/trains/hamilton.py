"""Click group separation as published by Hamilton, Starkhammar, Gazda and Connor (2021), made incremental."""

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains.stream import COUNT_US, DELAY_US, NO_TRAIN, AnimalCount, Sorting
from clickwatch.values.clicks import HZ_PER_BIN, Clicks
from clickwatch.values.jit import kernel, summing_kernel
from clickwatch.values.time import SECOND_US

LONGEST_GAP_US = 2 * SECOND_US  # the paper's clips end; on a stream, a group ends with this much silence


def amplitude_tolerance(trigger_v: float) -> float:
    """Most that two peak-to-peak amplitudes may differ, in volts: the paper's fitted curve."""
    return 72.2 * trigger_v**2 + 1.2 * trigger_v + 0.12


@summing_kernel
def spectral_match(u: np.ndarray, v: np.ndarray) -> float:
    """The paper's C, for two relative amplitude spectra."""
    uv = uu = vv = 0.0
    for k in range(len(u)):
        uv += u[k] * v[k]
        uu += u[k] * u[k]
        vv += v[k] * v[k]
    return uv / max(uu, vv, 1e-30)  # never 0 / 0


@kernel
def _join_groups(
    times: np.ndarray,
    volts: np.ndarray,
    faint: np.ndarray,
    spectra: np.ndarray,
    groups: np.ndarray,
    intervals: np.ndarray,
    first: int,
    look_back: int,
    least_match: float,
    tolerance_v: float,
    change_us: float,
) -> None:
    """Put each click in the group of the latest one that passes the tests of amplitude, interval and spectrum."""
    for click in range(first, len(times)):
        groups[click], intervals[click] = times[click], 0
        for earlier in range(click - 1, max(click - look_back, 0) - 1, -1):
            if times[click] - times[earlier] > LONGEST_GAP_US:
                break
            if abs(volts[click] - volts[earlier]) > tolerance_v:
                continue
            last = click - 1
            while groups[last] != groups[earlier]:
                last -= 1
            interval = times[click] - times[last]
            if intervals[last] and not faint[click] and abs(interval - intervals[last]) > change_us:
                continue
            if spectral_match(spectra[click], spectra[earlier]) >= least_match:
                groups[click], intervals[click] = groups[earlier], interval
                break


class Pass:
    """One pass of the three tests over a stream of clicks."""

    def __init__(self, settings: TrainSettings) -> None:
        self._settings = settings
        self._recent = Clicks.empty()
        self._groups = self._intervals = np.empty(0, np.int64)

    def group(self, clicks: Clicks) -> np.ndarray:
        if not len(clicks):
            return np.empty(0, np.int64)
        settings, paper = self._settings, self._settings.hamilton
        known, recent = len(self._recent), Clicks.join([self._recent, clicks])
        groups, intervals = (np.pad(column, (0, len(clicks))) for column in (self._groups, self._intervals))
        trigger_v, excess_db = 10 ** (paper.trigger_dbv / 20), recent.table["excess_db"].astype(float)
        _join_groups(
            recent.time_us.copy(),
            2 * trigger_v * 10 ** (excess_db / 20),
            excess_db <= paper.near_trigger_db,
            _amplitude_spectra(recent),
            groups,
            intervals,
            known,
            paper.look_back,
            paper.spectral_match if settings.use_spectrum else 0.0,
            amplitude_tolerance(trigger_v) if settings.use_level else np.inf,
            paper.interval_change_s * SECOND_US if settings.use_interval else np.inf,
        )
        kept = slice(-paper.look_back, None)
        self._recent, self._groups, self._intervals = recent[kept], groups[kept], intervals[kept]
        return groups[known:]

    def open_groups(self, now_us: int) -> set[int]:
        return set(self._groups[self._recent.time_us >= now_us - LONGEST_GAP_US].tolist())


def _amplitude_spectra(clicks: Clicks) -> np.ndarray:
    hz = np.arange(clicks.spectra.shape[1]) * HZ_PER_BIN
    in_band = (hz >= clicks.table["low_hz"][:, None]) & (hz <= clicks.table["high_hz"][:, None])
    return 10 ** (clicks.relative_spectra_db() / 20) * in_band


class Hamilton:
    """Group; two seconds later drop the clicks of groups under the removal limit; group the rest again."""

    def __init__(self, settings: TrainSettings) -> None:
        self._settings = settings
        self._first, self._second = Pass(settings), Pass(settings)
        self._waiting = Clicks.empty()
        self._times = self._first_groups = self._groups = np.empty(0, np.int64)

    def sort(self, clicks: Clicks, until_us: int) -> list[Sorting]:
        return self._sort(clicks, until_us, until_us - DELAY_US)

    def finish(self, clicks: Clicks, until_us: int) -> list[Sorting]:
        return self._sort(clicks, until_us, until_us + DELAY_US)

    def _sort(self, clicks: Clicks, until_us: int, due_us: int) -> list[Sorting]:
        old = self._times.searchsorted(until_us - COUNT_US - 2 * DELAY_US)
        self._times = np.concatenate([self._times[old:], clicks.time_us])
        self._first_groups = np.concatenate([self._first_groups[old:], self._first.group(clicks)])
        self._groups = np.concatenate([self._groups[old:], np.full(len(clicks), NO_TRAIN)])
        waiting = Clicks.join([self._waiting, clicks])
        due = int(waiting.time_us.searchsorted(due_us))
        if due:
            _, group_of, sizes = np.unique(self._first_groups, return_inverse=True, return_counts=True)
            large = 100 * sizes >= self._settings.hamilton.lprl_percent * len(self._times)
            kept = np.flatnonzero(large[group_of[-len(waiting) :][:due]])
            self._groups[kept - len(waiting)] = self._second.group(waiting[kept])
        self._waiting = waiting[due:]
        growing = frozenset(self._second.open_groups(due_us))
        return [Sorting(np.arange(-len(self._groups), 0), self._groups, np.zeros_like(self._groups), growing)]

    def count(self, start_us: int, ignored: list[int]) -> list[AnimalCount]:
        """The number of groups, which the paper offers as an upper bound."""
        groups = self._groups
        present = groups[(self._times >= start_us) & (self._times < start_us + COUNT_US) & (groups != NO_TRAIN)]
        _, sizes = np.unique(groups[np.isin(groups, np.setdiff1d(present, ignored))], return_counts=True)
        count = int(np.sum(sizes >= self._settings.min_clicks))
        return [AnimalCount(count, min(count, 1), count)]
