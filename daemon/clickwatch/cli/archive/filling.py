"""Putting into a store the part of a plan that it has not heard."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap
from pathlib import PurePath

from tqdm import tqdm

from clickwatch.cli.archive.listening import NEVER_US, Hear, Span
from clickwatch.service.station import Station
from clickwatch.store.records import AudioFile
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Heard
from clickwatch_replay.recordings.history import align, row_of
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.timeline import Piece

SLIVER_S = 0.001


def fill(station: Station, plan: Plan, hear: Hear, progress: tqdm) -> None:
    for rate in {piece.take.rate for piece in plan.pieces}:
        station.check_rate(rate)
    files, stopped_us = station.reader.files(), station.checkpoint.heard_until_us
    plan.pieces = align(plan.pieces, files)
    heard = station.reader.heard()
    station.store.add_files(map(row_of, _newcomers(plan, files, heard)))
    seconds = {span: plan.between(*span).seconds for span in _unheard(heard, stopped_us)}
    # The span where the store stopped comes first, while its open bin and trains can still be continued.
    spans = sorted((span for span in seconds if seconds[span] > SLIVER_S), key=lambda span: span.start_us != stopped_us)
    progress.total = sum(seconds[span] for span in spans)
    for span in spans:
        part = span.with_margins(plan)
        _take(station, hear(part, span), continues=span.start_us == stopped_us, is_last=span.end_us == NEVER_US)
        plan.report(part.problems, part.notes)
    station.finish()


def _newcomers(plan: Plan, files: list[AudioFile], heard: list[tuple[int, int]]) -> list[Piece]:
    """The pieces to record in the store. Says so if other files have taken their time."""
    known = set(map(_identity, files))
    fresh = Plan([piece for piece in plan.pieces if _identity(row_of(piece)) not in known], plan.settings)
    taken_s: Counter[int] = Counter()
    for span in heard:
        taken_s.update({id(piece.dated): piece.seconds for piece in fresh.between(*span).pieces})
    if taken_s.total() > SLIVER_S:
        plan.notes.insert(
            0,
            f"{taken_s.total():,.1f} s is left out, as the store has other audio for that time; "
            "each recorder needs a store of its own.",
        )
    return [piece for piece in plan.pieces if taken_s[id(piece.dated)] < piece.seconds - SLIVER_S]


def _identity(file: AudioFile) -> tuple[str, int, int]:
    return PurePath(file.path).stem, file.first, file.start_us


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
