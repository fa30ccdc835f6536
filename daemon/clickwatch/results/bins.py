"""Effort: the five-minute bins that were heard, with their types."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from clickwatch.results.counts import changed_bins, most_animals
from clickwatch.results.detections import not_overruled
from clickwatch.results.selection import Overlaps, Row, Selection, bin_of, by_clicks

SUMMED = {"effort_s", "masked_s", "click_count", "thinned_count", "typed_count", "reference_count"}


def mostly_masked(heard: Any) -> Any:
    """Whether silence says nothing of the animals, for a bin, an hour or an array of them."""
    return heard["masked_s"] > heard["effort_s"] / 2


def bin_rows(selection: Selection) -> Iterator[Row]:
    """Every bin, since a bin without the type is effort too. Its `clusters` are those of the types asked for."""
    clusters, changed = Overlaps.of_tuples(selection.clusters()), changed_bins(selection)
    has_checks = bool(selection.labels.checks.minutes)
    standing = Overlaps.of_tuples(not_overruled(selection, selection.clusters())) if has_checks else None
    for (start_us, end_us), events in groupby(selection.widened().events("bin"), lambda each: bin_of(each["start_us"])):
        parts, found = list(events), clusters.over(start_us, end_us)
        row = joined(parts) | {"start_us": start_us, "end_us": end_us, "part_us": parts[0]["start_us"]}
        row["max_animals"], row["at_least"] = max(map(itemgetter("max_animals", "at_least"), parts))
        if start_us in changed:
            stored: Any = (0, False) if changed[start_us] else (row["max_animals"], row["at_least"])
            row |= most_animals(selection.between(start_us, end_us), stored)
        shown = standing.over(start_us, end_us) if standing else found
        clicks = sum(each.click_count or 0 for each in shown)
        yield row | {"clusters": found, "types": by_clicks(shown) if shown else [], "type_click_count": clicks}


def joined(parts: Sequence[Row]) -> Row:
    """A restart cuts a bin in parts. What cannot be added up comes from the longest."""
    if len(parts) == 1:
        return parts[0]
    row = dict(max(parts, key=itemgetter("effort_s")))
    for name in SUMMED & row.keys():
        values: list[Any] = [part.get(name) for part in parts]
        row[name] = None if None in values else round(sum(values), 6)
    if audible := [part["audible_s"] for part in parts if part.get("audible_s")]:
        row["audible_s"] = {group: np.sum([each[group] for each in audible], axis=0).tolist() for group in audible[0]}
        row["inaudible"] = dict(ChainMap(*(part.get("inaudible", {}) for part in (row, *parts))))
    return row


def type_rows(selection: Selection) -> Iterator[Row]:
    for cluster in not_overruled(selection, selection.clusters()):
        check = selection.labels.checks.of_cluster(cluster.part_us, cluster.node, cluster.automatic)
        seen = (check.verdict, check.author, check.entered_us) if check and not check.implied else (None,) * 3
        checked = dict(zip(("verdict", "author", "entered_us"), seen, strict=True))
        yield cluster._asdict() | selection.naming(cluster.label) | checked
