"""Hourly detections for NOAA's Makara database. Columns and codes follow the rules of its validator, makaraValidatr."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from clickwatch.exports.batches import of_columns
from clickwatch.exports.job import Job, MakaraCodes
from clickwatch.exports.table_files import write_csv
from clickwatch.results import presence
from clickwatch.results.days import Day, DayActivity, days
from clickwatch.results.doubts import doubtful_times, during
from clickwatch.results.hearing import FORMAT_1_GROUP
from clickwatch.results.presence import Columns, Steps
from clickwatch.results.selection import Selection
from clickwatch.values.clicks import GROUPS
from clickwatch.values.errors import InputError
from clickwatch.values.events import UNKNOWN
from clickwatch.values.time import HOUR_US, SECOND_US

Pair = tuple[str, str]  # a sound source and a call type

GROUP_CODES: dict[str, Pair] = {
    "dolphin": ("UNDO", "OD_CLICK_IMP"),
    "nbhf": ("NBHF", "OD_CLICK_NBHF"),
    "beaked": ("UNBW", "OD_CLICK_FM"),
    "sperm": ("SPWH", "SPWH_USC"),
}
ANY_CLICK = "OD_CLICK"  # Makara has no such code, so it stands for the group's kind of click
RESULTS = {presence.PRESENT: "DETECTED", presence.POSSIBLE: "POSSIBLY_DETECTED", presence.ABSENT: "NOT_DETECTED"}
NOT_HEARD = "NOT_AVAILABLE"
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("deployment_organization_code", "deployment_code"), pa.string()),
        **dict.fromkeys(("analysis_organization_code", "analysis_code"), pa.string()),
        **dict.fromkeys(("detection_start_datetime", "detection_end_datetime"), pa.timestamp("s", "UTC")),
        "detection_effort_secs": pa.float64(),
        **dict.fromkeys(("detection_sound_source_code", "detection_call_type_code"), pa.string()),
        **dict.fromkeys(("detection_n_validated", "detection_n_total"), pa.int64()),
        "detection_result_code": pa.string(),
        **dict.fromkeys(("detection_latitude", "detection_longitude"), pa.float64()),
        "detection_comments": pa.string(),
    }
)


@dataclass
class _Source:
    """The groups and labels that share a pair of codes, and so a row."""

    groups: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)


def export_makara(job: Job) -> None:
    codes, path = job.makara, job.file("detections.csv")
    sources = [_sources(selection, codes) for selection in job.selections]
    if not codes.organization or codes.organization.upper() == "UNKNOWN":
        raise InputError("Makara needs your organization's code from its list, such as --organization NEFSC")
    common = dict.fromkeys(("deployment_organization_code", "analysis_organization_code"), _code(codes.organization))
    common["analysis_code"] = _code(codes.analysis)
    deployments = [_code(codes.deployment) if codes.deployment else _as_code(each.station) for each in job.selections]
    if len(set(deployments)) < len(deployments):
        raise InputError("several stations would share one deployment code; export each with its own --deployment")
    batches = (
        of_columns(columns, SCHEMA)
        for selection, own, deployment in zip(job.selections, sources, deployments, strict=True)
        for columns in _columns(selection, own, common | {"deployment_code": deployment}, codes)
    )
    with job.files.open(path) as file:
        job.wrote(path, write_csv(pa.RecordBatchReader.from_batches(SCHEMA, batches), file), "row")


def _code(text: str) -> str:
    if not re.fullmatch("[A-Za-z0-9_-]+", text.strip()):
        raise InputError(f"{text!r} cannot be a Makara code: use letters, digits, '-' and '_'")
    return text.strip().upper()


def _as_code(station: str) -> str:
    if not (code := "_".join(re.findall("[A-Z0-9_-]+", station.upper()))):
        raise InputError(f"the station's name, {station}, makes no Makara code; give one with --deployment")
    return code


def _pair(text: str | None, usual: Pair) -> Pair:
    if text is None:
        return usual
    source, _, call = map(str.strip, text.partition(":"))
    if not source:
        raise InputError(f"{text!r} holds no sound source code; write it like GRAM or GRAM:OD_CLICK_IMP")
    if call.upper() in ("", ANY_CLICK):  # only the sperm whale's own source code pairs with its call types
        sperm = GROUP_CODES["sperm"]
        call = sperm[1] if source.upper() == sperm[0] else GROUP_CODES["dolphin"][1] if usual == sperm else usual[1]
    return _code(source), _code(call)


def _sources(selection: Selection, codes: MakaraCodes) -> dict[Pair, _Source]:
    given = {"dolphin": codes.other_source} | dict(codes.sources)
    usual = {group: _pair(given.get(group), pair) for group, pair in GROUP_CODES.items()}
    sources: dict[Pair, _Source] = defaultdict(_Source)
    for group in () if selection.types else GROUPS:
        sources[usual[group]].groups.append(group)
    for label in selection.sought_labels:
        if selection.types or label in codes.sources:
            of_group = usual[selection.group_of(label) or FORMAT_1_GROUP]
            sources[_pair(codes.sources.get(label), of_group)].labels.append(label)
    return sources


def _columns(selection: Selection, sources: dict[Pair, _Source], common: Columns, codes: MakaraCodes) -> Iterator:
    """An hour has no row for animals that were not listened for in it."""
    own_rows, doubts = (
        [label for each in sources.values() for label in each.labels],
        doubtful_times(selection.between()),
    )
    for day in days(selection.widened(HOUR_US)) if sources else ():
        if not (day.bins and len(hours := Steps(day, HOUR_US))):
            continue
        rows = []
        for (source, call), each in sources.items():
            found = [day.of_group(group, own_rows) for group in each.groups]
            found += [_of_type(day, label, codes) for label in each.labels]
            columns = _hours(hours, DayActivity.together(found), during(doubts, hours.start_us, hours.end_us))
            rows.append(common | columns | {"detection_sound_source_code": source, "detection_call_type_code": call})
        table = hours.interleaved(rows)
        listened = (table["detection_effort_secs"] > 0) | (table["detection_result_code"] != NOT_HEARD)
        yield {name: values[listened] for name, values in table.items()}


def _of_type(day: Day, label: str, codes: MakaraCodes) -> DayActivity:
    """Clicks that nothing has named may be a sperm whale's as well as a dolphin's."""
    found = day.of_type(label)
    if label == UNKNOWN and label not in codes.sources:
        return found._replace(positive=np.zeros_like(found.positive), possible=found.possible | found.positive)
    return found


def _hours(hours: Steps, found: DayActivity, doubtful: np.ndarray) -> Columns:
    columns, place = hours.presence(found), hours.place()
    # The validator refuses a time that is still to come, and a number with an exponent.
    ends_s = np.maximum(hours.start_us // SECOND_US, np.minimum(hours.end_us // SECOND_US, int(time.time())))
    remarks = zip(
        columns["status"], columns["reason"], columns["effort_s"], columns["audible_s"], doubtful, strict=True
    )
    return {
        "detection_start_datetime": hours.start_us // SECOND_US,
        "detection_end_datetime": ends_s,
        "detection_effort_secs": columns["effort_s"].round(3),
        "detection_n_validated": hours.total(found.validated_count),
        "detection_n_total": hours.total(found.click_count),
        "detection_result_code": np.array([RESULTS.get(status, NOT_HEARD) for status in columns["status"]], object),
        **{f"detection_{name}": degrees.round(5) for name, degrees in place.items()},
        "detection_comments": np.array([_comment(*each) for each in remarks], object),
    }


def _comment(status: str, reason: str | None, effort_s: float, audible_s: float, doubtful: bool) -> str | None:
    remarks = [
        status.replace("_", " ") if status not in RESULTS else None,
        reason,
        f"audible for {audible_s:.0f} s" if effort_s - audible_s >= 1 else None,
        "the clock is in doubt" if doubtful else None,
    ]
    return ", ".join(filter(None, remarks)) or None
