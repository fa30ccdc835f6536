"""The tables and their columns, as Arrow batches."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from clickwatch.exports import bins, detail, presence, spans
from clickwatch.exports.selection import Selection
from clickwatch.exports.sweep import Row
from clickwatch.values.errors import InputError

BATCH_ROWS = 4096
UTC = pa.timestamp("us", "UTC")
KINDS = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "text": pa.string(), "utc": UTC}

SPAN = "start_utc:utc end_utc:utc"
SPAN_US = "start_us:int end_us:int"
LABELS = "label:text automatic:text corrected:text"
PLACE = "latitude:float longitude:float course_deg:float"
COLUMNS = {
    "clicks": f"""time_utc:utc {LABELS} level_db:float snr_db:float peak_hz:float bandwidth_hz:float duration_us:float
        sweep_khz_per_ms:float bearing_deg:float clipped:bool train_id:int time_us:int""",
    "trains": f"""{SPAN} {LABELS} click_count:int ici_s:float level_db:float peak_hz:float low_hz:float high_hz:float
        buzz_count:int bearing_deg:float {PLACE} train_id:int track_id:int {SPAN_US}""",
    "bins": f"""{SPAN} effort_s:float masked_s:float click_count:int types:text type_click_count:int max_animals:int
        at_least:bool thinned_count:int reference_count:int reference_level_db:float noise_db:float threshold_db:float
        level_reference:text {PLACE} station:text {SPAN_US}""",
    "types": f"""{SPAN} {LABELS} certainty:float name:text species:text click_count:int modal_ici_s:float peak_hz:float
        node:int {SPAN_US}""",
    "encounters": f"""{SPAN} duration_s:float types:text click_count:int max_animals:int at_least:bool final:bool
        truncated:bool {PLACE} {SPAN_US}""",
    "presence": f"""{SPAN} label:text status:text present:bool effort_s:float masked_s:float bins_heard:int
        bins_present:int bins_corrected:int click_count:int name:text species:text latitude:float longitude:float
        {SPAN_US}""",
    "gaps": f"{SPAN} duration_s:float cause:text {SPAN_US}",
    "counts": f"{SPAN} count:int count_low:int count_high:int at_least:bool {SPAN_US}",
    "tracks": f"""{SPAN} {LABELS} train_count:int click_count:int first_bearing_deg:float last_bearing_deg:float
        distance_m:float distance_sd_m:float no_distance:text abeam_utc:utc port_latitude:float port_longitude:float
        starboard_latitude:float starboard_longitude:float track_id:int {SPAN_US}""",
    "log": """time_utc:utc entry:text species:text group_size:int types_heard:text listening:bool note:text
        latitude:float longitude:float time_us:int""",
    "positions": f"time_utc:utc {PLACE} speed_kn:float time_us:int",
}
ROWS: dict[str, Callable[[Selection], Iterable[Row]]] = {
    "trains": detail.train_rows,
    "bins": bins.bin_rows,
    "types": bins.type_rows,
    "encounters": spans.encounter_rows,
    "presence": presence.presence_rows,
    "gaps": spans.gap_rows,
    "counts": spans.count_rows,
    "tracks": spans.track_rows,
    "log": spans.log_rows,
    "positions": spans.position_rows,
}
CLICK_DECIMALS = {
    **dict.fromkeys(("level_db", "snr_db", "sweep_khz_per_ms", "bearing_deg"), 2),
    **dict.fromkeys(("peak_hz", "bandwidth_hz", "duration_us"), 0),
}


def schema_of(name: str) -> pa.Schema:
    if name not in COLUMNS:
        raise InputError(f"there is no table {name!r}; there are {', '.join(COLUMNS)}")
    return pa.schema((column, KINDS[kind]) for column, kind in (item.split(":") for item in COLUMNS[name].split()))


def read_table(selection: Selection, name: str) -> pa.RecordBatchReader:
    """Reads the store as the batches are taken."""
    schema = schema_of(name)
    batches = _click_batches(selection, schema) if name == "clicks" else row_batches(ROWS[name](selection), schema)
    return pa.RecordBatchReader.from_batches(schema, batches)


def row_batches(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """A column `x_utc` comes from the rows' `x_us`."""
    keys = [name.replace("_utc", "_us") for name in schema.names]
    records = (tuple(map(row.get, keys)) for row in rows)
    while batch := list(islice(records, BATCH_ROWS)):
        columns = zip(zip(*batch, strict=True), schema.types, strict=True)
        yield pa.record_batch([pa.array(values, kind, from_pandas=True) for values, kind in columns], schema)


def _click_batches(selection: Selection, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for clicks, train_ids, codes, verdicts in detail.labelled_clicks(selection):
        columns = {
            "time_utc": pa.array(clicks.time_us, UTC),
            "time_us": pa.array(clicks.time_us),
            "clipped": pa.array(clicks.table["clipped"]),
            "train_id": pa.array(train_ids, mask=train_ids == detail.NO_TRAIN),
        }
        for name, labels in zip(detail.Verdict._fields, zip(*verdicts, strict=True), strict=True):
            columns[name] = pa.array(labels, pa.string()).take(codes)
        for name, decimals in CLICK_DECIMALS.items():
            columns[name] = pa.array(clicks.table[name].astype(np.float64).round(decimals), from_pandas=True)
        yield pa.RecordBatch.from_pydict(columns, schema)
