"""Clicks and trains with their labels. Both take them from the summary nodes, which is where labels are amended."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clickwatch.exports.selection import Selection
from clickwatch.exports.sweep import ByClick, Row
from clickwatch.values.clicks import Clicks
from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.values.time import BIN_US, floor_to
from clickwatch.values.trains import PART_US

NO_LABEL = 0
NO_TRAIN = -(2**63)
LEAST_SHARE = 0.25  # of a train's clicks, for a node to lend it its label


class Verdict(NamedTuple):
    label: str | None = None
    automatic: str | None = None
    corrected: str | None = None


class Verdicts:
    """Numbers each combination of labels, so that a million clicks need no million strings."""

    def __init__(self) -> None:
        self.all = [Verdict()]
        self._codes = {Verdict(): NO_LABEL}

    def code(self, automatic: str | None, corrected: str | None = None) -> int:
        verdict = Verdict(corrected or automatic, automatic, corrected)
        if verdict not in self._codes:
            self._codes[verdict] = len(self.all)
            self.all.append(verdict)
        return self._codes[verdict]


class LabelledClicks(NamedTuple):
    clicks: Clicks
    train_ids: np.ndarray
    codes: np.ndarray  # into `verdicts`
    verdicts: list[Verdict]


def labelled_clicks(selection: Selection) -> Iterator[LabelledClicks]:
    """Some thousands at a time. A click has its node's label, or else its train's."""
    verdicts = Verdicts()
    nodes = _node_codes(selection, verdicts)
    train_rows = (
        _spanning(times, np.full((len(times), 2), (event["id"], code)))
        for event, times, code in _coded_trains(selection, verdicts)
    )
    trains = ByClick(train_rows, np.array([NO_TRAIN, NO_LABEL]))
    for clicks in selection.reader.clicks(selection.start_us, selection.end_us):
        train_ids, train_codes = trains.at(clicks.time_us).T
        codes = nodes.at(clicks.time_us)
        codes = np.where(codes == NO_LABEL, train_codes, codes)
        if selection.types:
            kept = np.array([selection.wants(verdict.label) for verdict in verdicts.all])[codes]
            clicks, train_ids, codes = clicks[kept], train_ids[kept], codes[kept]
        if len(clicks):
            yield LabelledClicks(clicks, train_ids, codes, verdicts.all)


def labelled_trains(selection: Selection) -> Iterator[Event]:
    """`train` events with the label that most of their clicks now have, and `automatic` and `corrected`."""
    verdicts = Verdicts()
    for event, _, code in _coded_trains(selection, verdicts):
        if selection.wants(verdicts.all[code].label):
            yield event | verdicts.all[code]._asdict()


def train_rows(selection: Selection) -> Iterator[Row]:
    stored = selection.reader.clicks(floor_to(selection.start_us, PART_US), selection.end_us + PART_US)
    bands = ByClick((_spanning(clicks.time_us, _bands(clicks)) for clicks in stored), np.full(3, np.nan, np.float32))
    for train in labelled_trains(selection):
        times = np.array(train["click_times_us"])
        low_hz, peak_hz, high_hz = np.sort(bands.at(times), axis=0)[len(times) // 2].tolist()
        yield train | {
            "train_id": train["id"],
            "click_count": len(times),
            "buzz_count": len(train.get("buzzes", ())),
            "low_hz": low_hz,
            "peak_hz": peak_hz,
            "high_hz": high_hz,
        }


def _bands(clicks: Clicks) -> np.ndarray:
    """Each click's bandwidth laid around its peak, within the band that was listened to."""
    table = clicks.table
    peak, half = table["peak_hz"], table["bandwidth_hz"] / 2
    return np.column_stack([np.maximum(peak - half, table["low_hz"]), peak, np.minimum(peak + half, table["high_hz"])])


def _coded_trains(selection: Selection, verdicts: Verdicts) -> Iterator[tuple[Event, np.ndarray, int]]:
    nodes = _node_codes(selection, verdicts)
    for event in selection.widened(PART_US).events("train"):
        if not selection.overlaps(event["start_us"], event["end_us"] + 1):
            continue
        times = np.array(event["click_times_us"])
        votes = np.bincount(nodes.at(times), minlength=2)
        code = int(votes[1:].argmax()) + 1
        # A machine's rhythm outweighs a spectrum that resembles an animal's.
        if votes[code] < LEAST_SHARE * len(times) or event["label"] == NOISE != verdicts.all[code].automatic:
            code = verdicts.code(event["label"] or UNKNOWN)
        yield event, times, code


def _node_codes(selection: Selection, verdicts: Verdicts) -> ByClick:
    def rows() -> Iterator[Row]:
        bins = selection.widened(BIN_US)
        for position, node in selection.reader.placed_nodes(bins.start_us, bins.end_us):
            label = selection.labels.of(node.start_us, position, node.label)
            codes = np.full(len(node.click_times_us), verdicts.code(label.automatic, label.corrected))
            end_us = floor_to(node.start_us, BIN_US) + BIN_US
            yield {"start_us": node.start_us, "end_us": end_us, "times_us": node.click_times_us, "values": codes}

    return ByClick(rows(), np.array(NO_LABEL))


def _spanning(times_us: np.ndarray, values: np.ndarray) -> Row:
    return {"start_us": int(times_us[0]), "end_us": int(times_us[-1]) + 1, "times_us": times_us, "values": values}
