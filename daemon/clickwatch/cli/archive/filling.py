"""Putting into a store the part of a plan that it has not heard."""

from collections.abc import Iterable

from tqdm import tqdm

from clickwatch.cli.archive.listening import NEVER_US, Hear, Span
from clickwatch.service.station import Station
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Heard
from clickwatch_replay.recordings.history import align, row_of
from clickwatch_replay.recordings.plan import Plan

SLIVER_S = 0.001


def fill(station: Station, plan: Plan, hear: Hear, progress: tqdm) -> None:
    for rate in {piece.take.rate for piece in plan.pieces}:
        station.check_rate(rate)
    plan.pieces = align(plan.pieces, station.reader.files())
    station.store.add_files(map(row_of, plan.pieces))
    stopped_us = station.checkpoint.heard_until_us
    seconds = {span: plan.between(*span).seconds for span in _unheard(station.reader.heard())}
    # The span where the store stopped comes first, while its open bin and trains can still be continued.
    spans = sorted((span for span in seconds if seconds[span] > SLIVER_S), key=lambda span: span.start_us != stopped_us)
    progress.total = sum(seconds[span] for span in spans)
    for span in spans:
        part = span.with_margins(plan)
        _take(station, hear(part, span), continues=span.start_us == stopped_us, is_last=span.end_us == NEVER_US)
        plan.report(part.problems, part.notes)
    station.finish()


def _unheard(heard: list[tuple[int, int]]) -> list[Span]:
    edges = [0, *(edge for span in heard for edge in span), NEVER_US]
    return list(map(Span, edges[::2], edges[1::2]))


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
