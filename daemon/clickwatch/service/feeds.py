"""The two ways that a daemon gets audio: from its own device, or from a sender."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import zmq

from clickwatch.audio.child import LARGEST_RING_BYTES
from clickwatch.audio.clock import utc_us
from clickwatch.audio.live import OVERFLOW, REOPEN_S, DeviceSource
from clickwatch.audio.message import End, Message, QueryReply
from clickwatch.audio.receiver import Receiver
from clickwatch.service.intake import Intake
from clickwatch.service.live_time import RESENT_US
from clickwatch.service.process import wait_for
from clickwatch.service.station import Station
from clickwatch.settings.capture import CaptureSettings
from clickwatch.values.audio import Block, Break
from clickwatch.values.errors import InputError
from clickwatch.values.spans import overlaps
from clickwatch.values.time import BIN_US, SEAM_US, SECOND_US, floor_to, format_time

STORE_EVERY_S, STORE_EVERY_BYTES = 15, 16 * 2**20  # the most that a sender holds for want of an acknowledgement
TURN_S, DRAIN_S = 0.2, 1.0  # of work before the daemon looks at its health and signals, and once it is told to stop
REFILL_MS = 10  # for the capture process to fill its pipe again
LIVE_PIECE_S, REPLAYED_PIECE_S = 0.1, 1.0  # the most audio that is heard between two looks at the signals


class DeviceFeed:
    """Takes audio from the device as it comes, so that a slow pipeline's backlog is here, where it can be bounded."""

    bad_messages = 0

    def __init__(self, source: DeviceSource, settings: CaptureSettings) -> None:
        self._source, self._spool_us = source, settings.spool_s * SECOND_US
        self._waiting: deque[Block | Break] = deque()

    def hold(self) -> None:
        """The device is not opened until the pipeline can keep up."""

    def pump(self, intake: Intake) -> None:
        if not self._waiting:
            wait_for(self._source.fileno())
        self._fetch()
        self._take(intake, TURN_S)
        if not self._waiting:
            intake.station.wait(intake.time.now_us() - SECOND_US)

    def drain(self, intake: Intake) -> None:
        """Hear what was captured while the daemon was busy, as far as there is time."""
        self._fetch()
        self._take(intake, DRAIN_S)
        intake.count_drop(self._backlog()[0])

    def _fetch(self) -> None:
        deadline = time.monotonic() + TURN_S
        while (items := self._source.read()) and time.monotonic() < deadline:
            self._waiting += items
            if self._waiting[0] is not items[0]:  # behind already, so the capture process may hold more
                wait_for(self._source.fileno(), timeout_ms=REFILL_MS)
        self._waiting += items
        length_us, size = self._backlog()
        if length_us > self._spool_us or size > LARGEST_RING_BYTES:
            for _ in range((len(self._waiting) + 1) // 2):  # half at once, or what is heard would be in slivers
                self._waiting.popleft()
            self._waiting.appendleft(OVERFLOW)

    def _take(self, intake: Intake, within_s: float) -> None:
        deadline = time.monotonic() + within_s
        while self._waiting and time.monotonic() < deadline:
            if isinstance(item := self._waiting.popleft(), Block):
                intake.take_live(item)
            else:
                intake.interrupt(item)

    def _backlog(self) -> tuple[int, int]:
        """Its length in microseconds, and its bytes."""
        blocks = [item for item in self._waiting if isinstance(item, Block)]
        return sum(each.end_us - each.start_us for each in blocks), sum(each.samples.nbytes for each in blocks)


class RemoteFeed:
    def __init__(self, receiver: Receiver, settings: CaptureSettings, stopping: Callable[[], bool]) -> None:
        self._receiver, self._settings, self._stopping = receiver, settings, stopping
        self._is_cut_short = False  # a message was only partly heard, so it must not be acknowledged
        self._last: Message | None = None
        self._unstored_bytes = 0
        self._stored_at = time.monotonic()
        self._received_at: float | None = None
        self._started_us = utc_us()
        self._is_silent = False

    @property
    def bad_messages(self) -> int:
        return self._receiver.bad_messages

    @property
    def endpoint(self) -> str:
        return self._receiver.socket.get_string(zmq.LAST_ENDPOINT)

    def answer_queries(self, station: Station) -> None:
        self._receiver.progress = lambda since_us: _progress(station, since_us)

    def hold(self) -> None:
        self._receiver.ask_to_wait()

    def pump(self, intake: Intake) -> None:
        self._received_at = self._received_at or time.monotonic()
        wait_for(self._receiver.socket)
        deadline = time.monotonic() + TURN_S
        for message in self._receiver.receive():
            message = self._marked_if_resent(message, intake)
            self._last, self._received_at, self._is_silent = message, time.monotonic(), False
            try:
                self._take(message, intake)
            except InputError as error:
                self._receiver.refuse(message, str(error))
            if not isinstance(message.item, Block) or self._unstored_bytes >= STORE_EVERY_BYTES:
                self._store(intake)
            if self._stopping() or time.monotonic() > deadline:
                self._received_at = time.monotonic()
                break
        if self._unstored_bytes and time.monotonic() - self._stored_at >= STORE_EVERY_S:
            self._store(intake)
        self._receiver.answer()
        self._pass_time(intake, time.monotonic() - self._received_at)

    def drain(self, intake: Intake) -> None:
        """The sender keeps what was not taken."""
        self._store(intake)
        self._receiver.answer()

    def _marked_if_resent(self, message: Message, intake: Intake) -> Message:
        """If the previous daemon's last replies were lost, the sender resends audio without marking it so."""
        last, item = self._last, message.item
        is_resending = last and last.again and last.stream == message.stream
        was_heard = isinstance(item, Block) and item.start_us < intake.station.checkpoint.heard_until_us - SEAM_US
        return replace(message, again=True) if is_resending and was_heard and not message.live else message

    def _take(self, message: Message, intake: Intake) -> None:
        item = message.item
        if isinstance(item, End):
            intake.finish("the sender has finished")
        elif isinstance(item, Break):
            intake.interrupt(item)
        else:
            self._unstored_bytes += item.samples.nbytes
            if not message.live:
                _require_open_bin(item, message.again, intake)
            size = round(item.rate * (LIVE_PIECE_S if message.live else REPLAYED_PIECE_S))
            for first in range(0, len(item), size):
                if first and self._stopping():
                    self._is_cut_short = True
                    return
                piece = item.cut(first, first + size)
                if message.again:
                    intake.take_again(piece, message.live)
                elif message.live:
                    intake.take_live(piece)
                else:
                    intake.take_replayed(piece)

    def _store(self, intake: Intake) -> None:
        self._unstored_bytes, self._stored_at = 0, time.monotonic()
        if intake.station.commit():
            if not self._is_cut_short:
                self._receiver.mark_stored()
        elif self._last and not self._last.live:
            self._receiver.refuse(self._last, "the store cannot be written; is its disk full?")

    def _pass_time(self, intake: Intake, silent_s: float) -> None:
        """Live audio is missed within seconds. Replays come when they like, so they are given longer."""
        is_live = bool(self._last and self._last.live)
        stall_s = self._settings.stall_s + REOPEN_S
        if silent_s > stall_s:
            intake.cause = intake.cause or "no audio is arriving"
        timeout_s = stall_s if is_live else self._settings.sender_timeout_s
        if silent_s > timeout_s and not self._is_silent and (is_live or not self._receiver.has_sender()):
            self._is_silent = True
            intake.interrupt(Break("no sender"))
        if is_live or self._is_silent:  # a bin stays open for as long as a spool could still fill it
            spooled_from_us = intake.time.now_us() - round(self._settings.spool_s * SECOND_US)
            has_heard = intake.station.checkpoint.heard_until_us
            intake.station.wait(spooled_from_us if has_heard else self._started_us)


def _progress(station: Station, since_us: int) -> QueryReply:
    station.commit()
    until_us = station.checkpoint.heard_until_us
    spans = overlaps([(since_us, until_us)], station.reader.heard()) if since_us < until_us else []
    return QueryReply(heard_until_us=until_us, heard_s=sum(end_us - start_us for start_us, end_us in spans) / SECOND_US)


def _require_open_bin(block: Block, again: bool, intake: Intake) -> None:
    checkpoint = intake.station.checkpoint
    closed_until_us = max(checkpoint.closed_until_us, floor_to(checkpoint.heard_until_us, BIN_US))
    if block.start_us < closed_until_us - (RESENT_US if again else SEAM_US):
        raise InputError(
            f"it starts at {format_time(block.start_us)}, and bins are closed up to {format_time(closed_until_us)}; "
            "send later audio, or replay it without --to"
        )
