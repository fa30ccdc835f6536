"""Cutting a plan into spans, and detecting the clicks of one span with the same result as for the whole plan."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from clickwatch.detect.listener import Listener
from clickwatch.settings import Settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard, stretches
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.stream import blocks

MARGIN_US = SECOND_US  # read on each side of a span; far more than the detector remembers


class Span(NamedTuple):
    start_us: int
    end_us: int

    def with_margins(self, plan: Plan) -> Plan:
        return plan.between(self.start_us - MARGIN_US, self.end_us + MARGIN_US)


def split(plan: Plan, whole: Span, length_s: float) -> list[Span]:
    """Spans of about `length_s` of audio, cut on whole seconds of the sample count, where detector frames meet."""
    cuts, due_s = [], length_s
    for piece in plan.pieces:
        rate = piece.segment.rate
        while due_s < piece.seconds:
            frame = piece.first + round(due_s * rate)
            frame += -(piece.index + frame) % rate
            if frame >= piece.stop:
                break
            cuts.append(piece.time_at(frame))
            due_s += length_s
        due_s = max(0, due_s - piece.seconds)
    cuts = [whole.start_us, *(cut for cut in cuts if whole.start_us < cut < whole.end_us), whole.end_us]
    return [Span(*edges) for edges in pairwise(cuts)]


def detect_task(plan: Plan, settings: Settings, span: Span) -> tuple[list[Heard | Break], list[str], list[str]]:
    """A worker's task. Returns what was detected, and the problems and notes from reading the files."""
    for path in {piece.segment.audio.path for piece in plan.pieces}:
        if not path.exists():
            raise InputError(f"a worker cannot see {path}; every worker needs the files at the same paths")
    items: list[Heard | Break] = []
    for kind, group in groupby(detect_span(blocks(plan), settings, span), type):
        run: list[Any] = list(group)
        items += stretches(run) if kind is Heard else run  # a few large arrays are quicker to send than many small
    return items, plan.problems, plan.notes


def detect_span(audio: Iterable[Block | Break], settings: Settings, span: Span) -> Iterator[Heard | Break]:
    """`audio` includes the span's margins; what is found in them is left out.

    A Break with no time of its own is kept if it touches the span, so two spans may both give the one between them.
    """
    inside = False
    leading: list[Break] = []  # kept if the next item with a time starts in the span
    for item in _detect(audio, settings):
        if isinstance(item, Heard):
            start_us, end_us = item.start_us, item.end_us
        elif item.span_us:
            start_us, end_us = item.span_us
        else:
            if inside:
                yield item
            leading = [] if inside else leading or [item]
            continue
        if start_us >= span.start_us:
            yield from leading
        leading, inside = [], end_us >= span.start_us
        if span.start_us <= start_us and end_us <= span.end_us:
            yield item
        elif end_us > span.start_us and start_us < span.end_us:
            shared = max(start_us, span.start_us), min(end_us, span.end_us)
            yield Break(item.cause, shared) if isinstance(item, Break) else item.trimmed(*shared)
        if end_us > span.end_us:
            return
    yield from leading


def _detect(audio: Iterable[Block | Break], settings: Settings) -> Iterator[Heard | Break]:
    listener = Listener(settings)
    for item in audio:
        yield from listener.feed(item) if isinstance(item, Block) else [*listener.flush(), item]
    yield from listener.flush()
