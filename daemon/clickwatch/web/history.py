"""The History view's answers: a period, and a day of it."""

from typing import Any

import numpy as np

from clickwatch.overview.period import DAY_US, MOST_DAYS, days_heard, fitting_period, period_of
from clickwatch.overview.results import Results
from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US

LISTED = 200  # the latest encounters of a period
FINE_TRACK_DAYS, TRACK_POINTS = 2, 6_000


def plain(values: np.ndarray, decimals: int = 0) -> list[Any]:
    """A flat list for JSON, with null for NaN."""
    rounded = values.ravel().astype(float).round(decimals)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()


def history(results: Results, start_us: int | None = None, days: int = MOST_DAYS) -> dict[str, Any] | None:
    """Without a start, the latest audio. None if no bin has closed yet."""
    if not 1 <= days <= MOST_DAYS:
        raise InputError(f"a period is 1 to {MOST_DAYS} days")
    if not len(results.slots):
        return None
    if start_us is None:
        first_us, fitting = fitting_period(results)
        days = min(days, fitting)
        start_us = first_us + (fitting - days) * DAY_US
    period = period_of(results, start_us, days)
    heard, (first_us, last_us) = days_heard(results), results.span_us
    encounters = [
        each
        for each in results.encounters
        if each["start_us"] < period.end_us and (each["end_us"] or period.end_us) >= period.start_us
    ]
    return {
        "start_us": period.start_us,
        "days": days,
        "first_us": first_us,
        "last_us": last_us,
        "open_gap": results.open_gap,
        "misdated": results.misdated(period.start_us, period.end_us),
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
        "level_reference": results.level_reference,
        "click_count": int(results.slots["click_count"][results.rows(period.start_us, period.end_us)].sum()),
        "encounter_count": len(encounters),
        "encounters": [results.with_types(each) for each in encounters[::-1][:LISTED]],
        "voyage": _voyage(results, period.start_us, period.end_us),
    }


def day(results: Results, start_us: int) -> list[dict[str, Any]]:
    return [
        {name: int(slot[name]) for name in ("start_us", "click_count")}
        | {name: float(slot[name]) for name in ("effort_s", "masked_s")}
        | {"labels": results.heard_between(slot["start_us"], slot["start_us"] + 1)}
        for slot in results.slots[results.rows(start_us, start_us + DAY_US)]
    ]


def _voyage(results: Results, start_us: int, end_us: int) -> dict[str, Any] | None:
    """The ship's path and where types were heard, or None if it did not move."""
    rows = results.rows(start_us, end_us)
    slots = results.slots[rows]
    path = np.column_stack([slots["start_us"], slots["latitude"], slots["longitude"]])
    groups = []
    if end_us - start_us <= FINE_TRACK_DAYS * DAY_US:
        events = list(results.reader.events(("position", "track"), start_us=start_us, end_us=end_us))
        fixes = [(each["time_us"], each["latitude"], each["longitude"]) for each in events if "time_us" in each]
        path = np.array(sorted(fixes, key=lambda fix: fix[0]), float) if fixes else path
        groups = [each for each in events if each.get("final") and each["distance_m"] is not None]
    if len(np.unique(path[np.isfinite(path[:, 1]), 1:], axis=0)) < 2:
        return None
    broken = np.flatnonzero(np.diff(path[:, 0]) > BIN_US) + 1
    path = np.insert(path, broken, np.nan, axis=0)
    path = path[(np.arange(len(path)) % (len(path) // TRACK_POINTS + 1) == 0) | np.isnan(path[:, 1])]
    placed = np.isfinite(slots["latitude"])
    return {
        "path": _places(path[:, 1], path[:, 2]),
        "types": [
            {"label": label, "start_us": held["start_us"].tolist(), **_places(held["latitude"], held["longitude"])}
            for label, present in results.presence.items()
            if len(held := slots[present[rows] & placed])
        ],
        "groups": [{name: each[name] for name in ("label", "port", "starboard")} for each in groups],
    }


def _places(latitudes: np.ndarray, longitudes: np.ndarray) -> dict[str, list[Any]]:
    return {"latitudes": plain(latitudes, 5), "longitudes": plain(longitudes, 5)}
