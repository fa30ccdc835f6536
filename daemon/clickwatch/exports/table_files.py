"""Tables as CSV and Parquet."""

import re
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from clickwatch.exports import TABLES
from clickwatch.exports.job import Job
from clickwatch.exports.tables import read_table
from clickwatch.values.errors import InputError

# Where a comma is the decimal mark, a spreadsheet starts a new cell at each semicolon.
FORMULA, DEFUSED = r"(^|[;\t\r\n])([\s\"]*[=+\-@])", r"\1'\2"
GROUP_ROWS = 100_000


def _export(job: Job, suffix: str, write: Callable[[pa.RecordBatchReader, BinaryIO], int]) -> None:
    names = list(dict.fromkeys(job.tables))
    in_name = [name for name in TABLES if re.search(f"(?<![a-z]){name}(?![a-z])", job.out.stem.lower())]
    if len(in_name) > 1:  # in daily_presence.csv, `daily` only describes the table
        in_name = [name for name in in_name if name not in ("daily", "hourly", "minutes", "distance")]
    if job.into_folder or (job.may_be_folder and len(names) != 1):
        paths = {name: job.out / (name + suffix) for name in names or TABLES}
    elif len(names) > 1:
        raise InputError(f"{job.out} is one file and cannot hold {len(names)} tables; give a folder")
    elif names or len(in_name) == 1:
        paths = {(names or in_name)[0]: job.out}
    else:
        paths = {"clicks": job.out}
        job.notes.append("Choose another table with --table, or give a folder to get them all.")
    for name, path in paths.items():
        with job.files.open(path) as file:
            job.wrote(path, write(read_table(job.selections, name), file), f"{name} row")


def write_csv(table: pa.RecordBatchReader, file: BinaryIO) -> int:
    file.write(",".join(table.schema.names).encode() + b"\n")
    options, count = pyarrow.csv.WriteOptions(include_header=False), 0
    for batch in table:
        pyarrow.csv.write_csv(pa.record_batch(list(map(_for_text, batch.columns)), batch.schema.names), file, options)
        count += len(batch)
    return count


def _for_text(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        plain = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())  # far quicker without the zone
        return pc.binary_join_element_wise(pc.binary_replace_slice(plain, 10, 11, "T"), "Z", "")
    if pa.types.is_string(column.type):
        coded = column.dictionary_encode()
        return pc.replace_substring_regex(coded.dictionary, FORMULA, DEFUSED).take(coded.indices)
    return column


def write_parquet(table: pa.RecordBatchReader, file: BinaryIO) -> int:
    group, count = [], 0
    with pyarrow.parquet.ParquetWriter(file, table.schema) as writer:
        for batch in table:
            group.append(batch)
            count += len(batch)
            if sum(map(len, group)) >= GROUP_ROWS:
                writer.write_table(pa.Table.from_batches(group))
                group.clear()
        if group:
            writer.write_table(pa.Table.from_batches(group))
    return count


export_csv = partial(_export, suffix=".csv", write=write_csv)
export_parquet = partial(_export, suffix=".parquet", write=write_parquet)
