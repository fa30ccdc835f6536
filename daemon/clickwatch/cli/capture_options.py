"""Options of the commands that open an input. All but `stdin` stand for the `capture` setting of their name."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from clickwatch.cli.options import Command
from clickwatch.values.errors import InputError

if TYPE_CHECKING:
    from clickwatch.audio.live import DeviceSource, PipeSource
    from clickwatch.settings import Settings

DEFAULT_PUBLISH = "tcp://127.0.0.1:5556"


def device_options(command: Command) -> Command:
    """Adds `device`, `rate` and `channels`."""
    for option in (
        click.option("--channels", type=int, metavar="N", help="Channels to capture; clicks are found on the first."),
        click.option("--rate", type=int, metavar="HZ", help="Sample rate."),
        click.option("--device", metavar="NAME", help="Input to capture from, as `clickwatch devices` lists it."),
    ):
        command = option(command)
    return command


def pipe_options(command: Command) -> Command:
    """Adds `stdin` and `format`."""
    for option in (
        click.option("--format", type=click.Choice(["int16", "int32", "float32"]), help="Type of a sample."),
        click.option("--stdin", is_flag=True, help="Take raw interleaved little-endian samples from standard input."),
    ):
        command = option(command)
    return command


def capture_settings(config: str | None, overrides: Sequence[str], **capture: object) -> "Settings":
    from clickwatch.settings.load import load_settings

    given = [f"capture.{key}={value}" for key, value in capture.items() if value is not None]
    return load_settings(config, [*overrides, *given])


def open_source(settings: "Settings", stdin: bool, device: str | None) -> "DeviceSource | PipeSource":
    from clickwatch.audio.live import DeviceSource, PipeSource

    if stdin and device:
        raise InputError("give --device or --stdin, not both")
    return PipeSource(sys.stdin.fileno(), settings) if stdin else DeviceSource(settings)
