"""Effort: the five-minute bins that were heard, with their types, and the gaps that were not."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from clickwatch.results.encounters import changed_bins, most_animals
from clickwatch.results.selection import EARLIEST, LATEST, Overlaps, Row, Selection, bin_of, by_clicks, span_fields
from clickwatch.values.time import SEAM_US

SUMMED = {"effort_s", "masked_s", "click_count", "thinned_count", "typed_count", "reference_count"}


def mostly_masked(heard: Any) -> Any:
    """Whether silence says nothing of the animals, for a bin, an hour or an array of them."""
    return heard["masked_s"] > heard["effort_s"] / 2


def bin_rows(selection: Selection) -> Iterator[Row]:
    """Every bin, since a bin without the type is effort too. Its `clusters` are those of the types asked for."""
    clusters, changed = Overlaps.of_tuples(selection.clusters()), changed_bins(selection)
    for (start_us, end_us), events in groupby(selection.widened().events("bin"), lambda each: bin_of(each["start_us"])):
        parts, found = list(events), clusters.over(start_us, end_us)
        row = joined(parts) | {"start_us": start_us, "end_us": end_us, "part_us": parts[0]["start_us"]}
        row["max_animals"], row["at_least"] = max(map(itemgetter("max_animals", "at_least"), parts))
        if start_us in changed:
            stored: Any = (0, False) if changed[start_us] else (row["max_animals"], row["at_least"])
            row |= most_animals(selection.between(start_us, end_us), stored)
        clicks = sum(each.click_count or 0 for each in found)
        yield row | {"clusters": found, "types": by_clicks(found) if found else [], "type_click_count": clicks}


def joined(parts: Sequence[Row]) -> Row:
    """A restart cuts a bin in parts. What cannot be added up comes from the longest."""
    if len(parts) == 1:
        return parts[0]
    row = dict(max(parts, key=itemgetter("effort_s")))
    for name in SUMMED & row.keys():
        values: list[Any] = [part.get(name) for part in parts]
        row[name] = None if None in values else round(sum(values), 6)
    return row


def type_rows(selection: Selection) -> Iterator[Row]:
    return (cluster._asdict() | selection.naming(cluster.label) for cluster in selection.clusters())


def gap_rows(selection: Selection) -> Iterator[Row]:
    """From the record of listening: a gap that was reported may since have been filled by replaying more files."""
    reported = Overlaps(selection.spans("gap"))
    edges = [EARLIEST, *(edge for span in selection.reader.heard() for edge in span), LATEST]
    for start_us, end_us in zip(edges[::2], edges[1::2], strict=True):
        if end_us - start_us <= SEAM_US or not selection.overlaps(start_us, end_us):
            continue
        gaps = reported.over(start_us, end_us)
        if not gaps and (start_us == EARLIEST or end_us == LATEST):
            continue
        if start_us == EARLIEST:
            start_us = gaps[0]["start_us"]
        if end_us == LATEST:
            end_us = gaps[-1]["end_us"]
        yield span_fields(start_us, end_us) | {"topic": "gap", "cause": gaps[0]["cause"] if gaps else "no audio"}
