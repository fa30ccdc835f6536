"""The one way in to every format."""

import os
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from clickwatch.exports import FORMATS
from clickwatch.exports.job import Job, MakaraCodes
from clickwatch.exports.selection import Selection
from clickwatch.values.errors import InputError

TABLE_FORMATS = ("csv", "parquet")
SUFFIXES = {
    ".csv": ("csv", "makara"),
    ".parquet": ("parquet",),
    ".jsonl": ("jsonl",),
    ".mat": ("tpws",),
    ".geojson": ("geojson",),
    # These promise what is never written, and some name a recording.
    **dict.fromkeys((".gz", ".zip", ".xls", ".xlsx", ".wav", ".flac"), ()),
}


def export(
    selection: Selection,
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
    job = Job(selection, path, into_folder, tables, makara or MakaraCodes())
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
