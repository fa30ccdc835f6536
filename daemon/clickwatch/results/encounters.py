"""Encounters and counts of animals, worked out again wherever a cluster was changed to or from noise."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from clickwatch.results.clicks import labelled_trains
from clickwatch.results.selection import LATEST, Cluster, Overlaps, Row, Selection, bin_of, by_clicks, span_fields
from clickwatch.settings.bins import BinSettings
from clickwatch.values.events import NOISE
from clickwatch.values.events.survey import Place
from clickwatch.values.time import BIN_US, SECOND_US


class _Train(NamedTuple):
    start_us: int
    end_us: int
    id: int
    click_count: int
    was_animal: bool
    is_animal: bool
    place: Row


def changed_bins(selection: Selection) -> dict[int, bool]:
    """By the start of each bin in which a cluster became or stopped being noise: whether only noise is left."""
    bins = selection.widened()
    edited = [start_us for start_us in list(selection.labels.noise_edits) if bins.start_us <= start_us < bins.end_us]
    clusters = selection.between(min(edited), max(edited) + 1).clusters() if edited else iter(())
    by_bin = ((start_us, list(group)) for start_us, group in groupby(clusters, attrgetter("start_us")))
    return {start_us: _rejected(group) for start_us, group in by_bin if any(map(_changed, group))}


def _changed(cluster: Cluster) -> bool:
    return cluster.stored is not None and (cluster.stored == NOISE) != (cluster.label == NOISE)


def _rejected(clusters: list[Cluster]) -> bool:
    """Some were published as animals', and all are now noise."""
    return all(each.label == NOISE for each in clusters) and any(map(_changed, clusters))


def _trains(selection: Selection, changed: dict[int, bool]) -> Iterator[_Train]:
    for train, labels in labelled_trains(selection):
        bin_us, was_animal = bin_of(train["start_us"])[0], train["label"] != NOISE
        is_animal = (labels["label"] != NOISE and not changed[bin_us]) if bin_us in changed else was_animal
        span, place = (train["start_us"], train["end_us"]), {name: train.get(name) for name in Place.__annotations__}
        yield _Train(*span, train["id"], len(train["click_times_us"]), was_animal, is_animal, place)


def count_rows(selection: Selection) -> Iterator[Row]:
    """Counts are of all animals. Asked for a type, this gives those from the bins that hold it."""
    clusters, changed = Overlaps.of_tuples(selection.clusters()), changed_bins(selection)
    for span, events in groupby(selection.widened().events("animals"), lambda count: bin_of(count["start_us"])):
        counts = list(events) if not selection.types or clusters.over(*span) else []
        rows = _counted_again(counts, selection.between(*span), changed) if span[0] in changed else counts
        yield from (row for row in rows if selection.overlaps(row["start_us"], row["end_us"]))


def _counted_again(counts: Iterable[Row], one_bin: Selection, changed: dict[int, bool]) -> Iterator[Row]:
    """Where a train became noise, no more animals than the trains that remain. Where one stopped being, one or more."""
    trains = list(_trains(one_bin, changed))
    for count in counts:
        during = [each for each in trains if each.start_us < count["end_us"] and each.end_us >= count["start_us"]]
        left = len({each.id for each in during if each.is_animal})
        if changed[one_bin.start_us] or any(each.was_animal and not each.is_animal for each in during):
            capped = {name: min(count.get(name) or 0, left) for name in ("count", "count_low", "count_high")}
            if not count.get("at_least"):
                count |= capped
            elif left < count["count"]:
                count |= capped | {"count_high": left, "at_least": False}
        if not count["count"] and any(each.is_animal and not each.was_animal for each in during):
            count |= {"count": 1, "count_low": 1, "count_high": left}
        yield count


def most_animals(selection: Selection, default: tuple[int, bool]) -> Row:
    """`max_animals` and `at_least`, from the counts in the range."""
    counts = ((count["count"], bool(count.get("at_least"))) for count in count_rows(selection))
    return dict(zip(("max_animals", "at_least"), max(counts, default=default), strict=True))


def encounter_rows(selection: Selection) -> Iterator[Row]:
    """Each with the `types` in its bins. An open one has no end and no totals."""
    clusters = None
    for encounter in encounters(selection):
        start_us, end_us = encounter["start_us"], encounter["end_us"]
        clusters = clusters or Overlaps.of_tuples(selection.between(start_us).clusters())
        types = by_clicks(each for each in clusters.over(start_us, end_us + 1) if each.label != NOISE)
        if not selection.types or any(map(selection.wants, types)):
            so_far = {} if encounter["final"] else dict.fromkeys(("click_count", "max_animals", "at_least"))
            yield encounter | span_fields(start_us, end_us) | so_far | {"types": types}


def encounters(selection: Selection) -> Iterator[Row]:
    """As `encounter` events, of every type. An open one ends at `LATEST`."""
    whole = selection.between()
    gap_s = selection.settings.get("bins", {}).get("encounter_gap_s") or BinSettings().encounter_gap_s
    gap_us, changed = round(gap_s * SECOND_US), changed_bins(whole)
    published = ((each["start_us"], each["end_us"], each) for each in _published(whole))
    bins = ((start_us, start_us + BIN_US, None) for start_us in changed)
    for start_us, end_us, run in _runs(heapq.merge(published, bins, key=itemgetter(0)), gap_us):
        if start_us >= selection.end_us:
            return
        found = [encounter for _, _, encounter in run if encounter]
        if len(found) < len(run) and selection.overlaps(start_us, end_us):
            here = whole.between(start_us, end_us + 1)
            key = (*((each["seq"], each.get("click_count")) for each in found), *here.clusters())
            if key not in whole.recounts or end_us == LATEST:
                whole.recounts[key] = list(_found_again(here, found, changed, gap_us))
            found = whole.recounts[key]
        yield from (each for each in found if selection.overlaps(each["start_us"], each["end_us"]))


def _published(whole: Selection) -> Iterator[Row]:
    """Filling a hole in a replayed encounter publishes another inside it, and the two are one."""
    events = whole.spans("encounter")
    spans = ((each["start_us"], each["end_us" if each["final"] else "start_us"], each) for each in events)
    for _, _, ((_, _, first), *others) in _runs(spans, 0):
        for _, _, other in others:
            if other["end_us"] > first["end_us"]:
                first |= {name: other[name] for name in ("end_us", "final", "truncated")}
            first["max_animals"], first["at_least"] = max(map(itemgetter("max_animals", "at_least"), (first, other)))
            first["click_count"] += other["click_count"]
        yield first


def _runs(spans: Iterable[tuple], gap_us: int) -> Iterator[tuple[int, int, list]]:
    """The start, end and members of each run of spans that are less than the gap apart."""
    run: list[tuple] = []
    end_us = 0
    for span in spans:
        if run and span[0] - end_us >= gap_us:
            yield run[0][0], end_us, run
            run = []
        end_us = max(end_us, span[1]) if run else span[1]
        run.append(span)
    if run:
        yield run[0][0], end_us, run


def _found_again(here: Selection, published: list[Row], changed: dict[int, bool], gap_us: int) -> Iterator[Row]:
    """From the trains that are now animals'. Without the trains, an encounter can only be kept or dropped whole."""
    kept, dropped = list[Row](), list[Row]()
    for each in published:
        clusters = list(here.between(each["start_us"], each["end_us"] + 1).clusters())
        (dropped if each["final"] and _rejected(clusters) else kept).append(each)
    if not kept and _rejected(list(here.clusters())):
        return
    trains = list(_trains(here, changed))
    if not trains or here.start_us < (here.reader.clicks_kept_from_us() or here.start_us):
        yield from kept
        return
    animals = (train for train in trains if train.is_animal and not _during(dropped, train.start_us, train.end_us))
    # The end of a replay closes its encounter, however soon the next one starts.
    cuts = [after["start_us"] for before, after in pairwise(published) if before.get("truncated")]
    for _, between_cuts in groupby(animals, lambda train: bisect_right(cuts, train.start_us)):
        for start_us, end_us, run in _runs(between_cuts, gap_us):
            old = (_during(kept, start_us, end_us) or [{"final": True, "end_us": end_us}])[-1]
            totals = {"start_us": start_us, "end_us": end_us, "click_count": sum(each.click_count for each in run)}
            if totals.items() <= old.items():
                yield old
                continue
            if not old["final"] and trains[-1].end_us - end_us < gap_us:
                totals["end_us"] = LATEST
            truncated = bool(old.get("truncated")) and old["end_us"] - end_us < gap_us
            state = {"final": totals["end_us"] != LATEST, "truncated": truncated}
            counted = most_animals(here.between(start_us, end_us + 1), (1, False))
            counted["max_animals"] = max(1, counted["max_animals"])  # a train can be too short to be counted
            yield {"topic": "encounter", "station": here.station, **run[0].place, **totals, **state, **counted}


def _during(encounters: list[Row], start_us: int, end_us: int) -> list[Row]:
    return [each for each in encounters if each["start_us"] <= end_us and each["end_us"] >= start_us]
