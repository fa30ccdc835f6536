from typing import Any

import click
from click.core import ParameterSource

from clickwatch.cli.options import recording_options
from clickwatch.values.errors import InputError

SLOWEST, FASTEST = 0.01, 1e6


@click.command("replay")
@recording_options
@click.option("--speed", type=float, metavar="N", help="Play at N times real time, not flat out.")
@click.option("--to", metavar="ENDPOINT", help="Send the audio to a daemon started with `run --listen`.")
def command(speed: float | None, to: str | None, **options: Any) -> None:
    """Run WAV or FLAC files, or folders of them, through the pipeline as one stream.

    Audio that the store has already heard is left out, so an interrupted replay resumes.
    """
    from clickwatch.cli.recordings import extent, plan_or_list, print_notes, progress_bar, replay_and_print

    if speed is not None and not SLOWEST <= speed <= FASTEST:
        raise InputError(f"--speed should be from {SLOWEST} to {FASTEST:.0f}; leave it out to go flat out")
    for name in ("store", "templates", "publish", "jsonl") if to else ():
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"with --to the daemon does the work, so give --{name} to `clickwatch run`")
    settings, plan = plan_or_list(options)
    if not to:
        replay_and_print(plan, settings, speed=speed, **options)
        return

    from clickwatch.cli.sending import send_plan

    with progress_bar(total_s := plan.seconds) as bar:
        sent = send_plan(plan, to, settings, speed, lambda step_s: bar.update(min(step_s, total_s - bar.n)))
    click.echo(f"{'Sent' if sent is plan else 'Sent the rest of'} {extent(plan)}.")
    print_notes(plan)
