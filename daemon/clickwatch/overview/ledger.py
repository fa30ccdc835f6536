"""A store's results without its clicks: small enough to hold in memory, and kept up to date by reading what is new."""

import threading
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

import msgpack

from clickwatch.overview.results import BIN_FIELDS, Finding, Results, slots_of
from clickwatch.store.database import StoreError
from clickwatch.store.labels import LABEL_TOPICS, Labels
from clickwatch.store.library_file import parse_library
from clickwatch.store.reader import StoreReader
from clickwatch.types.discovery import discovered
from clickwatch.types.library import Template
from clickwatch.values.events import Event

TOPICS = ("bin", "type.", "encounter", "gap", "effort", "sighting", "discovery", "clock", *LABEL_TOPICS)
BIN_ROW = itemgetter("level_reference", *BIN_FIELDS)
NODE_FIELDS = itemgetter("start_us", "node", "label", "certainty", "click_count", "modal_ici_s")
FINAL = msgpack.packb("final") + msgpack.packb(True)


def _events(reader: StoreReader, since: int, until: int) -> Iterator[Event]:
    """Most provisional labels are left packed: they far outnumber the final ones, and each holds spectra."""
    for page in reader.pages(TOPICS, since=since, until=until):
        try:
            yield from [row.unpack() for row in page if FINAL in row.body or not row.topic.startswith("type.")]
        except (ValueError, TypeError):
            raise StoreError(f"the store {reader.folder} is damaged: an event cannot be read") from None


class Ledger:
    """Any thread may ask for the results. The store need not exist until then."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._lock = threading.Lock()
        self._begin(None)

    def _begin(self, store_id: str | None) -> None:
        self.store_id = store_id
        self._seq = self._revision = 0
        self._results: Results | None = None
        self._labels = Labels()
        self._bins: list[tuple] = []
        self._level_reference: str | None = None
        self._found: list[tuple] = []
        self._spans: dict[str, dict[int, Event]] = {"encounter": {}, "gap": {}}
        self._clocks: list[Event] = []

    def results(self) -> Results:
        with self._lock:
            if (reader := StoreReader(self.folder)).store_id != self.store_id:
                self._begin(reader.store_id)
            last_seq = reader.last_seq()
            for event in _events(reader, self._seq, last_seq):
                self._seq = event["seq"]
                self._take(event)
            self._seq = last_seq
            heard = [topic.split(".")[1] for topic in reader.topics() if topic.startswith("type.")]
            revision = f"{reader.store_id}.{self._revision}.{len(heard)}"
            if self._results is None or self._results.revision != revision:
                self._results = self._gather(reader, revision, heard)
            return self._results

    def _take(self, event: Event) -> None:
        topic = event["topic"]
        if topic == "bin":
            self._level_reference = event["level_reference"]
            self._bins.append(BIN_ROW(event))
        elif topic.startswith("type."):
            if not event["final"]:
                return
            self._found.append(NODE_FIELDS(event))
        elif topic == "clock":
            self._clocks.append(event)
        elif topic in self._spans:
            self._spans[topic][event["start_us"]] = event
        else:
            self._labels.update([event])  # It ignores the log and discoveries, which only need a new revision.
        self._revision = event["seq"]

    def _gather(self, reader: StoreReader, revision: str, heard: list[str]) -> Results:
        labels = self._labels
        findings = [
            Finding(start_us, node, labels.of(start_us, node, label, certainty), clicks, ici_s)
            for start_us, node, label, certainty, clicks, ici_s in self._found
        ]
        encounters, gaps = ([spans[start_us] for start_us in sorted(spans)] for spans in self._spans.values())
        return Results(
            reader=reader,
            revision=revision,
            station=reader.settings().get("station", self.folder.name),
            slots=slots_of(self._bins, self._level_reference),
            level_reference=self._level_reference,
            findings=findings,
            added=dict(labels.added),
            labels=labels,
            first_heard=heard,
            templates=_templates(reader),
            encounters=encounters,
            gaps=gaps,
            clocks=list(self._clocks),
        )


def _templates(reader: StoreReader) -> dict[str, Template]:
    runs = reader.runs()
    library = parse_library(runs[-1].library).templates if runs and runs[-1].library else ()
    return {template.label: template for template in (*library, *discovered(reader.memory()).templates)}
