"""Detection-positive minutes, buzzes and clicks for each group, type and species, by day, hour or minute."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clickwatch.results.clicks import NO_TRAIN, buzz_rows, labelled_clicks
from clickwatch.results.days import DAY_MINUTES, Day, DayActivity, days
from clickwatch.results.hearing import FORMAT_1_GROUP
from clickwatch.results.presence import ABSENT, POSSIBLE, PRESENT, Columns, Steps
from clickwatch.results.selection import Row, Selection
from clickwatch.values.clicks import GROUP_CODES, GROUPS
from clickwatch.values.events import NOISE
from clickwatch.values.time import HOUR_US, MINUTE_US

SPECIES = "(species)"  # stands for all the labels of one species; no label can be spelt so


class Subject(NamedTuple):
    """What a row speaks of: a whole group, or some labels."""

    names: Row  # its `group`, `label`, `name` and `species`
    labels: tuple[str, ...] = ()

    def evidence(self, day: Day) -> DayActivity:
        if not self.labels:
            return day.of_group(self.names["group"])
        found = [day.of_type(label) for label in self.labels]
        return found[0] if len(found) == 1 else DayActivity.together(found)

    def holds(self, label: str | None, group: str | None) -> bool:
        if self.labels:
            return label in self.labels
        return label != NOISE and (group or (label and FORMAT_1_GROUP)) == self.names["group"]


def subjects(selection: Selection) -> list[Subject]:
    """The groups, unless some types were asked for; then the types; then their species."""
    groups = [Subject({"group": group, "label": None, "name": None, "species": None}) for group in GROUPS]
    types = [
        Subject({"group": selection.group_of(label)} | selection.naming(label), (label,))
        for label in selection.sought_labels
    ]
    by_species = defaultdict(list)
    for each in types:
        if each.names["species"]:
            by_species[each.names["species"]].append(each.names)
    species = [
        Subject(alike[0] | {"label": SPECIES, "name": None}, tuple(each["label"] for each in alike))
        for _, alike in sorted(by_species.items())
    ]
    return [*([] if selection.types else groups), *types, *species]


class _Counts(defaultdict[tuple, np.ndarray]):
    """A count for each minute of a day, by label and group."""

    def __init__(self) -> None:
        super().__init__(lambda: np.zeros(DAY_MINUTES, np.int32))

    def of(self, subject: Subject) -> np.ndarray:
        return sum((counts for key, counts in self.items() if subject.holds(*key)), np.zeros(DAY_MINUTES, int))


class _Details:
    """What must be counted from a day's trains and clicks, which the store may have dropped for space."""

    def __init__(self, day: Day) -> None:
        self.buzzes, self.buzzing, self.loud_clicks = _Counts(), _Counts(), _Counts()
        self.levels_db = day.hearing.by_minute([row.get("reference_level_db") for row in day.bins], np.nan)
        kept_us = day.selection.reader.clicks_kept_from_us() or day.start_us
        self.dropped = day.hearing.has_bin & (np.arange(day.start_us, day.end_us, MINUTE_US) < kept_us)
        for buzz in buzz_rows(day.selection) if day.bins else ():
            key, (first, last) = (buzz["label"], buzz["group"]), map(day.minute, (buzz["start_us"], buzz["end_us"]))
            self.buzzes[key][max(first, 0)] += first >= 0
            self.buzzing[key][max(first, 0) : last + 1] += 1
        for found in labelled_clicks(day.selection) if np.isfinite(self.levels_db).any() else ():
            minutes = (found.clicks.time_us - day.start_us) // MINUTE_US
            counted = ~found.echoes & (found.clicks.table["level_db"] >= self.levels_db[minutes])
            looks, in_a_train = found.clicks.table["group"], found.train_ids != NO_TRAIN
            for code in np.unique(found.codes[counted]):
                label, _, corrected, group = found.labels[code]
                own = counted & (found.codes == code)
                if group and not corrected:  # a cluster also takes in snaps and knocks, which would inflate a density
                    own &= in_a_train | (looks == GROUP_CODES[group])
                self.loud_clicks[label, group] += np.bincount(minutes[own], minlength=DAY_MINUTES)

    def added_to(self, columns: Columns, steps: Steps, subject: Subject, positive: np.ndarray) -> Columns:
        """Only minutes that are detection-positive count."""
        unknown = columns["dpm"].mask | (steps.total(self.dropped) > 0)
        uncalibrated = steps.total(steps.day.hearing.has_bin & np.isnan(self.levels_db)) > 0
        detected = steps.day.detected_clicks(subject.names["group"])  # a minute has no more direct clicks than these
        by_minute = self.loud_clicks.of(subject) * positive
        loud_clicks = steps.total(np.where(detected > 0, np.minimum(by_minute, detected), by_minute))
        return {
            **columns,
            **subject.names,
            "bpm": np.ma.masked_where(unknown, steps.total((self.buzzing.of(subject) > 0) & positive)),
            "buzz_count": np.ma.masked_where(unknown, steps.total(self.buzzes.of(subject) * positive)),
            "reference_count": np.ma.masked_where(unknown | uncalibrated, loud_clicks),
            "reference_level_db": np.ma.masked_invalid(np.fmax.reduce(steps.split(self.levels_db), axis=1)),
        }


def figure_columns(selection: Selection, step_us: int) -> Iterator[Columns]:
    """A day at a time."""
    wanted = subjects(selection)
    for day in days(selection) if wanted else ():
        if len(steps := Steps(day, step_us)):
            if (span_us := (day.selection.start_us, day.selection.end_us)) not in selection.day_details:
                selection.day_details[span_us] = _Details(day)
            details, found = selection.day_details[span_us], ((subject, subject.evidence(day)) for subject in wanted)
            yield steps.interleaved(
                [details.added_to(figures(steps, each), steps, subject, each.positive) for subject, each in found]
            )


def figures(steps: Steps, found: DayActivity) -> Columns:
    """Those that need no train or click."""
    columns = steps.presence(found)
    status = columns["status"]
    unheard = (status != PRESENT) & (status != POSSIBLE) & (status != ABSENT)  # a zero would read as "no animals"
    counts = {
        "dpm": steps.total(found.positive),
        "dph": steps.count(found.positive, HOUR_US // MINUTE_US),
        "click_count": steps.total(found.click_count),
        "validated_count": steps.total(found.validated_count),
    }
    return columns | {name: np.ma.array(values, mask=unheard) for name, values in counts.items()}
