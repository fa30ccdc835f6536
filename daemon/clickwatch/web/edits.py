"""What the page may add to a store. Each form is checked, and becomes events that say who entered them and when."""

import time
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints

from clickwatch.results.detections import implied_corrections
from clickwatch.results.evidence import minute_detection
from clickwatch.results.summary import Summary
from clickwatch.results.survey import log_entries
from clickwatch.store.signed import append_signed
from clickwatch.types.library import check_label
from clickwatch.values.clicks import GROUPS
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.values.time import MINUTE_US
from clickwatch.vessel import log
from clickwatch.web.answers import Count, Group, Time

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=log.LONGEST_NAME, pattern=r"^\P{Cc}*$")]


def _now_us() -> int:
    return time.time_ns() // 1000


def _typed_time(text: str) -> int:
    """UTC; now if empty."""
    return log.entry_time(text.strip() or None, _now_us())


class Strict(BaseModel, strict=True, extra="forbid"):
    pass


class Form(Strict):
    author: Name | None = None  # if not the user who runs the dashboard

    def events(self, summary: Summary) -> list[Event]:
        return [self.event(summary)]

    def event(self, summary: Summary) -> Event:
        raise NotImplementedError

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude={"author"})


class SampleForm(Strict):
    seed: Count
    start_us: Time | None
    end_us: Time | None


class Correction(Form):
    start_us: Time
    node: int | None = None
    label: str | None
    corrected: str | None
    confirmed: bool = False
    removed: Name = ""
    sample: SampleForm | None = None

    def event(self, summary: Summary) -> Event:
        here = summary.whole.between(self.start_us, self.start_us + 1)
        if not any(here.events("bin")):
            raise InputError("no bin starts at that time")
        nodes = (each for each in here.clusters() if each.part_us == self.start_us and self.node in (None, each.node))
        if self.label is not None and self.label not in (each.automatic for each in nodes):
            raise InputError("the bin no longer has that automatic label; open it again")
        if self.corrected not in (UNKNOWN, NOISE) and (self.label, self.corrected) != (None, None):
            check_label(self.corrected or "")
        if self.confirmed and self.corrected != self.label:
            raise InputError("only the automatic label can be confirmed")
        return {"topic": "correction", "node": None, **self.given()}


class CheckForm(Form):
    start_us: Time
    group: Group
    found: str | None
    sample: SampleForm | None = None

    def events(self, summary: Summary) -> list[Event]:
        rows = summary.rows(self.start_us, self.start_us + 1)
        if self.start_us % MINUTE_US or rows.start == rows.stop:
            raise InputError("no minute of a closed bin starts at that time")
        detected = minute_detection(summary.whole, self.start_us, self.group) is not None
        if self.found not in (None, NOISE, *(GROUPS if detected else [self.group])):
            raise InputError(f"that minute cannot be found to be {self.found[:60]!r}")  # type: ignore[index]
        check = {"topic": "check", "detected": detected, **self.given()}
        return [check, *implied_corrections(summary.whole, check)]


class Naming(Form):
    label: str
    name: Name
    species: Name

    def event(self, summary: Summary) -> Event:
        if self.label not in summary.types:
            raise InputError("the store has no such type")
        type_id = summary.whole.labels.identities.id_of(self.label)
        names = {"name": self.name or None, "species": self.species or None}
        return {"topic": "naming", "time_us": _now_us(), "label": self.label, "type_id": type_id, **names}


class Acknowledgement(Form):
    raised_us: Time

    def event(self, summary: Summary) -> Event:
        return {"topic": "acknowledgement", "time_us": _now_us(), "raised_us": self.raised_us}


class Entry(Form):
    time: str = ""
    note: str | None = None

    @property
    def time_us(self) -> int:
        return _typed_time(self.time)


class Effort(Entry):
    on: bool

    def event(self, summary: Summary) -> Event:
        return log.effort_event(self.time_us, self.on, self.note)


class OffEffort(Entry):
    until: str

    def events(self, summary: Summary) -> list[Event]:
        return [*log.off_effort_events(log_entries(summary.whole), self.time_us, _typed_time(self.until), self.note)]


class Sighting(Entry):
    species: str
    group_size: int | None = None

    def event(self, summary: Summary) -> Event:
        return log.sighting_event(self.time_us, self.species, self.group_size, self.note)


class Operation(Entry):
    action: str

    def event(self, summary: Summary) -> Event:
        return log.operation_event(self.time_us, self.action, self.note)


class Amendment(Entry):
    """Only the fields that are given change."""

    entry: int
    withdrawn: bool = False
    on: bool | None = None
    species: str | None = None
    group_size: int | None = None
    action: str | None = None

    def event(self, summary: Summary) -> Event:
        changes = {name: value for name, value in self.given().items() if name not in ("entry", "withdrawn", "time")}
        if self.time:
            changes["time_us"] = self.time_us
        entries = log_entries(summary.whole, withdrawn=True)
        return log.amendment_event(entries, self.entry, _now_us(), changes, self.withdrawn)


FORMS: dict[str, type[Form]] = {
    "correction": Correction,
    "check": CheckForm,
    "naming": Naming,
    "acknowledgement": Acknowledgement,
    "effort": Effort,
    "off-effort": OffEffort,
    "sighting": Sighting,
    "operation": Operation,
    "amendment": Amendment,
}


def save(summary: Summary, topic: str, body: bytes) -> Event:
    form = FORMS[topic].model_validate_json(body)
    return append_signed(summary.whole.reader.folder, form.events(summary), form.author)[0]
