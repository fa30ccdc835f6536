"""Clicks and trains with their labels. Both take them from the summary nodes, which is where labels are amended."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from clickwatch.results.selection import Overlaps, Row, Selection, bin_of, span_fields
from clickwatch.settings.calibration import CalibrationSettings
from clickwatch.values.clicks import GROUPS, Clicks
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.events.sounds import TrainEvent
from clickwatch.values.time import SECOND_US, floor_to
from clickwatch.values.trains import PART_US

NO_LABEL = 0
NO_TRAIN = -(2**63)
LEAST_SHARE = 0.25  # of a train's clicks, for a node to lend it its label
LABEL_FIELDS = ("label", "automatic", "corrected")
CODE_FIELDS = (*LABEL_FIELDS, "group")
ECHO_REACH_US = 5 * SECOND_US  # a train's echoes lie within this of its clicks


class _Codes(dict[tuple, int]):
    """Numbers each combination of `CODE_FIELDS`, so that a million clicks need no million strings."""

    def __init__(self) -> None:
        super().__init__({(None, None, None, None): NO_LABEL})

    def __missing__(self, labels: tuple) -> int:
        return self.setdefault(labels, len(self))


class _ByClick:
    """Looks up a value for each click, in a stream of (start_us, end_us, times_us, a value for each time)."""

    def __init__(self, groups: Iterable[tuple], missing: np.ndarray) -> None:
        self._overlaps, self._missing = Overlaps.of_tuples(groups), missing[None]
        self._index([])

    def at(self, times_us: np.ndarray) -> np.ndarray:
        groups = self._overlaps.over(int(times_us[0]), int(times_us[-1]) + 1)
        if list(map(id, groups)) != list(map(id, self._groups)):
            self._index(groups)
        places = self._times.searchsorted(times_us)
        places[self._times[places] != times_us] = -1
        return self._values.take(places, axis=0)

    def _index(self, groups: list[tuple]) -> None:
        times = np.concatenate([*(group[2] for group in groups), [np.iinfo(np.int64).max]])
        order = times.argsort(kind="stable")
        self._groups, self._times = groups, times[order]
        self._values = np.concatenate([*(group[3] for group in groups), self._missing]).take(order, axis=0)


class LabelledClicks(NamedTuple):
    clicks: Clicks
    train_ids: np.ndarray
    codes: np.ndarray  # into `labels`
    labels: list[tuple]  # of `CODE_FIELDS`
    echoes: np.ndarray  # true for a reflection, a later pulse or ringing


def labelled_clicks(selection: Selection) -> Iterator[LabelledClicks]:
    """Some thousands at a time. A click has its node's label and group, or else its train's, or else its own group."""
    numbered = _Codes()
    own_codes = np.array([numbered[None, None, None, group] for group in (None, *GROUPS)])
    nodes, nearby = (
        _node_codes(selection, numbered),
        selection.between(selection.start_us - ECHO_REACH_US, selection.end_us),
    )
    groups = (_train_group(event, times, numbered[labels]) for event, times, labels in _trains(nearby))
    trains = _ByClick(groups, np.array([NO_TRAIN, NO_LABEL, False]))
    for clicks in selection.reader.clicks(selection.start_us, selection.end_us):
        train_ids, train_codes, echoes = trains.at(clicks.time_us).T
        codes, echoes = nodes.at(clicks.time_us), clicks.table["echo"] | (echoes > 0)
        for otherwise in (train_codes, own_codes[clicks.table["group"]]):
            codes = np.where(codes == NO_LABEL, otherwise, codes)
        if selection.types:
            kept = np.array([selection.wants(label) for label, *_ in numbered])[codes]
            clicks, train_ids, codes, echoes = clicks[kept], train_ids[kept], codes[kept], echoes[kept]
        if len(clicks):
            yield LabelledClicks(clicks, train_ids, codes, list(numbered), echoes)


def _train_group(train: TrainEvent, times_us: np.ndarray, code: int) -> tuple:
    """For each of its clicks and echoes: the train's id, its code, and whether it is an echo."""
    with_echoes = np.concatenate([times_us, np.array(train.get("echo_times_us", ()), np.int64)])
    values = np.full((len(with_echoes), 3), (train["id"], code, False))
    values[len(times_us) :, 2] = True
    return train["start_us"] - ECHO_REACH_US, train["end_us"] + ECHO_REACH_US, with_echoes, values


class LevelReferences:
    """The unit of the levels at each time, which a calibration added part-way changes. Times must come in order."""

    def __init__(self, selection: Selection) -> None:
        self._bins = Overlaps(selection.widened().events("bin"))
        calibration = selection.settings.get("calibration", {})
        self._open_bin = CalibrationSettings.model_construct(**calibration).level_reference

    def at(self, times_us: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Some units, and each time's place among them."""
        bins = self._bins.over(int(times_us[0]), int(times_us[-1]) + 1)
        starts_us, ends_us = (np.array([each[name] for each in bins], np.int64) for name in ("start_us", "end_us"))
        places = starts_us.searchsorted(times_us, "right") - 1
        places[times_us >= np.append(ends_us, 0)[places]] = -1
        return [*(each["level_reference"] for each in bins), self._open_bin], places % (len(bins) + 1)


def labelled_trains(selection: Selection, buzzing: bool = False) -> Iterator[tuple[TrainEvent, Row]]:
    """Each `train` event with its present group, and the `LABEL_FIELDS` that most of its clicks now have."""
    for event, _, (*labels, group) in _trains(selection, buzzing):
        if selection.wants(labels[0]):
            yield event | {"group": group}, dict(zip(LABEL_FIELDS, labels, strict=True))


def buzz_rows(selection: Selection) -> Iterator[Row]:
    """Those of animals' trains, in time order."""
    nearby = selection.between(selection.start_us - PART_US, selection.end_us)  # a buzz can outlast its part
    for _, parts in groupby(labelled_trains(nearby, buzzing=True), lambda part: part[0]["start_us"] // PART_US):
        rows = [
            {**train, **labels, **span_fields(*buzz), "train_id": train["id"]}
            for train, labels in parts
            for buzz in train.get("buzzes", ())
            if labels["label"] != NOISE and selection.wants(labels["label"]) and selection.overlaps(*buzz)
        ]
        yield from sorted(rows, key=itemgetter("start_us"))


def train_rows(selection: Selection) -> Iterator[Row]:
    stored = selection.reader.clicks(floor_to(selection.start_us, PART_US), selection.end_us + PART_US)
    bands = _ByClick((_group(clicks.time_us, _bands(clicks)) for clicks in stored), np.full(3, np.nan, np.float32))
    references = LevelReferences(selection.widened(PART_US))
    for train, labels in labelled_trains(selection):
        times = np.array(train["click_times_us"])
        units, (place,) = references.at(times[:1])
        labels["level_reference"] = units[place]
        low_hz, peak_hz, high_hz = np.sort(bands.at(times), axis=0)[len(times) // 2].tolist()
        counts = {"train_id": train["id"], "click_count": len(times), "buzz_count": len(train.get("buzzes", ()))}
        counts["echo_count"] = len(train.get("echo_times_us", ()))
        yield {**train, **labels, **counts, "low_hz": low_hz, "peak_hz": peak_hz, "high_hz": high_hz}


def _bands(clicks: Clicks) -> np.ndarray:
    """Each click's bandwidth laid around its peak, within the band that was listened to."""
    table = clicks.table
    peak, half = table["peak_hz"], table["bandwidth_hz"] / 2
    return np.column_stack([np.maximum(peak - half, table["low_hz"]), peak, np.minimum(peak + half, table["high_hz"])])


def _trains(selection: Selection, buzzing: bool = False) -> Iterator[tuple[TrainEvent, np.ndarray, tuple]]:
    """With `buzzing`, only those that have a buzz: labelling the others would take most of the time."""
    numbered = _Codes()
    nodes = _node_codes(selection, numbered)
    for event in selection.widened(PART_US).events("train"):
        if not selection.overlaps(event["start_us"], event["end_us"] + 1) or (buzzing and not event.get("buzzes")):
            continue
        times = np.array(event["click_times_us"])
        published = selection.labels.identities.label(event["label"] or UNKNOWN, event.get("type_id"))
        votes = np.bincount(nodes.at(times), minlength=2)
        code = int(votes[1:].argmax()) + 1
        labels = list(numbered)[code] if votes[code] >= LEAST_SHARE * len(times) else None
        # A train with a machine's rhythm stays noise, even if its clicks were clustered with an animal's.
        if labels is None or published == NOISE != labels[1]:
            labels = published, published, None, event.get("group")
        yield event, times, labels


def _node_codes(selection: Selection, numbered: _Codes) -> _ByClick:
    def groups() -> Iterator[tuple]:
        bins = selection.widened()
        for position, node in selection.reader.placed_nodes(bins.start_us, bins.end_us):
            now = selection.labels.of_node(position, node)
            code = numbered[*now[:3], selection.group_after(node.label, node.group, now.label)]
            yield node.start_us, bin_of(node.start_us)[1], node.click_times_us, np.full(len(node.click_times_us), code)

    return _ByClick(groups(), np.array(NO_LABEL))


def _group(times_us: np.ndarray, values: np.ndarray) -> tuple:
    return int(times_us[0]), int(times_us[-1]) + 1, times_us, values
