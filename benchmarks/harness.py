"""What every benchmark is made of: a job, and a limit timed in the same run to compare it with."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Row:
    job: str
    seconds: float
    limit: str  # what it is compared with: reading the same bytes, the plain SciPy way, real time
    limit_seconds: float
    note: str = ""  # sizes, memory, or the target


def cpu_seconds(job: Callable[[], object]) -> float:
    """CPU time of a job and of the child processes that it waits for."""

    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    began = used()
    job()
    return used() - began


def clickwatch(*arguments: object) -> resource.struct_rusage:
    """Run a command as a user would, and return what it used."""
    command = [sys.executable, "-m", "clickwatch", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage
