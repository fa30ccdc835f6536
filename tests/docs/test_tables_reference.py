"""Keeps docs/tables.md true. Run this file as a script to rewrite it."""

from collections import defaultdict
from pathlib import Path

import clickwatch
from clickwatch.exports.columns import COLUMNS
from clickwatch.exports.tables import EVERY_TABLE, TABLES
from clickwatch.results.presence import STATUSES

PAGE = Path(__file__).parents[2] / "docs" / "tables.md"
MARK = "<!-- The tables below are written by tests/docs/test_tables_reference.py. -->\n"


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def table(title, heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def reference():
    tables, meanings = [], defaultdict(lambda: defaultdict(list))
    for name, each in TABLES.items():
        tables.append(
            [f"`{name}`", each.row_for, quoted(column for column in each.fields if column not in EVERY_TABLE)]
        )
        for column, field in each.fields.items():
            meanings[column][field.meaning].append(name)
    columns = []
    for column, by_meaning in sorted(meanings.items(), key=lambda item: item[0].lower()):
        usual = max(by_meaning, key=lambda meaning: len(by_meaning[meaning]))
        others = [f"in {quoted(names)}: {meaning}" for meaning, names in by_meaning.items() if meaning != usual]
        columns.append([f"`{column}`", "; ".join([usual, *others])])
    return (
        table("Tables", ["Table", "A row for each", "Columns"], tables)
        + table(
            "Statuses",
            ["`status`", "Meaning; the first that is true holds"],
            [[f"`{a}`", b] for a, b in STATUSES.items()],
        )
        + table("Columns", ["Column", "Meaning"], columns)
    )


def test_the_reference_matches_the_tables():
    assert PAGE.read_text().partition(MARK)[2] == reference(), f"run python {__file__}"


def test_every_table_is_offered_and_every_column_is_used():
    assert tuple(TABLES) == clickwatch.TABLES
    assert COLUMNS.keys() <= {column for each in TABLES.values() for column in each.fields}


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + reference())
