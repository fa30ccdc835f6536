"""What a store holds of one item: its event, its check, its clicks among the others of a minute, and its clip."""

from functools import cached_property
from operator import itemgetter

import numpy as np

from clickwatch.results.checks import CLUSTER, DETECTION, Check
from clickwatch.results.queue import Item
from clickwatch.results.selection import Row, Selection, bin_of
from clickwatch.store.evidence import densest
from clickwatch.store.records import Clip
from clickwatch.values.clicks import GROUPS, Clicks, of_detection
from clickwatch.values.errors import InputError
from clickwatch.values.events import NOISE
from clickwatch.values.time import MINUTE_US, SECOND_US, floor_to
from clickwatch.values.trains import PART_US

ALIKE, LEAST_ALIKE = 13, 5  # a `likeness` of 5 %, in enough impulses to show a rhythm
DRAWN_US = 2 * SECOND_US  # the length of a clip that is drawn from stored clicks; it holds two of a sperm whale's


def minute_detection(selection: Selection, minute_us: int, group: str) -> Row | None:
    """As it was published. A restart can cut it in two."""
    events = selection.between(minute_us, minute_us + MINUTE_US).events("detection", final=True)
    if not (parts := [each for each in events if each["group"] == group]):
        return None
    return parts[0] | {"end_us": parts[-1]["end_us"], "click_count": sum(each["click_count"] for each in parts)}


class ItemEvidence:
    """A quiet minute's own clicks are the impulses of no detection: those a little like the group's, or else all."""

    def __init__(self, whole: Selection, item: Item) -> None:
        self.item, self._whole, self._reader, self._stores = item, whole, whole.reader, whole.stores
        self.check: Check | None
        if item.kind == CLUSTER:
            events = whole.between(item.start_us, item.start_us + 1).events("type.", final=True)
            self.event: Row = next((each for each in events if each["node"] == item.which), {})
            self.automatic = whole.labels.of_event(self.event).automatic if self.event else None
            self.check = whole.labels.checks.of_cluster(item.start_us, item.which, self.automatic)
        else:
            if item.which >= len(GROUPS):
                raise InputError("there is no such group")
            group = GROUPS[item.which]
            detection = minute_detection(whole, item.start_us, group)
            self.event = (detection or {}) if item.kind == DETECTION else {} if detection else {"group": group}
            self.automatic = group if detection else NOISE
            self.check = whole.labels.checks.minutes.get((item.start_us, group))
        if not self.event:
            raise InputError(f"the store has no such {item.kind}")

    @cached_property
    def minute_us(self) -> int:
        """The start of the minute that is shown. A cluster's lies around its clip, and within its clicks."""
        if self.item.kind != CLUSTER or not len(self._times_us):
            return floor_to(self.item.start_us, MINUTE_US)
        shown_us = self._recorded.click_times_us if self._recorded else densest(self._times_us, DRAWN_US)
        start_us = min(shown_us[0] - MINUTE_US // 2, self._times_us[-1] - MINUTE_US + SECOND_US)
        return floor_to(int(max(start_us, self._times_us[0])), SECOND_US)

    @cached_property
    def clicks(self) -> Clicks:
        """All of that minute, or those after the last change of the spectra's width in it."""
        batches = list(self._reader.clicks(self.minute_us, self.minute_us + MINUTE_US))
        return Clicks.join([each for each in batches if each.spectra.shape[1] == batches[-1].spectra.shape[1]])

    @cached_property
    def is_own(self) -> np.ndarray:
        return np.isin(self.clicks.time_us, self._times_us)

    @cached_property
    def own(self) -> Clicks:
        return self.clicks[self.is_own]

    @cached_property
    def clip(self) -> Clip | None:
        if self._recorded or not len(self.own):
            return self._recorded
        times_us = densest(self.own.time_us, DRAWN_US)
        return Clip(self.item.start_us, "", int(times_us[0]), 0, np.empty(0), times_us, False).drawn_from(self.own)

    @cached_property
    def recording(self) -> tuple[str, float] | None:
        """The path of the file that it was replayed from, and the seconds into it."""
        time_us = self.clip.start_us if self.clip and self.item.kind == CLUSTER else self.minute_us
        files = filter(None, (store.first_file(time_us, time_us + MINUTE_US) for store in self._stores))
        if not (file := next(files, None)):
            return None
        return file.path, file.first / file.rate + max(0, time_us - file.start_us) / SECOND_US

    @cached_property
    def _times_us(self) -> np.ndarray:
        if self.item.kind == CLUSTER:
            node = dict(self._reader.placed_nodes(self.item.start_us, self.item.start_us + 1)).get(self.item.which)
            return np.sort(node.click_times_us) if node else np.empty(0, np.int64)
        table, minute = self.clicks.table, self._whole.between(self.minute_us, self.minute_us + MINUTE_US)
        if self.item.kind == DETECTION:
            trains = self._whole.between(self.minute_us - PART_US, minute.end_us).events("train")
            echoes_us = [time_us for train in trains for time_us in train.get("echo_times_us", ())]
            return np.setdiff1d(table["time_us"][of_detection(table, self.event)], np.array(echoes_us, np.int64))
        left = ~table["echo"]
        for other in minute.events("detection", final=True):
            left &= ~of_detection(table, other)
        alike = left & (table["likeness"][:, self.item.which] >= ALIKE)
        return table["time_us"][alike if alike.sum() >= LEAST_ALIKE else left]

    @cached_property
    def _recorded(self) -> Clip | None:
        """The stored clip that holds the most of its clicks, among those of its label or group if it has one."""
        name = {CLUSTER: self.event.get("label"), DETECTION: self.automatic}.get(self.item.kind)
        keys = ((store, *key) for store in self._stores for key in store.clip_keys(*bin_of(self.item.start_us)))
        named = (store.clip(bin_us, key) for store, bin_us, key in keys if name in (None, key.split("/")[0]))
        clips = (clip for clip in named if clip and clip.recorded)
        counted = ((clip, np.isin(clip.click_times_us, self._times_us).sum()) for clip in clips)
        clip, count = max(counted, key=itemgetter(1), default=(None, 0))
        return clip if count else None
