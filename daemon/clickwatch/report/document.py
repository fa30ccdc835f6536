"""Putting the report together."""

from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np

from clickwatch.exports.logbook import logbook
from clickwatch.exports.selection import Selection
from clickwatch.exports.spans import gap_rows
from clickwatch.overview.ledger import Ledger
from clickwatch.overview.period import DAY_US, MOST_DAYS, Period, days_heard, period_of
from clickwatch.overview.portraits import portraits
from clickwatch.overview.results import Results
from clickwatch.plots.types import type_figure
from clickwatch.report import figures, tables
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import to_datetime

FIGURE_NODES = 200


def report(store: str | Path) -> str:
    """The text of an HTML file that needs no other."""
    results = Ledger(store).results()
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
        "named": lambda label: _name(results, label),
    }
    with matplotlib.rc_context(figures.STYLE):  # type: ignore[arg-type]
        findings = _findings(results) if len(results.slots) else {}
    return pages.get_template("report.html").render(results=results, runs=tables.runs(results), **findings)


def _findings(results: Results) -> dict[str, Any]:
    slots, everything = results.slots, Selection(results.reader)
    gaps = list(gap_rows(everything))
    ended = [gap for gap in gaps if gap["end_us"] is not None]
    heard = [portrait for portrait in portraits(results, FIGURE_NODES) if len(portrait.bins_us)]
    return {
        "first_us": results.span_us[0],
        "last_us": results.span_us[1],
        "misdated": results.misdated(*results.span_us),
        "total": {name: slots[name].sum() for name in ("effort_s", "masked_s", "click_count")},
        "with_type_s": slots["effort_s"][results.any_type].sum(),
        "noise_clicks": sum(finding.click_count for finding in results.by_label.get(NOISE, ())),
        "gaps": ended,
        "open_gap": gaps[-1] if len(gaps) > len(ended) else None,
        "gap_causes": tables.gaps_by_cause(ended),
        "periods": [_period_figures(results, period) for period in _periods(results)],
        "portraits": heard,
        "type_figures": {each.label: figures.embedded(type_figure(each.nodes, "")) for each in heard if each.nodes},
        "encounters": [results.with_types(encounter) for encounter in results.encounters],
        "tracks": [each for each in results.reader.events("track") if each["final"] and each["distance_m"] is not None],
        "log": logbook(everything),
        "bins_by_animals": tables.bins_by_animals(results),
        "levels": {name: tables.level_percentiles(results, name) for name in ("noise_db", "threshold_db")},
        "relabelled": "relabel" in results.reader.topics(),
    }


def _periods(results: Results) -> list[Period]:
    """A year or less each, from audio to audio, so that an unset clock does not draw fifty empty years."""
    periods, days = [], days_heard(results)
    while len(days):
        within, days = np.split(days, [days.searchsorted(days[0] + MOST_DAYS * DAY_US)])
        periods.append(period_of(results, int(within[0]), int(within[-1] - within[0]) // DAY_US + 1))
    return periods


def _period_figures(results: Results, period: Period) -> dict[str, Any]:
    return {
        "start_us": period.start_us,
        "last_us": period.end_us - 1,
        "calendar": figures.embedded(figures.calendar(results, period)),
        "presence": {
            label: figures.embedded(figures.presence(period, each)) for label, each in period.present_s.items()
        },
        "noise": figures.embedded(figures.noise(period, results.level_reference)),
    }


def _name(results: Results, label: str) -> str:
    naming = results.naming(label)
    given = naming["name"] or naming["species"]
    return "Unknown type" if label == UNKNOWN else f"{given} ({label})" if given else f"Type {label}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 5_400 else f"{seconds / 3_600:,.1f} h"
