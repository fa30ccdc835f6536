from pathlib import Path

import click

from clickwatch.cli.options import settings_options


@click.command("train")
@click.argument("stores", metavar="STORE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The library to write.",
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True, help="Seed of the random draws.")
@click.option(
    "--sweep",
    "plot",
    metavar="PICTURE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also try other pruning levels, and plot the result.",
)
@settings_options
def command(
    stores: tuple[Path, ...], out: Path, seed: int, plot: Path | None, config: str | None, overrides: tuple[str, ...]
) -> None:
    """Learn a library of click types from stores, each of which counts as one site."""
    from clickwatch.cli.libraries import check_picture, print_library, print_table, save_picture, type_settings
    from clickwatch.results.reclassify import current_nodes
    from clickwatch.store.library_file import write_library
    from clickwatch.store.reader import StoreReader
    from clickwatch.types.learn import learn, sweep

    check_picture(plot)
    readers = list({store.resolve(): StoreReader(store) for store in stores}.values())
    settings = type_settings(readers[0], config, overrides)
    sites = [[node for _, node in current_nodes(reader)] for reader in readers]
    if plot:
        from clickwatch.plots.types import sweep_figure

        trials = sweep(sites, settings, seed)
        rows = [
            (t.pruning, len(t.clusters), f"{t.isolated:.1%}", f"{t.similarity:.3f}", f"{t.nmi:.3f}") for t in trials
        ]
        print_table([("pruning", "clusters", "isolated", "similarity", "nmi"), *rows])
        save_picture(sweep_figure(trials, settings.pruning), plot)
    library = learn(sites, settings, seed)
    write_library(library, out)
    print_library(library)
    click.echo(f"Wrote {out}")
