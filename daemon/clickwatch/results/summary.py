"""A whole store's bins and clusters in memory, without its clicks, kept up to date by reading only what is new."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from clickwatch.results.bins import joined
from clickwatch.results.detections import not_overruled
from clickwatch.results.doubts import doubtful_times
from clickwatch.results.encounters import encounter_rows
from clickwatch.results.gaps import gap_rows
from clickwatch.results.labels import Labels
from clickwatch.results.minutes import AUDIBLE, DETECTION, DETECTION_FIELDS, Minutes, audible_records, detection_records
from clickwatch.results.selection import CLUSTER_FIELDS, Row, Selection, StoredCluster
from clickwatch.store.joined import JoinedReader
from clickwatch.store.reader import StoreReader
from clickwatch.store.set_aside import station_stores
from clickwatch.types.discovery import discovered
from clickwatch.types.library import Template
from clickwatch.values.events import NOISE, UNKNOWN, topics_without
from clickwatch.values.spans import merged, overlaps
from clickwatch.values.time import BIN_US, floor_to

LEVELS = ("noise_db", "threshold_db")
NUMBERS = ("effort_s", "masked_s", "click_count", *LEVELS, "latitude", "longitude")
BIN_FIELDS = ("start_us", "level_reference", *NUMBERS)
BIN = np.dtype([("start_us", "i8"), ("level_reference", "O"), *((name, "f8") for name in NUMBERS)])
BATCH_BINS = 500  # read at a time, since a year of unpacked events is large and slow to collect


@dataclass
class Records:
    """What a summary is made from: a few fields of the final events up to `seq`."""

    seq: int = 0
    parts: np.ndarray = field(default_factory=lambda: np.empty(0, BIN))
    audible: np.ndarray = field(default_factory=lambda: np.empty(0, AUDIBLE))
    detections: np.ndarray = field(default_factory=lambda: np.empty(0, DETECTION))
    clusters: list[tuple] = field(default_factory=list)  # `CLUSTER_FIELDS` but the peak, which no page shows

    def read_on(self, whole: Selection) -> None:
        if whole.last_seq <= self.seq:
            return
        reader, new = whole.reader, (self.seq, whole.last_seq)
        typed = (topic for topic in whole.topics if topic.startswith("type."))
        clusters = [row for topic in typed for row in reader.fields(topic, CLUSTER_FIELDS[:-1], *new, True)]
        parts, audible, detections = [], [], []
        batches = 1 + max(0, reader.topics().get("bin", 0) - len(self.parts)) // BATCH_BINS
        for seqs in pairwise(np.linspace(*new, batches + 1).round().astype(int).tolist()):
            if rows := reader.fields("bin", (*BIN_FIELDS, "audible_s", "inaudible"), *seqs):
                parts.append(np.array([row[:-2] for row in rows], BIN))
                audible.append(audible_records(parts[-1]["start_us"], [row[-2:] for row in rows]))
            if rows := reader.fields("detection", DETECTION_FIELDS, *seqs, True):
                detections.append(detection_records(rows))
        if parts:
            self.parts, self.audible = np.concatenate([self.parts, *parts]), np.concatenate([self.audible, *audible])
        if detections:
            self.detections = np.concatenate([self.detections, *detections])
        self.clusters += clusters
        self.seq = whole.last_seq


class Summary:
    def __init__(self, whole: Selection, revision: str, records: Records) -> None:
        self.whole = whole
        self.revision = revision  # differs whenever anything else here does
        parts = records.parts
        self.level_reference = parts["level_reference"][parts["start_us"].argmax()] if len(parts) else None
        self.clusters = whole.all_clusters = list(whole.labelled(sorted(records.clusters)))
        self.bins = _joined_bins(records.parts)  # in time order; levels on an earlier reference are NaN
        self.minutes = Minutes(whole, self.bins["start_us"].copy(), records.detections, records.audible)
        for name in LEVELS:
            self.bins[name][self.bins["level_reference"] != self.level_reference] = np.nan

    @cached_property
    def encounters(self) -> list[Row]:
        return list(encounter_rows(self.whole))

    @cached_property
    def gaps(self) -> list[Row]:
        """Those that have ended."""
        return [gap for gap in gap_rows(self.whole) if gap["end_us"] is not None]

    @cached_property
    def open_gap(self) -> Row | None:
        gaps = gap_rows(self.whole.between(self.span_us[1], self.whole.end_us))
        return next((gap for gap in gaps if gap["end_us"] is None), None)

    @cached_property
    def span_us(self) -> tuple[int, int]:
        """The first and last moment heard in a closed bin. Needs a bin."""
        first_us, last_us = int(self.bins["start_us"][0]), int(self.bins["start_us"][-1]) + BIN_US
        heard = list(overlaps([(first_us, last_us)], self.whole.reader.heard())) or [(first_us, last_us)]
        return heard[0][0], heard[-1][1]

    def misdated(self, start_us: int, end_us: int) -> list[tuple[int, int]]:
        """The spans of this time that may be dated wrongly."""
        doubts = doubtful_times(self.whole.between(start_us, end_us))
        return list(overlaps([(start_us, end_us)], merged(each[:2] for each in doubts)))

    @cached_property
    def by_label(self) -> dict[str, list[StoredCluster]]:
        grouped = defaultdict(list)
        for cluster in not_overruled(self.whole, self.clusters):
            grouped[cluster.label].append(cluster)
        return dict(grouped)

    @cached_property
    def templates(self) -> dict[str, Template]:
        found = discovered(self.whole.reader.memory()).templates
        return {self.whole.labels.identities.of(each): each for each in found} | self.whole.libraries.templates

    @cached_property
    def types(self) -> list[str]:
        """Every label but the reserved ones. A type that was heard keeps its place, and so its colour."""
        known = dict.fromkeys([*self.whole.published_labels, *self.by_label, *self.templates])
        return [label for label in known if label not in (UNKNOWN, NOISE)]

    @cached_property
    def presence(self) -> dict[str, np.ndarray]:
        """For each type that was heard, and then `unknown`: which bins hold it."""
        return {
            label: np.isin(self.bins["start_us"], [each.start_us for each in self.by_label[label]])
            for label in (*self.types, UNKNOWN)
            if label in self.by_label
        }

    @cached_property
    def any_type(self) -> np.ndarray:
        return np.any([np.zeros(len(self.bins), bool), *self.presence.values()], axis=0)

    def rows(self, start_us: int, end_us: int) -> slice:
        """Of the bins that overlap this time."""
        return slice(*self.bins["start_us"].searchsorted((floor_to(start_us, BIN_US), end_us)).tolist())


def summary_of(selection: Selection) -> Summary:
    """Of the bins that the range touches."""
    bins, records = selection.widened(), Records()
    records.read_on(bins)
    records.parts = records.parts[
        (records.parts["start_us"] >= bins.start_us) & (records.parts["start_us"] < bins.end_us)
    ]
    records.clusters = [each for each in records.clusters if bins.start_us <= each[0] < bins.end_us]
    summary = Summary(bins, "", records)
    bins.all_clusters = None  # an encounter can reach beyond the range, and needs its clusters there too
    return summary


def _joined_bins(parts: np.ndarray) -> np.ndarray:
    parts = parts[parts["start_us"].argsort(kind="stable")]
    parts["start_us"] -= parts["start_us"] % BIN_US
    _, firsts, counts = np.unique(parts["start_us"], return_index=True, return_counts=True)
    bins = parts[firsts]
    for at in np.flatnonzero(counts > 1):
        cut = parts[firsts[at] : firsts[at] + counts[at]].tolist()
        bins[at] = tuple(joined([dict(zip(BIN_FIELDS, part, strict=True)) for part in cut]).values())
    return bins


class SummaryCache:
    """Any thread may ask for the summary. The store need not exist until then."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._lock = threading.Lock()
        self._start([])

    def _start(self, ids: list[str]) -> None:
        """Of the stores that were salvaged from the station's damaged ones, and then of its present one."""
        self._ids, self.store_id = ids, ids[-1] if ids else None
        self._labels, self._records = Labels(), Records()
        self._recounts: dict[tuple, list[Row]] = {}
        self._summary: Summary | None = None

    def summary(self) -> Summary:
        with self._lock:
            stores = list(map(StoreReader, station_stores(self.folder)))
            if (ids := [store.store_id for store in stores]) != self._ids:
                self._start(ids)
            reader = stores[0] if len(stores) == 1 else JoinedReader(stores)
            counts = reader.topics()  # first, so that the revision is never ahead of what it stands for
            whole = Selection(reader, labels=self._labels)
            self._records.read_on(whole)
            rare = sum(counts.get(topic, 0) for topic in topics_without("frequent"))
            revision = f"{reader.store_id}.{rare}.{len(self._records.clusters)}.{len(whole.published_labels)}"
            revision += f".{self._labels.identities.revision}"
            if self._summary is None or self._summary.revision != revision:
                whole.recounts = self._recounts
                self._summary = Summary(whole, revision, self._records)
            return self._summary
