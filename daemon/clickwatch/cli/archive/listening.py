"""Listening to one span of a plan, with the same result as listening to all of it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from clickwatch.detect.listener import Listener
from clickwatch.settings import Settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.time import SECOND_US
from clickwatch_replay.recordings.plan import Plan

MARGIN_US = SECOND_US  # far more than the detector remembers
NEVER_US = 2**62


class Span(NamedTuple):
    start_us: int
    end_us: int

    def with_margins(self, plan: Plan) -> Plan:
        return plan.between(self.start_us - MARGIN_US, self.end_us + MARGIN_US)


# Given a span's part of the plan, with margins. Adds to that plan's problems and notes.
Hear = Callable[[Plan, Span], Iterable[Heard | Break]]


def listen(audio: Iterable[Block | Break], settings: Settings, span: Span) -> Iterator[Heard | Break]:
    return _within(_detect(audio, settings), span)


def _detect(audio: Iterable[Block | Break], settings: Settings) -> Iterator[Heard | Break]:
    listener = Listener(settings)
    for item in audio:
        yield from listener.feed(item) if isinstance(item, Block) else [*listener.flush(), item]
    yield from listener.flush()


def _within(items: Iterable[Heard | Break], span: Span) -> Iterator[Heard | Break]:
    """A Break with no time is placed by its neighbours. Two spans may both give the one between them."""
    inside = False
    opening: list[Break] = []
    for item in items:
        if isinstance(item, Heard):
            start_us, end_us = item.start_us, item.end_us
        elif item.span_us:
            start_us, end_us = item.span_us
        else:
            if inside:
                yield item
            opening = [] if inside else opening or [item]
            continue
        if start_us >= span.start_us:
            yield from opening
        opening, inside = [], end_us >= span.start_us
        if span.start_us <= start_us and end_us <= span.end_us:
            yield item
        elif end_us > span.start_us and start_us < span.end_us:
            yield _trimmed(item, Span(max(start_us, span.start_us), min(end_us, span.end_us)))
        if end_us > span.end_us:
            return
    yield from opening


def _trimmed(item: Heard | Break, span: Span) -> Heard | Break:
    return Break(item.cause, span) if isinstance(item, Break) else item.trimmed(*span)
