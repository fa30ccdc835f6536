"""Options that several commands share."""

import sys
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from clickwatch.values.errors import InputError

if TYPE_CHECKING:
    from clickwatch.audio.live import DeviceSource, PipeSource
    from clickwatch.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_STORE = Path("clickwatch-store")
STANDARD_OUTPUT = Path("/dev/stdout")
DEFAULT_PUBLISH = "tcp://127.0.0.1:5556"


def _only_one(_context: click.Context, _option: click.Parameter, configs: tuple[str, ...]) -> str | None:
    if len(configs) > 1:
        raise click.BadParameter("give it once, and change single settings with --set")
    return configs[0] if configs else None


def _expand_path(_context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """A shell leaves the tilde in `--store=~/x`."""
    return STANDARD_OUTPUT if option.name == "jsonl" and path == Path("-") else path and path.expanduser()


def _options(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator for several. The help lists the last first."""
    return lambda command: reduce(lambda decorated, option: option(decorated), options, command)


# Adds `config` and `overrides`, the arguments of `load_settings`.
settings_options = _options(
    click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change one setting; repeatable."),
    click.option(
        "--config",
        multiple=True,
        callback=_only_one,
        metavar="FILE_OR_PRESET",
        help="Settings file, or the name of a preset.",
    ),
)
# Adds the settings options, and `store`, `templates`, `publish` and `jsonl`.
station_options = _options(
    click.option(
        "--jsonl",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_expand_path,
        help="Also write events to this file, or with - to standard output.",
    ),
    click.option("--publish", metavar="ENDPOINT", help="Publish events here, such as tcp://127.0.0.1:5556."),
    click.option("--templates", metavar="FILE", help="Library of click types."),
    click.option(
        "--store",
        type=click.Path(file_okay=False, path_type=Path),
        callback=_expand_path,
        default=DEFAULT_STORE,
        show_default=True,
        help="Folder that keeps the results.",
    ),
    settings_options,
)
# Adds the station options, and `paths`, `start`, `since`, `until` and `dry_run`.
recording_options = _options(
    station_options,
    click.option("--dry-run", is_flag=True, help="Only list each file's time, with gaps and overlaps."),
    click.option("--until", metavar="TIME", help="Leave out audio from this time on, such as after recovery."),
    click.option("--from", "since", metavar="TIME", help="Leave out audio before this time, such as on deck."),
    click.option("--start", metavar="TIME", help="Start of files that carry no time, like 2024-06-01T12:00:00Z."),
    click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)),
)
# Adds `device`, `rate` and `channels`.
device_options = _options(
    click.option("--channels", type=int, metavar="N", help="Channels to capture; clicks are found on the first."),
    click.option("--rate", type=int, metavar="HZ", help="Sample rate."),
    click.option("--device", metavar="NAME", help="Input to capture from, as `clickwatch devices` lists it."),
)
# Adds `stdin` and `format`.
pipe_options = _options(
    click.option("--format", type=click.Choice(["int16", "int32", "float32"]), help="Type of a sample."),
    click.option("--stdin", is_flag=True, help="Take raw interleaved little-endian samples from standard input."),
)


def capture_settings(config: str | None, overrides: Sequence[str], **capture: object) -> "Settings":
    """Each option in `capture` stands for the `capture` setting of its name."""
    from clickwatch.settings.load import load_settings

    given = [f"capture.{key}={value}" for key, value in capture.items() if value is not None]
    return load_settings(config, [*overrides, *given])


def open_source(settings: "Settings", stdin: bool, device: str | None) -> "DeviceSource | PipeSource":
    from clickwatch.audio.live import DeviceSource, PipeSource

    if stdin and device:
        raise InputError("give --device or --stdin, not both")
    return PipeSource(sys.stdin.fileno(), settings) if stdin else DeviceSource(settings)
