"""Putting into a store the part of a plan that it has not heard."""

import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from itertools import chain, islice, pairwise, starmap
from pathlib import PurePath

import click
from tqdm import tqdm

from clickwatch.cli.archive.listening import NEVER_US, Hear, Span
from clickwatch.cli.archive.options import Request
from clickwatch.cli.archive.telling import progress_bar, summarise
from clickwatch.cli.archive.used_store import check_store
from clickwatch.cli.options import STANDARD_OUTPUT
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.records import AudioFile
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Heard
from clickwatch_replay.recordings.history import align, row_of
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.timeline import Piece

SLIVER_S = 0.001


def fill_store(request: Request, settings: Settings, plan: Plan, hearing: Callable[[Station, tqdm], Hear]) -> None:
    check_store(request.store, plan, settings)
    try:
        with (
            Station(settings, request.store, request.templates, request.publish, request.jsonl) as station,
            progress_bar(plan.seconds) as progress,
        ):
            _fill(station, plan, hearing(station, progress), progress)
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. The same command carries on from what {request.store} holds.", err=True)
        sys.exit(128 + signal.SIGINT)
    with redirect_stdout(sys.stderr if request.jsonl == STANDARD_OUTPUT else sys.stdout):
        summarise(plan, station.summary, request.store, request.began)


def _fill(station: Station, plan: Plan, hear: Hear, progress: tqdm) -> None:
    for rate in {piece.take.rate for piece in plan.pieces}:
        station.check_rate(rate)
    files, stopped_us = station.reader.files(), station.checkpoint.heard_until_us
    plan.pieces = align(plan.pieces, files)
    heard = station.reader.heard()
    newcomers = _newcomers(plan, files, heard)

    def record_files() -> None:
        if newcomers:
            station.store.add_files([row_of(piece, plan.settings.channel) for piece in newcomers])
            newcomers.clear()

    seconds = {span: plan.between(*span).seconds for span in _unheard(heard, stopped_us)}
    # The span where the store stopped comes first, while its open bin and trains can still be continued.
    spans = sorted((span for span in seconds if seconds[span] > SLIVER_S), key=lambda span: span.start_us != stopped_us)
    progress.total = sum(seconds[span] for span in spans)
    for span in spans:
        part = span.with_margins(plan)
        items = iter(hear(part, span))
        first = list(islice(items, 1))
        record_files()  # only now, so that a false start claims no time in the store
        _take(station, chain(first, items), continues=span.start_us == stopped_us, is_last=span.end_us == NEVER_US)
        plan.report(part.problems, part.notes)
    record_files()
    station.finish()


def _newcomers(plan: Plan, files: list[AudioFile], heard: list[tuple[int, int]]) -> list[Piece]:
    """The pieces to record in the store. Says so if other audio has taken their time."""
    known = {(PurePath(file.path).stem, file.start_us) for file in files}
    pieces = [piece for piece in plan.pieces if (piece.take.audio.stored_path.stem, piece.start_us) not in known]
    taken_s: Counter[int] = Counter()
    for span in heard:
        taken_s.update({id(piece.dated): piece.seconds for piece in Plan(pieces, plan.settings).between(*span).pieces})
    if taken_s.total() > SLIVER_S:
        plan.notes.insert(0, f"{taken_s.total():,.1f} s is left out, as the store has already heard that time.")
    return [piece for piece in plan.pieces if taken_s[id(piece.dated)] < piece.seconds - SLIVER_S]


def _unheard(heard: list[tuple[int, int]], stopped_us: int) -> Iterator[Span]:
    """Cut where the store stopped, which is past its last listening if the input had gone dead."""
    edges = [0, *(edge for span in heard for edge in span), NEVER_US]
    for start_us, end_us in zip(edges[::2], edges[1::2], strict=True):
        cuts = [stopped_us] if start_us < stopped_us < end_us else []
        yield from starmap(Span, pairwise([start_us, *cuts, end_us]))


def _take(station: Station, items: Iterable[Heard | Break], continues: bool, is_last: bool) -> None:
    """Between spans already heard, a gap counts only once audio ends it: else it was reported, or is no gap."""
    gap = None
    for item in items:
        if isinstance(item, Break) and not (continues and is_last):
            gap = gap or item
            continue
        if not continues:
            station.rewind()
        elif gap:
            station.take(gap)
        continues, gap = True, None
        station.take(item)
