"""Takes one sender's messages in order and once each, and acknowledges them when told that they are stored."""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import msgpack
import zmq

from clickwatch.audio.message import (
    DISCONNECT_S,
    MAX_FRAME_BYTES,
    SOCKET_OPTIONS,
    WINDOW,
    End,
    Message,
    Query,
    QueryReply,
    Reply,
    decode,
)
from clickwatch.publish.sockets import Sockets
from clickwatch.values.audio import Break
from clickwatch.values.errors import InputError

log = logging.getLogger(__name__)

REMEMBERED_STREAMS = 64
DRAIN_S = 1.0  # a dead sender's queued messages are read within this
DROPPED = Break("sender's spool overflowed")


@dataclass
class _Stream:
    id: str
    route: bytes
    live: bool
    next: int
    stored: int = 0
    refused: str | None = None
    heard_at: float = 0.0
    deferred_at: float | None = None


class Receiver:
    def __init__(self, sockets: Sockets, endpoint: str, timeout_s: float) -> None:
        options = SOCKET_OPTIONS | {zmq.ROUTER_MANDATORY: 1}  # so that a send tells whether the sender is still there
        self.socket = sockets.bind(zmq.ROUTER, endpoint, MAX_FRAME_BYTES, options)
        self._timeout_s = timeout_s
        self._streams: OrderedDict[str, _Stream] = OrderedDict()
        self._active: _Stream | None = None
        self._unanswered: dict[str, _Stream] = {}
        self.bad_messages = 0
        self.progress: Callable[[int], QueryReply] = lambda since_us: QueryReply()  # answers queries

    def receive(self) -> Iterator[Message]:
        """The new messages among those waiting. Take them, then call `answer`."""
        for route, message in self._waiting():
            stream = self._stream_of(message, route)
            if stream.refused or message.seq != max(stream.next, message.oldest):
                continue
            if stream is not self._active and self.has_sender():
                self._defer(stream)
                continue
            self._active = None if isinstance(message.item, End) else stream
            if message.seq > stream.next:
                yield replace(message, item=DROPPED)
            stream.next = message.seq + 1
            yield message

    def mark_stored(self) -> None:
        """All that `receive` has given is in the store."""
        for stream in self._streams.values():
            if stream.stored < stream.next and not stream.refused:
                stream.stored = stream.next
                self._unanswered[stream.id] = stream

    def answer(self) -> None:
        for stream in self._unanswered.values():
            self._answer(stream)
        self._unanswered.clear()

    def refuse(self, message: Message, reason: str) -> None:
        """Turn away the stream that this message belongs to."""
        stream = self._streams[message.stream]
        self._refuse(stream, reason)
        self._unanswered[stream.id] = stream

    def ask_to_wait(self) -> None:
        """Tell senders that a daemon is here, but take nothing; they will send it again."""
        for route, message in self._waiting():
            self._answer(_Stream(message.stream, route, message.live, 0))

    def has_sender(self) -> bool:
        """Whether a stream is under way. A replay may be slow, but a live sender that says nothing is stuck."""
        stream = self._active
        if stream is None or (stream.live and time.monotonic() - stream.heard_at > self._timeout_s):
            return False
        return self._answer(stream)

    def _waiting(self) -> Iterator[tuple[bytes, Message]]:
        for _ in range(WINDOW // 2):  # the sender refills one half while the other is stored
            try:
                route, *frames = self.socket.recv_multipart(zmq.NOBLOCK)
            except zmq.Again:
                return
            try:
                message = decode(frames)
            except InputError as error:
                self.bad_messages += 1
                if self.bad_messages <= 100 or self.bad_messages % 1000 == 0:
                    log.warning("bad audio message (%d so far): %s", self.bad_messages, error)
                self._answer(_Stream("", route, False, 0, refused=f"bad message: {error}"))
                continue
            if isinstance(message, Query):
                answer = msgpack.packb(self.progress(message.since_us).model_dump())
                with suppress(zmq.ZMQError):  # the sender has gone
                    self.socket.send_multipart([route, answer], zmq.NOBLOCK)
            else:
                yield route, message

    def _stream_of(self, message: Message, route: bytes) -> _Stream:
        stream = self._streams.setdefault(message.stream, _Stream(message.stream, route, message.live, message.oldest))
        stream.route, stream.heard_at = route, time.monotonic()
        self._unanswered[stream.id] = stream
        self._streams.move_to_end(stream.id)
        if len(self._streams) > REMEMBERED_STREAMS:
            del self._streams[next(name for name, old in self._streams.items() if old is not self._active)]
        return stream

    def _defer(self, stream: _Stream) -> None:
        """The active sender may have died unnoticed, so a second is refused only once the first is surely alive."""
        assert self._active
        stream.deferred_at = since = stream.deferred_at or time.monotonic()
        if self._active.heard_at > since + DRAIN_S or time.monotonic() > since + 1.5 * DISCONNECT_S:
            self._refuse(stream, "another sender is connected, and a daemon takes one at a time")

    def _refuse(self, stream: _Stream, reason: str) -> None:
        if not stream.refused:
            log.warning("refused a sender: %s", reason)
            stream.refused = reason
        if stream is self._active:
            self._active = None

    def _answer(self, stream: _Stream) -> bool:
        """False if the sender has gone."""
        reply = Reply(stream=stream.id, next=stream.next, stored=stream.stored, refused=stream.refused)
        try:
            self.socket.send_multipart([stream.route, reply.encode()], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            return error.errno == zmq.EAGAIN
        return True
