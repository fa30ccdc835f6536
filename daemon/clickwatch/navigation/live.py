"""Fixes as a GPS sends them. A thread does the waiting and reconnecting, so that audio never does."""

import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import isfinite
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import serial

from clickwatch.navigation.faults import Reachable, after_rollover
from clickwatch.navigation.nmea import Decoder, Reading
from clickwatch.values.fixes import FIX, NO_FIXES
from clickwatch.values.time import SECOND_US

POLL_S, RETRY_S, CONNECT_S = 0.2, 1.0, 3.0
SILENT_S = 60  # a pulled cable closes no connection, so one this quiet is opened again
MOST_WAITING = 3_600  # an hour of fixes
MOST_BYTES_PER_S = 200_000  # twice the fastest serial port; a flood must not take the audio's processor

log = logging.getLogger(__name__)


class LiveFixes:
    def __init__(self, source: str, baud: int, stale_s: float) -> None:
        self._source, self._baud, self._stale_us = source, baud, stale_s * SECOND_US
        self._decoder, self._reachable = Decoder(), Reachable()
        self._waiting: deque[tuple[int, Reading]] = deque(maxlen=MOST_WAITING)
        self._latest: tuple[int, Reading] | None = None
        self._error: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_listening, name="nmea", daemon=True)
        self._thread.start()

    def take(self, stream_us: int, shift_us: int = 0) -> np.ndarray:
        """New fixes, timed by the GPS's clock or this computer's, whichever the audio's time is nearer to."""
        if not self._waiting:
            return NO_FIXES
        rows = []
        for _ in range(len(self._waiting)):
            arrived_us, reading = self._waiting.popleft()
            arrived_us += shift_us
            by_gps = stream_us and reading.dated and abs(reading.time_us - stream_us) < abs(arrived_us - stream_us)
            rows.append(reading if by_gps else reading._replace(time_us=arrived_us))
        return np.array(sorted(rows, key=lambda row: row.time_us), FIX)

    def health(self) -> dict[str, Any]:
        arrived_us, reading = self._latest or (0, Reading(0))
        fresh = isfinite(reading.latitude) and _now_us() - arrived_us <= self._stale_us
        return {
            "fix": fresh,
            "error": self._error,
            "bad_sentences": self._decoder.bad_sentences + self._reachable.dropped,
            "clock_ahead_s": round((arrived_us - reading.time_us) / SECOND_US, 1) if fresh and reading.dated else None,
        }

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2 * POLL_S)

    def _keep_listening(self) -> None:
        while not self._closing.is_set():
            try:
                with _opened(self._source, self._baud) as read:
                    self._listen(read)
            except (OSError, ValueError) as error:  # pyserial refuses a speed with ValueError
                if str(error) != self._error:
                    log.warning("no position from %s: %s; still trying", self._source, error)
                self._error = str(error)
                self._closing.wait(RETRY_S)

    def _listen(self, read: Callable[[], bytes]) -> None:
        heard_at = time.monotonic()
        while not self._closing.is_set():
            if data := read():
                heard_at, self._error = time.monotonic(), None
                for reading in filter(self._reachable, self._decoder.feed(data)):
                    now_us = _now_us()
                    self._latest = now_us, reading._replace(time_us=int(after_rollover(reading.time_us, now_us)))
                    self._waiting.append(self._latest)
                self._closing.wait(len(data) / MOST_BYTES_PER_S)
            elif time.monotonic() - heard_at > SILENT_S:
                raise TimeoutError(f"nothing received for {SILENT_S} s")


def _now_us() -> int:
    return time.time_ns() // 1000


@contextmanager
def _opened(source: str, baud: int) -> Iterator[Callable[[], bytes]]:
    """A function that gives what has arrived, or nothing after a short wait."""
    url = urlsplit(source)
    if url.scheme == "serial":
        with serial.Serial(url.path, baud, timeout=POLL_S) as port:
            yield lambda: port.read(port.in_waiting or 1)
    elif url.scheme == "tcp":
        with socket.create_connection((url.hostname, url.port or 0), CONNECT_S) as link:
            yield lambda: _receive(link)
    else:
        family, kind, _, _, address = socket.getaddrinfo(url.hostname, url.port, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as link:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # a chart plotter may hear the same broadcast
            link.bind(address)
            yield lambda: _receive(link)


def _receive(link: socket.socket) -> bytes:
    link.settimeout(POLL_S)
    with suppress(TimeoutError):
        data = link.recv(2**16)
        if not data and link.type == socket.SOCK_STREAM:
            raise ConnectionError("the other end closed the connection")
        return data
    return b""
