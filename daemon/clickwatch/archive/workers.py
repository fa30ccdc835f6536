"""Local processes or a Dask cluster behind one interface. On either, a lost worker's task is run again."""

import gc
import itertools
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from clickwatch.values.errors import InputError

MOST_WORKERS = 256
ATTEMPTS = 4  # at a task that keeps killing its worker; Dask's default is the same
CONNECT_S = 10
PARENT_CHECK_S = 0.2


class LocalWorkers:
    """Each of `count` threads drives a loky pool of one process, since a pool fails as a whole when any process dies.

    Results come back in files: a pool waits for ever on a long message whose sender was killed half-way through it.
    Each is read only when it is wanted, so those that are early take no memory.

    With `forks`, one process loads the pipeline, and the workers are copies of it. That is quicker, but each runs the
    main script again, so it is for our own command and not for a user's program.
    """

    failures: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, count: int, forks: bool = False) -> None:
        self.count = count
        self._start: dict[str, Any] = {"env": {"OPENBLAS_NUM_THREADS": "1"}}
        if forks and sys.platform == "linux":  # macOS's libraries do not survive a fork
            self._start = {"context": multiprocessing.get_context("forkserver")}
            self._start["context"].set_forkserver_preload(["loky", "clickwatch.archive.task"])
        self._threads, self._pools = ThreadPoolExecutor(count), dict[int, Any]()  # the pools by thread
        self._lock, self._closed = threading.Lock(), False
        self._folder, self._numbers = Path(tempfile.mkdtemp(prefix="clickwatch-")), itertools.count()

    def submit(self, task: Callable[[], Any]) -> Future:
        return self._threads.submit(self._run, task, self._folder / str(next(self._numbers)), ATTEMPTS)

    def result(self, future: Future) -> Any:
        """Waits for it. It can be had only once."""
        with (path := future.result()).open("rb") as file:
            path.unlink()
            return pickle.load(file)

    def close(self) -> None:
        """Does not wait for running tasks, so that Ctrl-C acts at once."""
        with self._lock:
            self._closed = True
        for pool in list(self._pools.values()):
            pool.shutdown(kill_workers=True)
        self._threads.shutdown(cancel_futures=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _run(self, task: Callable[[], Any], result_file: Path, attempts: int) -> Path:
        from loky import ProcessPoolExecutor

        thread = threading.get_ident()
        try:
            with self._lock:
                if self._closed:
                    raise CancelledError
                if thread not in self._pools:
                    watch = {"initializer": _start_worker, "initargs": (os.getpid(), self._folder, gc.get_threshold())}
                    self._pools[thread] = ProcessPoolExecutor(1, **self._start, **watch)
                    if os.name == "posix":  # The process inherits this mask, and so leaves Ctrl-C to its parent.
                        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                future = self._pools[thread].submit(_save_result, task, result_file)
            future.result()
        except BrokenExecutor:
            del self._pools[thread]
            if attempts == 1:
                raise
            return self._run(task, result_file, attempts - 1)
        return result_file


class DaskWorkers:
    def __init__(self, scheduler: str) -> None:
        try:
            from distributed import Client, KilledWorker
            from distributed.comm import resolve_address
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
        try:
            resolve_address(scheduler)  # Client cannot clean up after a malformed address
            self._client = Client(scheduler, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler at {scheduler}: {error}") from None
        self.submit, self.close = self._client.get_executor(pure=False).submit, self._client.close
        self.result, self.failures = Future.result, (KilledWorker, CancelledError, OSError)

    @property
    def count(self) -> int:
        return max(1, sum(self._client.nthreads().values()))


Workers = LocalWorkers | DaskWorkers  # `failures` are what `result` raises once a task has been given up


@contextmanager
def open_workers(workers: int | None, scheduler: str | None, forks: bool = False) -> Iterator[Workers | None]:
    """None with no scheduler and at most one worker: the work is then done in this process."""
    if workers is not None and scheduler:
        raise InputError("with --scheduler the cluster decides how many workers there are; leave out --workers")
    if workers is not None and workers not in range(1, MOST_WORKERS + 1):
        raise InputError(f"workers is {workers!r}; give a whole number from 1 to {MOST_WORKERS}")
    if scheduler or (workers and workers > 1):
        with closing(DaskWorkers(scheduler) if scheduler else LocalWorkers(workers or 1, forks)) as pool:
            yield pool
    else:
        yield None


def _save_result(task: Callable[[], Any], path: Path) -> None:
    result = task()
    with path.open("wb") as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)


def _start_worker(parent_pid: int, folder: Path, collector: tuple[int, int, int]) -> None:
    """It takes its parent's settings for garbage collection, and ends with it: loky's would outlive a killed one."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(PARENT_CHECK_S)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    gc.set_threshold(*collector)
    threading.Thread(target=watch, daemon=True).start()
