"""The reference pages say what the code does, and the rest of the manual stays short."""

import runpy
from pathlib import Path

import pytest

import clickwatch
from clickwatch.exports.columns import COLUMNS
from clickwatch.exports.tables import TABLES
from clickwatch.forward.digest import Activity, AlarmStep, Digest, Hour

ROOT = Path(__file__).parents[2]
WRITER = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))
MOST_WORDS = 14_000


@pytest.mark.parametrize("page", WRITER["PAGES"], ids=lambda page: page.stem)
def test_the_reference_matches_the_code(page):
    assert page.read_text("utf-8") == WRITER["written"](page), "run python scripts/write_reference.py"


def test_the_pages_that_are_not_generated_stay_short():
    """Words are counted as by `wc -w`, so code and the bars of tables count too."""
    pages = {*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")} - WRITER["PAGES"].keys()
    assert sum(len(page.read_text("utf-8").split()) for page in pages) <= MOST_WORDS


def test_every_table_is_offered_and_every_column_is_used():
    assert tuple(TABLES) == clickwatch.TABLES
    assert COLUMNS.keys() <= {column for each in TABLES.values() for column in each.fields}


@pytest.mark.parametrize("record", [Digest, Hour, Activity, AlarmStep])
def test_a_digest_s_fields_are_given_in_order(record):
    assert f"[{', '.join(record._fields)}]" in " ".join((ROOT / "docs" / "messages.md").read_text("utf-8").split())
