"""The arguments that name recordings."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clickwatch.cli.options import Command, station_options
from clickwatch.values.errors import InputError

if TYPE_CHECKING:
    from clickwatch.settings import Settings
    from clickwatch_replay.recordings.plan import Plan

SAMPLE_BITS = {"PCM_16": 16, "PCM_24": 24, "PCM_32": 32}


@dataclass(frozen=True)
class Request:
    paths: tuple[Path, ...]
    start: str | None
    dry_run: bool
    config: str | None
    overrides: tuple[str, ...]
    store: Path
    templates: str | None
    publish: str | None
    jsonl: Path | None
    began: float = field(default_factory=time.monotonic)

    def prepare(self) -> tuple["Settings", "Plan"]:
        """A dry run ends here."""
        from clickwatch.cli.archive.telling import list_files

        settings, plan = prepare(self.paths, self.start, self.config, self.overrides)
        if self.dry_run:
            list_files(plan)
            click.get_current_context().exit()
        return settings, plan


def request_options(command: Command) -> Command:
    """Adds the fields of a `Request`."""
    for option in (
        station_options,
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
    from clickwatch_replay.recordings.dating import parse_start
    from clickwatch_replay.recordings.plan import plan

    settings = load_settings(config, overrides)
    found = plan(paths, settings.replay, None if start is None else parse_start(start, settings.replay))
    return _with_bits(settings, found), found


def _with_bits(settings: "Settings", plan: "Plan") -> "Settings":
    """A curve per count means another full scale for each sample width."""
    if settings.calibration.kind != "per_count" or settings.calibration.bits:
        return settings
    widths = {SAMPLE_BITS.get(piece.take.audio.subtype) for piece in plan.pieces}
    if len(widths) > 1 or None in widths:
        raise InputError("the curve is per count, but the files have no one integer width; set calibration.bits")
    return settings.model_copy(update={"calibration": settings.calibration.model_copy(update={"bits": widths.pop()})})
