"""Sends a stream to a daemon, and keeps each message until the daemon says that it is stored."""

import math
import time
import uuid
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

import msgpack
import zmq

from clickwatch.audio.message import (
    MAX_SAMPLE_BYTES,
    SOCKET_OPTIONS,
    WINDOW,
    End,
    Item,
    Message,
    Query,
    QueryReply,
    decode_progress,
    decode_reply,
    encode,
)
from clickwatch.publish.sockets import Sockets
from clickwatch.settings import Settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.errors import InputError

RESEND_S = 2.0
LEAD_IN_S = 1.5  # a restarted daemon needs the last moment again, and the second that its background is measured in


class Sender:
    """Messages are numbered. The spool starts at `_oldest`; the daemon has stored those before `_stored`, and taken
    those before `_wanted`. `_unsent` is the next to go out.
    """

    def __init__(self, sockets: Sockets, endpoint: str, live: bool) -> None:
        options = SOCKET_OPTIONS | {zmq.IMMEDIATE: 1}  # with no daemon, messages wait in the spool, which has a limit
        self.socket = sockets.connect(zmq.DEALER, endpoint, options=options)
        self.endpoint, self._live = endpoint, live
        self._stream = uuid.uuid4().hex
        self._spool: deque[Item] = deque()
        self._oldest = self._stored = self._wanted = self._most_taken = self._unsent = 0
        self._answered_at = self._progressed_at = time.monotonic()
        self.spooled_s = 0.0

    @property
    def untaken(self) -> int:
        return self._oldest + len(self._spool) - self._wanted

    @property
    def is_backed_up(self) -> bool:
        return self.untaken >= WINDOW

    @property
    def unstored(self) -> int:
        return self._oldest + len(self._spool) - self._stored

    @property
    def unanswered_s(self) -> float:
        return time.monotonic() - self._answered_at

    def add(self, item: Item) -> None:
        if not self.untaken:
            self._answered_at = self._progressed_at = time.monotonic()
        if isinstance(item, Block):
            most = MAX_SAMPLE_BYTES // (item.samples.shape[1] * item.samples.itemsize)
            self._spool += (item.cut(first, first + most) for first in range(0, len(item), most))
            self.spooled_s += _seconds(item)
        elif not (self.untaken and isinstance(last := self._spool[-1], Break) and last == item):
            self._spool.append(item)

    def add_again(self, blocks: Iterable[Block]) -> None:
        """Audio that the daemon took from an earlier sender. It must come first."""
        for block in blocks:
            self.add(block)
        self._most_taken = len(self._spool)

    def drop_beyond(self, spool_s: float) -> None:
        """Give up the oldest audio. The daemon sees that in the numbers, and reports the gap."""
        while self.spooled_s > spool_s:
            self._forget_oldest()

    def exchange(self) -> None:
        """Read replies and send what is due, without waiting."""
        while self.socket.poll(0):
            self._take_reply(self.socket.recv())
        if self.untaken and time.monotonic() - self._progressed_at > RESEND_S:
            self._unsent, self._progressed_at = self._wanted, time.monotonic()
        for seq in range(self._unsent, self._wanted + min(self.untaken, WINDOW)):
            item = self._spool[seq - self._oldest]
            message = Message(self._stream, seq, self._oldest, self._live, item, again=seq < self._most_taken)
            try:
                self.socket.send_multipart(encode(message), zmq.NOBLOCK)
            except zmq.Again:
                break
            self._unsent = seq + 1

    def flush(self, within_s: float) -> bool:
        """Whether all was stored in that time."""
        deadline = time.monotonic() + within_s
        while self.unstored and time.monotonic() < deadline:
            self.wait(math.inf)
        return not self.unstored

    def wait(self, timeout_s: float) -> None:
        """Wait a moment for the daemon, unless it has been silent for too long."""
        self.socket.poll(20)
        self.exchange()
        if self.unanswered_s > timeout_s:
            raise _no_answer(self.endpoint, timeout_s)

    def _take_reply(self, frame: bytes) -> None:
        reply = decode_reply(frame)
        if reply.refused:
            raise InputError(f"{self.endpoint} refused the audio: {reply.refused}")
        self._answered_at = time.monotonic()
        wanted = min(max(reply.next, self._oldest), self._oldest + len(self._spool))
        if wanted != self._wanted:  # it goes back when the daemon has restarted
            self._unsent = max(self._unsent, wanted) if wanted > self._wanted else wanted
            self._wanted, self._progressed_at = wanted, self._answered_at
        self._most_taken = max(self._most_taken, reply.next)
        if self._stored < reply.stored <= wanted:
            self._stored = reply.stored
            self._forget_stored()

    def _forget_stored(self) -> None:
        lead_in_s, keep_from = 0.0, self._stored
        while keep_from > self._oldest and lead_in_s < LEAD_IN_S:
            item = self._spool[keep_from - 1 - self._oldest]
            if not isinstance(item, Block):
                break
            lead_in_s += _seconds(item)
            keep_from -= 1
        while self._oldest < keep_from:
            self._forget_oldest()

    def _forget_oldest(self) -> None:
        self.spooled_s -= _seconds(self._spool.popleft())
        self._oldest += 1
        self._stored, self._wanted, self._unsent = (
            max(seq, self._oldest) for seq in (self._stored, self._wanted, self._unsent)
        )


def ask_progress(since_us: int, endpoint: str, settings: Settings) -> QueryReply:
    timeout_s = settings.capture.sender_timeout_s
    deadline = time.monotonic() + timeout_s
    with Sockets(settings.network) as sockets:
        socket = sockets.connect(zmq.DEALER, endpoint, options=SOCKET_OPTIONS | {zmq.LINGER: 0})
        while (left_s := deadline - time.monotonic()) > 0:
            with suppress(zmq.Again):
                socket.send(msgpack.packb(Query(since_us=since_us).model_dump()), zmq.NOBLOCK)
            if socket.poll(round(1000 * min(left_s, RESEND_S))):
                return decode_progress(socket.recv())
    raise _no_answer(endpoint, timeout_s)


def send_replay(items: Iterable[Block | Break], endpoint: str, settings: Settings, again: Iterable[Block] = ()) -> None:
    """Send a recording as fast as the daemon takes it. Returns once all is stored and its last bin is closed."""
    timeout_s = settings.capture.sender_timeout_s
    with Sockets(settings.network) as sockets:
        sender = Sender(sockets, endpoint, live=False)
        sender.add_again(again)
        for item in items:
            sender.add(item)
            sender.exchange()
            while sender.is_backed_up:
                sender.wait(timeout_s)
        sender.add(End())
        while sender.unstored:
            sender.wait(timeout_s)


def _no_answer(endpoint: str, timeout_s: float) -> InputError:
    return InputError(
        f"no answer from {endpoint} in {timeout_s:g} s; "
        "is `clickwatch run --listen` there, and does it accept this sender's key?"
    )


def _seconds(item: Item) -> float:
    return len(item) / item.rate if isinstance(item, Block) else 0.0
