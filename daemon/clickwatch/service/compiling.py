"""On a first run, a second process compiles the tracker into the cache while the first compiles the detector."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from clickwatch.settings.trains import TrainSettings
from clickwatch.trains import separate
from clickwatch.trains.revision import revise
from clickwatch.values.clicks import CLICK, GROUP_CODES, WAVE_SAMPLES, Clicks
from clickwatch.values.jit import is_missing_from_cache

LEAST_BYTES = 2**30  # of memory, as each compiler takes about 350 MB
CLICKS, INTERVAL_US = 20, 50_000


@contextmanager
def tracker_compiling(settings: TrainSettings) -> Iterator[Callable[[], object]]:
    """Gives a function that waits for that process. Should it fail, the first simply compiles the tracker too."""
    if settings.method != "tracker" or not is_missing_from_cache(revise) or not _has_room():
        yield lambda: None
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield process.wait
        finally:
            process.kill()


def compile_separator(settings: TrainSettings) -> None:
    """One train reaches all of it."""
    table = np.zeros(CLICKS, CLICK)
    table["time_us"] = INTERVAL_US * np.arange(1, CLICKS + 1)
    table["group"], table["bearing_deg"] = GROUP_CODES["dolphin"], np.nan
    separate(Clicks(table, np.zeros((CLICKS, 2), np.uint8), np.zeros((CLICKS, WAVE_SAMPLES), np.int8)), settings)


def _has_room() -> bool:
    import psutil

    return (os.cpu_count() or 1) > 1 and psutil.virtual_memory().available > LEAST_BYTES


if __name__ == "__main__":
    compile_separator(TrainSettings())
