"""`clickwatch export`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from clickwatch.exports import FORMATS, TABLES
from clickwatch.values.errors import InputError
from clickwatch.values.time import parse_time


def range_options(command: Callable) -> Callable:
    start = "From this time, such as 2024-06-01T12:00; UTC unless it has a zone."
    command = click.option("--end", metavar="TIME", help="Up to this time, which is left out.")(command)
    return click.option("--start", metavar="TIME", help=start)(command)


def time_range(start: str | None, end: str | None) -> list[int | None]:
    return [None if text is None else parse_time(text) for text in (start, end)]


@click.command("export")
@click.argument("stores", metavar="STORE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--format",
    "kind",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="What to write.  [default: as the extension of --out says, or csv]",
)
@click.option("--out", metavar="PATH", required=True, help="A file, a folder, or - for standard output.")
@click.option("--table", "tables", type=click.Choice(TABLES), multiple=True, help="For csv and parquet; repeatable.")
@range_options
@click.option("--type", "types", metavar="LABEL", multiple=True, help="Only this click type; repeatable.")
@click.option("--organization", metavar="CODE", help="Makara: your organization's code; required.")
@click.option("--deployment", metavar="CODE", help="Makara: the deployment's code.  [default: the station's name]")
@click.option("--analysis", metavar="CODE", help="Makara: the analysis's code.  [default: CLICKWATCH]")
@click.option(
    "--source",
    "sources",
    metavar="[LABEL=]CODE[:CALL]",
    multiple=True,
    help="Makara: the sound source and call type of a type or group, or of all other dolphins; repeatable.",
)
def command(
    stores: tuple[Path, ...],
    kind: str | None,
    out: str,
    tables: tuple[str, ...],
    start: str | None,
    end: str | None,
    types: tuple[str, ...],
    sources: tuple[str, ...],
    **names: str | None,
) -> None:
    """Write the results of one or more stores for other tools.

    With csv or parquet, a folder gets every table. A file gets the table that --table or its own name says, such as
    presence.csv, or else the clicks. Stores of one station are read as one record.
    """
    from clickwatch.exports.job import MakaraCodes, export
    from clickwatch.results.stations import cautions, open_stores, select
    from clickwatch.values.clicks import GROUPS

    if not out:
        raise InputError("--out is empty; give a file or a folder")
    codes: dict[str, Any] = {name: code for name, code in names.items() if code}
    for label, _, code in (source.rpartition("=") for source in sources):
        if label:
            codes.setdefault("sources", {})[label.strip()] = code
        else:
            codes["other_source"] = code
    start_us, end_us = time_range(start, end)
    labels = [label for text in types for label in text.replace(",", " ").split() or [text]]
    selections = select(open_stores(stores), start_us, end_us, labels)
    job = export(selections, out, kind, tables, MakaraCodes(**codes) if codes else None)
    written = [f"Wrote {what} to {path}" for path, what in job.written.items()]
    for line in [*written, *job.notes, *cautions(selections, job.makara.sources.keys() - GROUPS)]:
        click.echo(line, err=True)
