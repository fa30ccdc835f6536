"""The docs' examples run, their commands exist, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from clickwatch.cli.main import clickwatch
from clickwatch.settings.load import load_settings, setting_fields

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHELL_WORDS = {"|", "||", "&", "&&", ";", ">", ">>", "<"}


def blocks(language):
    pattern = rf"^(<!-- needs:.*\n)?```{language}\n((?:.*\n)*?)```"
    return [
        pytest.param(match[2], id=f"{page.stem}-{number}")
        for page in PAGES
        for number, match in enumerate(re.finditer(pattern, page.read_text(), re.MULTILINE))
        if not (match[1] and language != "sh")
    ]


def commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|[|&;] +|/bin/|sudo (?:-\w+ \S+ )*)clickwatch ([a-z].*)", line):
            words = shlex.split(found[1], comments=True)
            yield words[: next((at for at, word in enumerate(words) if word in SHELL_WORDS), len(words))]


def run(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    run(folder, "-m", "clickwatch", "simulate", "audio")
    run(folder, "-m", "clickwatch", "replay", "audio", "--store", "store", "--config", "audio/settings.yaml")
    return folder


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(replayed, tmp_path, code):
    (tmp_path / "audio").symlink_to(replayed / "audio")
    shutil.copytree(replayed / "store", tmp_path / "store")
    run(tmp_path, "-c", code)


@pytest.mark.parametrize("script", blocks("sh"))
def test_commands_and_their_options_exist(script):
    keys = [key for key, _ in setting_fields()]
    for words in commands(script):
        command, context = clickwatch, click.Context(clickwatch)
        while isinstance(command, click.Group):
            command = command.get_command(context, words.pop(0))
            assert command, script
        given, left_over, _ = command.make_parser(click.Context(command)).parse_args(words)
        assert not left_over
        overrides = given.get("overrides")
        for override in overrides if isinstance(overrides, list) else []:
            assert override.partition("=")[0] in keys


@pytest.mark.parametrize("text", blocks("yaml"))
def test_settings_examples_load(tmp_path, text):
    (tmp_path / "example.yaml").write_text(text)
    assert load_settings(tmp_path / "example.yaml") != load_settings()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_settings_that_are_named_exist(page):
    keys = {key for key, _ in setting_fields()}
    sections = "|".join({key.partition(".")[0] for key in keys if "." in key})
    assert set(re.findall(rf"`((?:{sections})\.(?!py`|json`)[a-z_.]+)", page.read_text())) <= keys


def test_no_page_installs_clickwatch_by_name():
    assert [page.name for page in PAGES if re.search(r"pip install\W+clickwatch", page.read_text())] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in PAGES[0].read_text()] == []
