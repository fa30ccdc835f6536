"""The loop of `clickwatch capture`: live audio to a daemon elsewhere."""

import logging

from clickwatch.audio.live import DeviceSource, PipeSource
from clickwatch.audio.message import End
from clickwatch.audio.sender import Sender
from clickwatch.publish.sockets import Sockets
from clickwatch.service.process import Process, wait_for
from clickwatch.settings import Settings
from clickwatch.values.audio import Break
from clickwatch.values.errors import InputError

log = logging.getLogger(__name__)

FLUSH_S = 3.0
UNREACHABLE_S = 5.0


def send_audio(source: DeviceSource | PipeSource, endpoint: str, settings: Settings, process: Process) -> None:
    """Live audio never waits for the daemon: it is spooled, and past `capture.spool_s` the oldest is dropped."""
    capture = settings.capture
    with Sockets(settings.network) as sockets:
        sender = Sender(sockets, endpoint, live=True)
        process.notify("READY=1")
        was_reached, was_early = True, False
        while not (process.stopping or source.ended):
            process.feed_watchdog()
            if source.is_early and sender.is_backed_up:  # a recording in the pipe can wait, so none of it is lost
                sender.wait(capture.sender_timeout_s)
                continue
            wait_for(source.fileno(), sender.socket if sender.is_backed_up else None)
            for item in source.read():
                sender.add(item)
            sender.drop_beyond(capture.spool_s)
            sender.exchange()
            is_reached = not sender.untaken or sender.unanswered_s < UNREACHABLE_S
            if is_reached and not was_reached:
                log.info("%s answers", endpoint)
            elif was_reached and not is_reached:
                log.warning("no answer from %s; keeping the last %g s of audio for it", endpoint, capture.spool_s)
            if source.is_early and not was_early:
                log.warning("samples come faster than --rate, so times run ahead of UTC; use `replay` for a recording")
            was_reached, was_early = is_reached, was_early or source.is_early
        process.notify("STOPPING=1")
        source.close()
        sender.add(End() if source.ended else Break("capture stopped"))
        while sender.unstored and not process.stopping:
            sender.wait(capture.sender_timeout_s)
        if not sender.flush(FLUSH_S) and round(sender.spooled_s, 1):
            raise InputError(f"stopped with {sender.spooled_s:.1f} s of audio that {endpoint} has not stored")
