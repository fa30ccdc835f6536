"""`clickwatch replay`."""

import time
from pathlib import Path

import click
from click.core import ParameterSource

from clickwatch.cli.archive.options import prepare, recording_options
from clickwatch.cli.options import station_options
from clickwatch.values.errors import InputError

SLOWEST, FASTEST = 0.01, 1e6


@click.command("replay")
@recording_options
@click.option("--speed", type=float, metavar="N", help="Play at N times real time, not flat out.")
@click.option("--to", metavar="ENDPOINT", help="Send the audio to a daemon started with `run --listen`.")
@station_options
def command(
    paths: tuple[Path, ...],
    start: str | None,
    dry_run: bool,
    speed: float | None,
    to: str | None,
    config: str | None,
    overrides: tuple[str, ...],
    store: Path,
    templates: str | None,
    publish: str | None,
    jsonl: Path | None,
) -> None:
    """Run WAV or FLAC files, or folders of them, through the pipeline as one stream.

    Audio that the store has already heard is left out, so an interrupted replay resumes.
    """
    from clickwatch.cli.archive import telling

    began = time.monotonic()
    if speed is not None and not SLOWEST <= speed <= FASTEST:
        raise InputError(f"--speed should be from {SLOWEST} to {FASTEST:.0f}; leave it out to go flat out")
    for name in ("store", "templates", "publish", "jsonl") if to else ():
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"with --to the daemon does the work, so give --{name} to `clickwatch run`")
    settings, plan = prepare(paths, start, config, overrides)
    if dry_run:
        telling.list_files(plan)
        return

    from clickwatch.cli.archive.filling import fill
    from clickwatch.cli.archive.serial import audio_of, hear_here
    from clickwatch.service.station import Station

    if to:
        from clickwatch.audio.sender import send_replay

        with telling.progress_bar(plan.seconds) as progress:
            send_replay(audio_of(plan, speed, progress), to, settings)
        click.echo(f"Sent {telling.extent(plan)}.")
        telling.conclude(plan)
        return
    with Station(settings, store, templates, publish, jsonl) as station, telling.progress_bar(plan.seconds) as progress:
        fill(station, plan, hear_here(station, speed, progress), progress)
    telling.summarise(plan, station.summary, store, began)
