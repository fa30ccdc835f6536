"""Rows and columns as Arrow batches."""

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter

import numpy as np
import pyarrow as pa

from clickwatch.results import clicks
from clickwatch.results.presence import Columns
from clickwatch.results.selection import Row, Selection

BATCH_ROWS = 4096
LABEL_LISTS = ("types", "types_heard")
CLICK_DECIMALS = {
    **dict.fromkeys(("level_db", "snr_db", "sweep_khz_per_ms", "bearing_deg"), 2),
    **dict.fromkeys(("peak_hz", "bandwidth_hz", "duration_us"), 0),
}


def source_of(column: str) -> str:
    """A column `x_utc` is the value `x_us` as a timestamp."""
    return column.replace("_utc", "_us")


def of_rows(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    records = map(itemgetter(*map(source_of, schema.names)), rows)
    for batch in iter(lambda: list(islice(records, BATCH_ROWS)), []):
        yield pa.record_batch(list(map(_column, schema, zip(*batch, strict=True))), schema)


def _column(field: pa.Field, values: Iterable) -> pa.Array:
    return pa.array(map(spaced, values) if field.name in LABEL_LISTS else values, field.type, from_pandas=True)


def spaced(labels: list[str] | None) -> str | None:
    """No label holds a space."""
    return " ".join(labels) if labels else None


def of_columns(columns: Columns, schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([pa.array(columns[source_of(field.name)], field.type) for field in schema], schema)


def click_columns(selection: Selection) -> Iterator[tuple[Columns, clicks.LabelledClicks]]:
    """The columns of the clicks table, and the clicks that they describe."""
    references = clicks.LevelReferences(selection)
    for found in clicks.labelled_clicks(selection):
        table, (units, places) = found.clicks.table, references.at(found.clicks.time_us)
        columns = {
            "time_us": np.ascontiguousarray(table["time_us"]),
            "clipped": table["clipped"],
            "echo": found.echoes,
            "train_id": pa.array(found.train_ids, mask=found.train_ids == clicks.NO_TRAIN),
            "level_reference": pa.array(units).take(places),
        }
        for name, texts in zip(clicks.CODE_FIELDS, zip(*found.labels, strict=True), strict=True):
            columns[name] = pa.array(texts, pa.string()).take(found.codes)
        for name, decimals in CLICK_DECIMALS.items():
            columns[name] = pa.array(table[name].astype(np.float64).round(decimals), from_pandas=True)
        yield columns, found
