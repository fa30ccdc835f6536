from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickwatch.values.time import format_time

if TYPE_CHECKING:
    from clickwatch.store.salvage import Salvaged


@click.command("salvage")
@click.argument("store", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Only copy STORE itself to this folder.")
def command(store: Path, out: Path | None) -> None:
    """Recover all that is readable from the damaged stores of a station. Nothing is deleted.

    Each store that was set aside in STORE gets a sound copy, which `export` and `report` then read with it as one
    record. If STORE itself is damaged, it is set aside first.
    """
    from clickwatch.store.database import DamagedStore, connect
    from clickwatch.store.integrity import check
    from clickwatch.store.salvage import salvage, set_aside_and_salvage
    from clickwatch.store.set_aside import SALVAGED, unsalvaged

    if out:
        _print(store, salvage(store, out))
        return
    for damaged in unsalvaged(store):
        _print(damaged, salvage(damaged, damaged / SALVAGED))
    try:
        with closing(connect(store)) as db:
            check(db, store)
    except DamagedStore as damage:
        click.echo(f"{store} is damaged ({damage.cause}), so it is set aside.")
        _print(*set_aside_and_salvage(store, damage.cause))
    click.echo(f"{store} is sound, and nothing in it is left to salvage.")


def _print(damaged: Path, found: "Salvaged") -> None:
    click.echo(f"Salvaged {found.events:,} events and {found.clicks:,} clicks from {damaged}.")
    if found.lost:
        click.echo("Events lost: " + ", ".join(f"{count:,} {topic}" for topic, count in found.lost.items()))
    for start_us, end_us in found.doubtful:
        click.echo(f"Results from {format_time(start_us)} to {format_time(end_us)} may be incomplete.")
