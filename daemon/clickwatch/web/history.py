"""The History view's answers: a period, and a day of it."""

from typing import Any

import numpy as np

from clickwatch.results.summary import Summary
from clickwatch.results.survey import track_rows
from clickwatch.results.totals import DAY_US, MOST_DAYS, Period, days_heard
from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US

LISTED = 200  # the latest encounters of a period
FINE_TRACK_DAYS, TRACK_POINTS = 2, 6_000


def plain(values: np.ndarray, decimals: int = 0) -> list[Any]:
    """A flat list for JSON, with null for NaN."""
    rounded = values.ravel().astype(float).round(decimals)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()


def history(summary: Summary, start_us: int | None = None, days: int = MOST_DAYS) -> dict[str, Any] | None:
    """Without a start, the latest audio. None if no bin has closed yet."""
    if not 1 <= days <= MOST_DAYS:
        raise InputError(f"a period is 1 to {MOST_DAYS} days")
    if not len(summary.bins):
        return None
    heard, (first_us, last_us) = days_heard(summary), summary.span_us
    if start_us is None:  # from audio to audio, so that one bin from an unset clock does not stretch the period
        days = min(days, int(heard[-1] - heard[heard > heard[-1] - MOST_DAYS * DAY_US][0]) // DAY_US + 1)
        start_us = int(heard[-1]) - (days - 1) * DAY_US
    period = Period(summary, start_us, days)
    within = summary.whole.between(period.start_us, period.end_us)
    encounters = [each for each in summary.encounters if within.overlaps(each["start_us"], each["end_us"])]
    return {
        "start_us": period.start_us,
        "days": days,
        "first_us": first_us,
        "last_us": last_us,
        "open_gap": summary.open_gap,
        "misdated": summary.misdated(period.start_us, period.end_us),
        "day_before_us": next(iter(heard[heard < period.start_us][::-1].tolist()), None),
        "day_after_us": next(iter(heard[heard >= period.end_us].tolist()), None),
        "effort_s": plain(period.effort_s, 1),
        "masked_s": plain(period.masked_s, 1),
        "any_type_s": plain(period.any_type_s, 1),
        "types": [
            {"label": label, "hours": np.flatnonzero(seconds).tolist(), "seconds": plain(seconds[seconds > 0], 1)}
            for label, seconds in period.present_s.items()
        ],
        "noise_db": plain(period.noise_db, 1),
        "threshold_db": plain(period.threshold_db, 1),
        "level_reference": summary.level_reference,
        "click_count": int(period.bins["click_count"].sum()),
        "encounter_count": len(encounters),
        "encounters": encounters[::-1][:LISTED],
        "voyage": _voyage(summary, period),
    }


def day(summary: Summary, start_us: int) -> list[dict[str, Any]]:
    rows = summary.rows(start_us, start_us + DAY_US)
    return [
        {name: row[name].item() for name in ("start_us", "click_count", "effort_s", "masked_s")}
        | {"labels": [label for label, present in summary.presence.items() if present[at]]}
        for at, row in enumerate(summary.bins[rows], rows.start)
    ]


def _voyage(summary: Summary, period: Period) -> dict[str, Any] | None:
    """The ship's path and where types were heard, or None if it did not move."""
    bins, within = period.bins, summary.whole.between(period.start_us, period.end_us)
    fine = period.days <= FINE_TRACK_DAYS
    fixes = (
        [(each["time_us"], each["latitude"], each["longitude"]) for each in within.events("position")] if fine else []
    )
    path = np.array(fixes, float) if fixes else np.column_stack([bins["start_us"], bins["latitude"], bins["longitude"]])
    if len(np.unique(path[np.isfinite(path[:, 1]), 1:], axis=0)) < 2:
        return None
    broken = np.flatnonzero(np.diff(path[:, 0]) > BIN_US) + 1
    path = np.insert(path, broken, np.nan, axis=0)
    path = path[(np.arange(len(path)) % (len(path) // TRACK_POINTS + 1) == 0) | np.isnan(path[:, 1])]
    groups = track_rows(within, located=True) if fine else ()
    placed = np.isfinite(bins["latitude"])
    return {
        "path": _places(path[:, 1], path[:, 2]),
        "types": [
            {"label": label, "start_us": held["start_us"].tolist(), **_places(held["latitude"], held["longitude"])}
            for label, present in summary.presence.items()
            if len(held := bins[present[period.rows] & placed])
        ],
        "groups": [{name: each[name] for name in ("label", "port", "starboard")} for each in groups],
    }


def _places(latitudes: np.ndarray, longitudes: np.ndarray) -> dict[str, list[Any]]:
    return {"latitudes": plain(latitudes, 5), "longitudes": plain(longitudes, 5)}
