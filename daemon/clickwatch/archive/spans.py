"""Detecting the clicks in one span of a plan, with the same result as for the whole plan."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clickwatch.detect.listener import Listener
from clickwatch.settings import Settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.time import SECOND_US
from clickwatch_replay.recordings.plan import Plan

OPEN_END_US = 2**62
MARGIN_US = SECOND_US  # read on each side of a span; far more than the detector remembers


class Span(NamedTuple):
    start_us: int
    end_us: int

    @property
    def is_open_ended(self) -> bool:
        """No stored audio comes after it."""
        return self.end_us == OPEN_END_US

    def with_margins(self, plan: Plan) -> Plan:
        return plan.between(self.start_us - MARGIN_US, self.end_us + MARGIN_US)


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


def without_edge_gaps(items: Iterable[Heard | Break], continues: bool, is_open_ended: bool) -> Iterator[Heard | Break]:
    """A gap at the edge of a hole between stored times is stored already, so one is kept only if audio surrounds it."""
    gap = None
    for item in items:
        if isinstance(item, Break) and not (continues and is_open_ended):
            gap = gap or item
            continue
        if continues and gap:
            yield gap
        continues, gap = True, None
        yield item
