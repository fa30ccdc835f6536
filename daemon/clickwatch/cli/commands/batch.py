from typing import Any

import click

from clickwatch.archive.workers import MOST_WORKERS, check_workers
from clickwatch.cli.options import recording_options


@click.command("batch")
@recording_options
@click.option("--workers", type=click.IntRange(1, MOST_WORKERS), metavar="N", help="Cores to use.  [default: all]")
@click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster, whose workers see the same paths.")
def command(workers: int | None, scheduler: str | None, **options: Any) -> None:
    """Replay an archive on all cores or on a Dask cluster, with the same results as `replay`.

    Audio that the store has already heard is left out, so an interrupted batch resumes.
    """
    from loky import cpu_count  # it heeds the limits of a container or a cluster's job

    from clickwatch.cli.recordings import plan_or_list, replay_and_print

    check_workers(workers, scheduler)  # before planning, which takes a while on a large archive
    settings, plan = plan_or_list(options)
    workers = workers if workers or scheduler else min(cpu_count(), MOST_WORKERS)
    replay_and_print(plan, settings, workers=workers, scheduler=scheduler, **options)
