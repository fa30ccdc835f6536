"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_STORE = Path("clickwatch-store")
STANDARD_OUTPUT = Path("/dev/stdout")


def _only_one(_context: click.Context, _option: click.Parameter, configs: tuple[str, ...]) -> str | None:
    if len(configs) > 1:
        raise click.BadParameter("give it once, and change single settings with --set")
    return configs[0] if configs else None


def _as_meant(_context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """A shell leaves the tilde in `--store=~/x`."""
    return STANDARD_OUTPUT if option.name == "jsonl" and path == Path("-") else path and path.expanduser()


def settings_options(command: Command) -> Command:
    """Adds `config` and `overrides`, the arguments of `load_settings`."""
    for option in (
        click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change one setting; repeatable."),
        click.option(
            "--config",
            multiple=True,
            callback=_only_one,
            metavar="FILE_OR_PRESET",
            help="Settings file, or the name of a preset.",
        ),
    ):
        command = option(command)
    return command


def station_options(command: Command) -> Command:
    """Adds the settings options, and `store`, `templates`, `publish` and `jsonl`."""
    for option in (
        click.option(
            "--jsonl",
            type=click.Path(dir_okay=False, path_type=Path),
            callback=_as_meant,
            help="Also write events to this file, or with - to standard output.",
        ),
        click.option("--publish", metavar="ENDPOINT", help="Publish events here, such as tcp://127.0.0.1:5556."),
        click.option("--templates", metavar="FILE", help="Library of click types."),
        click.option(
            "--store",
            type=click.Path(file_okay=False, path_type=Path),
            callback=_as_meant,
            default=DEFAULT_STORE,
            show_default=True,
            help="Folder that keeps the results.",
        ),
    ):
        command = option(command)
    return settings_options(command)


def recording_options(command: Command) -> Command:
    """Adds the station options, and `paths`, `start` and `dry_run`."""
    for option in (
        station_options,
        click.option("--dry-run", is_flag=True, help="Only list each file's time, with gaps and overlaps."),
        click.option("--start", metavar="TIME", help="Start of files that carry no time, like 2024-06-01T12:00:00Z."),
        click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)),
    ):
        command = option(command)
    return command
