"""The one way in to every format, and what each is given."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

from clickwatch.exports import FORMATS
from clickwatch.results.selection import Selection
from clickwatch.store.whole_files import STANDARD_OUTPUT, WholeFiles
from clickwatch.values.errors import InputError

TABLE_FORMATS = ("csv", "parquet")
SUFFIXES = {
    ".csv": ("csv", "makara"),
    ".parquet": ("parquet",),
    ".jsonl": ("jsonl",),
    ".mat": ("tpws",),
    ".geojson": ("geojson",),
    # No format has these endings, and some would overwrite a recording.
    **dict.fromkeys((".gz", ".zip", ".xls", ".xlsx", ".wav", ".flac"), ()),
}


@dataclass(frozen=True)
class MakaraCodes:
    """Codes from Makara's own lists. The organization is required, and the deployment is otherwise the station."""

    organization: str | None = None
    deployment: str | None = None
    analysis: str = "CLICKWATCH"
    sources: Mapping[str, str] = field(default_factory=dict)  # by label or group: SOURCE, or SOURCE:CALL_TYPE
    other_source: str | None = None  # for the dolphins that `sources` does not name


@dataclass
class Job:
    selections: Sequence[Selection]  # one for each station
    out: Path
    into_folder: bool  # `out` is a folder, or was written as one
    tables: Sequence[str] = ()
    makara: MakaraCodes = field(default_factory=MakaraCodes)
    files: WholeFiles = field(default_factory=WholeFiles)
    written: dict[Path, str] = field(default_factory=dict)  # what each file holds
    notes: list[str] = field(default_factory=list)  # what the user should know about them

    def file(self, default_name: str) -> Path:
        return self.out / default_name if self.into_folder else self.out

    def station_file(self, selection: Selection, default_name: str) -> Path:
        """For a format whose file can hold only one station."""
        if len(self.selections) == 1:
            return self.file(default_name)
        if not self.may_be_folder:
            raise InputError(f"{self.out} is one file and cannot hold {len(self.selections)} stations; give a folder")
        return self.claim(self.out / f"{file_name(selection.station)}_{default_name}")

    def claim(self, path: Path) -> Path:
        if path in self.written:
            raise InputError(f"two stations' names would both give {path}; export each on its own")
        return path

    @cached_property  # since writing the first file makes the folder
    def may_be_folder(self) -> bool:
        """A new name without an extension stands for a folder when there are several files to write."""
        return self.into_folder or not (self.out.suffix or self.out.exists() or self.out in STANDARD_OUTPUT)

    def wrote(self, path: Path, count: int, what: str) -> None:
        self.written[path] = f"{count:,} {what}{'' if count == 1 else 's'}"


def file_name(text: str) -> str:
    return re.sub(r"[^\w-]", "-", text)[:100]


def export(
    selections: Sequence[Selection],
    out: str | Path,
    kind: str | None = None,
    tables: Sequence[str] = (),
    makara: MakaraCodes | None = None,
) -> Job:
    """Write all of the files or none. With no `kind`, the extension of `out` decides."""
    path = Path(out).expanduser()
    into_folder = path.is_dir() or str(out).endswith(os.sep)
    kind = _format(path, into_folder, kind)
    if tables and kind not in TABLE_FORMATS:
        raise InputError(f"tables can be chosen for {' and '.join(TABLE_FORMATS)}, not for {kind}")
    if makara and kind != "makara":
        raise InputError(f"Makara's codes have no place in {kind}")
    job = Job(selections, path, into_folder, tables, makara or MakaraCodes())
    module = "table_files" if kind in TABLE_FORMATS else kind  # each brings heavy imports of its own
    with job.files:
        resolve_name(f"{__package__}.{module}:export_{kind}")(job)
    return job


def _format(path: Path, into_folder: bool, kind: str | None) -> str:
    suffix = "" if into_folder else path.suffix.lower()
    if kind is None and path.name.lower().endswith("selections.txt"):
        return "raven"
    fitting = SUFFIXES.get(suffix, FORMATS)
    if not fitting or (kind in FORMATS and kind not in fitting):
        raise InputError(f"{path} would not be the {suffix} file that its name says; choose another name")
    if kind in FORMATS or (kind is None and (suffix in SUFFIXES or not suffix)):
        return kind or fitting[0]
    raise InputError(f"give one of these formats for {path}: {', '.join(FORMATS)}")
