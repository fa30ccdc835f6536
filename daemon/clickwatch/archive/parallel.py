"""Sharing a span among workers, and taking their results in order."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from itertools import pairwise

from clickwatch.archive.spans import Span
from clickwatch.archive.task import Task
from clickwatch.archive.workers import Workers
from clickwatch.service.measured import Measured
from clickwatch.service.station import Station
from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US, SECOND_US, floor_to
from clickwatch.values.trains import MEMORY_US, SETTLE_US
from clickwatch_replay.recordings.plan import Plan

# Seconds of audio in a task. Long ones waste less on their lead-in; towards the end they shrink, so that no worker
# is left to finish alone.
SHORTEST_TASK_S, LONGEST_TASK_S = 240, 2400
MOST_WAITING = 16  # tasks beyond one for each worker. More keep them busy behind a slow one; fewer take less room.
POLL_S = 0.2  # the station sends its heartbeat when polled


def measure_on(
    workers: Workers, station: Station, plan: Plan, whole: Span, continues: bool, advance: Callable[[float], object]
) -> Iterator[Measured]:
    cuts: list[int | None] = [None, *_cuts(plan, whole, workers.count), None]
    restored = (station.checkpoint, list(station.reader.recent())) if continues else None
    context = station.settings, station.library, station.store.space.click_files

    def submit(first: int, stop: int) -> tuple[int, int, Future]:
        """It may read on until the cut after its own last, as its last tick can lie beyond a gap."""
        start_us, end_us, beyond_us = cuts[first], cuts[stop], cuts[min(stop + 1, len(cuts) - 1)]
        span = Span(start_us - SETTLE_US - MEMORY_US if start_us else whole.start_us, beyond_us or whole.end_us)
        edges = continues or first > 0, whole.is_open_ended, None if first else restored
        return first, stop, workers.submit(Task(*context, span.with_margins(plan), span, start_us, end_us, *edges))

    waiting, submitted = deque(pairwise(range(len(cuts)))), deque[tuple[int, int, Future]]()
    try:
        while waiting or submitted:
            while waiting and len(submitted) < workers.count + min(workers.count + 1, MOST_WAITING):
                submitted.append(submit(*waiting.popleft()))
            first, stop, future = submitted.popleft()
            while not wait([future], POLL_S).done:
                station.poll()
            measured = workers.result(future)
            if measured is None:  # none of the next task's audio could be read, so join the two
                submitted.appendleft(submit(first, (submitted or waiting).popleft()[1]))
                continue
            plan.report(measured.problems, measured.notes)
            advance(plan.between(cuts[first] or whole.start_us, cuts[stop] or whole.end_us).seconds)
            yield measured
            del measured  # so that the next takes its memory: fresh memory is slow
    except workers.failures as error:
        cause = type(error).__name__
        raise InputError(f"the workers were lost ({cause}); run the same command again to resume") from None


def _cuts(plan: Plan, whole: Span, workers: int) -> Iterator[int]:
    """The moments at which tasks meet: when the bin before a UTC edge has closed."""
    seconds = Counter[int]()  # of audio, by the start of each bin
    for piece in plan.between(*whole).pieces:
        for edge_us in range(floor_to(piece.start_us, BIN_US), piece.end_us, BIN_US):
            seconds[edge_us] += (min(piece.end_us, edge_us + BIN_US) - max(piece.start_us, edge_us)) // SECOND_US + 1
    left_s, taken_s = seconds.total(), 0
    for edge_us, its_seconds in seconds.items():
        due_s = min(max(left_s / (1.5 * workers), SHORTEST_TASK_S), LONGEST_TASK_S)
        if taken_s >= due_s and edge_us - MEMORY_US >= whole.start_us:
            yield edge_us + SETTLE_US
            left_s, taken_s = left_s - taken_s, 0
        taken_s += its_seconds
