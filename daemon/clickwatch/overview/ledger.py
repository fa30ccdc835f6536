"""A store's results without its clicks: small enough to hold in memory, and kept up to date by reading what is new."""

import threading
from pathlib import Path

from clickwatch.overview.results import BIN_FIELDS, Finding, Results, slots_of
from clickwatch.store.labels import LABEL_TOPICS, Labels
from clickwatch.store.library_file import parse_library
from clickwatch.store.reader import StoreReader
from clickwatch.types.discovery import discovered
from clickwatch.types.library import Template
from clickwatch.values.events import Event

RARE_TOPICS = ("encounter", "gap", "effort", "sighting", "discovery", "clock", *LABEL_TOPICS)
NODE_FIELDS = ("start_us", "node", "label", "certainty", "click_count", "modal_ici_s")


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
        self._found: list[tuple] = []
        self._spans: dict[str, dict[int, Event]] = {"encounter": {}, "gap": {}}
        self._clocks: list[Event] = []

    def results(self) -> Results:
        with self._lock:
            if (reader := StoreReader(self.folder)).store_id != self.store_id:
                self._begin(reader.store_id)
            since, until = self._seq, reader.last_seq()
            typed = [topic for topic in reader.topics() if topic.startswith("type.")]
            if until > since:
                bins = reader.fields("bin", ("level_reference", *BIN_FIELDS), since, until)
                found = [row for topic in typed for row in reader.fields(topic, NODE_FIELDS, since, until, final=True)]
                for event in list(reader.events(RARE_TOPICS, since=since, until=until)):  # all is read, or none
                    self._take(event)
                self._bins += bins
                self._found += found
                self._seq = until
            revision = f"{reader.store_id}.{self._revision}.{len(self._bins)}.{len(self._found)}.{len(typed)}"
            if self._results is None or self._results.revision != revision:
                self._results = self._gather(reader, revision, [topic.split(".")[1] for topic in typed])
            return self._results

    def _take(self, event: Event) -> None:
        topic = event["topic"]
        if topic == "clock":
            self._clocks.append(event)
        elif topic in self._spans:
            self._spans[topic][event["start_us"]] = event
        else:
            self._labels.update([event])  # It ignores the log and discoveries, which only need a new revision.
        self._revision = event["seq"]

    def _gather(self, reader: StoreReader, revision: str, heard: list[str]) -> Results:
        labels, level_reference = self._labels, self._bins[-1][0] if self._bins else None
        findings = [
            Finding(start_us, node, labels.of(start_us, node, label, certainty), clicks, ici_s)
            for start_us, node, label, certainty, clicks, ici_s in self._found
        ]
        encounters, gaps = ([spans[start_us] for start_us in sorted(spans)] for spans in self._spans.values())
        return Results(
            reader=reader,
            revision=revision,
            station=reader.settings().get("station", self.folder.name),
            slots=slots_of(self._bins, level_reference),
            level_reference=level_reference,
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
