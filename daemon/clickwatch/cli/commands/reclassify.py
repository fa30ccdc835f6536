from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickwatch.cli.options import settings_options
from clickwatch.values.errors import InputError

if TYPE_CHECKING:
    from clickwatch.store.reader import StoreReader
    from clickwatch.types.agreement import Pair

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("reclassify")
@click.argument("store", type=click.Path(path_type=Path))
@click.option("--templates", metavar="LIBRARY", help="The library to apply; a store stands for its discovered types.")
@click.option(
    "--labels", metavar="CSV", type=FILE, help="Your own labels to compare with: columns `start` and `label`."
)
@click.option("--plot", metavar="PICTURE", type=FILE, help="Plot agreement against certainty.")
@click.option("--dry-run", is_flag=True, help="Report, and change nothing.")
@settings_options
def command(
    store: Path,
    templates: str | None,
    labels: Path | None,
    plot: Path | None,
    dry_run: bool,
    config: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Name a store's bins from another library, without the audio. Earlier labels are kept.

    Labels of your own, from --labels or from corrections in the dashboard, are compared with the result. Without
    --templates they are compared with the labels as they stand.
    """
    from clickwatch.cli.libraries import check_picture, open_library, print_table, type_settings
    from clickwatch.results import reclassify
    from clickwatch.store.reader import StoreReader
    from clickwatch.types.classify import Classifier

    check_picture(plot)
    reader = StoreReader(store)
    own = _heard_labels(labels, reader) if labels else {}
    classifier = Classifier(open_library(templates), type_settings(reader, config, overrides)) if templates else None
    if classifier and not classifier.library.templates:
        raise InputError(f"{templates} holds no types")
    nodes, changed = reclassify.reclassify(reader, classifier)
    pairs = reclassify.pairs(reader, nodes, own)
    if not pairs and (plot or not templates):
        raise InputError("there are no labels of your own to compare with; give --labels, or only --templates")
    if templates:
        if not dry_run:
            reclassify.record(reader, changed, Path(templates).name)
        moves = Counter((node.previous, node.label.automatic) for node in nodes)
        print_table([("was", "now", "nodes"), *((*move, count) for move, count in sorted(moves.items()))])
        renamed = sum(count for (was, now), count in moves.items() if was != now)
        click.echo(f"{renamed:,} of {len(nodes):,} nodes {'would get' if dry_run else 'got'} another label.")
    if pairs:
        _print_agreement(pairs, plot)


def _heard_labels(path: Path, reader: "StoreReader") -> dict[int, list[str]]:
    """A label for a time that was never heard says nothing about the library, and may show a wrong time zone."""
    from clickwatch.store.own_labels import read_own_labels
    from clickwatch.values.time import BIN_US, floor_to, format_time

    own = read_own_labels(path)
    heard = {start for first, end in reader.heard() for start in range(floor_to(first, BIN_US), end, BIN_US)}
    heard |= {floor_to(node.start_us, BIN_US) for node in reader.nodes()} if own.keys() - heard else set()
    if outside := sorted(own.keys() - heard):
        message = f"{len(outside)} of {len(own)} labelled bins are not in the store, from {format_time(outside[0])}"
        if len(outside) == len(own):
            raise InputError(f"{path}: {message}; times without a zone are UTC")
        click.echo(f"{message}; they are left out.", err=True)
    return {start_us: labels for start_us, labels in own.items() if start_us in heard}


def _print_agreement(pairs: "list[Pair]", plot: Path | None) -> None:
    from clickwatch.cli.libraries import print_table, save_picture
    from clickwatch.types.agreement import by_certainty, confusion

    counts, levels = confusion(pairs), by_certainty(pairs)
    own, automatic = (sorted(set(side)) for side in zip(*counts, strict=True))
    click.echo("\nYour labels (rows) against automatic ones (columns):")
    print_table([("", *automatic), *((row, *(counts[row, column] for column in automatic)) for row in own)])
    agreed = sum(counts[label, label] for label in own)
    click.echo(f"Agreement: {agreed:,} of {len(pairs):,} ({agreed / len(pairs):.1%}).")
    if levels:
        click.echo()
        rows = [(f"{low:.1f}-{high:.1f}", nodes, f"{right / nodes:.1%}") for low, high, nodes, right in levels]
        print_table([("certainty", "nodes", "agree"), *rows])
    if plot:
        from clickwatch.plots.types import agreement_figure

        save_picture(agreement_figure(levels), plot)
