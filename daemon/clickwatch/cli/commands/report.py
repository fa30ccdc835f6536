from pathlib import Path

import click

from clickwatch.cli.commands.export import range_options, time_range
from clickwatch.values.errors import InputError

HTML_SUFFIXES = ("", ".html", ".htm")


@click.command("report")
@click.argument("stores", metavar="STORE...", nargs=-1, required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The HTML file to write.")
@range_options
def command(stores: tuple[Path, ...], out: Path, start: str | None, end: str | None) -> None:
    """Write effort, presence, encounters, types, noise and methods as one self-contained HTML file.

    Each station has its own part. A range leaves out the five-minute bins that lie wholly outside it.
    """
    from clickwatch.report.document import report
    from clickwatch.store.whole_files import WholeFiles

    with WholeFiles() as files, files.open(out) as file:
        if out.suffix.lower() not in HTML_SUFFIXES:
            raise InputError(f"the report is HTML, so name it {out.stem}.html; a browser can print that as a PDF")
        file.write(report(stores, *time_range(start, end)).encode())
    click.echo(f"Wrote {out}", err=True)
