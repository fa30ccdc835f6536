from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickwatch.cli.options import settings_options
from clickwatch.values.errors import InputError

if TYPE_CHECKING:
    from clickwatch.settings.types import TypeSettings
    from clickwatch.types.library import Library
    from clickwatch.values.nodes import Node

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("train")
@click.argument("stores", metavar="STORE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", metavar="FILE", required=True, type=FILE, help="The library to write, or to learn again.")
@click.option("--labels", metavar="CSV", type=FILE, help="Your own labels to learn from: columns `start` and `label`.")
@click.option("--fresh", is_flag=True, help="Keep no earlier type's label, name or species, and replace FILE.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True, help="Seed of the random draws.")
@click.option(
    "--sweep", "plot", metavar="PICTURE", type=FILE, help="Also try coarser and finer types, and plot the result."
)
@settings_options
def command(
    stores: tuple[Path, ...],
    out: Path,
    labels: Path | None,
    fresh: bool,
    seed: int,
    plot: Path | None,
    config: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Learn a library of click types from stores, each of which counts as one site.

    It learns from your checks in the dashboard and from --labels, and finds the other types by itself. A type that is
    found again keeps its label, name and species, and your own types in FILE are never lost.
    """
    from clickwatch.cli import libraries
    from clickwatch.results.lessons import lessons
    from clickwatch.store.library_file import write_library
    from clickwatch.store.reader import StoreReader
    from clickwatch.types.library import Library
    from clickwatch.types.training import Known, train
    from clickwatch.types.validation import left_out

    libraries.check_picture(plot)
    readers = list({store.resolve(): StoreReader(store) for store in stores}.values())
    settings = libraries.type_settings(readers[0], config, overrides)
    table = libraries.heard_labels(labels, readers) if labels else {}
    sites, examples, known, unmatched = lessons(readers, table, Library() if fresh else _earlier(out))
    if unmatched:
        click.echo(
            f"{unmatched} of your labels have no cluster of their own in their bin; they are left out.", err=True
        )
    if plot:
        _sweep([*sites, [example.node for example in examples]], settings, seed, plot)
    library, changes = train(sites, settings, seed, examples, Known() if fresh else known)
    write_library(library, out)
    libraries.print_library(library)
    for change in changes:
        click.echo(change)
    pairs, untested = left_out(library, examples, settings)
    if pairs:
        libraries.print_agreement(pairs, "Right, with each encounter left out in turn")
    if untested:
        click.echo(f"Not tested, as each has only one encounter: {', '.join(untested)}.")
    click.echo(f"Wrote {out}")


def _earlier(out: Path) -> "Library":
    from clickwatch.store.library_file import read_library
    from clickwatch.types.library import Library

    try:
        return read_library(out) if out.is_file() and out.stat().st_size else Library()
    except InputError as error:
        raise InputError(f"{error}; give --fresh to replace it") from None


def _sweep(sites: "list[list[Node]]", settings: "TypeSettings", seed: int, plot: Path) -> None:
    import numpy as np

    from clickwatch.cli.libraries import print_table, save_picture
    from clickwatch.plots.types import sweep_figure
    from clickwatch.types.learn import drawn, sweep, swept_setting

    rng, setting = np.random.default_rng(seed), swept_setting(settings)
    trials = sweep(drawn(sites, settings, rng), settings, rng)
    rows = [(t.level, len(t.clusters), f"{t.isolated:.1%}", f"{t.similarity:.3f}", f"{t.nmi:.3f}") for t in trials]
    print_table([(setting, "clusters", "isolated", "similarity", "nmi"), *rows])
    save_picture(sweep_figure(trials, setting, getattr(settings, setting)), plot)
