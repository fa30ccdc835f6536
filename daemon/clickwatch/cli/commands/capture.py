from contextlib import closing
from typing import Any

import click

from clickwatch.cli.options import capture_settings, device_options, open_source, pipe_options, settings_options


@click.command("capture")
@click.option("--to", required=True, metavar="ENDPOINT", help="Where `clickwatch run --listen` is.")
@device_options
@pipe_options
@settings_options
def command(to: str, stdin: bool, config: str | None, overrides: tuple[str, ...], **capture: Any) -> None:
    """Capture live audio for a daemon elsewhere."""
    from clickwatch.service.capture import send_audio
    from clickwatch.service.process import Process

    process = Process()
    settings = capture_settings(config, overrides, **capture)
    with closing(open_source(settings, stdin, capture["device"])) as source:
        send_audio(source, to, settings, process)
