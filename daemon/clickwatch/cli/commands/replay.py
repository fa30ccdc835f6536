"""`clickwatch replay`."""

from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from clickwatch.cli.archive.options import Request, request_options
from clickwatch.values.errors import InputError

SLOWEST, FASTEST = 0.01, 1e6


@click.command("replay")
@request_options
@click.option("--speed", type=float, metavar="N", help="Play at N times real time, not flat out.")
@click.option("--to", metavar="ENDPOINT", help="Send the audio to a daemon started with `run --listen`.")
def command(speed: float | None, to: str | None, **options: Any) -> None:
    """Run WAV or FLAC files, or folders of them, through the pipeline as one stream.

    Audio that the store has already heard is left out, so an interrupted replay resumes.
    """
    request = Request(**options)
    if speed is not None and not SLOWEST <= speed <= FASTEST:
        raise InputError(f"--speed should be from {SLOWEST} to {FASTEST:.0f}; leave it out to go flat out")
    for name in ("store", "templates", "publish", "jsonl") if to else ():
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"with --to the daemon does the work, so give --{name} to `clickwatch run`")
    settings, plan = request.prepare()

    from clickwatch.cli.archive import telling
    from clickwatch.cli.archive.filling import fill_store
    from clickwatch.cli.archive.serial import audio_of, hear_here

    if not to:
        fill_store(request, settings, plan, partial(hear_here, speed=speed))
        return

    from clickwatch.audio.sender import send_replay

    with telling.progress_bar(plan.seconds) as progress:
        send_replay(audio_of(plan, speed, progress), to, settings)
    click.echo(f"Sent {telling.extent(plan)}.")
    telling.conclude(plan)
