"""Five-minute bins and the types in them."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from clickwatch.exports.selection import Selection
from clickwatch.exports.sweep import Row, Sweep
from clickwatch.store.labels import Label
from clickwatch.values.events import Event
from clickwatch.values.time import BIN_US, floor_to

SUMMED = ("effort_s", "masked_s", "click_count", "thinned_count", "reference_count")


def type_rows(selection: Selection) -> Iterator[Row]:
    """A row for each summary node of a closed bin, and for each type that a person added."""
    bins, labels = selection.widened(BIN_US), selection.labels
    found = (_type_row(selection, event, labels.of_event(event)) for event in bins.events("type.") if event["final"])
    added = (
        _type_row(selection, {"start_us": start_us}, Label(None, None, label))
        for start_us, label in sorted(labels.added.items())
        if bins.start_us <= start_us < bins.end_us
    )
    return (row for row in heapq.merge(found, added, key=itemgetter("start_us")) if selection.wants(row["label"]))


def _type_row(selection: Selection, event: Event, label: Label) -> Row:
    current = label.current
    amended = event.get("label") != current
    stored_species = None if amended else event.get("species")
    return {
        **{name: event.get(name) for name in ("seq", "node", "click_count", "modal_ici_s", "peak_hz")},
        **_cell(event),
        **label._asdict(),
        "label": current,
        "amended": amended,
        "name": selection.labels.name(current),
        "species": selection.labels.species(current) or stored_species or selection.species(current),
    }


def bin_rows(selection: Selection) -> Iterator[Row]:
    """Every bin, since a bin without the type is effort too. Its `nodes` are the rows of the types asked for."""
    types = Sweep(type_rows(selection))
    for cell, events in groupby(selection.widened(BIN_US).events("bin"), _cell):
        nodes = types.over(cell["start_us"], cell["end_us"])
        typed = sum(node["click_count"] or 0 for node in nodes)
        yield _joined(list(events)) | cell | {"nodes": nodes, "types": listed(nodes), "type_click_count": typed}


def listed(nodes: Iterable[Row]) -> str | None:
    """Their labels, most clicks first. No label holds a space."""
    clicks: Counter[str] = Counter()
    for node in nodes:
        clicks[node["label"]] += node["click_count"] or 0
    return " ".join(label for label, _ in clicks.most_common()) or None


def _cell(event: Event) -> Row:
    start_us = floor_to(event["start_us"], BIN_US)
    return {"start_us": start_us, "end_us": start_us + BIN_US}


def _joined(parts: list[Event]) -> Row:
    """A restart cuts a bin in two. What cannot be added up comes from the longer part."""
    if len(parts) == 1:
        return parts[0]
    row = dict(max(parts, key=itemgetter("effort_s")))
    for name in SUMMED:
        values = [part[name] for part in parts]
        row[name] = None if None in values else round(sum(values), 6)
    row["max_animals"], row["at_least"] = max((part["max_animals"], part["at_least"]) for part in parts)
    return row
