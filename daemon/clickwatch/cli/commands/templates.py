from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US, floor_to, format_time, parse_time

if TYPE_CHECKING:
    from clickwatch.types.library import Library
    from clickwatch.values.nodes import Node

FILE = click.Path(dir_okay=False, path_type=Path)
MOST_PLOTTED = 40

library_argument = click.argument("source", metavar="LIBRARY")
out_option = click.option("--out", metavar="FILE", type=FILE, help="Write here and leave LIBRARY as it is.")


@click.group("templates")
def command() -> None:
    """List, plot and edit a library of click types.

    LIBRARY is a file, the built-in gulf-of-mexico-sketch, or a store, which stands for the types discovered in it.
    """


@command.command("list")
@library_argument
def list_types(source: str) -> None:
    """List the types."""
    from clickwatch.cli.libraries import open_library, print_library

    print_library(open_library(source))


@command.command()
@library_argument
@click.argument("labels", metavar="[LABEL]...", nargs=-1)
@click.option("--out", metavar="PICTURE", type=FILE, required=True, help="A .png, .svg or .pdf file.")
def plot(source: str, labels: tuple[str, ...], out: Path) -> None:
    """Plot the spectra and intervals of all types, or of some."""
    from clickwatch.cli.libraries import check_picture, open_library, save_picture
    from clickwatch.plots.types import types_figure

    check_picture(out)
    library = open_library(source)
    shown = [library[label] for label in labels or library.labels]
    if not 0 < len(shown) <= MOST_PLOTTED:
        raise InputError(f"a plot shows 1 to {MOST_PLOTTED} types, not {len(shown)}")
    titles = (", ".join(filter(None, (each.label, each.species, "noise" * each.noise))) for each in shown)
    save_picture(types_figure(dict(zip(titles, (each.members for each in shown), strict=True))), out)


@command.command()
@library_argument
@click.option("--out", metavar="FILE", type=FILE, required=True, help="The library to write.")
def save(source: str, out: Path) -> None:
    """Save a store's discovered types, or a built-in library, as a file."""
    _edit(source, out, lambda library: library)


@command.command()
@library_argument
@click.argument("label")
@click.argument("new_label")
@out_option
def rename(source: str, label: str, new_label: str, out: Path | None) -> None:
    """Give a type another label."""
    from clickwatch.types import edits

    _edit(source, out, lambda library: edits.change(library, label, label=new_label))


@command.command()
@library_argument
@click.argument("labels", metavar="LABEL...", nargs=-1, required=True)
@click.option("--into", metavar="LABEL", help="The merged type's label.  [default: the first]")
@out_option
def merge(source: str, labels: tuple[str, ...], into: str | None, out: Path | None) -> None:
    """Make one type of several."""
    from clickwatch.types import edits

    _edit(source, out, lambda library: edits.merge(library, labels, into))


@command.command()
@library_argument
@click.argument("label")
@click.argument("new_labels", metavar="[NEW_LABEL]...", nargs=-1)
@out_option
def split(source: str, label: str, new_labels: tuple[str, ...], out: Path | None) -> None:
    """Divide a type where its nodes differ most.

    There is a part for each NEW_LABEL, from the largest; by default LABEL and LABEL-2.
    """
    from clickwatch.types import edits

    labels = new_labels if len(new_labels) > 1 else (label, *(new_labels or [f"{label}-2"]))
    _edit(source, out, lambda library: edits.split(library, label, labels))


@command.command()
@library_argument
@click.argument("labels", metavar="LABEL...", nargs=-1, required=True)
@out_option
def drop(source: str, labels: tuple[str, ...], out: Path | None) -> None:
    """Remove types."""
    from clickwatch.types import edits

    _edit(source, out, lambda library: edits.drop(library, labels))


@command.command()
@library_argument
@click.argument("label")
@click.argument("name")
@out_option
def species(source: str, label: str, name: str, out: Path | None) -> None:
    """Attach a species to a type. An empty NAME removes it."""
    from clickwatch.types import edits

    _edit(source, out, lambda library: edits.change(library, label, species=" ".join(name.split()) or None))


@command.command()
@library_argument
@click.argument("label")
@click.option("--undo", is_flag=True, help="Make it an animal's type again.")
@out_option
def noise(source: str, label: str, undo: bool, out: Path | None) -> None:
    """Mark a type as a false source: what matches it is reported as noise."""
    from clickwatch.types import edits

    _edit(source, out, lambda library: edits.change(library, label, noise=not undo))


@command.command()
@library_argument
@click.argument("label")
@click.option("--store", type=click.Path(path_type=Path), required=True, help="The store that holds the bins.")
@click.option(
    "--bin",
    "times",
    metavar="TIME[/TIME]",
    multiple=True,
    required=True,
    help="A time in a bin, or the start and end of a run of bins; repeatable.",
)
@click.option("--node", "position", type=click.IntRange(0), help="Take this cluster of each bin, counted from 0.")
@click.option("--type", "now", metavar="LABEL", help="Take the largest cluster that now has this label.")
@out_option
def add(
    source: str,
    label: str,
    store: Path,
    times: tuple[str, ...],
    position: int | None,
    now: str | None,
    out: Path | None,
) -> None:
    """Make a type from bins that you pick, or add them to one. LIBRARY is created if need be.

    Each bin gives its largest cluster that is not noise, unless --node or --type says otherwise.
    """
    from clickwatch.types import edits

    nodes = _picked(store, times, position, now)
    _edit(source, out, lambda library: edits.add(library, label, nodes), create=True)


def _picked(store: Path, times: tuple[str, ...], position: int | None, now: str | None) -> "list[Node]":
    from clickwatch.results.reclassify import current_nodes
    from clickwatch.store.reader import StoreReader
    from clickwatch.types.sources import false_source

    reader = StoreReader(store)
    picked: dict[int, Node] = {}
    for text in times:
        first, *last = map(parse_time, text.split("/", 1))
        start_us = floor_to(first, BIN_US)
        found: dict[int, Node] = {}
        for place, node in current_nodes(reader, start_us, last[0] if last else start_us + BIN_US):
            if not false_source(node) and position in (None, place) and now in (None, node.label):
                found.setdefault(node.start_us, node)
        if not found:
            where = f"the bins from {text}" if last else f"the bin at {format_time(start_us)}"
            raise InputError(f"{store} has no such cluster of animals' clicks in {where}")
        picked |= found
    return list(picked.values())


def _edit(source: str, out: Path | None, change: "Callable[[Library], Library]", create: bool = False) -> None:
    from clickwatch.cli.libraries import open_library, print_library
    from clickwatch.store.library_file import BUILT_IN, write_library
    from clickwatch.types.library import Library

    new = create and source not in BUILT_IN and not Path(source).exists()
    library = change(Library() if new else open_library(source))
    if not (out or new or Path(source).is_file()):
        raise InputError(f"{source} is not a library file, so it cannot be changed; give --out FILE")
    write_library(library, out or source)
    print_library(library)
    click.echo(f"Wrote {out or source}")
