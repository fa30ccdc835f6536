"""The walk-throughs run as they are written, and give the rows that they show."""

import csv
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from stations import free_endpoint

ROOT = Path(__file__).parents[2]
PATIENCE_S = 300


class Terminal(ExitStack):
    """Runs a page's commands in a folder, with free ports in place of the usual ones."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.background = folder, []
        self.endpoints = {"5555": free_endpoint(), "5556": free_endpoint()}

    def run(self, script):
        for line in script.splitlines():
            command = re.sub(r"\b555[56]\b", lambda port: self.endpoints[port[0]], line.removesuffix(" &"))
            command = command.replace("clickwatch run", f"clickwatch run --publish {self.endpoints['5556']}")
            command = command.replace("clickwatch dashboard", "clickwatch dashboard --port 0")
            command = re.sub("^clickwatch", f"exec {shlex.quote(sys.executable)} -m clickwatch", command)
            if line.endswith("&"):
                self.background.append(self._start(command))
                continue
            deadline = time.monotonic() + PATIENCE_S / 5
            while self._start(command).wait(PATIENCE_S):  # a person types more slowly than a background command starts
                assert self.background and time.monotonic() < deadline, line
        assert [process.args for process in self.background if process.poll() is not None] == []

    def _start(self, command):
        environment = os.environ | {"XDG_CONFIG_HOME": str(self.folder)}
        process = self.enter_context(subprocess.Popen(command, shell=True, cwd=self.folder, env=environment))
        self.callback(process.kill)
        return process

    def has_rows(self, excerpt):
        """Whether some table in the folder has these rows, among others and with further columns."""
        shown = list(csv.DictReader(excerpt.splitlines()))
        rows = [row for file in self.folder.glob("*.csv") for row in csv.DictReader(file.read_text().splitlines())]
        return all(any(wanted.items() <= row.items() for row in rows) for wanted in shown)


def follow(page, folder):
    pattern = r"^(<!-- needs:.*\n)?```(sh|csv)\n((?:.*\n)*?)```"
    with Terminal(folder) as terminal:
        for needs, language, text in re.findall(pattern, page.read_text("utf-8"), re.MULTILINE):
            if language == "sh" and not needs:
                terminal.run(script := text)
            deadline = time.monotonic() + PATIENCE_S / 5
            while language == "csv" and not terminal.has_rows(text):  # a command in the background may yet add them
                assert time.monotonic() < deadline, text
                time.sleep(1)
                terminal.run(script)


def test_the_readme(tmp_path):
    section = re.search(r"## Try it\n.*?```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    with Terminal(tmp_path) as terminal:
        terminal.run(section[1])
        assert terminal.has_rows("group,status\nsperm,present\nnbhf,present\ndolphin,absent")
    assert "Sperm whales" in (tmp_path / "report.html").read_text("utf-8")


def test_an_archive(tmp_path):
    follow(ROOT / "docs/guides/archive.md", tmp_path)
    assert "Grampus griseus" in (tmp_path / "report.html").read_text("utf-8")


def test_a_buoy(tmp_path):
    follow(ROOT / "docs/guides/buoy.md", tmp_path)
    assert max(file.stat().st_size for file in (tmp_path / "outbox").iterdir()) <= 340


def test_a_vessel(tmp_path):
    follow(ROOT / "docs/guides/vessel.md", tmp_path)
    truth_m = re.findall(r'"distance_m": ?-?([\d.]+)', (tmp_path / "voyage/truth.json").read_text())
    found_m = [row["distance_m"] for row in csv.DictReader((tmp_path / "distance.csv").read_text().splitlines())]
    assert len(found_m) == 2
    assert sorted(map(float, found_m)) == pytest.approx(sorted(map(float, truth_m)), rel=0.1)
    assert "raised" in (tmp_path / "report.html").read_text("utf-8").lower()
