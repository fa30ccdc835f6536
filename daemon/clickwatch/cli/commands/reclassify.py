from collections import Counter
from pathlib import Path

import click

from clickwatch.cli.options import settings_options
from clickwatch.values.errors import InputError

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
    from clickwatch.cli import libraries
    from clickwatch.results import reclassify
    from clickwatch.store.reader import StoreReader
    from clickwatch.types.agreement import by_certainty
    from clickwatch.types.classify import Classifier

    libraries.check_picture(plot)
    reader = StoreReader(store)
    own = libraries.heard_labels(labels, [reader]) if labels else {}
    settings = libraries.type_settings(reader, config, overrides)
    classifier = Classifier(libraries.open_library(templates), settings) if templates else None
    if classifier and not classifier.library.templates:
        raise InputError(f"{templates} holds no types")
    nodes = reclassify.reclassify(reader, classifier)
    pairs = reclassify.pairs(reader, nodes, own)
    if not pairs and (plot or not templates):
        raise InputError("there are no labels of your own to compare with; give --labels, or only --templates")
    if templates and classifier:
        if not dry_run:
            reclassify.record(reader, nodes, classifier.library, Path(templates).name)
        moves = Counter((node.previous, node.label.automatic) for node in nodes)
        libraries.print_table([("was", "now", "nodes"), *((*move, count) for move, count in sorted(moves.items()))])
        renamed = sum(count for (was, now), count in moves.items() if was != now)
        click.echo(f"{renamed:,} of {len(nodes):,} nodes {'would get' if dry_run else 'got'} another label.")
    if pairs:
        libraries.print_agreement(pairs)
    if plot:
        from clickwatch.plots.types import agreement_figure

        libraries.save_picture(agreement_figure(by_certainty(pairs)), plot)
