"""The daemon's one way in for audio: it is kept moving forward in time, heard, measured and recorded."""

import logging
from dataclasses import replace

from clickwatch.audio.clock import CLOCK_STEPPED, monotonic_us, utc_us
from clickwatch.audio.quality import Channel, InputMonitor
from clickwatch.audio.recorder import Recorder
from clickwatch.service.station import Station
from clickwatch.store.writer import append_events
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.errors import InputError
from clickwatch.values.events.station import ClockEvent
from clickwatch.values.time import SEAM_US, SECOND_US

log = logging.getLogger(__name__)

BEHIND = Break("clock is behind the store")
OVERLAP_S = 2  # steering and resent messages can put a good clock this far behind the store
MEASURE_US = SECOND_US  # how often the input's quality is measured
IMPAIRED = ("resampled", "clipping")


class Intake:
    def __init__(self, station: Station, recorder: Recorder | None = None) -> None:
        self.station, self.recorder, self.monitor = station, recorder, InputMonitor()
        self.cause: str | None = "no audio yet"  # why nothing is arriving; None while it is
        self.lag_s: float | None = None  # None unless live audio is arriving
        self.drops, self.dropped_s = 0, 0.0
        self.behind_s = 0.0  # audio is left out until the clock has made this up
        last_shift = station.reader.latest("clock")
        self.shift_s: int = last_shift["shift_s"] if last_shift else 0  # added to a clock that is not waited for
        station.clock_shift_us = self.shift_s * SECOND_US
        self._clock_was_set = False
        self._live_end_us: int | None = None
        self._arrived_us = self._measure_at_us = 0
        self.channels: list[Channel] = []  # as last measured
        self.last_heard: Heard | None = None
        self._impaired = False

    def now_us(self) -> int:
        """Stream time, run on since the last live audio: a sender's clock need not agree with this machine's."""
        return utc_us() if self._live_end_us is None else self._live_end_us + monotonic_us() - self._arrived_us

    def interrupt(self, item: Break) -> None:
        self.cause, self.lag_s = item.cause, None
        if item == CLOCK_STEPPED:  # the jump in time is not audio that was dropped
            self._live_end_us, self._clock_was_set = None, True
        self.station.feed(item, self._impaired)
        self._end_file()

    def finish(self, cause: str) -> None:
        """The stream is over, so its bin and its encounter close."""
        if self.lag_s is not None:  # live audio goes on without us
            self.interrupt(Break(cause))
        self.cause = cause
        self.station.finish()
        self._end_file()

    def take_live(self, block: Block) -> None:
        self.lag_s = (utc_us() - block.end_us) / SECOND_US
        block = self._after_the_store(block)
        if self._live_end_us is not None and (missing_us := block.start_us - self._live_end_us) > SEAM_US:
            self.drops += 1
            self.dropped_s += missing_us / SECOND_US
        self._live_end_us, self._arrived_us = block.end_us, monotonic_us()
        self._hear(block)

    def take_replayed(self, block: Block) -> None:
        self._live_end_us = self.lag_s = None
        if self.shift_s:
            self._set_shift(0, block)
        self._hear(block)

    def take_again(self, block: Block) -> None:
        """Audio that the last daemon recorded, but may not have stored. The station leaves out what it has."""
        self.station.feed(self._shifted(block), self._impaired)

    def _hear(self, block: Block) -> None:
        self.monitor.add(block)
        band = self.station.settings.detector
        if monotonic_us() >= self._measure_at_us and (channels := self.monitor.measure(band.low_hz, band.high_hz)):
            self.channels, self._measure_at_us = channels, monotonic_us() + MEASURE_US
        self._impaired = self.lag_s is not None and any(each.state in IMPAIRED for each in self.channels[:1])
        if heard := self.station.feed(block, self._impaired):
            self.last_heard = heard[-1]
        self.cause = None
        if self.recorder:
            self.recorder.write(block)

    def _end_file(self) -> None:
        if self.recorder:
            self.recorder.close()

    def _after_the_store(self, block: Block) -> Block:
        """No moment is stored twice: a clock that is behind the store is either waited for, or shifted past it."""
        behind_s = (self.station.checkpoint.heard_until_us - SEAM_US - block.start_us) / SECOND_US
        longest_wait_s, self._clock_was_set = self._longest_wait_s(), False
        if behind_s > longest_wait_s:
            if not self._follows_on(self._shifted(block)):
                self._set_shift(int(behind_s) + 2, block)  # past the moment that the detector still holds
            self.behind_s = 0.0
            return self._shifted(block)
        if self.shift_s:
            self._set_shift(0, block)
        if not self.behind_s:
            if behind_s <= OVERLAP_S:  # the station leaves out what it has
                return block
            log.warning("the clock is %.1f s behind the store; that much audio is left out", behind_s)
            self.station.feed(BEHIND, self._impaired)
        self.behind_s = max(behind_s, 0.0)
        return block

    def _longest_wait_s(self) -> float:
        """A clock that was just set is likely right, so it is waited for. One that starts behind the store is not."""
        if self._clock_was_set:
            return self.station.settings.capture.clock_wait_s
        return 0 if self.shift_s and self._live_end_us else self.behind_s + OVERLAP_S

    def _follows_on(self, block: Block) -> bool:
        """Whether the present shift still fits. One that was made for another clock could put times years ahead."""
        heard_until_us, slack_us = self.station.checkpoint.heard_until_us, OVERLAP_S * SECOND_US
        latest_us = self.now_us() if self._live_end_us else heard_until_us
        return bool(self.shift_s) and heard_until_us - slack_us < block.start_us < latest_us + slack_us

    def _shifted(self, block: Block) -> Block:
        start_us, index = block.start_us + self.shift_s * SECOND_US, block.index + self.shift_s * block.rate
        return replace(block, start_us=start_us, index=index)

    def _set_shift(self, shift_s: int, first: Block) -> None:
        """The `clock` event lets a user put these times right afterwards."""
        log.warning("times are now the clock's reading plus %d s", shift_s)
        self.shift_s, self._live_end_us = shift_s, None
        self.station.clock_shift_us = shift_s * SECOND_US
        self.station.feed(BEHIND if shift_s else CLOCK_STEPPED, self._impaired)
        self.station.commit()
        event = ClockEvent(topic="clock", time_us=first.start_us + shift_s * SECOND_US, shift_s=shift_s)
        try:
            append_events(self.station.reader.folder, [event])
        except InputError as error:
            log.error("%s", error)
