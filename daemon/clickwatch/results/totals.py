"""Results added up: by hour over whole UTC days, by group, and by type."""

import numpy as np

from clickwatch.results.daily import Subject, figures, subjects
from clickwatch.results.days import DayActivity, days
from clickwatch.results.hearing import LEAST_AUDIBLE_S
from clickwatch.results.presence import ABSENT, MASKED, NOT_LISTENING, OUT_OF_BAND, POSSIBLE, PRESENT, TOO_SHORT, Steps
from clickwatch.results.selection import Row, Selection
from clickwatch.results.summary import Summary
from clickwatch.types.band import Band
from clickwatch.values.events import UNKNOWN
from clickwatch.values.time import BIN_US, DAY_US, HOUR_US, floor_to

MOST_DAYS = 366  # of a period
OVERALL = (PRESENT, POSSIBLE, ABSENT, MASKED, TOO_SHORT, OUT_OF_BAND, NOT_LISTENING)


class Period:
    """Each array is shaped (days, 24). A type is present for all the time heard in a bin that holds it."""

    def __init__(self, summary: Summary, start_us: int, days: int) -> None:
        self.start_us, self.days = floor_to(start_us, DAY_US), days
        self.end_us = self.start_us + days * DAY_US
        self.rows = rows = summary.rows(self.start_us, self.end_us)
        self.bins = bins = summary.bins[rows]
        self._hours, total = (bins["start_us"] - self.start_us) // HOUR_US, self.total

        def mean(values: np.ndarray) -> np.ndarray:
            counts = total(np.isfinite(values))
            return total(np.nan_to_num(values)) / np.where(counts, counts, np.nan)

        present = {label: held[rows] for label, held in summary.presence.items() if held[rows].any()}
        self.effort_s, self.masked_s = total(bins["effort_s"]), total(bins["masked_s"])
        self.any_type_s = total(bins["effort_s"] * summary.any_type[rows])
        self.present_s = {label: total(bins["effort_s"] * held) for label, held in present.items()}
        self.noise_db, self.threshold_db = mean(bins["noise_db"]), mean(bins["threshold_db"])

    def total(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each of its bins, by hour."""
        return np.bincount(self._hours, values, 24 * self.days).reshape(self.days, 24)


def days_heard(summary: Summary) -> np.ndarray:
    """The start of each day that has audio."""
    return np.unique(summary.bins["start_us"] // DAY_US) * DAY_US


class SubjectTotals:
    """The rows of the `daily` table for one group, type or species, and their sums."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.days: dict[int, Row] = {}  # by each day's start
        self.hours: dict[int, np.ndarray] = {}  # for each hour of that day: minutes positive, and minutes audible

    def add(self, whole_day: Steps, found: DayActivity) -> None:
        columns = figures(whole_day, found)
        self.days[whole_day.day.start_us] = {name: values.tolist()[0] for name, values in columns.items()}
        audible = found.positive | (found.heard.audible_s >= LEAST_AUDIBLE_S)
        self.hours[whole_day.day.start_us] = np.reshape([found.positive, audible], (2, 24, -1)).sum(axis=2, dtype="u1")

    def total(self, name: str) -> float:
        return sum(row[name] or 0 for row in self.days.values())

    @property
    def days_present(self) -> int:
        return sum(bool(row["present"]) for row in self.days.values())

    @property
    def overall(self) -> Row:
        """The day whose `status` and `reason` stand for the whole time."""
        return min(self.days.values(), key=lambda row: OVERALL.index(row["status"]))


class DailyTotals:
    """Every subject's days, and the status of any toothed whale in each five minutes."""

    def __init__(self, selection: Selection) -> None:
        self.subjects = list(map(SubjectTotals, subjects(selection)))
        self.groups = [each for each in self.subjects if not each.subject.labels]
        self.listened_s: dict[int, float] = {}  # by each day's start
        self.bin_statuses: dict[int, str] = {}  # by each bin's start
        self.positive_minutes = 0
        for day in days(selection):
            whole_day, bins, anything = Steps(day, DAY_US), Steps(day, BIN_US), day.of_any()
            for each in self.subjects:
                each.add(whole_day, each.subject.evidence(day))
            self.listened_s[day.start_us] = float(day.hearing.listened_s.sum())
            self.bin_statuses |= zip(bins.start_us.tolist(), bins.presence(anything)["status"], strict=True)
            self.positive_minutes += int(anything.positive.sum())


class TypeTotals:
    """Its example `nodes` are spread evenly over its time, or are its template's if it was never heard."""

    def __init__(self, summary: Summary, label: str, most_nodes: int) -> None:
        clusters, bins = summary.by_label.get(label, []), summary.bins[summary.presence.get(label, slice(0))]
        found = [each for each in clusters if each.stored]
        nodes = [
            node
            for cluster in found[:: len(found) // most_nodes + 1]
            for position, node in summary.whole.reader.placed_nodes(cluster.part_us, cluster.part_us + 1)
            if position == cluster.node
        ]
        if not nodes and (template := summary.templates.get(label)):
            nodes = list(template.members)
        # The band may have changed during the deployment, and spectra compare only where all were heard.
        if nodes and not Band.shared(nodes).usable:
            nodes = [node for node in nodes if (node.low_hz, node.high_hz) == (nodes[-1].low_hz, nodes[-1].high_hz)]
        self.label, self.nodes = label, nodes
        self.bins_us, self.present_s = bins["start_us"], float(bins["effort_s"].sum())
        self.click_count = sum(each.click_count or 0 for each in found)
        self.corrected = sum(bool(each.corrected) for each in clusters)
        self.modal_icis_s = [each.modal_ici_s for each in found or nodes if each.modal_ici_s]
        self.modal_ici_s = float(np.median(self.modal_icis_s)) if self.modal_icis_s else None


def type_totals(summary: Summary, most_nodes: int) -> list[TypeTotals]:
    """For each type that was heard or listened for, and then `unknown`."""
    known = summary.presence.keys() | summary.templates.keys()
    return [TypeTotals(summary, label, most_nodes) for label in (*summary.types, UNKNOWN) if label in known]
