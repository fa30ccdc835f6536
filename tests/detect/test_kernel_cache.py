import os
import shutil
import subprocess
import sys

import pytest

KERNEL = "from clickwatch.values.jit import kernel\n"
SOURCES = {
    "__init__": "",
    "constants": "STEP = 1",
    "callee": KERNEL + "from pack import (\n    constants,\n)\n@kernel\ndef add(x): return x + constants.STEP",
    "caller": KERNEL + "from pack.callee import add\n@kernel\ndef twice(x): return 2 * add(x)",
    "unrelated": "",
}


@pytest.fixture
def pack(tmp_path):
    folder = tmp_path / "one" / "pack"
    folder.mkdir(parents=True)
    for name, text in SOURCES.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(pack, cache_dir=""):
    """The kernel's result, and whether it came from the cache."""
    code = "from pack.caller import twice; print(twice(10), len(twice.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_dir)}
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=pack.parent, env=environment)
    return tuple(map(int, printed.split()))


def test_an_edit_to_a_callee_or_a_constant_renews_the_kernel_and_leaves_no_stale_cache(pack):
    assert run(pack) == (22, False)
    (pack / "constants.py").write_text("STEP = 2")
    assert run(pack) == (24, False)
    (pack / "callee.py").write_text(SOURCES["callee"].replace("x +", "x -"))
    assert run(pack) == (16, False)
    (pack / "unrelated.py").write_text("STEP = 3")
    assert run(pack) == (16, True)
    assert len(list(pack.glob("__pycache__/pack.caller-*"))) == 1


def test_copies_and_versions_share_one_cache_folder(pack, tmp_path):
    copy = shutil.copytree(pack, tmp_path / "two" / "pack")
    assert run(pack, tmp_path / "cache") == (22, False)
    (pack / "constants.py").write_text("STEP = 2")
    assert run(pack, tmp_path / "cache") == (24, False)
    assert run(copy, tmp_path / "cache") == (22, True)


def test_a_kernel_can_be_compiled_around_one_from_the_cache(pack):
    assert run(pack) == (22, False)
    (pack / "caller.py").write_text(SOURCES["caller"].replace("2 *", "3 *"))
    assert run(pack) == (33, False)
    assert run(pack) == (33, True)


def test_a_kernel_from_the_cache_still_returns_arrays_and_raises(pack):
    (pack / "caller.py").write_text(
        KERNEL + "import numpy as np\n@kernel\ndef twice(x): return np.ones(x).cumsum()\n"
        "try: twice(-1)\nexcept ValueError: print(int(twice(4).sum()), len(twice.stats.cache_hits))\nraise SystemExit"
    )
    assert run(pack) == (10, False)
    assert run(pack) == (10, True)
