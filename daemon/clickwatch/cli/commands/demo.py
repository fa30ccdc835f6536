import tempfile
from pathlib import Path

import click


@click.command("demo")
@click.option(
    "--scene",
    type=click.Choice(["encounter", "survey", "reef", "ship", "whales", "coast"]),
    default="encounter",
    show_default=True,
    help="What to listen to. `survey` tows two hydrophones past dolphins; `coast` has a whale and a porpoise.",
)
@click.option("--dashboard", is_flag=True, help="Open the dashboard on it, in real time.")
@click.option("--store", type=click.Path(file_okay=False, path_type=Path), help="Keep the results in this new folder.")
def command(scene: str, dashboard: bool, store: Path | None) -> None:
    """Learn click types from simulated audio, stream an encounter, and print what a subscriber sees."""
    from clickwatch.cli.demonstration import demonstrate

    with tempfile.TemporaryDirectory(prefix="clickwatch-demo-") as scratch:
        demonstrate(scene, dashboard, store or Path(scratch, "store"), Path(scratch))
