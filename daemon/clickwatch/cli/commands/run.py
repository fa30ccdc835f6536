from pathlib import Path
from typing import Any

import click

from clickwatch.cli.options import DEFAULT_PUBLISH, capture_settings, device_options, station_options
from clickwatch.values.errors import InputError


@click.command("run")
@device_options
@click.option("--listen", metavar="ENDPOINT", help="Take audio from `capture --to` or `replay --to` instead.")
@station_options
@click.option("--record", type=click.Path(file_okay=False, path_type=Path), help="Keep the raw audio in this folder.")
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics here.")
def command(
    device: str | None,
    rate: int | None,
    channels: int | None,
    config: str | None,
    overrides: tuple[str, ...],
    publish: str | None,
    **options: Any,
) -> None:
    """Listen until stopped, and store and publish what is heard.

    Events are published on tcp://127.0.0.1:5556 unless --publish says otherwise.
    """
    from clickwatch.service.process import Process

    process = Process()
    if device and options["listen"]:
        raise InputError("give --device or --listen, not both")
    settings = capture_settings(config, overrides, device=device, rate=rate, channels=channels)
    if not (settings.capture.device or options["listen"]):
        raise InputError("give --device NAME and --rate HZ (see `clickwatch devices`), or --listen ENDPOINT")

    from clickwatch.service.daemon import Options, run

    run(settings, Options(publish=publish or DEFAULT_PUBLISH, **options), process)
