"""Small bad files, each as large as its limit allows, are refused under a cap on memory and on processor time."""

import resource
import subprocess
import sys

import pytest

from clickwatch.settings import curve, load
from clickwatch.store import own_labels

MEMORY_BYTES, PROCESSOR_S = 300 * 2**20, 8  # of which starting Python takes about a third, and half a second
READ = """
import sys
from pathlib import Path
from clickwatch.settings.curve import read_curve
from clickwatch.settings.load import load_settings
from clickwatch.store.own_labels import read_own_labels
from clickwatch.values.errors import InputError
for file in Path(sys.argv[1]).iterdir():
    try:
        {".yaml": load_settings, ".tf": read_curve, ".csv": read_own_labels}[file.suffix](file)
    except InputError as error:
        print(error)
"""


def filled(size, piece, start=""):
    return start + piece * ((size - len(start)) // len(piece))


def files(suffix):
    if suffix == "yaml":
        keys = "".join(f"k{number}: 1\n" for number in range(26_000))
        return [keys, *(filled(load.MAX_BYTES, piece, "station: [") for piece in ("1,", "[],", "["))]
    size = curve.MAX_BYTES if suffix == "tf" else own_labels.MAX_BYTES
    return [filled(size + extra, piece) for piece, extra in (("\n", 0), ("\r", 0), (",", 0), ("1 1\n", 0), ("1", 1))]


@pytest.mark.parametrize("suffix", ["yaml", "tf", "csv"])
def test_they_are_refused_cheaply(tmp_path, suffix):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_S, PROCESSOR_S))

    for number, text in enumerate(texts := files(suffix)):
        (tmp_path / f"{number}.{suffix}").write_text(text)
    result = subprocess.run([sys.executable, "-c", READ, tmp_path], capture_output=True, text=True, preexec_fn=cap)
    assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) == len(texts)
