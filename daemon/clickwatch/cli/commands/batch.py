"""`clickwatch batch`."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import click

from clickwatch.cli.archive.options import prepare, recording_options
from clickwatch.cli.options import station_options
from clickwatch.values.errors import InputError


@click.command("batch")
@recording_options
@click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="Cores to use.  [default: all]")
@click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster, whose workers see the same paths.")
@station_options
def command(
    paths: tuple[Path, ...],
    start: str | None,
    dry_run: bool,
    workers: int | None,
    scheduler: str | None,
    config: str | None,
    overrides: tuple[str, ...],
    store: Path,
    templates: str | None,
    publish: str | None,
    jsonl: Path | None,
) -> None:
    """Replay an archive on all cores or on a Dask cluster, with the same results as `replay`.

    Audio that the store has already heard is left out, so an interrupted batch resumes.
    """
    from clickwatch.cli.archive import telling

    began = time.monotonic()
    if workers and scheduler:
        raise InputError("with --scheduler the cluster decides how many workers there are; leave out --workers")
    settings, plan = prepare(paths, start, config, overrides)
    if dry_run:
        telling.list_files(plan)
        return

    from clickwatch.cli.archive.filling import fill
    from clickwatch.cli.archive.serial import hear_here
    from clickwatch.cli.archive.workers import dask_workers, hear_on, local_workers
    from clickwatch.service.station import Station

    cores = workers or _cores()
    with ExitStack() as stack:
        pool = None
        if scheduler or cores > 1:
            pool = stack.enter_context(dask_workers(scheduler) if scheduler else local_workers(cores, plan, settings))
        station = stack.enter_context(Station(settings, store, templates, publish, jsonl))
        progress = stack.enter_context(telling.progress_bar(plan.seconds))
        hear = hear_on(pool, settings, station.poll, progress) if pool else hear_here(station, None, progress)
        fill(station, plan, hear, progress)
    telling.summarise(plan, station.summary, store, began)


def _cores() -> int:
    """Those that this process may use, which in a container or a cluster's job are not all."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
