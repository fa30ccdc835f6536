"""Level and interval against time, coloured by group, as in Fig. 2 of Hamilton et al. (2021)."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from clickwatch.trains import whole_trains
from clickwatch.values.clicks import Clicks
from clickwatch.values.time import SECOND_US
from clickwatch.values.trains import Separated

COLOURS = [colormaps["tab10"](number) for number in range(10) if number != 7]  # grey is for strays
MOST_IN_LEGEND = 9
LONGEST_LAG_MS = 100


def draw_trains(clicks: Clicks, separated: Separated, span_us: tuple[int, int], origin_us: int, unit: str) -> Figure:
    """Draw what lies in the span, against seconds since `origin_us`."""

    def seconds(times_us: np.ndarray | list[int] | tuple[int, int]) -> np.ndarray:
        return (np.asarray(times_us) - origin_us) / SECOND_US

    figure = Figure(figsize=(13, 7.5), layout="constrained")
    level, interval, count = figure.subplots(3, sharex=True, height_ratios=(4, 4, 1.2))
    grouped_us: list[np.ndarray] = []
    for parts in whole_trains(separated):
        train = Clicks.join([part.clicks for part in parts]).between(*span_us)
        if not len(train):
            continue
        number, machine = len(grouped_us), all(part.machine for part in parts)
        grouped_us.append(train.time_us)
        colour, marker = ("black", "s") if machine else (COLOURS[number % len(COLOURS)], "o")
        name = f"{'noise' if machine else 'train'} {number + 1}" if number < MOST_IN_LEGEND else None
        times = seconds(train.time_us)
        level.plot(times, train.table["level_db"], marker=marker, ms=4, lw=0.5, color=colour, label=name)
        interval.plot(times[1:], np.diff(times) * 1000, marker, ms=4, color=colour)
        for buzz in (buzz for part in parts for buzz in part.buzzes):
            interval.axvspan(*seconds(buzz), color=colour, alpha=0.15, lw=0)

    taken_us = np.sort(np.concatenate([np.empty(0, np.int64), *grouped_us]))
    shown = clicks.between(*span_us)
    strays = shown[~np.isin(shown.time_us, taken_us)]
    level.plot(seconds(strays.time_us), strays.table["level_db"], "x", ms=4, color="0.55", label="echo or stray")
    # An echo shows as a line of steady lag.
    following_us = strays.time_us[taken_us.searchsorted(strays.time_us) > 0]
    lags_ms = (following_us - taken_us[taken_us.searchsorted(following_us) - 1]) / 1000
    near = lags_ms < LONGEST_LAG_MS
    interval.plot(seconds(following_us[near]), lags_ms[near], "x", ms=4, color="0.55", zorder=1)

    for event in separated.counts:
        ends = seconds([max(event["start_us"], span_us[0]), min(event["end_us"], span_us[1])])
        if ends[0] < ends[1]:
            high = event["count"] + 1 if event["at_least"] else event["count_high"]
            hatch = "//" if event["at_least"] else None
            count.fill_between(ends, event["count_low"], high, facecolor="0.85", edgecolor="0.3", hatch=hatch, lw=0)
            count.plot(ends, [event["count"]] * 2, color="black")

    level.set_ylabel(f"Level, peak to peak ({unit})")
    interval.set(yscale="log", ylim=(0.8, 2500), ylabel="Interval (ms); grey: lag behind a train")
    interval.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=FormatStrFormatter("%g"))
    interval.yaxis.set_minor_formatter(NullFormatter())
    count.set(ylabel="Animals", xlabel="Time in the file (s)", xlim=seconds(span_us))
    count.set_ylim(-0.3, max(count.get_ylim()[1], 1) + 0.4)
    count.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    for axes in (level, interval, count):
        axes.grid(alpha=0.25)
    figure.legend(loc="outside right upper", frameon=False)
    return figure
