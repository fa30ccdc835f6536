import sys
from pathlib import Path

import click

from clickwatch.values.errors import InputError

LARGEST_FILE_BYTES = 20_000_000  # ten years of digests, as JSON


@click.command("digests")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def command(paths: tuple[Path, ...]) -> None:
    """Print as CSV the digests of `forward --digest` that are in these files and folders.

    Those that are missing get a row too, and are named on standard error. A file that cannot be read is named there,
    and makes the exit status 1.
    """
    import pyarrow as pa

    from clickwatch.exports.table_files import write_csv
    from clickwatch.forward.digest import Digest
    from clickwatch.forward.table import COLUMNS, read_digests, rows

    digests: list[Digest] = []
    unread = 0
    for file in (file for path in paths for file in _files(path)):
        try:
            with file.open("rb") as opened:
                data = opened.read(LARGEST_FILE_BYTES + 1)
            if not 0 < len(data) <= LARGEST_FILE_BYTES:
                raise ValueError("it is too large" if data else "it is empty")
            digests.extend(read_digests(data))
        except (ValueError, OSError) as error:
            unread += 1
            click.echo(f"cannot read {file}: {getattr(error, 'strerror', error)}", err=True)
    if not digests:
        raise InputError("no digest was found")
    listed = list(rows(digests))
    write_csv(pa.table({name: [row.get(name) for row in listed] for name in COLUMNS}).to_reader(), sys.stdout.buffer)
    for row in listed:
        if row["kind"] == "missing":
            click.echo(f"missing from {row['station']!r}: {row['note']}", err=True)
    sys.exit(1 if unread else 0)


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
