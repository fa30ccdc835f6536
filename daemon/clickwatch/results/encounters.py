"""Each group's encounters, found again wherever a person or a library changed what they rest on."""

import heapq
from bisect import bisect_right, insort
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice, pairwise
from operator import itemgetter
from typing import NamedTuple

from clickwatch.results.counts import all_rejected, changed_bins, judged_trains, most_animals
from clickwatch.results.detections import changed_detections, detection_rows
from clickwatch.results.gaps import gap_rows
from clickwatch.results.hearing import is_format_1
from clickwatch.results.selection import LATEST, Overlaps, Row, Selection, bin_of, by_clicks, span_fields
from clickwatch.settings.bins import BinSettings
from clickwatch.values.clicks import GROUPS
from clickwatch.values.events import NOISE
from clickwatch.values.events.survey import Place
from clickwatch.values.time import BIN_US, MINUTE_US, SECOND_US, floor_to

PLACE = tuple(Place.__annotations__)


class _Clicks(NamedTuple):
    """A detection, or in format 1 a train."""

    start_us: int
    end_us: int
    click_count: int


def encounter_rows(selection: Selection) -> Iterator[Row]:
    """Each with the `types` of its group in its bins. An open one has no end and no totals."""
    clusters, gaps = None, Overlaps(gap | {"end_us": gap["end_us"] or LATEST} for gap in gap_rows(selection.between()))
    for encounter in encounters(selection):
        start_us, end_us, group = encounter["start_us"], encounter["end_us"], encounter.get("group")
        clusters = clusters or Overlaps.of_tuples(selection.between(start_us).clusters())
        animals = (each for each in clusters.over(start_us, end_us + 1) if each.label != NOISE)
        types = by_clicks(each for each in animals if not group or each.group in (group, None))
        if not selection.types or any(map(selection.wants, types)):
            row = encounter | span_fields(start_us, end_us) | {"types": types, "group": group}
            if not encounter["final"]:
                row |= dict.fromkeys(("click_count", "max_animals", "at_least"))
            elif encounter.get("truncated"):
                row["truncated"] = not _ends_in_a_planned_pause(encounter, gaps, _gap_us(selection))
            yield row


def _ends_in_a_planned_pause(encounter: Row, gaps: Overlaps, gap_us: int) -> bool:
    """The quiet that closes it ran out while a duty cycle had the recorder off, and nothing was lost before that."""
    closed_us = encounter["end_us"] + gap_us
    after = [gap for gap in gaps.over(encounter["start_us"], closed_us + 1) if gap["end_us"] > encounter["end_us"]]
    return bool(after) and after[-1]["end_us"] >= closed_us and all(gap["lost_s"] == 0 for gap in after)


def _gap_us(selection: Selection) -> int:
    gap_s = selection.settings.get("bins", {}).get("encounter_gap_s") or BinSettings().encounter_gap_s
    return round(gap_s * SECOND_US)


def encounters(selection: Selection) -> Iterator[Row]:
    """As `encounter` events, of every group and type. An open one ends at `LATEST`."""
    whole = selection.between()
    changed = sorted({bin_of(time_us)[0] for time_us in (*changed_detections(whole), *changed_bins(whole))})
    published = list(whole.spans("encounter"))
    by_group = (_as_edited(selection, published, group, changed, partial(_from_detections, group)) for group in GROUPS)
    return heapq.merge(format_1_encounters(selection, published), *by_group, key=itemgetter("start_us"))


def format_1_encounters(selection: Selection, published: Iterable[Row] | None = None) -> Iterator[Row]:
    """Those that have no group, and rest on trains."""
    whole = selection.between()
    events = [each for each in (whole.spans("encounter") if published is None else published) if not each.get("group")]
    changed = changed_bins(whole) if events or any(map(is_format_1, islice(whole.events("bin"), 1))) else {}
    old_bins = filter(is_format_1, whole.between(min(changed), max(changed) + BIN_US).events("bin")) if changed else ()
    changed = {at: changed[at] for each in old_bins if (at := bin_of(each["start_us"])[0]) in changed}
    yield from _as_edited(selection, events, None, list(changed), partial(_from_trains, changed))


def _as_edited(
    selection: Selection, events: Iterable[Row], group: str | None, changed_us: list[int], find_again: Callable
) -> Iterator[Row]:
    """One group's. Those near a bin that was changed come from `find_again`."""
    own = _joined(each for each in events if each.get("group") == group and not each.get("retracted"))
    published = ((each["start_us"], each["end_us"], each) for each in own)
    bins = ((start_us, start_us + BIN_US, None) for start_us in changed_us)
    for start_us, end_us, run in _runs(heapq.merge(published, bins, key=itemgetter(0)), _gap_us(selection)):
        if start_us >= selection.end_us:
            return
        found = [encounter for _, _, encounter in run if encounter]
        if len(found) < len(run) and selection.overlaps(start_us, end_us):
            here = selection.between(start_us, end_us + 1)
            checks = (item for at, _, each in run if not each for item in here.labels.checks.in_bin(at).items())
            versions = ((each["seq"], each.get("click_count")) for each in found)
            key = (group, start_us, *versions, *here.clusters(), *((minute, check.found) for minute, check in checks))
            if key not in here.recounts or end_us == LATEST:
                here.recounts[key] = list(find_again(here, found))
            found = here.recounts[key]
        yield from (each for each in found if selection.overlaps(each["start_us"], each["end_us"]))


def _joined(events: Iterable[Row]) -> Iterator[Row]:
    """Filling a hole in a replayed encounter publishes another inside it, and the two are one."""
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


def _from_detections(group: str, here: Selection, published: list[Row]) -> Iterator[Row]:
    heard = [
        _Clicks(row["start_us"], row["end_us"], row["click_count"])
        for row in detection_rows(here)
        if row["group"] == group
    ]
    changed = changed_detections(here)
    for each in published:  # the minute that opened it may not have its final detection yet
        if not each["final"] and floor_to(each["start_us"], MINUTE_US) not in changed:
            insort(heard, _Clicks(each["start_us"], each["start_us"], 0))
    last_us = max([*(each.end_us for each in heard), *changed], default=0)
    return _found_again(here, published, published, heard, last_us, group)


def _from_trains(changed: dict[int, bool], here: Selection, published: list[Row]) -> Iterator[Row]:
    """From the trains that are now animals'. Without the trains, an encounter can only be kept or dropped whole."""
    kept, dropped = list[Row](), list[Row]()
    for each in published:
        clusters = list(here.between(each["start_us"], each["end_us"] + 1).clusters())
        (dropped if each["final"] and all_rejected(clusters) else kept).append(each)
    if not kept and all_rejected(list(here.clusters())):
        return
    trains = list(judged_trains(here, changed))
    if not trains or here.start_us < (here.reader.clicks_kept_from_us() or here.start_us):
        yield from kept
        return
    animals = (train for train in trains if train.is_animal and not _during(dropped, train.start_us, train.end_us))
    heard = [_Clicks(train.start_us, train.end_us, train.click_count) for train in animals]
    yield from _found_again(here, published, kept, heard, trains[-1].end_us)


def _found_again(
    here: Selection, published: list[Row], kept: list[Row], heard: list[_Clicks], last_us: int, group: str | None = None
) -> Iterator[Row]:
    """The encounters that these clicks make. `last_us` is how far an open one is known to have gone."""
    gap_us = _gap_us(here)
    # The end of a replay closes its encounter, however soon the next one starts.
    cuts = [after["start_us"] for before, after in pairwise(published) if before.get("truncated")]
    for _, between_cuts in groupby(heard, lambda each: bisect_right(cuts, each.start_us)):
        for start_us, end_us, run in _runs(between_cuts, gap_us):
            old = (_during(kept, start_us, end_us) or [{"final": True, "end_us": end_us}])[-1]
            totals = {"start_us": start_us, "end_us": end_us, "click_count": sum(each.click_count for each in run)}
            if totals.items() <= old.items():
                yield old
                continue
            if not old["final"] and last_us - end_us < gap_us:
                totals["end_us"] = LATEST
            truncated = bool(old.get("truncated")) and old["end_us"] - end_us < gap_us
            state = {"final": totals["end_us"] != LATEST, "truncated": truncated}
            counted = most_animals(here.between(start_us, end_us + 1), (1, False), group)
            counted["max_animals"] = max(1, counted["max_animals"])  # a train can be too short to be counted
            first_bin: Row = next(here.between(*bin_of(start_us)).events("bin"), {})
            place = {name: (old if old.get("start_us") == start_us else first_bin).get(name) for name in PLACE}
            yield {"topic": "encounter", "station": here.station, "group": group, **place, **totals, **state, **counted}


def _during(encounters: list[Row], start_us: int, end_us: int) -> list[Row]:
    return [each for each in encounters if each["start_us"] <= end_us and each["end_us"] >= start_us]
