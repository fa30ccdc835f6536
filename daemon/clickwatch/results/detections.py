"""Each group's detections, minute by minute, as they stand after people's checks."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from clickwatch.results.checks import Check
from clickwatch.results.selection import Row, Selection, StoredCluster, bin_of
from clickwatch.values.events import NOISE, Event
from clickwatch.values.time import MINUTE_US, floor_to

LEAST_CLICKS = 3  # for a corrected cluster to give its group a minute; fewer may be strays that were clustered with it

Minute = tuple[int, str]  # its start, and a group
Share = tuple[int, int, int]  # the first click, the last click and the number of clicks


def detection_rows(selection: Selection) -> Iterator[Row]:
    """One for each group in each minute that the range touches, in time order.

    `validated_count` is how many of its clicks a person has checked. A miss that a person found has no clicks.
    """
    bins = selection.widened()
    checked = _within(bins, selection.labels.checks.minutes)
    edited = edited_bins(selection) | {bin_of(minute_us)[0] for minute_us, _ in checked}
    published = ((bin_of(each["start_us"])[0], each) for each in bins.events("detection", final=True))
    marks = ((start_us, None) for start_us in sorted(edited))
    for start_us, found in groupby(heapq.merge(published, marks, key=itemgetter(0)), itemgetter(0)):
        shares = _shares(event for _, event in found if event)
        rows = as_checked(selection, start_us, shares) if start_us in edited else _rows(shares, Counter())
        yield from (row for row in rows if selection.overlaps(row["minute_us"], row["minute_us"] + MINUTE_US))


def edited_bins(selection: Selection) -> set[int]:
    """The starts of the bins in the range whose detections may not be the ones that were published."""
    bins, labels = selection.widened(), selection.labels
    checks = _within(bins, labels.checks.clusters) | _within(bins, labels.checks.minutes)
    corrected = (key[0] for key, check in checks.items() if check.found != check.automatic)
    from_noise = (time_us for time_us in list(labels.noise_edits) if bins.start_us <= time_us < bins.end_us)
    return {bin_of(time_us)[0] for time_us in (*corrected, *from_noise)}


def _within(selection: Selection, checks: dict[Any, Check]) -> dict[Any, Check]:
    start_us, end_us = selection.start_us, selection.end_us
    return {key: check for key, check in checks.copy().items() if start_us <= key[0] < end_us}


def changed_detections(selection: Selection) -> set[int]:
    """The starts of the minutes in the range whose groups differ from the ones that were published."""
    changed: set[int] = set()
    for start_us in edited_bins(selection):
        shares = _shares(selection.between(*bin_of(start_us)).events("detection", final=True))
        now = {(row["minute_us"], row["group"]) for row in as_checked(selection, start_us, shares)}
        changed.update(minute_us for minute_us, _ in now ^ shares.keys())
    return changed


def validated_count(selection: Selection, cluster: StoredCluster) -> int:
    """Its clicks if a person has checked it, and otherwise 0."""
    check = selection.labels.checks.of_cluster(cluster.part_us, cluster.node, cluster.automatic)
    return (cluster.click_count or 0) if check and not check.implied else 0


def overruled_minutes(selection: Selection, cluster: StoredCluster) -> np.ndarray:
    """The minutes of its bin in which a person found its group's detection to be wrong."""
    checks, starts_us = selection.labels.checks.minutes, range(cluster.start_us, cluster.end_us, MINUTE_US)
    found = (checks.get((start_us, cluster.group or "")) for start_us in starts_us)
    return np.array([bool(check and check.found != cluster.group) for check in found])


def not_overruled(selection: Selection, clusters: Iterable[StoredCluster]) -> Iterator[StoredCluster]:
    """Without those whose every minute a person has overruled, as in the presence tables."""
    checked = {bin_of(minute_us)[0] for minute_us, _ in list(selection.labels.checks.minutes)}
    return (each for each in clusters if each.start_us not in checked or not _is_overruled(selection, each))


def _is_overruled(selection: Selection, cluster: StoredCluster) -> bool:
    """Whether all its clicks lie in such minutes, so that it does not show its type."""
    if not (overruled := overruled_minutes(selection, cluster)).any():
        return False
    shares = _node_shares(selection.between(cluster.start_us, cluster.end_us))
    own_us = [row["minute_us"] for row in shares if row["node"] == (cluster.part_us, cluster.node)]
    return bool(own_us) and all(overruled[(minute_us - cluster.start_us) // MINUTE_US] for minute_us in own_us)


def implied_corrections(selection: Selection, check: Event) -> list[Event]:
    """What to store with a `check` event, so that a bin's types agree with its groups.

    A group's unchecked clusters are noise for as long as all its detections in the bin are rejected.
    """
    here, group, checks = selection.between(*bin_of(check["start_us"])), check["group"], selection.labels.checks
    found = {minute: each.found for minute, each in checks.in_bin(here.start_us).items()}
    found[check["start_us"], group] = check["found"]
    detected = [minute for minute in _shares(here.events("detection", final=True)) if minute[1] == group]
    rejected = bool(detected) and all(found.get(minute) == NOISE for minute in detected)
    events: list[Event] = []
    for cluster in here.clusters():
        if cluster.stored_group == group and cluster.automatic != NOISE:
            standing = checks.of_cluster(cluster.part_us, cluster.node, cluster.automatic)
            if not standing if rejected else standing and standing.implied:
                labels = {"label": cluster.automatic, "corrected": NOISE if rejected else cluster.automatic}
                events.append(
                    {
                        "topic": "correction",
                        "start_us": cluster.part_us,
                        "node": cluster.node,
                        **labels,
                        "implied": True,
                    }
                )
    return events


def as_checked(selection: Selection, bin_us: int, published: dict[Minute, Share]) -> list[Row]:
    """One bin's rows. A check of a minute overrules whatever follows from the corrections of its clusters."""
    shares, validated = _following_clusters(selection.between(*bin_of(bin_us)), published), Counter[Minute]()
    checks = selection.labels.checks.in_bin(bin_us)
    for minute in checks:
        shares.pop(minute, None)
    for (minute_us, group), check in checks.items():
        if check.found != NOISE:
            share = published.get((minute_us, group)) or (minute_us, minute_us + MINUTE_US - 1, 0)
            _add(shares, (minute_us, check.found), share)
            validated[minute_us, check.found] += share[2]
    return _rows(shares, validated)


def _following_clusters(one_bin: Selection, published: dict[Minute, Share]) -> dict[Minute, Share]:
    """A cluster that changed its group takes its clicks along. A minute goes with the last of its group's clusters."""
    clusters, shares = [each for each in one_bin.clusters() if each.stored], dict(published)
    if not any(map(_moved, clusters)):
        return shares
    by_node = {(each.part_us, each.node): each for each in clusters}
    parts = [
        (by_node[row["node"]], row["minute_us"], row["share"])
        for row in _node_shares(one_bin)
        if row["node"] in by_node
    ]
    staying = {(minute_us, each.stored_group) for each, minute_us, _ in parts if not _moved(each)}
    for cluster, minute_us, share in parts:
        if not _moved(cluster):
            continue
        left = minute_us, cluster.stored_group or NOISE
        if (before := shares.pop(left, None)) and left in staying:
            shares[left] = *before[:2], max(1, before[2] - share[2])
    for cluster, minute_us, share in parts:
        if _moved(cluster) and cluster.group and share[2] >= LEAST_CLICKS:
            _add(shares, (minute_us, cluster.group), share)
    return shares


def _moved(cluster: StoredCluster) -> bool:
    """A library alone moves no detection from one group to another, since detections do not depend on it."""
    to_or_from_noise = (cluster.label == NOISE) != (cluster.stored == NOISE)
    return cluster.group != cluster.stored_group and (to_or_from_noise or cluster.corrected is not None)


def _node_shares(one_bin: Selection) -> list[Row]:
    """For each node and each minute of its clicks."""
    key = "node shares", *(each.seq for each in one_bin.clusters())
    if key not in one_bin.recounts:
        nodes = one_bin.reader.placed_nodes(one_bin.start_us, one_bin.end_us)
        one_bin.recounts[key] = [
            {"node": (node.start_us, at), "minute_us": minute_us, "share": share}
            for at, node in nodes
            for minute_us, share in _by_minute(node.click_times_us).items()
        ]
    return one_bin.recounts[key]


def _by_minute(times_us: np.ndarray) -> dict[int, Share]:
    parts = np.split(times_us, np.flatnonzero(np.diff(times_us // MINUTE_US)) + 1)
    return {floor_to(int(part[0]), MINUTE_US): (int(part[0]), int(part[-1]), len(part)) for part in parts if len(part)}


def _shares(events: Iterable[Event]) -> dict[Minute, Share]:
    """A restart can cut a minute's detection in two."""
    shares: dict[Minute, Share] = {}
    for event in events:
        minute = floor_to(event["start_us"], MINUTE_US), event["group"]
        _add(shares, minute, (event["start_us"], event["end_us"], event["click_count"]))
    return shares


def _add(shares: dict[Minute, Share], minute: Minute, share: Share) -> None:
    start_us, end_us, click_count = shares.get(minute, (*share[:2], 0))
    shares[minute] = min(start_us, share[0]), max(end_us, share[1]), click_count + share[2]


def _rows(shares: dict[Minute, Share], validated: Counter[Minute]) -> list[Row]:
    return [
        {"minute_us": minute_us, "group": group, "start_us": start_us, "end_us": end_us, "click_count": click_count}
        | {"validated_count": validated[minute_us, group]}
        for (minute_us, group), (start_us, end_us, click_count) in sorted(shares.items())
    ]
