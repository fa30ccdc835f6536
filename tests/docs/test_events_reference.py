"""Keeps docs/events.md true. Run this file as a script to rewrite its tables."""

import inspect
import textwrap
from pathlib import Path

from clickwatch.values.events import TOPICS
from clickwatch.values.events.registry import Envelope, fields_of

PAGE = Path(__file__).parents[2] / "docs" / "events.md"
MARK = "<!-- The tables below are written by tests/docs/test_events_reference.py. -->\n"


def section(title, record, fields):
    paragraphs = [textwrap.fill(" ".join(text.split()), 120) for text in inspect.getdoc(record).split("\n\n")]
    rows = "".join(f"| `{name}` | {field.meaning} |\n" for name, field in fields.items())
    return "\n\n".join([f"\n### {title}", *paragraphs, f"| Field | Meaning |\n|---|---|\n{rows}"])


def reference():
    titles = {name: f"`{name}<label>.`" if name.endswith(".") else f"`{name}`" for name in sorted(TOPICS)}
    topics = (section(title, TOPICS[name].record, TOPICS[name].fields) for name, title in titles.items())
    return section("Every event", Envelope, fields_of(Envelope)) + "".join(topics)


def test_the_reference_matches_the_records():
    assert PAGE.read_text().partition(MARK)[2] == reference(), f"run python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + reference())
