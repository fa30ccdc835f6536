"""Counts of animals, worked out again wherever a cluster was changed to or from noise."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from clickwatch.results.clicks import labelled_trains
from clickwatch.results.selection import Overlaps, Row, Selection, StoredCluster, bin_of
from clickwatch.values.events import NOISE


class JudgedTrain(NamedTuple):
    start_us: int
    end_us: int
    id: int
    click_count: int
    was_animal: bool
    is_animal: bool


def changed_bins(selection: Selection) -> dict[int, bool]:
    """By the start of each bin in which a cluster became or stopped being noise: whether only noise is left."""
    bins = selection.widened()
    edited = [start_us for start_us in list(selection.labels.noise_edits) if bins.start_us <= start_us < bins.end_us]
    clusters = selection.between(min(edited), max(edited) + 1).clusters() if edited else iter(())
    by_bin = ((start_us, list(group)) for start_us, group in groupby(clusters, attrgetter("start_us")))
    return {start_us: all_rejected(group) for start_us, group in by_bin if any(map(_changed, group))}


def _changed(cluster: StoredCluster) -> bool:
    return cluster.stored is not None and (cluster.stored == NOISE) != (cluster.label == NOISE)


def all_rejected(clusters: list[StoredCluster]) -> bool:
    """Some were published as animals', and all are now noise."""
    return all(each.label == NOISE for each in clusters) and any(map(_changed, clusters))


def judged_trains(selection: Selection, changed: dict[int, bool]) -> Iterator[JudgedTrain]:
    for train, labels in labelled_trains(selection):
        bin_us, was_animal = bin_of(train["start_us"])[0], train["label"] != NOISE
        is_animal = (labels["label"] != NOISE and not changed[bin_us]) if bin_us in changed else was_animal
        span = train["start_us"], train["end_us"]
        yield JudgedTrain(*span, train["id"], len(train["click_times_us"]), was_animal, is_animal)


def count_rows(selection: Selection) -> Iterator[Row]:
    """Counts are of all animals. Asked for a type, this gives those from the bins that hold it."""
    clusters, changed = Overlaps.of_tuples(selection.clusters()), changed_bins(selection)
    for span, events in groupby(selection.widened().events("animals"), lambda count: bin_of(count["start_us"])):
        counts = list(events) if not selection.types or clusters.over(*span) else []
        rows = _counted_again(counts, selection.between(*span), changed) if span[0] in changed else counts
        yield from (row for row in rows if selection.overlaps(row["start_us"], row["end_us"]))


def _counted_again(counts: Iterable[Row], one_bin: Selection, changed: dict[int, bool]) -> Iterator[Row]:
    """Where a train became noise, no more animals than the trains that remain. Where one stopped being, one or more."""
    trains = list(judged_trains(one_bin, changed))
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


def most_animals(selection: Selection, default: tuple[int, bool], group: str | None = None) -> Row:
    """`max_animals` and `at_least`, from the counts in the range: of one group, where a count tells groups apart."""
    counts = (
        (
            min(each["count"], each["groups"].get(group, 0)) if group and each.get("groups") else each["count"],
            bool(each.get("at_least")),
        )
        for each in count_rows(selection)
    )
    return dict(zip(("max_animals", "at_least"), max(counts, default=default), strict=True))
