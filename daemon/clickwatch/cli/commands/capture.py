"""`clickwatch capture`."""

import sys
from contextlib import closing

import click

from clickwatch.cli.capture_options import capture_settings, device_options
from clickwatch.cli.options import settings_options
from clickwatch.values.errors import InputError


@click.command("capture")
@click.option("--to", required=True, metavar="ENDPOINT", help="Where `clickwatch run --listen` is.")
@device_options
@click.option("--stdin", is_flag=True, help="Take raw interleaved little-endian samples from standard input.")
@click.option("--format", "sample_format", type=click.Choice(["int16", "int32", "float32"]), help="Type of a sample.")
@settings_options
def command(
    to: str,
    device: str | None,
    rate: int | None,
    channels: int | None,
    stdin: bool,
    sample_format: str | None,
    config: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Capture live audio for a daemon elsewhere."""
    from clickwatch.audio.live import DeviceSource, PipeSource
    from clickwatch.service.forward import forward
    from clickwatch.service.process import Process

    process = Process()
    if device and stdin:
        raise InputError("give --device or --stdin, not both")
    settings = capture_settings(config, overrides, device=device, rate=rate, channels=channels, format=sample_format)
    source = PipeSource(sys.stdin.fileno(), settings) if stdin else DeviceSource(settings)
    with closing(source):
        forward(source, to, settings, process)
