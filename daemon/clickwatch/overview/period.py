"""Effort, presence and noise hour by hour, over whole UTC days."""

from dataclasses import dataclass

import numpy as np

from clickwatch.overview.results import Results
from clickwatch.values.time import SECOND_US, floor_to

HOUR_US = 3_600 * SECOND_US
DAY_US = 24 * HOUR_US
MOST_DAYS = 366


@dataclass(frozen=True)
class Period:
    """Each array is shaped (days, 24). A type is present for all the time heard in a bin that holds it."""

    start_us: int
    days: int
    effort_s: np.ndarray
    masked_s: np.ndarray
    any_type_s: np.ndarray
    present_s: dict[str, np.ndarray]  # only the types heard in the period
    noise_db: np.ndarray  # the mean of the hour's bins; NaN with none
    threshold_db: np.ndarray

    @property
    def end_us(self) -> int:
        return self.start_us + self.days * DAY_US


def days_heard(results: Results) -> np.ndarray:
    """The start of each day that has audio."""
    return np.unique(results.slots["start_us"] // DAY_US) * DAY_US


def period_of(results: Results, start_us: int, days: int) -> Period:
    start_us = floor_to(start_us, DAY_US)
    rows = results.rows(start_us, start_us + days * DAY_US)
    slots = results.slots[rows]
    hours = (slots["start_us"] - start_us) // HOUR_US

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(hours, values, 24 * days).reshape(days, 24)

    def mean(values: np.ndarray) -> np.ndarray:
        counts = total(np.isfinite(values))
        return total(np.nan_to_num(values)) / np.where(counts, counts, np.nan)

    present = {label: held[rows] for label, held in results.presence.items() if held[rows].any()}
    return Period(
        start_us,
        days,
        effort_s=total(slots["effort_s"]),
        masked_s=total(slots["masked_s"]),
        any_type_s=total(slots["effort_s"] * results.any_type[rows]),
        present_s={label: total(slots["effort_s"] * held) for label, held in present.items()},
        noise_db=mean(slots["noise_db"]),
        threshold_db=mean(slots["threshold_db"]),
    )


def fitting_period(results: Results) -> tuple[int, int]:
    """The start and length in days of the latest year or less that begins and ends with audio."""
    days = days_heard(results)
    first = days[days > days[-1] - MOST_DAYS * DAY_US][0]
    return int(first), int(days[-1] - first) // DAY_US + 1
