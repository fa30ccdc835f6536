"""What the page may add to a store. Each form is checked, and becomes one event."""

import time
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from clickwatch.results.summary import Summary
from clickwatch.store.writer import append_events
from clickwatch.types.library import check_label
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE, UNKNOWN, Event
from clickwatch.vessel.log import LONGEST_NAME, effort_event, entry_time, sighting_event

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_NAME, pattern=r"^\P{Cc}*$")]


def _now_us() -> int:
    return time.time_ns() // 1000


class Form(BaseModel, strict=True, extra="forbid"):
    def event(self, summary: Summary) -> Event:
        raise NotImplementedError


class Correction(Form):
    start_us: int = Field(gt=-(2**62), lt=2**62)
    node: int | None = None
    label: str | None
    corrected: str | None

    def event(self, summary: Summary) -> Event:
        here = summary.whole.between(self.start_us, self.start_us + 1)
        if not any(here.events("bin")):
            raise InputError("no bin starts at that time")
        nodes = (each for each in here.clusters() if each.part_us == self.start_us and self.node in (None, each.node))
        if self.label is not None and self.label not in (each.automatic for each in nodes):
            raise InputError("the bin no longer has that automatic label; open it again")
        if self.corrected not in (UNKNOWN, NOISE) and (self.label, self.corrected) != (None, None):
            check_label(self.corrected or "")
        return {"topic": "correction", **self.model_dump()}


class Naming(Form):
    label: str
    name: Name
    species: Name

    def event(self, summary: Summary) -> Event:
        if self.label not in summary.types:
            raise InputError("the store has no such type")
        names = {"name": self.name or None, "species": self.species or None}
        return {"topic": "naming", "time_us": _now_us(), "label": self.label, **names}


class Entry(Form):
    time: str = ""  # UTC; now if empty
    note: str | None = None

    @property
    def time_us(self) -> int:
        return entry_time(self.time.strip() or None, _now_us())


class Effort(Entry):
    on: bool

    def event(self, summary: Summary) -> Event:
        return effort_event(self.time_us, self.on, self.note)


class Sighting(Entry):
    species: str
    group_size: int | None = None

    def event(self, summary: Summary) -> Event:
        return sighting_event(self.time_us, self.species, self.group_size, self.note)


FORMS: dict[str, type[Form]] = {"correction": Correction, "naming": Naming, "effort": Effort, "sighting": Sighting}


def save(summary: Summary, topic: str, body: bytes) -> Event:
    try:
        form = FORMS[topic].model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(": ".join([*map(str, first["loc"]), first["msg"]])) from None
    return append_events(summary.whole.reader.folder, [form.event(summary)])[0]
