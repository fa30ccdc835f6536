"""Hourly detections for NOAA's Makara database."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from clickwatch.exports.job import Job, MakaraCodes
from clickwatch.exports.table_files import write_csv
from clickwatch.exports.tables import as_batches, spaced
from clickwatch.results import presence
from clickwatch.results.selection import Row, Selection
from clickwatch.values.errors import InputError
from clickwatch.values.events import UNKNOWN
from clickwatch.values.time import SECOND_US

NO_ORGANIZATION = "UNKNOWN"
ORGANIZATIONS = ("organization_code", "deployment_organization_code", "analysis_organization_code")
RESULTS = {
    presence.PRESENT: "DETECTED",
    presence.POSSIBLE: "POSSIBLY_DETECTED",
    presence.ABSENT: "NOT_DETECTED",
    presence.MASKED: "NOT_AVAILABLE",
    presence.NOT_LISTENING: "NOT_AVAILABLE",
}
SCHEMA = pa.schema(
    {
        **dict.fromkeys((*ORGANIZATIONS, "deployment_code", "analysis_code"), pa.string()),
        **dict.fromkeys(("detection_start_datetime", "detection_end_datetime"), pa.timestamp("s", "UTC")),
        "detection_effort_secs": pa.float64(),
        **dict.fromkeys(("detection_sound_source_code", "detection_call_type_code"), pa.string()),
        **dict.fromkeys(("detection_n_validated", "detection_n_total"), pa.int64()),
        "detection_result_code": pa.string(),
        **dict.fromkeys(("detection_latitude", "detection_longitude"), pa.float64()),
        "detection_comments": pa.string(),
    }
)


def export_makara(job: Job) -> None:
    path = job.file("detections.csv")
    with job.files.open(path) as file:
        job.wrote(
            path,
            write_csv(as_batches((row for each in job.selections for row in _rows(each, job.makara)), SCHEMA), file),
            "row",
        )
    if not job.makara.organization:
        job.notes.append(f"The organization is written as {NO_ORGANIZATION}; give yours with --organization.")


def _rows(selection: Selection, codes: MakaraCodes) -> Iterator[Row]:
    """An hour that was not listened to has no row."""
    common = dict.fromkeys(ORGANIZATIONS, codes.organization or NO_ORGANIZATION) | {
        "deployment_code": codes.deployment or selection.station,
        "analysis_code": codes.analysis,
    }
    groups, other = _groups(selection, codes), _source_and_call(codes.other_source)
    for hour in presence.intervals(selection):
        for (source, call), labels in groups.items() if hour.bins else ():
            row = hour.presence(labels, with_untyped=(source, call) == other and not selection.types)
            heard = spaced(row["types"])
            # Clicks that nothing has named may be a sperm whale's as well as a dolphin's.
            status = presence.POSSIBLE if heard == UNKNOWN and UNKNOWN not in codes.sources else row["status"]
            yield common | {
                "detection_start_datetime": row["start_us"] // SECOND_US,
                "detection_end_datetime": row["end_us"] // SECOND_US,
                "detection_effort_secs": row["effort_s"],
                "detection_sound_source_code": source,
                "detection_call_type_code": call,
                "detection_n_validated": 0,
                "detection_n_total": row["click_count"],
                "detection_result_code": RESULTS[status],
                "detection_latitude": row["latitude"],
                "detection_longitude": row["longitude"],
                "detection_comments": _comment(heard, row["masked_s"]),
            }


def _comment(heard: str | None, masked_s: float) -> str | None:
    remarks = [f"click types {heard}" if heard else "", f"masked for {masked_s:g} s" if masked_s else ""]
    return ", ".join(filter(None, remarks)) or None


def _groups(selection: Selection, codes: MakaraCodes) -> dict[tuple[str, str], set[str]]:
    """Labels that share their codes share a row."""
    groups: dict[tuple[str, str], set[str]] = defaultdict(set)
    if not selection.types:
        groups[_source_and_call(codes.other_source)] = set()
    for label in selection.sought_labels:
        groups[_source_and_call(codes.sources.get(label, codes.other_source))].add(label)
    return groups


def _source_and_call(text: str) -> tuple[str, str]:
    source, _, call = map(str.strip, text.partition(":"))
    if not source:
        raise InputError(f"{text!r} holds no sound source code; write it like UNDO or UNDO:OD_CLICK")
    return source, call or "OD_CLICK"
