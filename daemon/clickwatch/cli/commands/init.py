import json
import os
import sysconfig
import textwrap
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clickwatch.cli.options import capture_settings, device_options
from clickwatch.values.errors import InputError

if TYPE_CHECKING:
    from clickwatch.settings.section import Section

INSTALLED_AT = "/opt/clickwatch/bin"  # as the units have it
HEADING = "# clickwatch settings. A line that is commented out shows the default; remove its # to change it.\n"


@click.command("init")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), default="clickwatch.yaml")
@click.option("--preset", "--config", "preset", metavar="NAME", help="Start from this preset, or from another file.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change one setting; repeatable.")
@device_options
@click.option("--systemd", type=click.Path(file_okay=False, path_type=Path), help="Also put the units in this folder.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
def command(
    file: Path, preset: str | None, overrides: tuple[str, ...], systemd: Path | None, force: bool, **capture: Any
) -> None:
    """Write FILE (clickwatch.yaml if none is given) with every setting explained."""
    if preset and Path(preset).is_file():  # so that the paths in it stay true in another folder
        preset = str(Path(preset).absolute())
    settings = capture_settings(preset, overrides, **capture)
    texts = {file: HEADING + "".join(f"{line}\n" for line in _lines(settings))}
    if systemd:
        texts |= {systemd / name: text for name, text in _units(file)}
    if not force and (taken := next((path for path in texts if path.exists()), None)):
        raise InputError(f"{taken} exists; name another file, or replace it with --force")
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        click.echo(f"Wrote {path}")
    click.echo(f"Next: clickwatch check --config {file}")


def _lines(section: "Section", indent: str = "") -> Iterator[str]:
    from clickwatch.settings.section import Section

    values = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        if isinstance(inner := getattr(section, name), Section):
            yield from ("", *_comment(inner.__doc__, indent), f"{indent}{name}:", *_lines(inner, indent + "  "))
        else:
            mark = "" if name in section.model_fields_set and values[name] != field.default else "#"
            yield from _comment(field.description, indent)
            yield f"{indent}{mark}{name}: {json.dumps(values[name], ensure_ascii=False)}"


def _comment(text: str | None, indent: str) -> list[str]:
    return textwrap.wrap(
        " ".join((text or "").split()), 110, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
    )


def _units(config: Path) -> Iterator[tuple[str, str]]:
    """The units, pointed at this installation and this config."""
    quoted_config = _escape(os.fspath(config.absolute())).replace("$", "$$")
    for unit in resources.files("clickwatch_systemd").iterdir():
        if unit.name.endswith(".service"):
            text = unit.read_text(encoding="utf-8").replace(INSTALLED_AT, _escape(sysconfig.get_path("scripts")))
            yield unit.name, text.replace("/etc/clickwatch/clickwatch.yaml", f'"{quoted_config}"')


def _escape(path: str) -> str:
    """For use between double quotes in a unit."""
    return json.dumps(path, ensure_ascii=False)[1:-1].replace("%", "%%")
