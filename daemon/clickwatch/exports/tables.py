"""The tables and their columns, as Arrow batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import get_args

import numpy as np
import pyarrow as pa

from clickwatch.results import bins, clicks, encounters, presence, survey
from clickwatch.results.selection import Row, Selection
from clickwatch.values.errors import InputError
from clickwatch.values.events import TOPICS
from clickwatch.values.events.registry import fields_of

BATCH_ROWS = 4096
UTC = pa.timestamp("us", "UTC")
KINDS = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "str": pa.string()}


class Table:
    """A plain column is a field of one of the topics, and is null in events that lack it.

    Every row must have each column written `name:kind`. A column `x_utc` is the rows' `x_us` as a timestamp.
    """

    def __init__(self, rows: Callable[[Selection], Iterable[Row]] | None, topics: str, columns: str) -> None:
        fields = {name: each.type for topic in topics.split() for name, each in fields_of(TOPICS[topic].record).items()}
        types = {}
        for name, _, kind in (column.partition(":") for column in columns.split()):
            if name.endswith(("_utc", "_us")) and not kind:
                types[name] = UTC if name.endswith("_utc") else pa.int64()
            else:
                types[name] = KINDS[kind or (get_args(fields[name]) or [fields[name]])[0].__name__]
        self.rows, self.schema = rows, pa.schema(types)
        self.nulls = dict.fromkeys(fields.keys() & columns.replace("_utc", "_us").split())


def _track_rows(selection: Selection) -> Iterator[Row]:
    for track in survey.track_rows(selection):
        for side in ("port", "starboard"):
            track |= {f"{side}_{name}": track[side] and track[side][name] for name in ("latitude", "longitude")}
        bearings = track["bearings_deg"]
        yield track | {"first_bearing_deg": bearings[0], "last_bearing_deg": bearings[-1], "track_id": track["id"]}


def _log_rows(selection: Selection) -> Iterator[Row]:
    for entry in survey.logbook(selection):
        if entry["topic"] == "effort":
            yield entry | {"entry": "on effort" if entry["on"] else "off effort", "types_heard": [], "listening": None}
        elif entry["topic"] == "operation":
            yield entry | {"entry": entry["action"], "types_heard": [], "listening": None}
        else:
            yield entry | {"entry": "sighting", "listening": entry["types_heard"] is not None}


SPAN, SPAN_US = "start_utc end_utc", "start_us end_us"
LABELS = "label:str automatic:str corrected:str"
PLACE = "latitude longitude course_deg"
LABEL_LISTS = ("types", "types_heard")
TABLES = {
    "clicks": Table(
        None,
        "",
        f"""time_utc {LABELS} level_db:float snr_db:float peak_hz:float bandwidth_hz:float duration_us:float
        sweep_khz_per_ms:float bearing_deg:float clipped:bool train_id:int time_us""",
    ),
    "trains": Table(
        clicks.train_rows,
        "train",
        f"""{SPAN} {LABELS} click_count:int ici_s level_db peak_hz:float low_hz:float high_hz:float buzz_count:int
        bearing_deg {PLACE} train_id:int track_id {SPAN_US}""",
    ),
    "bins": Table(
        bins.bin_rows,
        "bin",
        f"""{SPAN} effort_s masked_s click_count types:str type_click_count:int max_animals at_least thinned_count
        reference_count reference_level_db noise_db threshold_db level_reference {PLACE} {SPAN_US}""",
    ),
    "types": Table(
        bins.type_rows,
        "type.",
        f"{SPAN} {LABELS} certainty name:str species:str click_count modal_ici_s peak_hz node {SPAN_US}",
    ),
    "encounters": Table(
        encounters.encounter_rows,
        "encounter",
        f"{SPAN} duration_s:float types:str click_count max_animals at_least final truncated {PLACE} {SPAN_US}",
    ),
    "presence": Table(
        presence.presence_rows,
        "",
        f"""{SPAN} label:str status:str present:bool effort_s:float masked_s:float bins_heard:int bins_present:int
        bins_corrected:int click_count:int name:str species:str latitude:float longitude:float {SPAN_US}""",
    ),
    "gaps": Table(bins.gap_rows, "gap", f"{SPAN} duration_s:float cause {SPAN_US}"),
    "counts": Table(encounters.count_rows, "animals", f"{SPAN} count count_low count_high at_least {SPAN_US}"),
    "tracks": Table(
        _track_rows,
        "track",
        f"""{SPAN} {LABELS} train_count click_count first_bearing_deg:float last_bearing_deg:float distance_m
        distance_sd_m no_distance abeam_utc port_latitude:float port_longitude:float starboard_latitude:float
        starboard_longitude:float track_id:int {SPAN_US}""",
    ),
    "log": Table(
        _log_rows,
        "effort sighting",
        """time_utc entry:str species group_size types_heard:str listening:bool note latitude:float longitude:float
        time_us""",
    ),
    "positions": Table(
        lambda selection: selection.events("position"), "position", f"time_utc {PLACE} speed_kn time_us"
    ),
}
CLICK_DECIMALS = {
    **dict.fromkeys(("level_db", "snr_db", "sweep_khz_per_ms", "bearing_deg"), 2),
    **dict.fromkeys(("peak_hz", "bandwidth_hz", "duration_us"), 0),
}


def read_table(selections: Sequence[Selection], name: str) -> pa.RecordBatchReader:
    """Station after station. Reads the stores as the batches are taken."""
    if not (table := TABLES.get(name)):
        raise InputError(f"there is no table {name!r}; there are {', '.join(TABLES)}")
    batches = (batch for selection in selections for batch in _station_batches(selection, table))
    return pa.RecordBatchReader.from_batches(table.schema.append(pa.field("station", pa.string())), batches)


def _station_batches(selection: Selection, table: Table) -> Iterator[pa.RecordBatch]:
    rows = table.rows and (table.nulls | row for row in table.rows(selection))
    for batch in as_batches(rows, table.schema) if rows else _click_batches(selection, table.schema):
        yield batch.append_column("station", pa.repeat(selection.station, len(batch)))


def as_batches(rows: Iterable[Row], schema: pa.Schema) -> pa.RecordBatchReader:
    records = map(itemgetter(*(name.replace("_utc", "_us") for name in schema.names)), rows)
    batches = iter(lambda: list(islice(records, BATCH_ROWS)), [])
    columns = (list(map(_column, schema, zip(*batch, strict=True))) for batch in batches)
    return pa.RecordBatchReader.from_batches(schema, (pa.record_batch(each, schema) for each in columns))


def _column(field: pa.Field, values: Iterable) -> pa.Array:
    return pa.array(map(spaced, values) if field.name in LABEL_LISTS else values, field.type, from_pandas=True)


def spaced(labels: list[str] | None) -> str | None:
    """No label holds a space."""
    return " ".join(labels) if labels else None


def _click_batches(selection: Selection, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for found, train_ids, codes, labels in clicks.labelled_clicks(selection):
        columns = {
            "time_utc": pa.array(found.time_us, UTC),
            "time_us": pa.array(found.time_us),
            "clipped": pa.array(found.table["clipped"]),
            "train_id": pa.array(train_ids, mask=train_ids == clicks.NO_TRAIN),
        }
        for name, texts in zip(clicks.LABEL_FIELDS, zip(*labels, strict=True), strict=True):
            columns[name] = pa.array(texts, pa.string()).take(codes)
        for name, decimals in CLICK_DECIMALS.items():
            columns[name] = pa.array(found.table[name].astype(np.float64).round(decimals), from_pandas=True)
        yield pa.RecordBatch.from_pydict(columns, schema)
