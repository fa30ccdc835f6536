"""The report's figures of a period."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from clickwatch.results import presence as statuses
from clickwatch.results.selection import Row
from clickwatch.results.totals import DailyTotals, Period, SubjectTotals
from clickwatch.values.time import BIN_US, DAY_US, SECOND_US

WIDTH_IN, DPI = 10, 150
PRESENT, POSSIBLE, SILENT, MASKED, SOFT = "#0072b2", "#e69f00", "#cfdbe4", "#4d565e", "#566673"
STATUS_COLOURS = {statuses.PRESENT: PRESENT, statuses.POSSIBLE: POSSIBLE, statuses.ABSENT: SILENT}
STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b4bec6",
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "timezone": "UTC",
    "hatch.linewidth": 0.5,
}
HATCHED: dict[str, Any] = {"facecolor": "white", "edgecolor": "#b4bec6", "hatch": "////", "linewidth": 0}
FEW_DAYS = 7
HOUR_TICKS = range(0, 25, 6)


def embedded(figure: Figure) -> str:
    """A data URL."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=DPI)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _edges(period: Period, per_day: int = 1) -> np.ndarray:
    """In matplotlib's days since 1970."""
    return period.start_us // DAY_US + np.arange(period.days * per_day + 1) / per_day


def _each_day(period: Period) -> tuple[np.ndarray, list[str]]:
    starts = _edges(period)[:-1]
    return starts + 0.5, [f"{day:%d %b}" for day in dates.num2date(starts)]


def _date_axis(axes: Axes, period: Period) -> None:
    axes.set_xlim(*_edges(period)[[0, -1]])
    locator = dates.AutoDateLocator(minticks=min(4, period.days + 1), maxticks=9)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))


def calendar(totals: DailyTotals, period: Period, pauses: list[Row]) -> Figure:
    """A cell for each five minutes, paler if only part of it was heard. A planned pause repeats the cell before it."""
    bins = period.bins
    shown = [STATUS_COLOURS.get(totals.bin_statuses[start_us], MASKED) for start_us in bins["start_us"].tolist()]
    used, places = np.unique(shown, return_inverse=True)
    colours = np.array([to_rgb(colour) for colour in used])[places]
    opacity = 0.4 + 0.6 * np.minimum(1, bins["effort_s"] * SECOND_US / BIN_US)
    image = np.zeros((period.days, DAY_US // BIN_US, 4))
    cells = image.reshape(-1, 4)
    cells[(bins["start_us"] - period.start_us) // BIN_US] = np.column_stack([colours, opacity])
    for pause in (each for each in pauses if period.start_us < each["start_us"] < period.end_us):
        last, following = (
            (time_us - period.start_us) // BIN_US for time_us in (pause["start_us"] - 1, pause["end_us"])
        )
        cells[last + 1 : following] = cells[last]

    few = period.days <= FEW_DAYS
    figure = Figure((WIDTH_IN, 1.1 + 0.3 * period.days if few else 3.6), layout="constrained")
    axes = figure.subplots()
    axes.patch.set(**HATCHED)
    first, last = _edges(period)[[0, -1]]
    if few:
        axes.imshow(image, aspect="auto", interpolation="nearest", extent=(0, 24, last, first))
        axes.set_yticks(*_each_day(period))
        axes.set(xticks=HOUR_TICKS, xlabel="Hour, UTC")
    else:
        axes.imshow(image.swapaxes(0, 1), aspect="auto", interpolation="nearest", extent=(first, last, 24, 0))
        axes.set(yticks=HOUR_TICKS, ylabel="Hour, UTC")
        _date_axis(axes, period)
    states_named = {"Toothed whales": PRESENT, "Possibly": POSSIBLE, "None": SILENT, "Heard too poorly": MASKED}
    handles = [
        Patch(color=colour, label=name) for name, colour in states_named.items() if colour != POSSIBLE or colour in used
    ]
    figure.legend(handles=[*handles, Patch(label="Not listening", **HATCHED)], loc="outside upper left", ncols=5)
    return figure


def presence(period: Period, seconds: np.ndarray) -> Figure:
    """One type, by the time listened in the bins that hold it."""
    return _by_day_and_hour(period, seconds / 3600, period.effort_s / 3600, "Hours")


def positive_minutes(period: Period, totals: SubjectTotals) -> Figure:
    """One group, over the minutes in which it could have been heard."""
    starts_us, nothing = range(period.start_us, period.end_us, DAY_US), np.zeros((2, 24))
    positive, audible = np.stack([totals.hours.get(start_us, nothing) for start_us in starts_us], axis=1).astype(float)
    return _by_day_and_hour(period, positive, audible, "Minutes")


def _by_day_and_hour(period: Period, present: np.ndarray, effort: np.ndarray, unit: str) -> Figure:
    """By day, over the effort, and by hour of day, as a share of it. Both arrays are shaped (days, 24)."""
    figure = Figure((WIDTH_IN, 1.5))
    figure.subplots_adjust(left=0.06, right=0.99, top=0.83, bottom=0.17, wspace=0.16)
    by_day, by_hour = figure.subplots(1, 2, width_ratios=(5, 2))
    for amounts, colour in ((effort, SILENT), (present, PRESENT)):
        by_day.stairs(amounts.sum(axis=1), _edges(period), fill=True, color=colour)
    by_day.set(title="By day", ylabel=unit)
    _date_axis(by_day, period)
    if period.days <= FEW_DAYS:
        by_day.set_xticks(*_each_day(period))
    hourly = effort.sum(axis=0)
    share = 100 * present.sum(axis=0) / np.where(hourly, hourly, np.nan)
    by_hour.bar(np.arange(24) + 0.5, share, 0.85, color=PRESENT)
    for hour in np.flatnonzero(hourly == 0):
        by_hour.axvspan(hour, hour + 1, **HATCHED)
    by_hour.set(title="By hour of day, UTC", ylabel="% of effort", xlim=(0, 24), xticks=HOUR_TICKS)
    return figure


def noise(period: Period, unit: str | None) -> Figure:
    figure = Figure((WIDTH_IN, 2.3), layout="constrained")
    axes = figure.subplots()
    for levels, colour, name in (
        (period.threshold_db, SOFT, "Detection threshold, peak to peak"),
        (period.noise_db, PRESENT, "Background, rms in the detector's band"),
    ):
        width = 0.7 if period.days > FEW_DAYS else 1.5
        axes.stairs(levels.ravel(), _edges(period, 24), baseline=None, color=colour, linewidth=width, label=name)
    axes.set_ylabel(str(unit).replace("uPa", "µPa"))
    _date_axis(axes, period)
    figure.legend(loc="outside upper left", ncols=2)
    return figure
