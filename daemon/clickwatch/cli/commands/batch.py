import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import click

from clickwatch.archive.workers import MOST_WORKERS, Workers, open_workers
from clickwatch.cli.options import recording_options
from clickwatch.values.errors import InputError

OWN_SETTINGS = "settings.yaml"


@click.command("batch")
@recording_options
@click.option("--workers", type=click.IntRange(1, MOST_WORKERS), metavar="N", help="Cores to use.  [default: all]")
@click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster, whose workers see the same paths.")
@click.option(
    "--each",
    is_flag=True,
    help=f"Each folder is a deployment. Its name names its station and its store inside --store, and its own "
    f"{OWN_SETTINGS}, if it has one, takes the place of --config.",
)
def command(workers: int | None, scheduler: str | None, each: bool, **options: Any) -> None:
    """Replay an archive on all cores or on a Dask cluster, with the same results as `replay`.

    Audio that the store has already heard is left out, so an interrupted batch resumes.
    """
    from loky import cpu_count  # it heeds the limits of a container or a cluster's job

    deployments = list(_deployments(options)) if each else []
    count = workers if workers or scheduler else min(cpu_count(), MOST_WORKERS)
    with open_workers(count, scheduler, forks=True) as pool:
        if pool and not (scheduler or options["dry_run"]):
            for _ in range(pool.count):  # they load their code while this process plans
                pool.submit(lambda: import_module("clickwatch.archive.task") and None)
        if not each:
            _replay(options, pool)
        elif not all([_succeeds(deployment, pool) for deployment in deployments]):  # noqa: C419 (all must run)
            sys.exit(1)


def _deployments(options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from clickwatch.settings.load import load_settings

    names = [path.resolve().name for path in options["paths"]]
    if len(set(names)) < len(names) or not all(path.is_dir() for path in options["paths"]):
        raise InputError("with --each, give folders that have different names")
    if options["jsonl"] or options["publish"] or options["start"]:
        raise InputError("--jsonl, --publish and --start are for one deployment; leave them out with --each")
    for name, path in zip(names, options["paths"], strict=True):
        config = path / OWN_SETTINGS if (path / OWN_SETTINGS).is_file() else None
        is_named = config and "station" in load_settings(config).model_fields_set
        overrides = (*options["overrides"], *([] if is_named else [f"station={name}"]))
        own = {"paths": [path], "store": options["store"] / name, "overrides": overrides}
        yield options | own | {"config": config or options["config"]}


def _succeeds(deployment: dict[str, Any], pool: Workers | None) -> bool:
    """One deployment's faults do not hold up the others."""
    click.echo(f"== {click.format_filename(deployment['paths'][0])}")
    try:
        _replay(deployment, pool)
    except InputError as error:
        click.echo(f"Error: {error}", err=True)
        return False
    except click.exceptions.Exit as ended:  # after a dry run, or with files that were skipped
        return not ended.exit_code
    return True


def _replay(options: dict[str, Any], pool: Workers | None) -> None:
    from clickwatch.cli.recordings import plan_or_list, replay_and_print

    settings, plan = plan_or_list(options)
    replay_and_print(plan, settings, pool=pool, **options)
