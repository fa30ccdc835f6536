"""The two ways that a daemon gets audio: from its own device, or from a sender."""

import logging
import time
from dataclasses import replace

import zmq

from clickwatch.audio.clock import utc_us
from clickwatch.audio.live import REOPEN_S, DeviceSource
from clickwatch.audio.message import End, Message
from clickwatch.audio.receiver import Receiver
from clickwatch.service.intake import Intake
from clickwatch.service.process import wait_for
from clickwatch.settings.capture import CaptureSettings
from clickwatch.values.audio import Block, Break
from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US, SEAM_US, SECOND_US, floor_to, format_time

log = logging.getLogger(__name__)

STORE_EVERY_S, STORE_EVERY_BYTES = 15, 16 * 2**20  # the most that a sender holds for want of an acknowledgement
RESENT_US = 3 * BIN_US  # more than a sender can have unacknowledged
DRAIN_S = 1.0


class DeviceFeed:
    bad_messages = 0

    def __init__(self, source: DeviceSource) -> None:
        self._source = source

    def hold(self) -> None:
        """The device is not opened until the pipeline can keep up."""

    def pump(self, intake: Intake) -> None:
        wait_for(self._source.fileno())
        self._take(intake)
        intake.station.wait(intake.now_us() - SECOND_US)

    def drain(self, intake: Intake) -> None:
        """Hear what was captured while the daemon was busy."""
        deadline = time.monotonic() + DRAIN_S
        while self._source.fileno() and self._take(intake) and time.monotonic() < deadline:
            time.sleep(0.005)

    def _take(self, intake: Intake) -> bool:
        items = self._source.read()
        for item in items:
            if isinstance(item, Block):
                intake.take_live(item)
            else:
                intake.interrupt(item)
        return bool(items)


class RemoteFeed:
    def __init__(self, receiver: Receiver, settings: CaptureSettings) -> None:
        self._receiver, self._settings = receiver, settings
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

    def hold(self) -> None:
        self._receiver.ask_to_wait()

    def pump(self, intake: Intake) -> None:
        self._received_at = self._received_at or time.monotonic()
        wait_for(self._receiver.socket)
        for message in self._receiver.receive():
            message = self._marked_if_resent(message, intake)
            self._last, self._received_at, self._is_silent = message, time.monotonic(), False
            try:
                self._take(message, intake)
            except InputError as error:
                self._receiver.refuse(message, str(error))
            if not isinstance(message.item, Block) or self._unstored_bytes >= STORE_EVERY_BYTES:
                self._store(intake)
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
            if message.again:
                intake.take_again(item)
            elif message.live:
                intake.take_live(item)
            else:
                intake.take_replayed(item)

    def _store(self, intake: Intake) -> None:
        self._unstored_bytes, self._stored_at = 0, time.monotonic()
        if intake.station.commit():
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
            spooled_from_us = intake.now_us() - round(self._settings.spool_s * SECOND_US)
            has_heard = intake.station.checkpoint.heard_until_us
            intake.station.wait(spooled_from_us if has_heard else self._started_us)


def _require_open_bin(block: Block, again: bool, intake: Intake) -> None:
    checkpoint = intake.station.checkpoint
    closed_until_us = max(checkpoint.closed_until_us, floor_to(checkpoint.heard_until_us, BIN_US))
    if block.start_us < closed_until_us - (RESENT_US if again else SEAM_US):
        raise InputError(
            f"it starts at {format_time(block.start_us)}, and bins are closed up to {format_time(closed_until_us)}; "
            "send later audio, or replay it without --to"
        )
