"""Write the manual's reference pages from docstrings and records: `python scripts/write_reference.py`."""

import inspect
import json
import re
import typing
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import resources
from itertools import groupby
from pathlib import Path
from pkgutil import resolve_name

import click
from pydantic.fields import FieldInfo

import clickwatch
from clickwatch.cli.main import clickwatch as command_line
from clickwatch.exports.tables import EVERY_TABLE, TABLES
from clickwatch.results.presence import STATUSES
from clickwatch.service import metrics
from clickwatch.settings import Settings
from clickwatch.settings.load import preset_names, setting_fields
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import append_events
from clickwatch.values.events import TOPICS
from clickwatch.values.events.registry import Envelope, fields_of
from clickwatch_replay import simulate

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- Written by scripts/write_reference.py. Change the code's docstrings, and run that again. -->"
STORE_METHODS = ("events", "gone", "clicks", "nodes", "clip_index", "clip_keys", "clip", "heard", "runs")

Paragraphs = Iterator[str]


def text_of(thing: object) -> str:
    """A docstring. A name stands for that module of clickwatch."""
    return inspect.cleandoc((resolve_name(f"clickwatch.{thing}") if isinstance(thing, str) else thing).__doc__ or "")


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in (heads, *rows))
    head, *body = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([head, "|---" * len(heads) + "|", *body])


def commands() -> Paragraphs:
    yield "# Commands"
    yield from _commands_of(command_line, click.Context(command_line, info_name="clickwatch"), "##")


def _commands_of(group: click.Group, parent: click.Context, level: str) -> Paragraphs:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name, terminal_width=120, max_content_width=120, help_option_names=[])
        yield f"{level} {context.command_path.removeprefix('clickwatch ')}"
        yield f"```text\n{command.get_help(context)}\n```"
        if isinstance(command, click.Group):
            yield from _commands_of(command, context, level + "#")


def settings() -> Paragraphs:
    yield from ("# Settings", text_of("settings.load"), "## Presets")
    presets = {name: (resources.files("clickwatch_presets") / f"{name}.yaml") for name in preset_names()}
    first_lines = {name: file.read_text("utf-8").splitlines()[0] for name, file in presets.items()}
    yield table(["Preset", "For"], ([f"`{name}`", line.removeprefix("# ")] for name, line in first_lines.items()))
    for section, fields in groupby(setting_fields(), lambda pair: pair[0].rpartition(".")[0].partition(".")[0]):
        yield f"## {section or 'General'}"
        yield text_of(Settings.model_fields[section].annotation) if section else ""
        rows = ([f"`{key}`", f"`{_default(key)}`", _allowed(field), field.description] for key, field in fields)
        yield table(["Key", "Default", "Allowed", "Meaning"], rows)


def _default(key: str) -> str:
    value = Settings().model_dump(mode="json")
    for part in key.split("."):
        value = value[part]
    return json.dumps(value).strip('"').removesuffix(".0")


def _allowed(field: FieldInfo) -> str:
    if typing.get_origin(field.annotation) is typing.Literal:
        return quoted(typing.get_args(field.annotation))
    words = {"ge": "from", "gt": "over", "le": "to", "lt": "under"}
    limits = {name: getattr(limit, name) for limit in field.metadata for name in words if hasattr(limit, name)}
    return " ".join(f"{word} {limits[name]:,.12g}" for name, word in words.items() if name in limits)


def tables() -> Paragraphs:
    rows, meanings = [], defaultdict(lambda: defaultdict(list))
    for name, each in TABLES.items():
        rows.append([f"`{name}`", each.row_for, quoted(column for column in each.fields if column not in EVERY_TABLE)])
        for column, field in each.fields.items():
            meanings[column][field.meaning].append(name)
    columns = []
    for column, by_meaning in sorted(meanings.items(), key=lambda item: item[0].lower()):
        usual = max(by_meaning, key=lambda meaning: len(by_meaning[meaning]))
        others = [f"in {quoted(names)}: {meaning}" for meaning, names in by_meaning.items() if meaning != usual]
        columns.append([f"`{column}`", "; ".join([usual, *others])])
    statuses = ([f"`{status}`", meaning] for status, meaning in STATUSES.items())
    yield from ("# Tables", text_of("exports.tables").partition("\n\n")[2])
    yield table(["Table", "A row for each", "Columns"], rows)
    yield from ("## Statuses", table(["`status`", "Meaning; the first that is true holds"], statuses))
    yield from ("## Columns", table(["Column", "Meaning"], columns))


def events() -> Paragraphs:
    sections = {"# Events": (Envelope, fields_of(Envelope))}
    for name, topic in sorted(TOPICS.items()):
        sections[f"## `{name}<label>.`" if name.endswith(".") else f"## `{name}`"] = topic.record, topic.fields
    for heading, (record, fields) in sections.items():
        yield from (heading, text_of(record))
        yield table(["Field", "Meaning"], ([f"`{name}`", field.meaning] for name, field in fields.items()))


def python() -> Paragraphs:
    yield from ("# Python", text_of("api"))
    for name in clickwatch.__all__:
        if callable(thing := getattr(clickwatch, name)):
            yield from _described(thing)
    yield from _described(StoreReader, f"{StoreReader.__module__}.", STORE_METHODS)
    yield from _described(append_events, f"{append_events.__module__}.")
    for thing in (simulate.Scene, simulate.Source, simulate.Rig, simulate.Voyage):
        yield from _described(thing, f"{simulate.__name__}.", None if thing is simulate.Scene else ())
    yield from ("## Kinds and rigs", f"A `kind` is one of {quoted([*simulate.TYPES, *simulate.SPECIES])}.")
    yield f"`RIGS` holds {quoted(simulate.RIGS)}."


def _described(thing: Callable, module: str = "clickwatch.", methods: Sequence[str] | None = None) -> Paragraphs:
    """A class comes with the given methods, or else with all its public ones."""
    yield f"## {thing.__name__}"
    yield from (f"`{module}{_signature(thing)}`", text_of(thing))
    if not inspect.isclass(thing):
        return
    if fields := re.findall(r"(?m)^    (\w+): .*  # (.*)", inspect.getsource(thing)):
        yield table(["Field", "Meaning"], ([f"`{name}`", comment] for name, comment in fields))
    for name, method in inspect.getmembers(thing, inspect.isfunction):
        if not name.startswith("_") and (methods is None or name in methods):
            yield from (f"**`.{_signature(method)}`**", text_of(method))


def _signature(thing: Callable) -> str:
    if isinstance(thing, type) and issubclass(thing, Exception):
        return thing.__name__
    parameters = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
    return f"{thing.__name__}{inspect.Signature([each.replace(annotation=each.empty) for each in parameters])}"


def formats() -> Paragraphs:
    schema = (resources.files("clickwatch.store") / "schema.sql").read_text("utf-8")
    yield from ("# File formats", "## The store", text_of("store"), "### Its tables")
    described = re.findall(r"(?m)^((?:-- .*\n)+)CREATE TABLE (\w+)", schema)
    yield table(["Table", "A row holds"], ([f"`{name}`", text.replace("-- ", "")] for text, name in described))
    yield from ("## The library", text_of("store.library_file"))


def messages() -> Paragraphs:
    yield from ("# Messages", "## Published events", text_of("publish.publisher"))
    yield from ("## Catching up", text_of("publish.catch_up"), "## The audio message", text_of("audio.message"))
    yield from ("## Forwarded events", text_of("forward.http"), text_of("forward.mqtt"))
    yield from ("## Digests", text_of("forward.digest"), text_of("forward.modem"), "## Metrics", text_of(metrics))
    rows = ([f"`clickwatch_{name}`", meaning] for _, name, meaning in (*metrics.STATION, *metrics.CHANNEL))
    yield table(["Metric", "Meaning"], rows)


PAGES = {DOCS / f"{page.__name__}.md": page for page in (commands, settings, tables, events, python, formats, messages)}


def written(page: Path) -> str:
    return "\n\n".join(filter(None, [MARK, *PAGES[page]()])) + "\n"


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(written(path), "utf-8")
