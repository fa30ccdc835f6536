"""Local workers that are killed, interrupted or left without a parent."""

import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from contextlib import closing, suppress

import psutil
import pytest

from clickwatch.archive.workers import ATTEMPTS, LocalWorkers

BUSY_PARENT = """
import contextlib, signal, time
from clickwatch.archive.workers import LocalWorkers
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with Ctrl-C ignored
with contextlib.suppress(KeyboardInterrupt), contextlib.closing(LocalWorkers(2)) as workers:
    workers.submit(lambda: (print("busy", flush=True), time.sleep(600))).result()
"""


def answer(workers, task):
    future = workers.submit(task)
    future.result(20)  # so that a hang fails the test
    return workers.result(future)


def test_a_worker_killed_while_answering_costs_only_its_own_task(tmp_path):
    def dying():
        if not (tmp_path / "died").exists():
            pickle.dump = lambda _, file, __: (file.raw.write(b"half"), (tmp_path / "died").touch(), os._exit(9))
        (tmp_path / f"attempt {os.getpid()}").touch()
        return bytes(10**6)

    def bystander():
        (tmp_path / f"bystander {os.getpid()}").touch()
        while len(list(tmp_path.glob("attempt*"))) < 2:
            time.sleep(0.02)

    with closing(LocalWorkers(2)) as workers:
        other = workers.submit(bystander)
        assert answer(workers, dying) == bytes(10**6)
        other.result(20)
    assert len(list(tmp_path.glob("bystander*"))) == 1


def test_a_task_that_always_kills_its_worker_is_given_up(tmp_path):
    with closing(LocalWorkers(1)) as workers:
        with pytest.raises(BrokenExecutor):
            workers.submit(lambda: ((tmp_path / str(os.getpid())).touch(), os._exit(9))).result(20)
        assert len(list(tmp_path.iterdir())) == ATTEMPTS
        assert answer(workers, lambda: 7) == 7


@pytest.mark.parametrize("ctrl_c", [True, False])
def test_no_process_or_file_outlives_the_parent(tmp_path, ctrl_c):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen([sys.executable, "-c", BUSY_PARENT], start_new_session=True, **pipes) as parent:
        assert parent.stdout.readline() == b"busy\n"
        children = psutil.Process(parent.pid).children()
        try:
            os.killpg(parent.pid, signal.SIGINT) if ctrl_c else parent.kill()
            _, errors = parent.communicate(timeout=30)  # The children hold these pipes until they end.
        finally:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
    assert not list(tmp_path.iterdir())
    assert not ctrl_c or (parent.returncode, errors) == (0, b"")
