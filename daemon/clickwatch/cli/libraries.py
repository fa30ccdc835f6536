"""What the commands that work with template libraries share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickwatch.results.lessons import discovered_types
from clickwatch.results.selection import Selection
from clickwatch.settings.load import load_settings
from clickwatch.settings.types import TypeSettings
from clickwatch.store.library_file import read_library
from clickwatch.store.own_labels import read_own_labels
from clickwatch.store.reader import StoreReader
from clickwatch.store.whole_files import WholeFiles
from clickwatch.types.agreement import Pair, by_certainty, confusion
from clickwatch.types.library import Library
from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US, floor_to, format_time

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")


def open_library(source: str) -> Library:
    """A file, a built-in library, or the types discovered in a store."""
    return discovered_types(Selection(StoreReader(source))) if Path(source).is_dir() else read_library(source)


def type_settings(store: StoreReader, config: str | None, overrides: Sequence[str]) -> TypeSettings:
    """With no config, the method that the store was made with."""
    method = None if config else store.settings().get("types", {}).get("method")
    return load_settings(config, [f"types.method={method}", *overrides] if method else overrides).types


def heard_labels(path: Path, readers: Sequence[StoreReader]) -> dict[int, list[str]]:
    """A label for a time that was never heard says nothing about the library, and may show a wrong time zone."""
    own = read_own_labels(path)
    spans = [span for reader in readers for span in reader.heard()]
    heard = {start for first, end in spans for start in range(floor_to(first, BIN_US), end, BIN_US)}
    if own.keys() - heard:
        heard |= {floor_to(node.start_us, BIN_US) for reader in readers for node in reader.nodes()}
    if outside := sorted(own.keys() - heard):
        message = f"{len(outside)} of {len(own)} labelled bins are not in the store, from {format_time(outside[0])}"
        if len(outside) == len(own):
            raise InputError(f"{path}: {message}; times without a zone are UTC")
        click.echo(f"{message}; they are left out.", err=True)
    return {start_us: labels for start_us, labels in own.items() if start_us in heard}


def print_agreement(pairs: Sequence[Pair], title: str = "Agreement") -> None:
    counts, levels = confusion(pairs), by_certainty(pairs)
    own, automatic = (sorted(set(side)) for side in zip(*counts, strict=True))
    click.echo("\nYour labels (rows) against automatic ones (columns):")
    print_table([("", *automatic), *((row, *(counts[row, column] for column in automatic)) for row in own)])
    agreed = sum(counts[label, label] for label in own)
    click.echo(f"{title}: {agreed:,} of {len(pairs):,} ({agreed / len(pairs):.1%}).")
    if levels:
        click.echo()
        rows = [(f"{low:.1f}-{high:.1f}", nodes, f"{right / nodes:.1%}") for low, high, nodes, right in levels]
        print_table([("certainty", "nodes", "agree"), *rows])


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
            each.group,
            len(each.members),
            f"{each.peak_hz / 1000:.1f}",
            each.modal_ici_s,
            "noise" if each.noise else "animal",
            each.species,
            each.name,
        )
        for each in library.templates
    ]
    print_table([("label", "group", "nodes", "peak_khz", "ici_s", "source", "species", "name"), *rows])
    click.echo(f"Band: {library.band}. {library.description}".rstrip())
