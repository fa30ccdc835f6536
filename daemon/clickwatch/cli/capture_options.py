"""Options of the commands that open an input."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from clickwatch.cli.options import Command

if TYPE_CHECKING:
    from clickwatch.settings import Settings

DEFAULT_PUBLISH = "tcp://127.0.0.1:5556"


def device_options(command: Command) -> Command:
    """Adds `device`, `rate` and `channels`, which stand for the settings of those names."""
    for option in (
        click.option("--channels", type=int, metavar="N", help="Channels to capture; clicks are found on the first."),
        click.option("--rate", type=int, metavar="HZ", help="Sample rate."),
        click.option("--device", metavar="NAME", help="Input to capture from, as `clickwatch devices` lists it."),
    ):
        command = option(command)
    return command


def as_overrides(**capture: object) -> list[str]:
    return [f"capture.{key}={value}" for key, value in capture.items() if value is not None]


def capture_settings(config: str | None, overrides: Sequence[str], **capture: object) -> "Settings":
    from clickwatch.settings.load import load_settings

    return load_settings(config, [*overrides, *as_overrides(**capture)])
