"""`clickwatch batch`."""

import os
from functools import partial
from typing import Any

import click

from clickwatch.cli.archive.options import Request, request_options
from clickwatch.values.errors import InputError


@click.command("batch")
@request_options
@click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="Cores to use.  [default: all]")
@click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster, whose workers see the same paths.")
def command(workers: int | None, scheduler: str | None, **options: Any) -> None:
    """Replay an archive on all cores or on a Dask cluster, with the same results as `replay`.

    Audio that the store has already heard is left out, so an interrupted batch resumes.
    """
    request = Request(**options)
    if workers and scheduler:
        raise InputError("with --scheduler the cluster decides how many workers there are; leave out --workers")
    settings, plan = request.prepare()

    from clickwatch.cli.archive.filling import fill_store
    from clickwatch.cli.archive.serial import hear_here
    from clickwatch.cli.archive.workers import dask_workers, hear_on, local_workers

    cores = workers or _cores()
    if not scheduler and cores == 1:
        fill_store(request, settings, plan, hear_here)
        return
    with dask_workers(scheduler) if scheduler else local_workers(cores, plan, settings) as pool:
        fill_store(request, settings, plan, partial(hear_on, pool))


def _cores() -> int:
    """Those that this process may use, which in a container or a cluster's job are not all."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
