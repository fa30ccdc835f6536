"""Living as a service: signals, the log, and systemd's notify protocol."""

import logging
import os
import select
import signal
import socket
import time
from contextlib import suppress

import zmq

TICK_MS = 200
STANDARD_ERROR = 2


def start_log() -> None:
    """A line is left out if standard error is a pipe that has filled, since writing it would stop everything."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda _: bool(select.select([], [STANDARD_ERROR], [], 0)[1]))
    logging.basicConfig(format="%(levelname)s: %(message)s", handlers=[handler])
    logging.getLogger("clickwatch").setLevel(logging.INFO)


class Process:
    """SIGTERM and Ctrl-C only raise a flag, so that no step is left half done."""

    def __init__(self) -> None:
        start_log()
        self.stopping = False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        self._watchdog_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        self._fed_at = 0.0

    def _stop(self, *_: object) -> None:
        self.stopping = True

    def notify(self, message: str) -> None:
        if address := os.environ.get("NOTIFY_SOCKET"):
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(message.encode(), socket.MSG_DONTWAIT, address.replace("@", "\0", address[0] == "@"))

    def feed_watchdog(self) -> None:
        """Call from the loop that does the work, so that a hang there brings a restart."""
        if self._watchdog_s and time.monotonic() - self._fed_at > self._watchdog_s / 4:
            self._fed_at = time.monotonic()
            self.notify("WATCHDOG=1")


def wait_for(*sources: zmq.Socket | int | None, timeout_ms: int = TICK_MS) -> None:
    """Sleep until one of these can be read, or for a tick."""
    if waited := [(source, zmq.POLLIN) for source in sources if source is not None]:
        zmq.zmq_poll(waited, timeout_ms)
    else:
        time.sleep(timeout_ms / 1000)
