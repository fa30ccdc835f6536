"""Replaying into a store the part of a plan that it has not heard."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from clickwatch.archive.conflicts import check_store
from clickwatch.archive.parallel import measure_on
from clickwatch.archive.resume import align, files_to_record, unheard_spans
from clickwatch.archive.spans import Span, detect_span, without_edge_gaps
from clickwatch.archive.workers import Workers
from clickwatch.service.compiling import tracker_compiling
from clickwatch.service.measured import Measured
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.stream import paced_blocks

Progress = Callable[[float, float], object]  # is told the seconds of audio done, and the seconds to do in all


@dataclass(frozen=True)
class ReplaySummary:
    """What one replay added to its store."""

    heard_s: float
    clicks: int
    trains: int
    bins: int
    encounters: int
    types: Counter[str]  # bins by label
    problems: list[str]  # a line for each file that was not read whole
    notes: list[str]  # what was assumed or left out


def replay_plan(
    plan: Plan,
    settings: Settings,
    store: Path,
    templates: str | Path | None = None,
    publish: str | None = None,
    jsonl: Path | None = None,
    *,
    pool: Workers | None = None,
    speed: float | None = None,
    progress: Progress | None = None,
) -> ReplaySummary:
    """With no pool everything runs in this process, and only then does `speed` apply."""
    check_store(store, plan, settings)
    with tracker_compiling(settings.trains), Station(settings, store, templates, publish, jsonl) as station:
        _replay_unheard(station, plan, pool, speed, progress)
    added = station.summary
    counts = added.clicks, added.events["train"], added.events["bin"], added.encounters
    return ReplaySummary(added.heard_s, *counts, added.types, plan.problems, plan.notes)


def _replay_unheard(
    station: Station, plan: Plan, pool: Workers | None, speed: float | None, progress: Progress | None
) -> None:
    for rate in {piece.segment.rate for piece in plan.pieces}:
        station.check_rate(rate)
    files, heard, stopped_us = station.reader.files(), station.reader.heard(), station.checkpoint.heard_until_us
    plan.pieces = align(plan.pieces, files)
    new_files, spans = files_to_record(plan, files, heard), unheard_spans(plan, heard, stopped_us)
    done_s, total_s = 0.0, sum(plan.between(*span).seconds for span in spans)

    def advance(seconds: float) -> None:
        nonlocal done_s
        done_s = min(done_s + seconds, total_s)  # margins are read on top of the total
        if progress:
            progress(done_s, total_s)

    for span in spans:
        part, continues = span.with_margins(plan), span.start_us == stopped_us
        steps: Iterator[Heard | Break | Measured] = (
            measure_on(pool, station, part, span, continues, advance)
            if pool
            else without_edge_gaps(_detect_here(station, part, span, advance, speed), continues, span.is_open_ended)
        )
        for step in steps:
            if new_files:  # Only now, so that a run that fails at once leaves no record of its files.
                station.store.add_files(new_files)
                new_files = []
            if isinstance(step, Measured) and not step.measurements:
                continue
            if not continues:
                station.rewind()
                continues = True
            station.take_measured(step) if isinstance(step, Measured) else station.take(step)
            del step  # a worker's result is large, and the next should take its memory
        plan.report(part.problems, part.notes)
    if new_files:
        station.store.add_files(new_files)
    station.finish()
    if station.bearings.problem:
        plan.report(notes=[f"The {station.bearings.problem}."])


def _detect_here(
    station: Station, plan: Plan, span: Span, advance: Callable[[float], object], speed: float | None
) -> Iterator[Heard | Break]:
    def audio() -> Iterator[Block | Break]:
        for item in paced_blocks(plan, speed, advance):
            if isinstance(item, Block):
                station.note_audio(item)
            yield item
            station.poll()

    return detect_span(audio(), station.settings, span)
