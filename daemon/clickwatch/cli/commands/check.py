import logging
import sys
from contextlib import closing
from typing import Any

import click

from clickwatch.cli.options import capture_settings, device_options, open_source, pipe_options, settings_options


@click.command("check")
@device_options
@pipe_options
@click.option("--seconds", type=click.FloatRange(1, 600), default=5, show_default=True, help="How long to listen.")
@click.option("--templates", metavar="FILE", help="Also check that this library suits the input.")
@settings_options
def command(
    stdin: bool, seconds: float, templates: str | None, config: str | None, overrides: tuple[str, ...], **capture: Any
) -> None:
    """Check the settings, listen for a moment, and say whether this set-up can hear dolphins.

    Stop the daemon first if it holds the device. The exit status is 0 only if the answer is yes.
    It also compiles all that the daemon needs, so that the first start is quick.
    """
    from clickwatch.audio.live import Layout
    from clickwatch.service.trial import judge, listen
    from clickwatch.service.warm_up import other_layouts, warm_up
    from clickwatch.store.library_file import read_library

    for source_of_faults in ("audio", "navigation.live"):  # these are in the findings, and are not retried
        logging.getLogger(f"clickwatch.{source_of_faults}").setLevel(logging.ERROR)
    settings = capture_settings(config, overrides, **capture)
    click.echo("ok    the settings are valid")
    with closing(open_source(settings, stdin, capture["device"])) as source:
        if library := read_library(templates) if templates else None:
            library.require_bands(settings.detector.bands_at(Layout.of(settings).rate))
            click.echo(f"ok    {templates} suits this rate")
        findings = list(judge(listen(source, settings, seconds), settings))
    for grade, text in findings:
        click.echo(f"{grade:<6}{text}")
    warm_up(settings, Layout.of(settings), library, other_layouts(settings))
    click.echo("ok    the pipeline is compiled for every sample format and band")
    failed = any(grade == "FAIL" for grade, _ in findings)
    click.echo("This set-up cannot be relied on to hear dolphins." if failed else "This set-up can hear dolphins.")
    sys.exit(failed)
