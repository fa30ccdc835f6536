"""What a person reviews: the queue, the checks made, the gallery of types, the log, and one bin."""

from typing import Any

import numpy as np

from clickwatch.results.bins import bin_rows
from clickwatch.results.checks import CLUSTER, DETECTION, QUIET
from clickwatch.results.detections import validated_count
from clickwatch.results.error_rates import check_rows, rate_rows
from clickwatch.results.queue import Kind, Order, Queue
from clickwatch.results.selection import Selection, bin_of
from clickwatch.results.summary import Summary
from clickwatch.results.survey import log_entries, logbook
from clickwatch.results.totals import TypeTotals, type_totals
from clickwatch.types.band import Band
from clickwatch.types.intervals import histogram
from clickwatch.types.library import spectra_of
from clickwatch.values.clicks import GROUPS, HZ_PER_BIN
from clickwatch.values.events import NOISE, UNKNOWN
from clickwatch.values.time import MINUTE_US, SECOND_US, floor_to
from clickwatch.web.answers import Count, Group, Time, plain
from clickwatch.web.evidence import described
from clickwatch.web.now import for_trace

GALLERY_NODES, EXAMPLES, LISTED = 60, 4, 200


def queue(
    summary: Summary,
    kind: Kind | None = None,
    order: Order = "random",
    group: Group | None = None,
    label: str | None = None,
    start_us: Time | None = None,
    end_us: Time | None = None,
    seed: Count = 0,
    count: Count = LISTED,
) -> dict[str, Any]:
    """With no `kind`, detections if the store has any."""
    kind = kind or ("detection" if "detection" in summary.whole.topics else "cluster")
    items, left, total = Queue(kind, order, group, label, start_us, end_us, seed).unchecked(summary, count)
    return {"kind": kind, "items": [each._asdict() for each in items], "left": left, "total": total}


def checks(summary: Summary) -> dict[str, Any]:
    rows = sorted(check_rows(summary.whole), key=lambda row: -(row["entered_us"] or 0))
    latest = [row | {"samples": len(row["samples"])} for row in rows[:LISTED]]
    missed = sorted(summary.whole.labels.missed, reverse=True)[:LISTED]
    return {"rates": rate_rows(summary.whole), "count": len(rows), "latest": latest, "missed": missed}


def gallery(summary: Summary) -> list[dict[str, Any]]:
    return [
        {
            **summary.whole.naming(totals.label),
            "bins": len(totals.bins_us),
            "click_count": totals.click_count,
            "corrected": totals.corrected,
            "checked": sum(
                bool(validated_count(summary.whole, each)) for each in summary.by_label.get(totals.label, ())
            ),
            "modal_ici_s": totals.modal_ici_s,
            "ici_counts": histogram(SECOND_US * np.array(totals.modal_icis_s)),
            "examples_us": totals.bins_us[::-1][:EXAMPLES].tolist(),
            **_spectrum(totals),
        }
        for totals in type_totals(summary, GALLERY_NODES)
    ]


def _spectrum(totals: TypeTotals) -> dict[str, Any]:
    if not totals.nodes:
        return {}
    band = Band.shared(totals.nodes)
    spectra = spectra_of(totals.nodes, band)
    return {
        "spectrum_low_hz": band.columns.start * HZ_PER_BIN,
        "spectrum_step_hz": HZ_PER_BIN,
        "spectrum_db": plain(spectra.mean(axis=0), 1),
        "quartiles_db": [plain(row, 1) for row in np.percentile(spectra, (75, 25), axis=0)],
    }


def log(summary: Summary, count: Count = LISTED) -> dict[str, Any]:
    """The latest entries, withdrawn ones too."""
    entries = log_entries(summary.whole, withdrawn=True)[::-1]
    marks = (entry["on"] for entry in entries if entry["topic"] == "effort" and not entry["withdrawn"])
    listed = logbook(summary.whole.between(entries[:count][-1]["time_us"]), withdrawn=True) if entries and count else []
    return {"on_effort": next(marks, None), "count": len(entries), "entries": listed[::-1]}


def five_minutes(summary: Summary, start_us: Time) -> dict[str, Any]:
    """All about one bin, but for its items' evidence. It has no `totals` if nothing was heard."""
    here, starts = summary.whole.between(*bin_of(start_us)), summary.bins["start_us"]
    totals = next(bin_rows(here), None)
    clusters = totals.pop("clusters") if totals else []
    clusters.sort(key=lambda each: (each.stored == NOISE, each.stored == UNKNOWN))
    gaps = [gap for gap in summary.gaps if here.overlaps(gap["start_us"], gap["end_us"])]
    of_cluster = here.labels.checks.of_cluster
    return {
        "start_us": here.start_us,
        "before_us": next(iter(starts[starts < here.start_us][-1:].tolist()), None),
        "after_us": next(iter(starts[starts > here.start_us][:1].tolist()), None),
        "totals": totals,
        "missed": [{"start_us": each.part_us, "label": each.label} for each in clusters if not each.stored],
        "clusters": [
            each._asdict()
            | {"kind": CLUSTER, "start_us": each.part_us, "which": each.node}
            | {"check": described(of_cluster(each.part_us, each.node, each.automatic))}
            for each in clusters
            if each.stored
        ],
        "minutes": _minutes(here),
        "events": [for_trace(each) for each in (*here.events("clicks", "train"), *gaps)],
        "log": log_entries(here),
    }


def _minutes(one_bin: Selection) -> list[dict[str, Any]]:
    """Its detections as they were published, and the quiet minutes that were checked."""
    events, checks = one_bin.events("detection", final=True), one_bin.labels.checks.in_bin(one_bin.start_us)
    detected = {(floor_to(each["start_us"], MINUTE_US), each["group"]) for each in events}
    return [
        {"kind": DETECTION if (start_us, group) in detected else QUIET, "start_us": start_us, "group": group}
        | {"which": GROUPS.index(group), "automatic": group if (start_us, group) in detected else NOISE}
        | {"check": described(checks.get((start_us, group)))}
        for start_us, group in sorted(detected | checks.keys())
    ]
