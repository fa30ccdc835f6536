"""The daemon's one way in for audio: it is measured, recorded, kept moving forward in time, and heard."""

import logging
from dataclasses import replace

from clickwatch.audio.clock import monotonic_us, utc_us
from clickwatch.audio.quality import InputMonitor
from clickwatch.audio.recorder import Recorder
from clickwatch.service.station import Station
from clickwatch.values.audio import Block, Break
from clickwatch.values.time import SECOND_US

log = logging.getLogger(__name__)

SEAM_US = 1_000
BEHIND = Break("clock is behind the store")


class Intake:
    def __init__(self, station: Station, recorder: Recorder | None = None) -> None:
        self.station, self.recorder, self.monitor = station, recorder, InputMonitor()
        self.cause: str | None = "no audio yet"  # why nothing is arriving; None while it is
        self.lag_s: float | None = None
        self.drops, self.dropped_s = 0, 0.0
        self.behind_s = 0.0  # audio is left out until the clock has passed the store by this much
        self.shift_s = 0  # added to a clock that is too far behind to wait for
        self._live_end_us: int | None = None
        self._arrived_us = 0

    @property
    def stored_until_us(self) -> int:
        checkpoint = self.station.checkpoint
        return max(checkpoint.heard_until_us, checkpoint.closed_until_us)

    def now_us(self) -> int:
        """Stream time, run on since the last live audio: a sender's clock need not agree with this machine's."""
        return utc_us() if self._live_end_us is None else self._live_end_us + monotonic_us() - self._arrived_us

    def interrupt(self, item: Break) -> None:
        self.cause, self.lag_s = item.cause, None
        self.station.feed(item)

    def take_recorded(self, block: Block) -> None:
        self._live_end_us = self.lag_s = None
        self._hear(block)

    def take_live(self, block: Block, again: bool = False) -> None:
        """With `again`, this block may be in the store already, and that is no fault of the clock."""
        self.lag_s = (utc_us() - block.end_us) / SECOND_US
        if not again:
            block = self._forward(block)
        if self._live_end_us is not None and (missing_us := block.start_us - self._live_end_us) > SEAM_US:
            self.drops += 1
            self.dropped_s += missing_us / SECOND_US
        self._live_end_us, self._arrived_us = block.end_us, monotonic_us()
        self._hear(block)

    def _hear(self, block: Block) -> None:
        self.station.feed(block)
        self.cause = None
        self.monitor.add(block)
        if self.recorder:
            self.recorder.write(block)

    def _forward(self, block: Block) -> Block:
        """No moment is stored twice. A clock a little behind is waited for; one far behind would leave us deaf."""
        behind_s = (self.stored_until_us - block.start_us) / SECOND_US
        if behind_s <= self.station.settings.capture.clock_wait_s:
            if self.shift_s:
                self._shift(0, "clock was put right")
            if behind_s > SEAM_US / SECOND_US and not self.behind_s:
                log.warning("the clock is %.1f s behind the store; that much audio is left out", behind_s)
                self.station.feed(BEHIND)
            self.behind_s = behind_s if behind_s > SEAM_US / SECOND_US else 0.0
            return block
        self.behind_s = 0.0
        if behind_s > self.shift_s + SEAM_US / SECOND_US:
            shift_s = int(behind_s) + 2  # past the moment that the detector still holds
            self._shift(shift_s, f"clock is wrong: times that follow are its reading plus {shift_s} s")
        return replace(
            block, start_us=block.start_us + self.shift_s * SECOND_US, index=block.index + self.shift_s * block.rate
        )

    def _shift(self, shift_s: int, cause: str) -> None:
        log.warning("%s", cause)
        self.shift_s = shift_s
        self.station.feed(Break(cause))
