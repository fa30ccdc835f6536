"""Turning away connections that would use up the process's file descriptors, which the store needs too.

ZeroMQ accepts every connection, so those that are given a high descriptor are shut at once. The system always gives
out the lowest free one.
"""

import resource
import socket as system
import struct
import threading
from contextlib import suppress
from math import inf

import zmq

WANTED_DESCRIPTORS = 4096  # the usual 1,024 is a default for programs that use select()
SUBSCRIBER_SHARE, OTHER_SHARE = 0.5, 0.625  # of the descriptors, so that a sender still gets in among many subscribers


def allow_more_descriptors() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < WANTED_DESCRIPTORS:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (min(WANTED_DESCRIPTORS, hard) if hard >= 0 else WANTED_DESCRIPTORS, hard)
        )


def highest_descriptor(share: float) -> float:
    """That a peer's connection may have."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return inf if limit == resource.RLIM_INFINITY else share * limit


class ConnectionLimit(threading.Thread):
    """Watches one socket, from before it is bound."""

    def __init__(self, socket: zmq.Socket) -> None:
        super().__init__(name="connection limit", daemon=True)
        self._socket = socket
        self._events = socket.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_MONITOR_STOPPED)
        self._highest = highest_descriptor(SUBSCRIBER_SHARE if socket.type == zmq.XPUB else OTHER_SHARE)
        self.start()

    def run(self) -> None:
        while (event := struct.unpack("=HI", self._events.recv_multipart()[0]))[0] == zmq.EVENT_ACCEPTED:
            if event[1] > self._highest:
                _shut(event[1])

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.disable_monitor()
        self.join()


def _shut(descriptor: int) -> None:
    with suppress(OSError):  # it has gone already
        connection = system.socket(fileno=descriptor)
        try:
            connection.shutdown(system.SHUT_RDWR)
        finally:
            connection.detach()  # ZeroMQ closes it
