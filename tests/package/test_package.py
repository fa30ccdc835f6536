"""The distribution as a user gets it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = {
    "daemon/clickwatch": "clickwatch",
    "replay/clickwatch_replay": "clickwatch_replay",
    "config": "clickwatch_presets",
    "systemd": "clickwatch_systemd",
}


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build"))
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, folder / "source")
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_every_source_file(installed):
    missing = [
        file
        for source, package in SOURCES.items()
        for file in (ROOT / source).rglob("*")
        if file.is_file()
        and "__pycache__" not in file.parts
        and not (installed / package / file.relative_to(ROOT / source)).exists()
    ]
    assert missing == []


def test_the_demo_runs_from_the_wheel(installed, tmp_path):
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed)}}
    assert python("-c", "import clickwatch_presets as p; print(p.__file__)", **outside).startswith(str(installed))
    printed = python("-m", "clickwatch", "demo", **outside)
    final = [line for line in printed.splitlines() if " type." in line and line.endswith("final")]
    assert len([line for line in final if " type.T" in line]) == 2
    assert "3 animals clicking" in printed
    assert "provisional" in printed


def test_importing_and_help_load_nothing_heavy():
    code = (
        "import sys, clickwatch, clickwatch.cli.main as cli\n"
        "cli.clickwatch(['--help'], standalone_mode=False)\n"
        "print(sorted({'numba', 'sounddevice', 'scipy', 'pandas', 'matplotlib', 'aiohttp'} & set(sys.modules)))"
    )
    printed = python("-c", code)
    assert "replay" in printed
    assert printed.splitlines()[-1] == "[]"


def test_following_types_through_a_store_needs_no_numba():
    assert python("-c", "import sys, clickwatch.results.identities; print('numba' in sys.modules)").strip() == "False"
