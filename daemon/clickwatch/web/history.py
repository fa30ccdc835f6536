"""The History view's answers: a period, and a day of it."""

from typing import Any

import numpy as np

from clickwatch.results.bin_states import bin_states, is_of
from clickwatch.results.doubts import damage_notes
from clickwatch.results.summary import Summary
from clickwatch.results.survey import log_entries, track_rows
from clickwatch.results.totals import DAY_US, MOST_DAYS, Period, days_heard
from clickwatch.values.clicks import GROUPS
from clickwatch.values.errors import InputError
from clickwatch.values.events import UNKNOWN
from clickwatch.values.time import BIN_US
from clickwatch.web.answers import Group, Time, plain

LISTED = 200  # the latest encounters of a period
STATES = ("present_s", "possible_s", "other_s", "masked_s")
FINE_TRACK_DAYS, TRACK_POINTS = 2, 6_000


def history(
    summary: Summary,
    start_us: Time | None = None,
    days: int = MOST_DAYS,
    label: str | None = None,
    group: Group | None = None,
) -> dict[str, Any] | None:
    """Of one type, one group or all animals. Without a start, the latest audio. None if no bin has closed yet."""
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
    encounters = [each for each in encounters if is_of(summary, each, label, group)]
    states = bin_states(summary, label, group)
    types = {} if label or group else period.present_s
    return {
        "start_us": period.start_us,
        "days": days,
        "first_us": first_us,
        "last_us": last_us,
        "open_gap": summary.open_gap,
        "damage": damage_notes(within),
        "misdated": summary.misdated(period.start_us, period.end_us),
        "day_before_us": next(iter(heard[heard < period.start_us][::-1].tolist()), None),
        "day_after_us": next(iter(heard[heard >= period.end_us].tolist()), None),
        "effort_s": plain(period.effort_s, 1),
        **{name: plain(period.total(getattr(states, name)[period.rows]), 1) for name in STATES},
        "types": [
            {"label": name, "hours": np.flatnonzero(seconds).tolist(), "seconds": plain(seconds[seconds > 0], 1)}
            for name, seconds in types.items()
        ],
        "labels": list(summary.presence),
        "groups": _groups(summary, period),
        "noise_db": plain(period.noise_db, 1),
        "threshold_db": plain(period.threshold_db, 1),
        "level_reference": summary.level_reference,
        "click_count": int(states.click_count[period.rows].sum()),
        "encounter_count": len(encounters),
        "encounters": encounters[::-1][:LISTED],
        "voyage": _voyage(summary, period, states.present_s > 0, label, group),
    }


def _groups(summary: Summary, period: Period) -> list[dict[str, Any]]:
    """None for a store of format 1, in which nothing listened for groups."""
    minutes, rows = summary.minutes, period.rows
    if not (minutes.audible_s.any() or minutes.present.any()):
        return []
    return [
        {"group": group, "heard": bool(minutes.present[:, at].any()), "minutes": int(minutes.present[rows, at].sum())}
        | {"audible_s": float(minutes.audible_s[rows, at].sum(dtype=float))}
        for at, group in enumerate(GROUPS)
    ]


def day(summary: Summary, start_us: Time, label: str | None = None, group: Group | None = None) -> list[dict[str, Any]]:
    rows, states = summary.rows(start_us, start_us + DAY_US), bin_states(summary, label, group)
    checks = summary.whole.labels.checks
    checked = {key[0] - key[0] % BIN_US for key in [*checks.clusters, *checks.minutes]}
    return [
        {name: row[name].item() for name in ("start_us", "click_count", "effort_s")}
        | {name: float(getattr(states, name)[at]) for name in STATES}
        | {"labels": [name for name, present in summary.presence.items() if present[at]]}
        | {"groups": [name for name, minutes in zip(GROUPS, summary.minutes.present[at], strict=True) if minutes.any()]}
        | {"checked": row["start_us"] in checked}
        for at, row in enumerate(summary.bins[rows], rows.start)
    ]


def _voyage(
    summary: Summary, period: Period, present: np.ndarray, label: str | None, group: str | None
) -> dict[str, Any] | None:
    """The ship's path, where animals were heard, and the log. None if the ship did not move."""
    bins, within = period.bins, summary.whole.between(period.start_us, period.end_us)
    fine = period.days <= FINE_TRACK_DAYS
    fixes = (
        [(each["time_us"], each["latitude"], each["longitude"]) for each in within.events("position")] if fine else []
    )
    path = np.array(fixes, float) if fixes else np.column_stack([bins["start_us"], bins["latitude"], bins["longitude"]])
    if len(np.unique(path[np.isfinite(path[:, 1]), 1:], axis=0)) < 2:
        return None
    entries = log_entries(summary.whole)
    logged = _placed([each for each in entries if within.overlaps(each["time_us"], each["time_us"])], path)
    broken = np.flatnonzero(np.diff(path[:, 0]) > BIN_US) + 1
    path = np.insert(path, broken, np.nan, axis=0)
    path = path[(np.arange(len(path)) % (len(path) // TRACK_POINTS + 1) == 0) | np.isnan(path[:, 1])]
    marks = [each for each in entries if each["topic"] == "effort"]
    off = np.array([False, *(not each["on"] for each in marks)])
    marks_before = np.searchsorted([each["time_us"] for each in marks], path[:, 0], "right")
    tracks = track_rows(within, located=True) if fine else ()
    placed, layers = np.isfinite(bins["latitude"]), {label: present} if label or group else summary.presence
    return {
        "path": _places(path[:, 1], path[:, 2]) | {"off_effort": off[marks_before].tolist()},
        "types": [
            {"label": name, "start_us": held["start_us"].tolist(), **_places(held["latitude"], held["longitude"])}
            for name, holds in layers.items()
            if len(held := bins[holds[period.rows] & placed])
        ],
        "groups": [
            {name: each[name] for name in ("label", "port", "starboard", "abeam_us", "distance_m")}
            for each in tracks
            if is_of(summary, {"types": [each["label"] or UNKNOWN]}, label, group)
        ],
        "log": logged,
    }


def _placed(entries: list[dict[str, Any]], path: np.ndarray) -> list[dict[str, Any]]:
    """Each at the path's nearest time, if that is within five minutes."""
    path, placed = path[np.isfinite(path[:, 1])], []
    for entry in entries:
        time_us, latitude, longitude = path[np.abs(path[:, 0] - entry["time_us"]).argmin()].tolist()
        if abs(time_us - entry["time_us"]) <= BIN_US:
            placed.append(entry | {"latitude": latitude, "longitude": longitude})
    return placed


def _places(latitudes: np.ndarray, longitudes: np.ndarray) -> dict[str, list[Any]]:
    return {"latitudes": plain(latitudes, 5), "longitudes": plain(longitudes, 5)}
