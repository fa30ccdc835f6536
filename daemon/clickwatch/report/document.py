"""Putting the report together."""

import hashlib
from collections import Counter
from typing import Any

import jinja2
import matplotlib
import numpy as np

from clickwatch.plots.types import types_figure
from clickwatch.report import figures
from clickwatch.results.alarms import alarm_record
from clickwatch.results.bins import bin_rows
from clickwatch.results.doubts import damage_notes
from clickwatch.results.error_rates import check_rows, rate_rows
from clickwatch.results.hearing import LEAST_AUDIBLE_S
from clickwatch.results.schedule import DUTY_CYCLE
from clickwatch.results.selection import Row
from clickwatch.results.stations import Stores, open_stores, select
from clickwatch.results.summary import LEVELS, Summary, summary_of
from clickwatch.results.survey import logbook, track_rows
from clickwatch.results.totals import MOST_DAYS, DailyTotals, Period, days_heard, type_totals
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import DAY_US, to_datetime

FIGURE_NODES = 200
GROUP_NAMES = {"dolphin": "Dolphins", "nbhf": "Porpoises and Kogia", "beaked": "Beaked whales", "sperm": "Sperm whales"}
UNREPORTED = ("network.", "alarm.command")  # these say nothing of the results, and may name keys


def report(stores: Stores, start_us: int | None = None, end_us: int | None = None) -> str:
    """The text of an HTML file that needs no other, with a part for each station."""
    with matplotlib.rc_context(figures.STYLE):  # type: ignore[arg-type]
        stations = [_station(summary_of(each)) for each in select(open_stores(stores), start_us, end_us)]
    return _pages().get_template("page.html").render(stations=stations)


def _pages() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("clickwatch.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "day": lambda time_us: f"{to_datetime(time_us):%Y-%m-%d}",
        "moment": lambda time_us: f"{to_datetime(time_us):%Y-%m-%d %H:%M:%S}",
        "number": "{:,.0f}".format,
        "percent": lambda share: f"{100 * share:.1f} %",
        "duration": _duration,
        "group": GROUP_NAMES.get,
    }
    return pages


def _station(summary: Summary) -> dict[str, Any]:
    pages, findings = _pages(), _findings(summary) if len(summary.bins) else {}
    pages.filters["named"] = lambda label: _name(summary, label)
    part = pages.get_template("report.html").render(
        summary=summary, whole=summary.whole, runs=_runs(summary), alarms=alarm_record(summary.whole), **findings
    )
    return {"name": summary.whole.station, "part": part, "daily": findings.get("daily")}


def _findings(summary: Summary) -> dict[str, Any]:
    bins = summary.bins
    heard = [each for each in type_totals(summary, FIGURE_NODES) if len(each.bins_us)]
    daily, whole, lost_s = DailyTotals(summary.whole), summary.whole, Counter[str]()
    # A gap that only leads up to the range, or on from it, is no part of it.
    within = [gap for gap in summary.gaps if whole.start_us <= gap["start_us"] and gap["end_us"] <= whole.end_us]
    gaps = [gap for gap in within if gap["cause"] != DUTY_CYCLE]
    pauses = [gap for gap in within if gap["cause"] == DUTY_CYCLE]
    for gap in gaps:
        lost_s[gap["cause"]] += gap["lost_s"]
    return {
        "daily": daily,
        "least_audible_s": LEAST_AUDIBLE_S,
        "gaps": gaps,
        "pauses": pauses,
        "damage": damage_notes(whole),
        "rates": rate_rows(whole),
        "checks": check_rows(whole),
        "total": {name: bins[name].sum() for name in ("effort_s", "masked_s", "click_count")},
        "noise_clicks": sum(each.click_count or 0 for each in summary.by_label.get(NOISE, ())),
        "lost_s": lost_s.most_common(),
        "periods": [_period_figures(summary, daily, pauses, period) for period in _periods(summary)],
        "types": heard,
        "type_figures": {one.label: figures.embedded(types_figure({"": one.nodes})) for one in heard if one.nodes},
        "tracks": list(track_rows(summary.whole, located=True)),
        "log": logbook(summary.whole),
        "bins_by_animals": sorted(Counter(row["max_animals"] for row in bin_rows(summary.whole)).items()),
        "levels": {name: np.nanpercentile(bins[name], (5, 50, 95)) for name in LEVELS},
    }


def _runs(summary: Summary) -> list[dict[str, Any]]:
    """Each run with its library, and its settings: all for the first, and then those that changed."""
    described: list[dict[str, Any]] = []
    before: dict[str, Any] = {}
    for run, library in summary.whole.libraries.runs:
        settings = {name: value for name, value in _flat(run.settings).items() if not name.startswith(UNREPORTED)}
        changed = {name: value for name, value in settings.items() if name not in before or before[name] != value}
        sha256 = hashlib.sha256(run.library or b"").hexdigest()
        described.append({"run": run, "settings": changed, "library": library, "sha256": sha256})
        before = settings
    return described


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _periods(summary: Summary) -> list[Period]:
    """A year or less each, from audio to audio, so that an unset clock does not draw fifty empty years."""
    periods, days = [], days_heard(summary)
    while len(days):
        within, days = np.split(days, [days.searchsorted(days[0] + MOST_DAYS * DAY_US)])
        periods.append(Period(summary, int(within[0]), int(within[-1] - within[0]) // DAY_US + 1))
    return periods


def _period_figures(summary: Summary, daily: DailyTotals, pauses: list[Row], period: Period) -> dict[str, Any]:
    return {
        "start_us": period.start_us,
        "last_us": period.end_us - 1,
        "calendar": figures.embedded(figures.calendar(daily, period, pauses)),
        "groups": {
            each.subject.names["group"]: figures.embedded(figures.positive_minutes(period, each))
            for each in daily.groups
            if each.days_present
        },
        "presence": {
            label: figures.embedded(figures.presence(period, each)) for label, each in period.present_s.items()
        },
        "noise": figures.embedded(figures.noise(period, summary.level_reference)),
    }


def _name(summary: Summary, label: str) -> str:
    naming = summary.whole.naming(label)
    given = ", ".join(filter(None, dict.fromkeys((naming["name"], naming["species"]))))
    return {UNKNOWN: "Unknown type", NOISE: "Noise"}.get(label) or (f"{given} ({label})" if given else f"Type {label}")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 5_400 else f"{seconds / 3_600:,.1f} h"
