"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_STORE = Path("clickwatch-store")


def settings_options(command: Command) -> Command:
    """Adds `config` and `overrides`, the arguments of `load_settings`."""
    for option in (
        click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change one setting; repeatable."),
        click.option("--config", metavar="FILE_OR_PRESET", help="Settings file, or the name of a preset."),
    ):
        command = option(command)
    return command


def station_options(command: Command) -> Command:
    """Adds the settings options, and `store`, `templates`, `publish` and `jsonl`."""
    for option in (
        click.option("--jsonl", type=click.Path(dir_okay=False, path_type=Path), help="Also write events here."),
        click.option("--publish", metavar="ENDPOINT", help="Publish events here, such as tcp://127.0.0.1:5556."),
        click.option("--templates", metavar="FILE", help="Library of click types."),
        click.option(
            "--store",
            type=click.Path(file_okay=False, path_type=Path),
            default=DEFAULT_STORE,
            show_default=True,
            help="Folder that keeps the results.",
        ),
    ):
        command = option(command)
    return settings_options(command)
