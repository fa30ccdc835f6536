"""The tables: what each is made from, and its columns.

Rows come station by station, in time order. Every table also has the columns `station` and `time_in_doubt`. A `*_utc`
column is a timestamp, and a row's start, end or time is given again as `*_us`, in microseconds since 1970. An unknown
value is an empty cell. CSV files are UTF-8, with commas.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import get_args

import pyarrow as pa

from clickwatch.exports.batches import click_columns, of_columns, of_rows, source_of
from clickwatch.exports.columns import COLUMNS
from clickwatch.results import bins, clicks, counts, daily, encounters, error_rates, gaps, presence, survey, transects
from clickwatch.results.doubts import doubtful_times, during
from clickwatch.results.selection import EARLIEST, LATEST, Row, Selection
from clickwatch.values.errors import InputError
from clickwatch.values.events import TOPICS
from clickwatch.values.events.registry import Field, fields_of
from clickwatch.values.time import DAY_US, HOUR_US, MINUTE_US, to_datetime

KINDS = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.string()}
EVERY_TABLE = ("time_in_doubt", "station")


class Table:
    """A column is one of `COLUMNS`, a field of one of the topics, or one of `own`. `x_us` is `x_utc` in microseconds.

    `source` gives rows, in which a field of the topics may be missing; or with no topics, batches of columns.
    """

    def __init__(self, row_for: str, source: Callable, topics: str | None, columns: str, **own: Field) -> None:
        records = (TOPICS[topic].record for topic in (topics or "").split())
        fields = {name: field for record in records for name, field in fields_of(record).items()}
        known = {name.replace("_us", "_utc"): field for name, field in fields.items()} | COLUMNS | own
        names = [*columns.split(), *EVERY_TABLE]
        self.fields = {name: known[name] for name in names if name in COLUMNS or not name.endswith("_us")}
        self.schema = pa.schema({name: _type_of(name, self.fields.get(name)) for name in names})
        self.row_for, self._source, self._gives_rows = row_for, source, topics is not None
        self._nulls = dict.fromkeys(fields.keys() & set(map(source_of, names)))
        self.own_schema = pa.schema(list(self.schema)[: -len(EVERY_TABLE)])

    def batches(self, selection: Selection) -> Iterator[pa.RecordBatch]:
        if self._gives_rows:
            batches = of_rows((self._nulls | row for row in self._source(selection)), self.own_schema)
        else:
            batches = (of_columns(columns, self.own_schema) for columns in self._source(selection))
        return map(self.completer(selection), batches)

    def completer(self, selection: Selection) -> Callable[[pa.RecordBatch], pa.RecordBatch]:
        """What adds the columns of `EVERY_TABLE` to a batch."""
        doubts, names = doubtful_times(selection.between()), self.schema.names

        def complete(batch: pa.RecordBatch) -> pa.RecordBatch:
            starts_us = batch["time_us" if "time_us" in names else "start_us"].fill_null(EARLIEST).to_numpy()
            ends_us = batch["end_us"].fill_null(LATEST).to_numpy() if "end_us" in names else starts_us + 1
            added = pa.array(during(doubts, starts_us, ends_us)), pa.repeat(selection.station, len(batch))
            return pa.record_batch([*batch.columns, *added], self.schema)

        return complete


def _type_of(name: str, field: Field | None) -> pa.DataType:
    if name.endswith("_utc"):
        return pa.timestamp("us", "UTC")
    return KINDS[(get_args(field.type) or [field.type])[0] if field else int]


def _track_rows(selection: Selection) -> Iterator[Row]:
    for track in survey.track_rows(selection):
        for side in ("port", "starboard"):
            track |= {f"{side}_{name}": track[side] and track[side][name] for name in ("latitude", "longitude")}
        bearings = track["bearings_deg"]
        yield track | {"first_bearing_deg": bearings[0], "last_bearing_deg": bearings[-1], "track_id": track["id"]}


def _log_rows(selection: Selection) -> Iterator[Row]:
    for entry in survey.logbook(selection):
        entry = dict.fromkeys(("amended_by", "amended_us", "types_heard", "listening")) | entry
        if entry["topic"] == "sighting":
            yield entry | {"entry": "sighting", "listening": entry["types_heard"] is not None}
        else:
            yield entry | {"entry": entry.get("action") or ("on effort" if entry["on"] else "off effort")}


def _distance_rows(selection: Selection) -> Iterator[Row]:
    for row in transects.distance_rows(selection):
        transect = f"{selection.station} {to_datetime(row['start_us']):%Y-%m-%dT%H:%M:%S}"
        yield row | {
            "Region.Label": selection.station,
            "Area": 0,
            "Sample.Label": transect,
            "Effort": round(row["effort_m"] / 1000, 4),
            "distance": round(row["distance_m"] / 1000, 4) if "distance_m" in row else None,
            "object": row.get("id"),
        }


def _figures(step: str, step_us: int, counts: str) -> Table:
    return Table(
        f"{step} and each group, type and species",
        partial(daily.figure_columns, step_us=step_us),
        None,
        f"""{SPAN} group label species status {counts} effort_s audible_s click_count buzz_count reference_count
        reference_level_db validated_count reason name {SPAN_US}""",
        label=Field(str, f"empty for a whole group, and `{daily.SPECIES}` for all the types of a species"),
    )


SPAN, SPAN_US = "start_utc end_utc", "start_us end_us"
LABELS = "label automatic corrected"
PLACE = "latitude longitude course_deg"
TABLES = {
    "clicks": Table(
        "click",
        lambda selection: (columns for columns, _ in click_columns(selection)),
        None,
        f"""time_utc {LABELS} level_db snr_db peak_hz bandwidth_hz duration_us sweep_khz_per_ms bearing_deg clipped
        train_id time_us group echo level_reference""",
    ),
    "trains": Table(
        "train, or part of one of up to 15 s",
        clicks.train_rows,
        "train",
        f"""{SPAN} {LABELS} click_count ici_s level_db peak_hz low_hz high_hz buzz_count bearing_deg {PLACE} train_id
        track_id {SPAN_US} group echo_count level_reference""",
    ),
    "buzzes": Table("buzz", clicks.buzz_rows, "train", f"{SPAN} duration_s group {LABELS} train_id {PLACE} {SPAN_US}"),
    "bins": Table(
        "five minutes with any audio",
        bins.bin_rows,
        "bin",
        f"""{SPAN} effort_s masked_s click_count types type_click_count max_animals at_least thinned_count
        reference_count reference_level_db noise_db threshold_db level_reference {PLACE} {SPAN_US} reach_hz""",
        reference_count=fields_of(TOPICS["bin"].record)["reference_count"],
    ),
    "types": Table(
        "cluster in a bin, or type that a person added",
        bins.type_rows,
        "type.",
        f"""{SPAN} {LABELS} certainty name species click_count modal_ici_s peak_hz node {SPAN_US} group verdict author
        entered_utc""",
    ),
    "encounters": Table(
        "encounter of a group",
        encounters.encounter_rows,
        "encounter",
        f"{SPAN} duration_s types click_count max_animals at_least final truncated {PLACE} {SPAN_US} group",
    ),
    "presence": Table(
        "UTC hour and label",
        presence.presence_columns,
        None,
        f"""{SPAN} label status present effort_s masked_s bins_heard bins_present bins_corrected click_count name
        species latitude longitude {SPAN_US} group audible_s reason""",
        label=Field(str, f"a type, or `{presence.ANY}` for any toothed whale"),
    ),
    "daily": _figures("UTC day", DAY_US, "dpm dph bpm"),
    "hourly": _figures("UTC hour", HOUR_US, "dpm dph bpm"),
    "minutes": _figures("UTC minute with audio", MINUTE_US, "dpm bpm"),
    "gaps": Table("stretch that is still unheard", gaps.gap_rows, "gap", f"{SPAN} duration_s cause {SPAN_US} lost_s"),
    "counts": Table(
        "few seconds with clicks",
        counts.count_rows,
        "animals",
        f"{SPAN} count count_low count_high at_least {SPAN_US}",
    ),
    "tracks": Table(
        "finished bearing track",
        _track_rows,
        "track",
        f"""{SPAN} {LABELS} train_count click_count first_bearing_deg last_bearing_deg distance_m distance_sd_m
        no_distance abeam_utc port_latitude port_longitude starboard_latitude starboard_longitude track_id {SPAN_US}""",
    ),
    "distance": Table(
        "track with a distance on effort, or transect without one",
        _distance_rows,
        "track",
        f"""Region.Label Area Sample.Label Effort distance object label abeam_utc distance_m distance_sd_m
        unlocated_count {SPAN} {SPAN_US}""",
    ),
    "log": Table(
        "entry of the operator's log",
        _log_rows,
        "operation effort sighting",
        """time_utc entry species group_size types_heard listening note latitude longitude time_us author entered_utc
        amended_by amended_utc""",
        species=Field(str, "what was seen"),
    ),
    "positions": Table(
        "ten seconds with a fix",
        lambda selection: selection.events("position"),
        "position",
        f"time_utc {PLACE} speed_kn time_us",
    ),
    "checks": Table(
        "item that a person checked",
        error_rates.check_rows,
        "correction",
        "start_utc kind group node automatic found verdict sampled implied author entered_utc start_us",
    ),
    "error_rates": Table(
        "group or type in each period that was sampled",
        error_rates.rate_rows,
        "",
        f"{SPAN} kind group label checked wrong rejected relabelled rate rate_low rate_high since_relabelled {SPAN_US}",
        label=Field(str, "the automatic one"),
    ),
}


def read_table(selections: Sequence[Selection], name: str) -> pa.RecordBatchReader:
    """Station after station. Reads the stores as the batches are taken."""
    if not (table := TABLES.get(name)):
        raise InputError(f"there is no table {name!r}; there are {', '.join(TABLES)}")
    return pa.RecordBatchReader.from_batches(table.schema, (one for each in selections for one in table.batches(each)))
