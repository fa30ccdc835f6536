"""Keeps docs/settings.md true. Run this file as a script to rewrite its tables."""

import json
import typing
from itertools import groupby
from pathlib import Path

from clickwatch.settings import Settings
from clickwatch.settings.load import preset_names, setting_fields

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
MARK = "<!-- The tables below are written by tests/docs/test_settings_reference.py. -->\n"


def number(value):
    return f"{value:,.0f}" if value == int(value) else f"{value:g}"


def allowed(field):
    if typing.get_origin(field.annotation) is typing.Literal:
        return ", ".join(f"`{choice}`" for choice in typing.get_args(field.annotation))
    words = {"ge": "from", "gt": "over", "le": "to", "lt": "under"}
    limits = {name: getattr(limit, name) for limit in field.metadata for name in words if hasattr(limit, name)}
    return " ".join(f"{word} {number(limits[name])}" for name, word in words.items() if name in limits)


def tables():
    defaults, lines = Settings().model_dump(mode="json"), []
    for section, fields in groupby(setting_fields(), lambda pair: pair[0].rpartition(".")[0].partition(".")[0]):
        lines += ["", f"### {section or 'General'}", ""]
        if section and (about := Settings.model_fields[section].annotation.__doc__):
            lines += [" ".join(about.split()), ""]
        lines += ["| Key | Default | Allowed | Meaning |", "|---|---|---|---|"]
        for key, field in fields:
            default = defaults
            for part in key.split("."):
                default = default[part]
            meaning = " ".join(field.description.split()).replace("|", "\\|")
            shown = json.dumps(default).strip('"').removesuffix(".0")
            lines.append(f"| `{key}` | `{shown}` | {allowed(field)} | {meaning} |")
    return "\n".join(lines) + "\n"


def test_the_reference_matches_the_code():
    assert PAGE.read_text().partition(MARK)[2] == tables(), f"run python {__file__}"


def test_every_preset_is_listed():
    assert [name for name in preset_names() if f"| `{name}` |" not in PAGE.read_text()] == []


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + tables())
