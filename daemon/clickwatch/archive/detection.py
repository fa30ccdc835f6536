"""Detecting a span's clicks in this process or on workers. Either way they reach the station as one ordered stream."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from functools import partial

from clickwatch.archive.spans import Span, detect_span, detect_task, split
from clickwatch.archive.workers import Workers
from clickwatch.service.station import Station
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.errors import InputError
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.stream import paced_blocks

TASK_S = 300  # of audio
# Limits on the tasks that are running or waiting to be stored. More keep the workers busy; fewer bound the memory.
LEAST_PER_WORKER, MOST_PER_WORKER, CLICKS_AHEAD = 2, 12, 300_000
POLL_S = 0.1  # the station sends its heartbeat when polled

Advance = Callable[[float], object]  # is told the seconds of audio in each step


def detect_here(
    station: Station, plan: Plan, span: Span, advance: Advance, speed: float | None
) -> Iterator[Heard | Break]:
    def audio() -> Iterator[Block | Break]:
        for item in paced_blocks(plan, speed, advance):
            if isinstance(item, Block):
                station.note_audio(item)
            yield item
            station.poll()

    return detect_span(audio(), station.settings, span)


def detect_on(workers: Workers, station: Station, plan: Plan, whole: Span, advance: Advance) -> Iterator[Heard | Break]:
    spans = deque(split(plan, whole, TASK_S))
    submitted: deque[tuple[Span, Future]] = deque()
    clicks = CLICKS_AHEAD  # in the latest task
    try:
        while spans or submitted:
            count = workers.count
            limit = min(max(CLICKS_AHEAD // (clicks + 1), LEAST_PER_WORKER * count), MOST_PER_WORKER * count)
            while spans and len(submitted) <= limit:
                span = spans.popleft()
                task = partial(detect_task, span.with_margins(plan), station.settings, span)
                submitted.append((span, workers.submit(task)))
            span, future = submitted.popleft()
            while not wait([future], POLL_S).done:
                station.poll()
            items, problems, notes = future.result()
            plan.report(problems, notes)
            advance(plan.between(*span).seconds)
            clicks = sum(len(item.clicks) for item in items if isinstance(item, Heard))
            yield from items
    except workers.failures as error:
        cause = type(error).__name__
        raise InputError(f"the workers were lost ({cause}); run the same command again to resume") from None
