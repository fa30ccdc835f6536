"""A template library as one JSON file."""

import codecs
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clickwatch.store.whole_files import WholeFiles
from clickwatch.types.band import Band
from clickwatch.types.library import MAX_MEMBERS, MAX_SPECIES, MAX_TYPES, Library, Template
from clickwatch.values.errors import InputError
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node

FORMAT, VERSION = "clickwatch-library", 2
MAX_BYTES = 100_000_000
BUILT_IN = ("gulf-of-mexico-sketch",)


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _Header(_Record):
    format: Literal["clickwatch-library"]
    version: int = Field(ge=1)


class _Member(_Record):
    start_us: int = Field(0, ge=-(2**62), le=2**62)
    click_count: int = Field(0, ge=0, le=10**9)
    modal_ici_s: float | None = Field(None, ge=1e-4, le=100)
    group: str | None = Field(None, max_length=40)
    traits: dict[str, Annotated[float, Field(ge=-1e9, le=1e9)]] = {}
    spectrum_db: list[Annotated[float, Field(ge=-300, le=300)]]


class _Type(_Record):
    label: str
    id: str = Field("", max_length=40)  # format 1 has none
    species: str | None = Field(None, max_length=MAX_SPECIES)
    noise: bool = False
    low_hz: float = Field(ge=0, le=500_000)
    high_hz: float = Field(ge=0, le=500_000)
    members: list[_Member] = Field(min_length=1, max_length=MAX_MEMBERS)


class _File(_Header):
    description: str = Field("", max_length=2_000)
    settings: dict[str, Any] = {}
    types: list[_Type] = Field(max_length=MAX_TYPES)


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
    return Template(record.label, tuple(members), record.species, record.noise, record.id)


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
    names = {"label": template.label, "id": template.id, "species": template.species}
    return _Type(**names, noise=template.noise, members=members, **template.band._asdict())
