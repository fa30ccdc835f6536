"""The arguments that name recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickwatch.cli.options import Command
from clickwatch.values.errors import InputError
from clickwatch.values.time import parse_time

if TYPE_CHECKING:
    from clickwatch.settings import Settings
    from clickwatch_replay.recordings.plan import Plan

SAMPLE_BITS = {"PCM_16": 16, "PCM_24": 24, "PCM_32": 32}


def recording_options(command: Command) -> Command:
    """Adds `paths`, `start` and `dry_run`."""
    for option in (
        click.option("--dry-run", is_flag=True, help="Only list each file's time, with gaps and overlaps."),
        click.option("--start", metavar="TIME", help="Start of files that carry no time, like 2024-06-01T12:00:00Z."),
        click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)),
    ):
        command = option(command)
    return command


def prepare(
    paths: Sequence[Path], start: str | None, config: str | None, overrides: Sequence[str]
) -> tuple["Settings", "Plan"]:
    from clickwatch.settings.load import load_settings
    from clickwatch_replay.recordings.plan import plan

    settings = load_settings(config, overrides)
    found = plan(paths, settings.replay, None if start is None else parse_time(start))
    return _with_bits(settings, found), found


def _with_bits(settings: "Settings", plan: "Plan") -> "Settings":
    """A curve per count means another full scale for each sample width."""
    if settings.calibration.kind != "per_count" or settings.calibration.bits:
        return settings
    widths = {SAMPLE_BITS.get(piece.take.audio.subtype) for piece in plan.pieces}
    if len(widths) > 1 or None in widths:
        raise InputError("the curve is per count, but the files have no one integer width; set calibration.bits")
    return settings.model_copy(update={"calibration": settings.calibration.model_copy(update={"bits": widths.pop()})})
