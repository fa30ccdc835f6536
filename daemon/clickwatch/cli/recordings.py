"""What the commands that read recordings print: the dry run, progress and the closing summary."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from tqdm import tqdm

from clickwatch.archive.planning import prepare
from clickwatch.cli.options import STANDARD_OUTPUT
from clickwatch.settings import Settings
from clickwatch.values.time import SECOND_US, format_time, to_datetime
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.timeline import Piece

if TYPE_CHECKING:
    from clickwatch.archive.job import ReplaySummary

MOST_NOTES = 10


def plan_or_list(options: dict[str, Any]) -> tuple[Settings, Plan]:
    """Takes the options that make the plan out of `options`. A dry run ends here."""
    settings, plan = prepare(*map(options.pop, ("paths", "start", "config", "overrides", "since", "until")))
    if options.pop("dry_run"):
        click.echo(f"{'start (UTC)':23}  {'seconds':>10}  {'rate':>7}  ch  {'time from':16}  file")
        click.echo("\n".join([*_file_lines(plan), f"{extent(plan)}."]))
        print_notes(plan, most_notes=len(plan.notes))
        click.get_current_context().exit()
    return settings, plan


def replay_and_print(plan: Plan, settings: Settings, store: Path, jsonl: Path | None, **options: Any) -> None:
    """`options` are those of `replay_plan`."""
    began = time.monotonic()
    from clickwatch.archive.job import replay_plan

    def show(done_s: float, total_s: float) -> None:
        bar.total = total_s
        bar.update(done_s - bar.n)

    try:
        with progress_bar(plan.seconds) as bar:
            summary = replay_plan(plan, settings, store, jsonl=jsonl, progress=show, **options)
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. The same command carries on from what {store} holds.", err=True)
        sys.exit(128 + signal.SIGINT)
    with redirect_stdout(sys.stderr if jsonl == STANDARD_OUTPUT else sys.stdout):
        click.echo(f"{extent(plan)}.")
        _print_summary(summary, click.format_filename(store), time.monotonic() - began)
        print_notes(plan)


def progress_bar(seconds: float) -> tqdm:
    """Counts seconds of audio. In a log it shows only now and then."""
    pace: Any = {"delay": 0.1} if sys.stderr.isatty() else {"delay": 10, "mininterval": 30, "maxinterval": 30}
    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}, {rate_noinv_fmt}"
    return tqdm(total=seconds, unit=" s of audio", unit_scale=True, bar_format=layout, smoothing=0.05, **pace)


def _print_summary(summary: "ReplaySummary", name: str, took_s: float) -> None:
    if summary.heard_s:
        speed = f"{summary.heard_s / took_s:,.0f} times real time"
        click.echo(f"Heard {_duration(summary.heard_s)} in {_duration(took_s)}, {speed}.")
        counts = (_count(getattr(summary, f"{noun}s"), noun) for noun in ("click", "train", "bin", "encounter"))
        click.echo(f"Added {', '.join(counts)} to {name}.")
    else:
        click.echo(f"Nothing new was heard: the audio is silent or already in {name}.")
        click.echo("Another --store starts afresh, and `clickwatch reclassify` applies another library.")
    if summary.types:
        types = (f"{label} in {_count(bins, 'bin')}" for label, bins in summary.types.most_common())
        click.echo(f"Types: {', '.join(types)}.")


def print_notes(plan: Plan, most_notes: int = MOST_NOTES) -> None:
    """Exits with status 1 if any input was not processed."""
    for note in plan.notes[:most_notes]:
        click.echo(click.format_filename(note))
    if len(plan.notes) > most_notes:
        click.echo(f"... and {len(plan.notes) - most_notes:,} more notes.")
    for problem in plan.problems:
        click.echo(f"Skipped {click.format_filename(problem)}", err=True)
    if plan.problems:
        raise click.exceptions.Exit(1)


def extent(plan: Plan) -> str:
    files = _count(len({dated.segment.audio.path for dated in plan.segments}), "file")
    gaps = _count(sum(bool(piece.gap) for piece in plan.pieces), "gap")
    start, end = format_time(plan.pieces[0].start_us), format_time(plan.pieces[-1].end_us)
    left_out_s = sum(dated.duration_us for dated in plan.segments) / SECOND_US - plan.seconds
    cause = "overlapping or skipped" if plan.settings.skip_start_s or plan.has_range else "overlapping"
    left_out = f"; {_duration(left_out_s)} {cause} left out" if left_out_s > 0.01 else ""
    return f"{files}, {_duration(plan.seconds)} of audio from {start} to {end}, with {gaps}{left_out}"


def _file_lines(plan: Plan) -> Iterator[str]:
    placed = {id(piece.dated): piece for piece in plan.pieces}
    before: Piece | None = None
    for dated in sorted(plan.segments, key=lambda dated: dated.start_us):
        segment, piece = dated.segment, placed.get(id(dated))
        if piece and piece.gap and before:
            yield f"{'':23}  {(piece.start_us - before.end_us) / SECOND_US:10.3f}  gap"
        left_out = piece.first if piece else segment.frames
        if left_out:
            is_skipped = segment.first + left_out <= plan.settings.skip_start_s * segment.rate + 1
            cause = "skipped" if is_skipped or not before else "overlap"
            yield f"{'':23}  {left_out / segment.rate:10.3f}  {cause}, left out of the next"
        start = to_datetime(piece.time_at(0) if piece else dated.start_us).isoformat(" ", "milliseconds")[:23]
        figures = f"{segment.frames / segment.rate:10.3f}  {segment.rate:7}  {segment.audio.channels:2}"
        yield f"{start}  {figures}  {dated.source:16}  {click.format_filename(segment.audio.path)}"
        before = piece or before


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.1f} s"
