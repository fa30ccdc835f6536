"""Clusters a bin's clicks: when it closes, and now and then while it is open. No library has a say in it."""

from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from clickwatch.settings.types import TypeSettings
from clickwatch.types import frasier
from clickwatch.types.band import Band
from clickwatch.types.clusters import APPROACH_S, LONG_TRAIN, GroupClicks
from clickwatch.types.summary import BinClicks, Cluster
from clickwatch.values.clicks import GROUP_CODES, GROUPS, Clicks
from clickwatch.values.events.sounds import DetectionEvent
from clickwatch.values.nodes import Node, without_clicks
from clickwatch.values.time import MINUTE_US, SECOND_US, floor_to
from clickwatch.values.trains import PART_US, Train

SHORT_PASS = 3  # clicks; the least that give a porpoise or a whale a type
# A dolphin's faint clicks and those far off its beam can look like noise, or like a group that was not detected. They
# are its own if they are not too many, and their mean spectrum is near enough to that of its other clicks.
MOST_MISJUDGED = 1.5  # for each of those
NEAR, NEAR_WITH_RHYTHM = 0.5, 1.2  # distances
RHYTHMIC = 0.2  # the share in trains; snaps stay under a tenth
GROWTH = 4  # of the click count between clusterings, so that the earlier ones together cost less than the last
AMPLE_CLICKS = 5_000  # after a clustering of this many, more of the same would change no mean
NEW_PACE = 1.5  # a train whose interval is this many times off every cluster's may be of another type,
PACE_S = 5  # unless it ends within this time: in a school, that is an approach to prey or a mix of animals
NEW_PACE_SHARE = 0.005  # of the bin's clicks must be in such trains, since a large school makes a few by chance
MISSED_CLICKS = 4  # in a row, before a train counts as ended
QUICK_TRIES = 1  # further clusterings after which the wait for the next starts to grow


class Evidence(NamedTuple):
    """What the other stages have found in the bin."""

    trains: Sequence[Train] = ()
    detections: Sequence[DetectionEvent] = ()
    noise_reason: Callable[[], str] = lambda: "no sign of an animal"  # it takes time, and is seldom needed


class Clusterer:
    def __init__(self, settings: TypeSettings) -> None:
        self._settings, self._schedule = settings, Schedule(0)

    def hurry(self) -> None:
        """Cluster the open bin at the next chance."""
        self._schedule.due_count = 0

    def provisional(
        self, start_us: int, clicks: Callable[[], Clicks], click_count: int, evidence: Evidence
    ) -> list[Cluster] | None:
        """None unless the open bin is due to be clustered."""
        groups = {detection["group"] for detection in evidence.detections}
        if not self._settings.provisional or (click_count < self._settings.min_clicks and not groups - {"dolphin"}):
            return None
        if self._schedule.start_us != start_us:
            self._schedule = Schedule(start_us)
        if not self._schedule.is_due(click_count, evidence):
            return None
        found = [each._replace(node=without_clicks(each.node)) for each in self.final(start_us, clicks(), evidence)]
        self._schedule.note(click_count, found)
        return found

    def final(self, start_us: int, clicks: Clicks, evidence: Evidence) -> list[Cluster]:
        if len(clicks) < SHORT_PASS:
            return []
        heard = BinClicks(start_us, clicks, evidence.trains, self._settings)
        codes = _group_codes(heard, evidence.detections)
        found = self._published(heard, codes) if self._settings.published else self._adaptive(heard, codes, evidence)
        return sorted(found, key=lambda each: -each.node.click_count)

    def _published(self, heard: BinClicks, codes: np.ndarray) -> list[Cluster]:
        typed = np.flatnonzero(heard.typed)
        if len(typed) < self._settings.min_clicks:
            return []
        band, rng = Band.compared(heard.clicks, typed, self._settings), np.random.default_rng(abs(heard.start_us))
        found = [typed[rows] for rows in frasier.cluster_clicks(heard.clicks[typed], band, self._settings, rng)]
        return [
            heard.published_summary(rows, band, (None, *GROUPS)[np.bincount(codes[rows]).argmax()]) for rows in found
        ]

    def _adaptive(self, heard: BinClicks, codes: np.ndarray, evidence: Evidence) -> list[Cluster]:
        """Each group is clustered by itself, and all that is left is one cluster of noise."""
        settings, found = self._settings, []
        rest = np.flatnonzero((codes == 0) & heard.typed)
        for code, group in enumerate(GROUPS, 1):
            if not len(rows := np.flatnonzero((codes == code) & heard.typed)):
                continue
            clicks = GroupClicks(heard, rows, group)
            if group == "dolphin" and (own := _misjudged(clicks, rest, heard)).any():
                clicks.rows, rest = np.sort(np.concatenate([rows, rest[own]])), rest[~own]
            least, noise = settings.min_clicks if group == "dolphin" else SHORT_PASS, rest[~heard.echo[rest]]
            for rows in clicks.clusters():
                if len(noise) >= settings.min_clicks and len(strays := clicks.strays(rows, noise)):
                    rows, rest = np.setdiff1d(rows, strays, assume_unique=True), np.sort(np.concatenate([rest, strays]))
                if np.count_nonzero(~heard.echo[rows]) >= least:
                    found.append(heard.summary(rows, clicks.band, group))
        if (np.count_nonzero(~heard.echo[rest]) if found else len(rest)) >= settings.min_clicks:
            band = Band.compared(heard.clicks, rest, settings)
            found.append(heard.summary(rest, band, None, evidence.noise_reason()))
        return found


def _misjudged(clicks: GroupClicks, rest: np.ndarray, heard: BinClicks) -> np.ndarray:
    """Which of the other clicks are this group's."""
    as_noise, own = heard.clicks.table["group"][rest] == 0, np.zeros(len(rest), bool)
    for some in np.array([as_noise, ~as_noise]) & ~heard.machine[rest]:
        if 0 < np.count_nonzero(some) <= MOST_MISJUDGED * len(clicks.rows):
            limit = NEAR_WITH_RHYTHM if np.mean(heard.interval_us[rest[some]] > 0) >= RHYTHMIC else NEAR
            own |= some & (clicks.distance_to(rest[some]) < limit)
    return own


def _group_codes(heard: BinClicks, detections: Sequence[DetectionEvent]) -> np.ndarray:
    """As `group` in CLICK: a click's look if its group was detected at the time, unless its train says otherwise."""
    looks, codes = heard.clicks.table["group"], np.zeros(len(heard.times_us), np.uint8)
    for detection in detections:
        # A provisional detection ends where it was first sent, though the animals click on.
        end_us = detection["end_us"] + 1 if detection["final"] else floor_to(detection["end_us"], MINUTE_US) + MINUTE_US
        during = slice(*heard.times_us.searchsorted((detection["start_us"], end_us)))
        code = GROUP_CODES[detection["group"]]
        codes[during][looks[during] == code] = code
    codes = np.where(heard.train_code, heard.train_code, codes)
    codes[heard.machine] = 0
    return codes


class Schedule:
    """When one open bin is worth clustering again."""

    def __init__(self, start_us: int) -> None:
        self.start_us, self.due_count = start_us, 0.0
        self._nodes: Sequence[Node] = ()
        self._groups = set[str]()
        self._trains = self._tries = self._looks = self._new_pace_clicks = 0

    def is_due(self, click_count: int, evidence: Evidence) -> bool:
        """When it has grown to its `due_count`; when a group comes; and, ever more seldom, while animals fit none."""
        known, self._groups = self._groups, {detection["group"] for detection in evidence.detections}
        self._looks += 1
        if click_count >= self.due_count or self._groups != known:
            return True
        if self._looks < GROWTH ** (self._tries - QUICK_TRIES):
            return False
        trains, self._trains = evidence.trains[self._trains :], len(evidence.trains)
        self._new_pace_clicks += sum(len(train.clicks) for train in trains if self._has_new_pace(train))
        is_untyped = bool(self._groups - {node.group for node in self._nodes})
        due = is_untyped or self._new_pace_clicks > NEW_PACE_SHARE * click_count
        self._tries += due
        return due

    def _has_new_pace(self, train: Train) -> bool:
        if train.group != "dolphin" or len(train.clicks) < LONG_TRAIN or train.ici_s < APPROACH_S:
            return False
        goes_on = -train.end_us % PART_US < MISSED_CLICKS * train.ici_s * SECOND_US  # it was only cut by the grid
        if not goes_on and train.end_us - train.start_us < PACE_S * SECOND_US:
            return False
        ratios = (
            train.ici_s / node.modal_ici_s for node in self._nodes if node.group == train.group and node.modal_ici_s
        )
        return not any(1 / NEW_PACE < ratio < NEW_PACE for ratio in ratios)

    def note(self, click_count: int, clusters: Sequence[Cluster]) -> None:
        """The bin has been clustered."""
        self._nodes, self._looks, self._new_pace_clicks = [each.node for each in clusters], 0, 0
        is_all_noise = bool(clusters) and not self._groups and not any(node.group for node in self._nodes)
        self.due_count = inf if is_all_noise or click_count >= AMPLE_CLICKS else GROWTH * click_count
