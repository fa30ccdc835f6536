"""From what the detector heard to events.

Every stage is stepped once for each whole second of stream time, so no result depends on how the audio was cut.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from clickwatch.bins.encounters import Encounters
from clickwatch.bins.open_bins import OpenBins
from clickwatch.pipeline.click_events import GRID_US, ClickQueue
from clickwatch.pipeline.train_ids import TrainIds
from clickwatch.settings import Settings
from clickwatch.trains import separator
from clickwatch.types.library import Library
from clickwatch.types.typer import Typer
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Clicks, Heard
from clickwatch.values.events import NOISE, Event
from clickwatch.values.nodes import Typed
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.time import SEAM_US, SECOND_US, floor_to
from clickwatch.values.trains import SETTLE_US, Separated, Train
from clickwatch.vessel.survey import Survey

PROVISIONAL_US = 5 * SECOND_US
NO_CLICKS = Clicks.empty()


class Analysis:
    def __init__(self, settings: Settings, library: Library | None = None, memory: bytes | None = None) -> None:
        self._settings = settings
        self._queue = ClickQueue()
        self._separator = separator(settings.trains)
        self._train_ids = TrainIds()
        self._typer = Typer(settings.types, library, memory)
        self._survey = Survey(settings.array, settings.position)
        self._bins = OpenBins()
        self._encounters = Encounters(settings.bins.encounter_gap_s, self._survey.place)
        self._heard_until_us = self._next_second_us = 0
        self._stopped = True
        self._gap: Event | None = None
        self._output = Output()
        self._vet_counts(library)

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            self._heard_until_us,
            self._bins.closed_until_us,
            self._stopped,
            self._gap,
            self._encounters.current,
            self._survey.memory,
            self._train_ids.memory,
        )

    def restore(self, checkpoint: Checkpoint, heard: Iterable[Heard]) -> None:
        """Rebuild the open bin and trains by hearing again what was stored, without repeating its events."""
        self._bins.closed_until_us = checkpoint.closed_until_us
        self._train_ids = TrainIds(checkpoint.train_ids)
        for stretch in heard:
            self.take(stretch)
            self.drain()
        if checkpoint.stopped:
            self._stop()
        self.drain()
        self._heard_until_us, self._gap = checkpoint.heard_until_us, checkpoint.gap
        self._encounters.current = checkpoint.encounter
        self._survey.recall(checkpoint.tracks)

    def use(self, library: Library) -> None:
        self._typer.use(library)
        self._vet_counts(library)

    def locate(self, fixes: np.ndarray) -> None:
        self._survey.locate(fixes)

    def take(self, item: Heard | Break) -> None:
        if isinstance(item, Heard):
            if item.end_us > self._heard_until_us:
                overlaps = item.start_us < self._heard_until_us  # no audio is counted twice
                self._hear(item.trimmed(self._heard_until_us, item.end_us) if overlaps else item)
        elif item.span_us is None:
            self._open_gap(item.cause)
        elif item.span_us[1] > self._heard_until_us:
            self._open_gap(item.cause)
            self.wait(item.span_us[0])
            self._heard_until_us = item.span_us[1]
            self.wait(self._heard_until_us)

    def wait(self, now_us: int) -> None:
        """Time has passed with no audio. Bins and encounters still close, once a gap says that none is coming."""
        if not self._stopped:
            return
        if self._gap and self._gap["start_us"] is None:
            self._announce_gap(now_us, self._gap["cause"])
        self._close_overdue(now_us)

    def finish(self) -> None:
        self._stop()
        while self._bins.tallies:
            self._close_bins(self._bins.tallies[0].end_us)
        self._output.events += self._survey.flush() + self._encounters.close(truncated=True)
        if self._gap and (self._gap["start_us"] or self._heard_until_us) < self._heard_until_us:
            self._end_gap(self._heard_until_us)  # the audio ended while dead

    def drain(self) -> Output:
        output, self._output = self._output, Output()
        output.checkpoint = self.checkpoint
        return output

    def _vet_counts(self, library: Library | None) -> None:
        """Keep the ship, and types marked as noise, out of the counts. That takes time, so only where there are any."""
        if library and any(template.noise for template in library.templates):
            self._separator.is_noise = lambda train: self._judge(train)[1] == NOISE
        else:
            self._separator.is_noise = self._survey.is_ship if self._settings.array.spacing_m else None

    def _judge(self, train: Train) -> tuple[bool, str | None]:
        """Whether it is a machine's, and its label."""
        machine = train.machine or self._survey.is_ship(train)
        return machine, NOISE if machine else self._typer.name_train(train)

    def _hear(self, heard: Heard) -> None:
        if self._heard_until_us and heard.start_us > self._heard_until_us + SEAM_US:
            self._open_gap("no audio")
        if self._stopped:
            self._resume(heard.start_us)
        self._output.heard.append(heard)
        self._heard_until_us = heard.end_us
        self._bins.add_frames(heard.frames)
        self._queue.add(heard.clicks)
        while self._next_second_us <= self._heard_until_us:
            self._step(self._next_second_us)
            self._next_second_us += SECOND_US
        self._output.events += self._queue.events(self._heard_until_us)

    def _step(self, now_us: int) -> None:
        self._pass_clicks(now_us, now_us)
        self._close_bins(now_us - SETTLE_US)
        if now_us % PROVISIONAL_US == 0 and (tally := self._bins.at(now_us - 1)) and tally.click_count:
            self._add_typed(
                self._typer.provisional(tally.start_us, tally.clicks, tally.click_count, tally.trains, now_us)
            )
        self._output.events += self._survey.step(now_us) + self._encounters.pass_time(now_us, listening=True)

    def _pass_clicks(self, until_us: int, publish_until_us: int) -> None:
        self._output.events += self._queue.events(publish_until_us)
        clicks = self._queue.take(until_us)
        if clicks and (tally := self._bins.at(int(clicks.time_us[-1]))):
            tally.add_clicks(clicks if tally.click_count else clicks.between(tally.start_us, until_us))
        self._add_separated(self._separator.step(clicks or NO_CLICKS, until_us))

    def _add_separated(self, separated: Separated) -> None:
        for count in separated.counts:
            self._output.events.append(count)
            self._encounters.add_count(count)
            if tally := self._bins.at(count["end_us"] - 1):
                tally.add_count(count)
        for train in separated.trains:
            self._add_train(self._train_ids.keep(train))

    def _add_train(self, train: Train) -> None:
        machine, label = self._judge(train)
        train = replace(train, machine=machine, details=train.details | self._survey.describe(train, label))
        event = {
            "topic": "train",
            "id": train.id,
            "start_us": train.start_us,
            "end_us": train.end_us,
            "click_times_us": train.clicks.time_us.tolist(),
            "ici_s": round(train.ici_s, 5),
            "level_db": round(float(np.sort(train.clicks.table["level_db"])[len(train.clicks) // 2]), 2),
            "label": label,
        }
        self._output.events.append(event | train.details)
        if tally := self._bins.at(train.start_us):
            tally.add_train(train)
        if label != NOISE:
            self._output.events += self._encounters.add_train(train.start_us, train.end_us, len(train.clicks))

    def _add_typed(self, typed: Typed) -> None:
        self._output.events += typed.events
        self._output.nodes += typed.nodes
        self._output.memory = typed.memory or self._output.memory

    def _close_bins(self, until_us: int) -> None:
        while self._bins.tallies and self._bins.tallies[0].end_us <= until_us:
            tally = self._bins.close_first(self._heard_until_us)
            place = self._survey.place(tally.middle_us)
            self._output.events.append(tally.event(self._settings.bins, self._settings.calibration) | place)
            self._add_typed(self._typer.close(tally.start_us, tally.clicks(), tally.trains))

    def _close_overdue(self, now_us: int) -> None:
        self._close_bins(now_us)
        self._output.events += self._survey.step(now_us) + self._encounters.pass_time(now_us, listening=False)

    def _stop(self) -> None:
        if not self._stopped:
            self._stopped = True
            self._pass_clicks(self._heard_until_us, self._heard_until_us + GRID_US)
            self._add_separated(self._separator.flush())

    def _open_gap(self, cause: str) -> None:
        self._stop()
        if self._gap is None and self._heard_until_us:
            self._announce_gap(self._heard_until_us, cause)
        elif self._gap is None:  # nothing was ever heard, so it starts when we are first told the time
            self._gap = {"start_us": None, "cause": cause}

    def _announce_gap(self, start_us: int, cause: str) -> None:
        self._gap = {"topic": "gap", "start_us": start_us, "end_us": None, "final": False, "cause": cause}
        self._output.events.append(dict(self._gap))

    def _end_gap(self, end_us: int) -> None:
        gap, self._gap = self._gap, None
        if gap and gap["start_us"] is not None:
            self._output.events.append(gap | {"end_us": max(end_us, gap["start_us"]), "final": True})

    def _resume(self, start_us: int) -> None:
        self._close_overdue(start_us)
        self._end_gap(start_us)
        self._stopped = False
        self._next_second_us = floor_to(start_us, SECOND_US) + SECOND_US
