from pathlib import Path

import click


@click.command("export")
@click.argument("store", type=click.Path(path_type=Path))
@click.option("--format", "kind", type=click.Choice(["jsonl"]), required=True, help="What to write.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="Where to write it.")
def command(store: Path, kind: str, out: Path) -> None:
    """Write a store's results for other tools."""
    from clickwatch.store.jsonl import json_line
    from clickwatch.store.reader import StoreReader

    events = StoreReader(store).events()
    with out.open("wb") as file:
        file.writelines(map(json_line, events))
