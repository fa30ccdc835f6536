"""Putting the report together."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np

from clickwatch.plots.types import types_figure
from clickwatch.report import figures
from clickwatch.results.bins import bin_rows
from clickwatch.results.summary import LEVELS, Summary, SummaryCache
from clickwatch.results.survey import logbook, track_rows
from clickwatch.results.totals import DAY_US, MOST_DAYS, Period, days_heard, type_totals
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import to_datetime

FIGURE_NODES = 200
UNREPORTED = ("network",)  # says nothing of the results, and names key files


def report(store: str | Path) -> str:
    """The text of an HTML file that needs no other."""
    summary = SummaryCache(store).summary()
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
        "named": lambda label: _name(summary, label),
    }
    with matplotlib.rc_context(figures.STYLE):  # type: ignore[arg-type]
        findings = _findings(summary) if len(summary.bins) else {}
    return pages.get_template("report.html").render(
        summary=summary, whole=summary.whole, runs=_runs(summary), **findings
    )


def _findings(summary: Summary) -> dict[str, Any]:
    bins = summary.bins
    heard = [each for each in type_totals(summary, FIGURE_NODES) if len(each.bins_us)]
    lost_s = Counter[str]()
    for gap in summary.gaps:
        lost_s[gap["cause"]] += gap["duration_s"]
    return {
        "total": {name: bins[name].sum() for name in ("effort_s", "masked_s", "click_count")},
        "with_type_s": bins["effort_s"][summary.any_type].sum(),
        "noise_clicks": sum(each.click_count or 0 for each in summary.by_label.get(NOISE, ())),
        "lost_s": lost_s.most_common(),
        "periods": [_period_figures(summary, period) for period in _periods(summary)],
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
        settings = _flat({name: value for name, value in run.settings.items() if name not in UNREPORTED})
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


def _period_figures(summary: Summary, period: Period) -> dict[str, Any]:
    return {
        "start_us": period.start_us,
        "last_us": period.end_us - 1,
        "calendar": figures.embedded(figures.calendar(summary, period)),
        "presence": {
            label: figures.embedded(figures.presence(period, each)) for label, each in period.present_s.items()
        },
        "noise": figures.embedded(figures.noise(period, summary.level_reference)),
    }


def _name(summary: Summary, label: str) -> str:
    naming = summary.whole.naming(label)
    given = naming["name"] or naming["species"]
    return {UNKNOWN: "Unknown type", NOISE: "Noise"}.get(label) or (f"{given} ({label})" if given else f"Type {label}")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 5_400 else f"{seconds / 3_600:,.1f} h"
