"""A library is one UTF-8 JSON document of at most 100 MB, 200 types and 20,000 members.

- `format` is `"clickwatch-library"`, and `version` is 2. Version 1 is read too.
- `description` is free text, and `settings` holds the settings and seed that it was learned with.
- Each of `types` has a `label`, `name`, `species` and `noise`, as a person set them. `id` is its identity, `merged`
  holds those of the types that have become it, and `picked` says that a person chose its `members`.
- A member's `spectrum_db` is in dB under its peak, at each multiple of 500 Hz from the type's `low_hz` to its
  `high_hz`. Its `modal_ici_s` may be null. Its `start_us`, `click_count`, `traits` and `group` are optional, and a
  missing group is inferred.

```python
from clickwatch.store.library_file import read_library

for template in read_library("gulf-of-mexico-sketch").templates:
    print(template.label, template.peak_hz, template.modal_ici_s, template.species)
```
"""

import codecs
import re
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from clickwatch.store.whole_files import WholeFiles
from clickwatch.types.band import Band
from clickwatch.types.library import MAX_MEMBERS, MAX_SPECIES, MAX_TYPES, Library, Template
from clickwatch.values.clicks import GROUPS
from clickwatch.values.errors import InputError
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node

FORMAT, VERSION = "clickwatch-library", 2
MAX_BYTES = 100_000_000
MAX_COLUMNS, MAX_TRAITS, MAX_MERGED = 1_001, 40, 1_000
# Parsing costs memory for each value, however short its text, so the marks between values are counted first.
MAX_MARKS = {b",": 7_000_000, b":": 20 * MAX_MEMBERS, b"[": 2 * MAX_MEMBERS, b"{": 3 * MAX_MEMBERS}
MAX_MARKS[b'"spectrum_db"'] = MAX_MEMBERS
LONG_LIST = re.compile(rb"\[(?:[^][{,]*+,){%d}" % (MAX_COLUMNS + 1))
BUILT_IN = ("gulf-of-mexico-sketch",)


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _Header(_Record):
    format: Literal["clickwatch-library"]
    version: int = Field(ge=1)


def _few(traits: Any) -> Any:
    """Checked first, since pydantic would describe the fault of every entry."""
    if isinstance(traits, dict) and len(traits) > MAX_TRAITS:
        raise ValueError(f"at most {MAX_TRAITS} are allowed")
    return traits


_Levels = Annotated[list[Annotated[float, Field(ge=-300, le=300)]], Field(max_length=MAX_COLUMNS, fail_fast=True)]


class _Member(_Record):
    start_us: int = Field(0, ge=-(2**62), le=2**62)
    click_count: int = Field(0, ge=0, le=10**9)
    modal_ici_s: float | None = Field(None, ge=1e-4, le=100)
    group: Literal[GROUPS] | None = None  # type: ignore[valid-type]
    traits: Annotated[dict[str, Annotated[float, Field(ge=-1e9, le=1e9)]], BeforeValidator(_few)] = {}
    spectrum_db: Annotated[_Levels, AfterValidator(np.array), PlainSerializer(np.ndarray.tolist)]  # a quarter the size


class _Type(_Record):
    label: str
    id: str = Field("", max_length=40)  # format 1 has none
    species: str | None = Field(None, max_length=MAX_SPECIES)
    name: str | None = Field(None, max_length=MAX_SPECIES)
    noise: bool = False
    picked: bool = False
    merged: list[Annotated[str, Field(max_length=40)]] = Field([], max_length=MAX_MERGED, fail_fast=True)
    low_hz: float = Field(ge=0, le=500_000)
    high_hz: float = Field(ge=0, le=500_000)
    members: list[_Member] = Field(min_length=1, max_length=MAX_MEMBERS, fail_fast=True)


class _File(_Header):
    description: str = Field("", max_length=2_000)
    settings: Annotated[dict[str, str | float | int | bool | None], BeforeValidator(_few)] = {}
    types: list[_Type] = Field(max_length=MAX_TYPES, fail_fast=True)


def read_library(source: str | Path) -> Library:
    """Read a file, or the built-in library of that name if there is no such file."""
    path = Path(source)
    if str(source) in BUILT_IN and not path.exists():
        path = Path(str(resources.files("clickwatch_presets") / f"{source}.json"))
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        return parse_library(content)
    except FileNotFoundError:
        raise InputError(f"{source}: no such library file; built in: {', '.join(BUILT_IN)}") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def parse_library(content: bytes) -> Library:
    if len(content) > MAX_BYTES:
        raise InputError(f"a library file is at most {MAX_BYTES // 10**6} MB")
    content = content.removeprefix(codecs.BOM_UTF8)
    if any(content.count(mark) > most for mark, most in MAX_MARKS.items()) or LONG_LIST.search(content):
        raise InputError(f"damaged, or too large: it holds more values than a library of {MAX_MEMBERS} nodes")
    try:
        if (version := _Header.model_validate_json(content).version) > VERSION:
            raise InputError(
                f"the library has format {version} and this clickwatch reads {VERSION}; upgrade clickwatch"
            )
        record = _File.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
        raise InputError(f"damaged, or not a clickwatch library in UTF-8 JSON ({fault})") from None
    return Library(tuple(map(_template, record.types)), record.description, record.settings)


def _template(record: _Type) -> Template:
    band = Band(record.low_hz, record.high_hz)
    first, stop = band.columns.start, band.columns.stop
    if not band.usable or any(len(member.spectrum_db) != stop - first for member in record.members):
        raise InputError(f"damaged: the spectra of type {record.label[:40]!r} do not fit its band, {band}")
    spectra = np.pad(np.array([each.spectrum_db for each in record.members], np.float32), ((0, 0), (first, 0)), "edge")
    members = (
        Node(
            each.start_us, each.click_count, *band, row, each.modal_ici_s, UNKNOWN, None, each.traits, group=each.group
        )
        for each, row in zip(record.members, spectra, strict=True)
    )
    fields = record.model_dump(include={"id", "species", "name", "noise", "picked"})
    return Template(record.label, tuple(members), merged=tuple(record.merged), **fields)


def library_bytes(library: Library) -> bytes:
    types = [_record(template) for template in library.templates]
    record = _File(
        format=FORMAT, version=VERSION, description=library.description, settings=library.settings, types=types
    )
    return record.model_dump_json().encode() + b"\n"


def write_library(library: Library, path: str | Path) -> None:
    """Replace the file in one step, so that a daemon that watches it never reads half."""
    content = library_bytes(library)
    with WholeFiles() as files, files.open(Path(path)) as file:
        file.write(content)


def _record(template: Template) -> _Type:
    members = [
        _Member(
            start_us=node.start_us,
            click_count=node.click_count,
            modal_ici_s=node.modal_ici_s,
            group=node.group,
            traits=node.traits,
            spectrum_db=node.spectrum_db[template.band.columns].astype(float).round(2).tolist(),
        )
        for node in template.members
    ]
    fields = {name: getattr(template, name) for name in ("label", "id", "species", "name", "noise", "picked")}
    return _Type(**fields, merged=list(template.merged[-MAX_MERGED:]), members=members, **template.band._asdict())
