"""The manual's events, subscribers and store are those of the code."""

import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from clickwatch.publish.describe import describe
from clickwatch.service.health import Health
from clickwatch.service.intake import Intake
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch.store.writer import append_events
from clickwatch.values.audio import Break
from clickwatch.values.events import TOPICS
from clickwatch.values.events.types import TypeRetraction
from clickwatch.vessel.log import effort_event, sighting_event
from clickwatch_replay.simulate import named_scenes
from stations import at, free_endpoint, hear, settings

DOCS = Path(__file__).parents[2] / "docs"
checker = cache(TypeAdapter)
SUBSCRIBERS = [
    *re.findall(r"```python\n(.*?)```", (DOCS / "subscribing.md").read_text(), re.DOTALL),
    (DOCS / "examples" / "subscriber.py").read_text(),
]


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    (scene,) = named_scenes("survey", seconds=60, rate=96_000)
    scene.write(folder)
    with Station(load_settings(folder / "settings.yaml"), folder / "store") as station:
        for block in scene.blocks():
            station.feed(block)
        station.feed(Break("unplugged"))
        station.finish()
        station.health = Health(Intake(station)).fields(0, [])
        status = station.status()
    append_events(folder / "store", [effort_event(at(0), True), sighting_event(at(0), "Risso's dolphin")])
    return [status, *station.reader.events()]


def test_tail_has_a_short_line_for_every_event(events):
    for event in events:
        assert event["topic"] in (line := describe(event))
        assert len(line) < 200
        assert "None" not in line


def test_every_event_has_the_fields_and_types_of_its_record(events):
    for event in events:
        topic = TOPICS["type." if event["topic"].startswith("type.") else event["topic"]]
        record = TypeRetraction if topic.name == "type." and event["retracted"] else topic.record
        assert event.keys() <= record.__annotations__.keys(), topic.name
        assert record.__required_keys__ <= event.keys(), topic.name
        for name in event.keys() & topic.fields.keys():
            if "Point" not in str(topic.fields[name].type):  # pydantic takes a TypedDict only from Python 3.12
                checker(topic.fields[name].type).validate_python(event[name], strict=True)


@pytest.mark.parametrize("code", SUBSCRIBERS, ids=["client", "plain"])
def test_the_subscribers_in_the_docs_print_a_bin(tmp_path, code):
    endpoint, out = free_endpoint(), tmp_path / "out"
    command = [sys.executable, "-u", "-c", code.replace("tcp://127.0.0.1:5556", endpoint)]
    with (
        Station(settings(), tmp_path, publish=endpoint) as station,
        out.open("w") as file,
        subprocess.Popen(command, stdout=file) as process,
    ):
        for start_s in range(0, 300 * 300, 300):
            hear(station, start_s, start_s + 10)
            time.sleep(0.2)
            if " bin\n" in out.read_text() or process.poll():
                break
        process.terminate()
    assert " bin\n" in out.read_text()


def test_every_table_and_column_is_documented(tmp_path):
    Station(settings(), tmp_path).close()
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*)", (DOCS / "formats.md").read_text(), re.M))
    with closing(sqlite3.connect(tmp_path / "clickwatch.sqlite")) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        assert sorted(tables) == sorted(rows)
        for table in tables:
            columns = {column for _, column, *_ in db.execute(f"PRAGMA table_info({table})")}
            assert columns <= set(re.findall(r"`(\w+)`", rows[table]))
