"""The first half: all the work that grows with the number of clicks.

A bin and the MEMORY_US before it determine its measurements, so any process can make them. Every stage is stepped once
for each whole second of stream time, so no result depends on how the audio was cut.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from clickwatch.bins.audibility import condensed
from clickwatch.bins.tally import OpenBins, Tally
from clickwatch.groups.look import mark_unknown
from clickwatch.groups.presence import Presence
from clickwatch.pipeline import measurements as m
from clickwatch.pipeline.click_events import GRID_US, ClickQueue
from clickwatch.pipeline.noise import NoiseFilter
from clickwatch.trains.stream import NO_CLICKS, NOTHING, Separator
from clickwatch.types.clusterer import Clusterer, Evidence
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Heard, join_records, unbroken_runs
from clickwatch.values.events.sounds import DetectionEvent
from clickwatch.values.output import Checkpoint
from clickwatch.values.time import MINUTE_US, SEAM_US, SECOND_US, floor_to
from clickwatch.values.trains import SETTLE_US, Separated, Train
from clickwatch.vessel.tracks import steady_bearings

GATHER_US = 60 * SECOND_US  # a fast replay measures this much at once; longer would hold more clicks and clips
PROVISIONAL_US = 5 * SECOND_US  # how often an open bin may be clustered

Stream = Iterator[m.Measurement]  # the work is done as it is read, so read each to its end


class Measurer:
    def __init__(
        self, noise: NoiseFilter, presence: Presence, separator: Separator, bins: OpenBins, clusterer: Clusterer
    ) -> None:
        self._noise, self.presence, self._separator = noise, presence, separator
        self.bins, self._clusterer = bins, clusterer
        self._queue, self._held = ClickQueue(), list[Heard]()
        self.heard_until_us = self._next_second_us = 0
        self.stopped = True

    @property
    def progress(self) -> m.Progress:
        return m.Progress(self.heard_until_us, self.bins.closed_until_us, self.stopped, self.presence.closed_until_us)

    @progress.setter
    def progress(self, progress: m.Progress) -> None:
        self.heard_until_us, self.bins.closed_until_us, self.stopped, self.presence.closed_until_us = progress

    def use(self, noise: NoiseFilter) -> None:
        """The library has changed, so the open bin is also clustered again soon, to get its new names."""
        self._noise = noise
        self._separator.set_is_noise(noise.for_counts)
        self.presence.is_noise = noise.for_counts
        self._clusterer.hurry()

    def restore(self, checkpoint: Checkpoint, heard: Iterable[Heard]) -> Stream:
        """Rebuild the open bin and trains by measuring again what was stored."""
        self.bins.closed_until_us = self.presence.closed_until_us = checkpoint.closed_until_us
        for stretch in heard:
            mark_unknown(stretch.clicks)
            yield from self.take(stretch)
        if checkpoint.stopped:
            yield from self._stop()
        self.heard_until_us = checkpoint.heard_until_us
        yield from self._detections(self.presence.close(checkpoint.detected_until_us))

    def hold(self, heard: Heard) -> Heard | None:
        """Keep it for `catch_up`, and return the part that is new, since no audio is counted twice."""
        until_us = self._held[-1].end_us if self._held else self.heard_until_us
        if heard.end_us <= until_us:
            return None
        self._held.append(heard.trimmed(until_us, heard.end_us) if heard.start_us < until_us else heard)
        return self._held[-1]

    @property
    def held_us(self) -> int:
        return self._held[-1].end_us - self._held[0].start_us if self._held else 0

    def catch_up(self) -> Stream:
        """A minute at once is quicker than its seconds in turn."""
        held, self._held = self._held, []
        for run in unbroken_runs(held):
            yield from self._hear(run)

    def take(self, item: Heard | Break) -> Stream:
        if isinstance(item, Heard):
            self.hold(item)
        yield from self.catch_up()
        if isinstance(item, Break):
            yield from self._take_break(item)

    def _take_break(self, item: Break) -> Stream:
        if item.span_us is None:
            yield from self._interrupt(item.cause)
        elif item.span_us[1] > self.heard_until_us:
            yield from self._interrupt(item.cause)
            yield from self.wait(item.span_us[0])
            self.heard_until_us = item.span_us[1]
            yield from self.wait(self.heard_until_us)

    def wait(self, now_us: int) -> Stream:
        """Time has passed with no audio. Bins still close, once a break has said that none is coming."""
        yield from self.catch_up()
        if self.stopped:
            yield from self._close_bins(now_us)
            yield m.Tick(now_us, listening=False)

    def finish(self) -> Stream:
        yield from self.catch_up()
        yield from self._stop()
        if self.bins.tallies:
            yield from self._close_bins(self.bins.tallies[-1].end_us)

    def _hear(self, run: Sequence[Heard]) -> Stream:
        start_us = run[0].start_us
        if self.heard_until_us and start_us > self.heard_until_us + SEAM_US:
            yield from self._interrupt("no audio")
        if self.stopped:
            yield from self._close_bins(start_us)
            yield m.AudioResumed(start_us)
            self.stopped, self._next_second_us = False, floor_to(start_us, SECOND_US) + SECOND_US
        self.heard_until_us = run[-1].end_us
        self.bins.add_frames(join_records([heard.frames for heard in run]))
        for heard in run:
            self._queue.add(heard.clicks)
        while self._next_second_us <= self.heard_until_us:
            yield from self._step(self._next_second_us)
            self._next_second_us += SECOND_US
        yield from self._queue.events(self.heard_until_us)

    def _step(self, now_us: int) -> Stream:
        yield from self._queue.events(now_us)
        yield from self._separate(now_us)
        if (now_us - SETTLE_US) % MINUTE_US == 0:
            yield from self._close_bins(now_us - SETTLE_US)
        if now_us % PROVISIONAL_US == 0 and (tally := self.bins.at(now_us - 1)):
            found = self._clusterer.provisional(tally.start_us, tally.clicks, tally.click_count, _evidence(tally))
            if found is not None:
                yield m.Clusters(tally.start_us, found, final=False)
        yield m.Tick(now_us, listening=True)

    def _separate(self, until_us: int, last: bool = False) -> Stream:
        clicks = self._queue.take(until_us)
        if clicks and (tally := self.bins.at(int(clicks.time_us[-1]))):
            tally.add_clicks(clicks if tally.click_count else clicks.between(tally.start_us, until_us))
        if detections := self.presence.step(clicks, until_us, last):
            yield from self._detections(detections)
        clicks = self.presence.in_context(clicks, until_us) if clicks else NO_CLICKS
        if (separated := self._separator.step(clicks, until_us)) is not NOTHING:
            yield from self._counts_and_trains(separated)
        if last:
            yield from self._counts_and_trains(self._separator.flush())

    def _detections(self, events: list[DetectionEvent]) -> Stream:
        for event in events:
            if tally := self.bins.at(event["start_us"]):
                tally.add_detection(event)
            yield m.Detection(event)

    def _counts_and_trains(self, separated: Separated) -> Stream:
        self.presence.add_echoes(separated.echoes_us)
        for count in separated.counts:
            if tally := self.bins.at(count["end_us"] - 1):
                tally.add_count(count)
            yield m.Count(count)
        yield from map(self._train, separated.trains)

    def _train(self, train: Train) -> m.TrainSummary:
        times_us, table = train.clicks.time_us, train.clicks.table
        noise, machine, sketch = self._noise.judge(train, self.presence)
        group = None if noise else train.group
        if group:
            self.presence.add_train(group, times_us)
        bearings = steady_bearings(times_us, table["bearing_deg"])
        if tally := self.bins.at(train.start_us):
            clicks, tracked = train.clicks.without_spectra(), bool(bearings) and not noise  # the bin has its own
            tally.add_train(replace(train, clicks=clicks, machine=machine, group=group, tracked=tracked))
            if noise and machine:
                tally.machine_clicks[noise] += len(times_us)
        level_db = float(np.sort(table["level_db"])[len(table) // 2])
        measures = train.id, times_us.copy(), train.echo_times_us, train.ici_s, level_db, train.buzzes
        return m.TrainSummary(*measures, group, noise, sketch, bearings)

    def _close_bins(self, until_us: int) -> Stream:
        """And, before them, the minutes that have ended."""
        yield from self._detections(self.presence.close(min(floor_to(until_us, MINUTE_US), self.heard_until_us)))
        while self.bins.tallies and self.bins.tallies[0].end_us <= until_us:
            tally, event = self.bins.close_first(self.heard_until_us)
            yield m.BinSummary(event, tally.middle_us, condensed(join_records(tally.frames)))
            clusters = self._clusterer.final(tally.start_us, tally.clicks(), _evidence(tally))
            yield m.Clusters(tally.start_us, clusters, final=True)

    def _interrupt(self, cause: str) -> Stream:
        yield from self._stop()
        yield m.AudioStopped(self.heard_until_us, cause)

    def _stop(self) -> Stream:
        if not self.stopped:
            self.stopped = True
            yield from self._queue.events(self.heard_until_us + GRID_US)
            yield from self._separate(self.heard_until_us, last=True)


def _evidence(tally: Tally) -> Evidence:
    return Evidence(tally.trains, tally.detections, lambda: tally.noise_reason)
