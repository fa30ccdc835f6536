"""What the commands that work with template libraries share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickwatch.settings.load import load_settings
from clickwatch.settings.types import TypeSettings
from clickwatch.store.library_file import read_library
from clickwatch.store.reader import StoreReader
from clickwatch.store.whole_files import WholeFiles
from clickwatch.types.discovery import discovered
from clickwatch.types.library import Library
from clickwatch.values.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")


def open_library(source: str) -> Library:
    """A file, a built-in library, or the types discovered in a store."""
    return discovered(StoreReader(source).memory()) if Path(source).is_dir() else read_library(source)


def type_settings(store: StoreReader, config: str | None, overrides: Sequence[str]) -> TypeSettings:
    """With no config, the method that the store was made with."""
    method = None if config else store.settings().get("types", {}).get("method")
    return load_settings(config, [f"types.method={method}", *overrides] if method else overrides).types


def check_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in PICTURES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(PICTURES)}")


def save_picture(figure: "Figure", path: Path) -> None:
    with WholeFiles() as files, files.open(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())
    click.echo(f"Wrote {path}")


def print_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [["-" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def print_library(library: Library) -> None:
    if not library.templates:
        click.echo("No types.")
        return
    rows = [
        (
            each.label,
            len(each.members),
            f"{each.peak_hz / 1000:.1f}",
            each.modal_ici_s,
            "noise" if each.noise else "animal",
            each.species,
        )
        for each in library.templates
    ]
    print_table([("label", "nodes", "peak_khz", "ici_s", "source", "species"), *rows])
    click.echo(f"Band: {library.band}. {library.description}".rstrip())
