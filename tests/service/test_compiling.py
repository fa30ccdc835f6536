import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import clickwatch

SHARED = """
from clickwatch.service.compiling import compile_separator, tracker_compiling
from clickwatch.settings.trains import TrainSettings
from clickwatch.trains import counting
from clickwatch.trains.revision import revise
from clickwatch.values.jit import is_missing_from_cache

assert is_missing_from_cache(revise)
with tracker_compiling(TrainSettings()) as wait:
    assert wait() == 0
compile_separator(TrainSettings())
for kernel in (revise, counting._survey):
    assert kernel.stats.cache_hits and not kernel.stats.cache_misses
with tracker_compiling(TrainSettings()) as wait:
    assert wait() is None
"""


@pytest.mark.skipif(os.cpu_count() == 1, reason="one core compiles alone")
def test_a_second_process_compiles_the_tracker_once(tmp_path):
    shutil.copytree(Path(clickwatch.__file__).parent, tmp_path / "clickwatch", ignore=lambda *_: ["__pycache__"])
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", SHARED], env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
