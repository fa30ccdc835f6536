"""Listening on many cores or machines. Results come back in order, so the stages after the detector see one stream."""

import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

from tqdm import tqdm

from clickwatch.cli.archive.listening import Hear, Span, listen
from clickwatch.cli.archive.telling import advance
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Heard, stretches
from clickwatch.values.errors import InputError
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.stream import blocks

TASK_S = 300  # of audio
# Tasks under way or waiting to be stored. Many keep the workers busy through an encounter; few bound memory.
LEAST_PER_WORKER, MOST_PER_WORKER, CLICKS_AHEAD = 2, 12, 300_000
WARM_UP_US = 2_000_000
POLL_S = 0.1
CONNECT_S = 10


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: Callable[[], int]
    failures: tuple[type[BaseException], ...]  # what it raises when it has lost them


@contextmanager
def local_workers(count: int, plan: Plan, settings: Settings) -> Iterator[Workers]:
    """Call this before opening a store or a socket, which forked workers must not inherit."""
    opening = Span(plan.pieces[0].start_us, plan.pieces[0].start_us + WARM_UP_US)
    _work(plan.between(*opening), settings, opening)  # so that they inherit the compiled detector
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(count, context, _serve_parent) as executor:
        wait([executor.submit(int) for _ in range(count)])  # starts them
        with _ending_together(executor):
            yield Workers(executor, lambda: count, (BrokenExecutor,))


@contextmanager
def _ending_together(executor: ProcessPoolExecutor) -> Iterator[None]:
    """A pool waits for the rest of a result whose sender was killed, for as long as anything could write it."""
    processes, results = list(executor._processes.values()), executor._result_queue._writer  # type: ignore[attr-defined]

    def watch() -> None:
        multiprocessing.connection.wait([process.sentinel for process in processes])
        for process in processes:
            process.kill()
        results.close()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        processes[0].kill()  # Workers write nothing, so Ctrl-C need not wait for their tasks.
        watcher.join()


@contextmanager
def dask_workers(scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import resolve_address
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'clickwatch[cluster]'") from None
    try:
        resolve_address(scheduler)  # Client cannot clean up after a malformed one
        client = Client(scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler at {scheduler}: {error}") from None
    with client:
        failures = (KilledWorker, CancelledError, OSError)
        yield Workers(client.get_executor(pure=False), lambda: max(1, sum(client.nthreads().values())), failures)


def hear_on(workers: Workers, station: Station, progress: tqdm) -> Hear:
    def collect(plan: Plan, span: Span, future: Future) -> list[Heard | Break]:
        while not wait([future], POLL_S).done:
            station.poll()
        items, problems, notes = future.result()
        plan.report(problems, notes)
        advance(progress, plan.between(*span).seconds)
        return items

    def hear(plan: Plan, whole: Span) -> Iterator[Heard | Break]:
        waiting: deque[tuple[Span, Future]] = deque()
        clicks = CLICKS_AHEAD  # in the latest task
        for span in split(plan, whole):
            waiting.append((span, workers.executor.submit(_work, span.with_margins(plan), station.settings, span)))
            while len(waiting) > _look_ahead(workers.count(), clicks):
                items = collect(plan, *waiting.popleft())
                clicks = sum(len(item.clicks) for item in items if isinstance(item, Heard))
                yield from items
        while waiting:
            yield from collect(plan, *waiting.popleft())

    def guarded(plan: Plan, whole: Span) -> Iterator[Heard | Break]:
        try:
            yield from hear(plan, whole)
        except workers.failures as error:
            cause = type(error).__name__
            raise InputError(f"the workers were lost ({cause}); run the same command again to resume") from None

    return guarded


def split(plan: Plan, whole: Span) -> Iterator[Span]:
    """Spans of about equal audio, cut on whole seconds of the sample count, where the detector's frames meet."""
    cuts, due_s = [whole.start_us], float(TASK_S)
    for piece in plan.pieces:
        rate = piece.take.rate
        while due_s < piece.seconds:
            frame = piece.first + round(due_s * rate)
            frame += -(piece.index + frame) % rate
            if frame >= piece.stop:
                break
            cuts.append(piece.time_at(frame))
            due_s += TASK_S
        due_s = max(0, due_s - piece.seconds)
    cuts = [whole.start_us, *(cut for cut in cuts if whole.start_us < cut < whole.end_us), whole.end_us]
    return (Span(*edges) for edges in pairwise(cuts))


def _look_ahead(workers: int, clicks_per_task: int) -> int:
    return min(max(CLICKS_AHEAD // (clicks_per_task + 1), LEAST_PER_WORKER * workers), MOST_PER_WORKER * workers)


def _work(plan: Plan, settings: Settings, span: Span) -> tuple[list[Heard | Break], list[str], list[str]]:
    for path in {piece.take.audio.path for piece in plan.pieces}:
        if not path.exists():
            raise InputError(f"a worker cannot see {path}; every worker needs the files at the same paths")
    return _joined(listen(blocks(plan), settings, span)), plan.problems, plan.notes


def _joined(items: Iterable[Heard | Break]) -> list[Heard | Break]:
    """Few large arrays cost far less to send than many small ones."""
    joined: list[Heard | Break] = []
    run: list[Heard] = []
    for item in items:
        if isinstance(item, Break):
            joined += [*stretches(run), item]
            run = []
        else:
            run.append(item)
    return [*joined, *stretches(run)]


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
