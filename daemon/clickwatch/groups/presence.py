"""From clicks, second by second, to `detection` events. Nothing here depends on clicks older than MEMORY_US."""

from collections import deque
from collections.abc import Callable

import numpy as np

from clickwatch.groups.recent import RecentCues
from clickwatch.groups.watch import Watch
from clickwatch.values.click_times import Times, are_among, without
from clickwatch.values.clicks import GROUP_CODES, GROUPS, LOW_BAND, Clicks, join_records
from clickwatch.values.events.sounds import DetectionEvent
from clickwatch.values.time import MINUTE_US, SECOND_US, floor_to
from clickwatch.values.trains import MEMORY_US, Train

MOSTLY = 0.8  # the share of some clicks that a machine must have made for them all to count as its own


class Presence:
    def __init__(self, is_noise: Callable[[Train], bool] | None = None) -> None:
        self.is_noise = is_noise  # whether a run of clicks is from a known false source
        self._recent: deque[Clicks] = deque(maxlen=MEMORY_US // SECOND_US)
        self._cues = RecentCues()
        self._watches = {group: Watch(group, self._cues) for group in GROUPS}
        self._echoes = Times()
        self.closed_until_us = 0  # detections before this are final

    def step(self, clicks: Clicks | None, now_us: int, last: bool = False) -> list[DetectionEvent]:
        """Take all remaining clicks before `now_us`. Call it for each second, and with `last` when the audio stops."""
        if clicks:
            self._add(clicks)
        events = []
        for watch in self._watches.values():
            if watch.is_due(now_us, last):
                showing = {group for group, each in self._watches.items() if each.is_showing(now_us)}
                if (shown_us := watch.test(now_us, self._is_known, showing)) is not None:
                    events += self._announce(watch, shown_us[shown_us >= self.closed_until_us])
        return events

    def _add(self, clicks: Clicks) -> None:
        last_us, groups = self._cues.add(clicks)
        if not last_us:
            return
        self._recent.append(clicks)
        for row, watch in enumerate(self._watches.values()):
            if groups >> row & 1:
                watch.wake(last_us)

    def in_context(self, clicks: Clicks, now_us: int) -> Clicks:
        """Far off its beam a dolphin looks like a sperm whale, so among dolphins alone such a click is theirs."""
        if not self._watches["dolphin"].is_showing(now_us) or self._watches["sperm"].is_showing(now_us):
            return clicks
        table = clicks.table
        if not np.count_nonzero(off_axis := (table["group"] == GROUP_CODES["sperm"]) & (table["band"] != LOW_BAND)):
            return clicks
        table = join_records([table])  # a copy
        table["group"][off_axis] = GROUP_CODES["dolphin"]
        return Clicks(table, clicks.spectra, clicks.waves)

    def groups(self, start_us: int, end_us: int) -> set[str]:
        """Those that are present at some time between these."""
        return {group for group, watch in self._watches.items() if watch.is_near(start_us, end_us)}

    def machine(self, times_us: np.ndarray) -> str | None:
        """The kind of machine that made most of these recent clicks, if one did."""
        start_us, end_us = times_us[0], times_us[-1] + 1
        for watch in self._watches.values():
            if watch.machines.parts:
                made_us = without(watch.machines.between(start_us, end_us), watch.shown.between(start_us, end_us))
                if are_among(times_us, made_us).mean() > MOSTLY:
                    return watch.reason
        return None

    def add_train(self, group: str, times_us: np.ndarray) -> None:
        """An animal's, whose clicks count whatever each looks like."""
        self._watches[group].in_trains.add(times_us)

    def add_echoes(self, times_us: np.ndarray) -> None:
        self._echoes.add(times_us)

    def close(self, until_us: int) -> list[DetectionEvent]:
        """The final events, or the retractions, for the minutes that began before then."""
        if until_us <= self.closed_until_us:
            return []
        events = []
        for watch in self._watches.values():
            for minute_us in sorted(start_us for start_us in watch.announced if start_us < until_us):
                events.append(self._conclude(watch, watch.announced.pop(minute_us), minute_us + MINUTE_US))
            watch.forget(until_us - MEMORY_US)
        self._cues.forget(until_us - MEMORY_US)
        self._echoes.forget(until_us)
        self.closed_until_us = until_us
        return sorted(events, key=lambda event: event["start_us"])

    def _is_known(self, times_us: np.ndarray) -> bool:
        if self.is_noise is None or len(times_us) < 2:
            return False
        clicks = Clicks.join([part for part in self._recent if part.time_us[-1] >= times_us[0]])
        ici_s = float(np.median(np.diff(times_us))) / SECOND_US
        return self.is_noise(Train(int(times_us[0]), clicks[clicks.time_us.searchsorted(times_us)], ici_s))

    def _announce(self, watch: Watch, shown_us: np.ndarray) -> list[DetectionEvent]:
        events = []
        ends_us = shown_us[:1].tolist() + shown_us[-1:].tolist()  # they span less than a minute
        for minute_us in sorted({floor_to(time_us, MINUTE_US) for time_us in ends_us} - watch.announced.keys()):
            times_us = watch.clicks(max(minute_us, self.closed_until_us), minute_us + MINUTE_US)
            watch.announced[minute_us] = _event(watch.group, times_us, final=False)
            events.append(watch.announced[minute_us].copy())
        return events

    def _conclude(self, watch: Watch, announced: DetectionEvent, end_us: int) -> DetectionEvent:
        span_us = announced["start_us"], end_us
        shown_us = watch.shown.between(*span_us)
        if are_among(shown_us, watch.machines.between(*span_us)).mean() > MOSTLY:
            return announced | {"retracted": True}
        times_us = watch.clicks(*span_us, self._echoes.between(*span_us))
        return _event(watch.group, times_us if len(times_us) else shown_us, final=True)


def _event(group: str, times_us: np.ndarray, final: bool) -> DetectionEvent:
    return DetectionEvent(
        topic="detection",
        group=group,
        start_us=int(times_us[0]),
        end_us=int(times_us[-1]),
        click_count=len(times_us),
        final=final,
        retracted=False,
    )


def presence_in(clicks: Clicks) -> Presence:
    """Of a short, finished recording, in which no minute is closed or forgotten."""
    presence = Presence()
    if len(clicks):
        for second in range(int(clicks.time_us[0]) // SECOND_US, int(clicks.time_us[-1]) // SECOND_US + 3):
            presence.step(clicks.between(second * SECOND_US, (second + 1) * SECOND_US), (second + 1) * SECOND_US)
    return presence
