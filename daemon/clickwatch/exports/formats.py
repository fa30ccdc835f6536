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
SUFFIXES = {".csv": "csv", ".parquet": "parquet", ".jsonl": "jsonl", ".mat": "tpws", ".geojson": "geojson"}


def export(
    selection: Selection,
    out: str | Path,
    kind: str | None = None,
    tables: Sequence[str] = (),
    makara: MakaraCodes | None = None,
) -> Job:
    """Write all of the files or none. With no `kind`, the extension of `out` decides."""
    path = Path(out).expanduser()
    kind = kind or SUFFIXES.get(path.suffix.lower())
    if kind not in FORMATS:
        raise InputError(f"give one of these formats for {out}: {', '.join(FORMATS)}")
    if tables and kind not in TABLE_FORMATS:
        raise InputError(f"tables can be chosen for {' and '.join(TABLE_FORMATS)}, not for {kind}")
    if makara and kind != "makara":
        raise InputError(f"Makara's codes have no place in {kind}")
    job = Job(selection, path, path.is_dir() or str(out).endswith(os.sep), tables, makara or MakaraCodes())
    module = "table_files" if kind in TABLE_FORMATS else kind  # each brings heavy imports of its own
    with job.files:
        resolve_name(f"{__package__}.{module}:export_{kind}")(job)
    return job
