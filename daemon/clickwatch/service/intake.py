"""The daemon's one way in for audio: it is dated, heard, measured and recorded."""

from clickwatch.audio.clock import CLOCK_STEPPED
from clickwatch.audio.quality import Channel, InputMonitor
from clickwatch.audio.recorder import Recorder
from clickwatch.service.live_time import LiveTime
from clickwatch.service.station import Station
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.time import SEAM_US, SECOND_US

MEASURE_S = 1  # how often the input's quality is measured


class Intake:
    def __init__(self, station: Station, recorder: Recorder | None = None) -> None:
        self.station, self.recorder, self.monitor, self.time = station, recorder, InputMonitor(), LiveTime(station)
        self.cause: str | None = "no audio yet"  # why nothing is arriving; None while it is
        self.lag_s: float | None = None  # None unless live audio is arriving
        self.drops, self.dropped_s = 0, 0.0
        self._measure_at = 0.0
        self.channels: list[Channel] = []  # as last measured
        self.last_heard: Heard | None = None

    def interrupt(self, item: Break) -> None:
        if item == CLOCK_STEPPED:  # the audio itself goes on
            self.time.expect_step()
            return
        self.cause, self.lag_s = item.cause, None
        self.time.interrupt()
        self.station.feed(item)
        self._end_file()

    def finish(self, cause: str) -> None:
        """The stream is over, so its bin and its encounter close."""
        if self.lag_s is not None:  # live audio goes on without us
            self.interrupt(Break(cause))
        self.cause = cause
        self.time.interrupt()
        self.station.finish()
        self._end_file()

    def take_live(self, block: Block) -> None:
        self.lag_s = (self.station.clock.time_ns() // 1000 - block.end_us) / SECOND_US
        block = self.time.date(block)
        self.count_drop(self.time.missing_us)
        self._hear(block)

    def take_replayed(self, block: Block) -> None:
        self.lag_s = None
        self.time.leave(block)
        self._hear(block)

    def take_again(self, block: Block, live: bool) -> None:
        """Audio that the last daemon recorded, but may not have stored. The station leaves out what it has."""
        self.station.feed(self.time.date(block, again=True) if live else block)

    def count_drop(self, length_us: int) -> None:
        if length_us > SEAM_US:
            self.drops += 1
            self.dropped_s += length_us / SECOND_US

    def _hear(self, block: Block) -> None:
        self.monitor.add(block)
        band, now = self.station.settings.detector, self.station.clock.monotonic()
        if now >= self._measure_at and (channels := self.monitor.measure(band.low_hz, band.high_hz)):
            self.channels, self._measure_at = channels, now + MEASURE_S
        if heard := self.station.feed(block):
            self.last_heard = heard[-1]
        self.cause = None
        if self.recorder:
            self.recorder.write(block)

    def _end_file(self) -> None:
        if self.recorder:
            self.recorder.close()
