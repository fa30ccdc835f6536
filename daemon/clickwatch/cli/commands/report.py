from pathlib import Path

import click


@click.command("report")
@click.argument("store", type=click.Path(file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The HTML file to write.")
def command(store: Path, out: Path) -> None:
    """Write effort, presence, encounters, types, noise and methods as one self-contained HTML file."""
    from clickwatch.report.document import report
    from clickwatch.store.whole_files import WholeFiles

    text = report(store)
    with WholeFiles() as files, files.open(out) as file:
        file.write(text.encode())
    click.echo(f"Wrote {out}", err=True)
