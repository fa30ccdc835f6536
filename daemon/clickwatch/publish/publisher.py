"""Events and the heartbeat are published on ZeroMQ, each as two frames: the topic, and a msgpack map.

[subscriber.py](examples/subscriber.py) reads them with a plain SUB socket. That misses what is published while it is
away, or once it is 100,000 events behind, and sees it as a jump in `seq` or `topic_seq`. A run waits 0.4 s for
subscribers that were started before it. With keys, the socket needs `curve_publickey`, `curve_secretkey` and
`curve_serverkey`, from `zmq.auth.load_certificate`.
"""

import time
from collections.abc import Iterable
from contextlib import ExitStack

import msgpack
import zmq

from clickwatch.publish.catch_up import CatchUp
from clickwatch.publish.sockets import Endpoint, Sockets
from clickwatch.settings.network import NetworkSettings
from clickwatch.store.reader import StoreReader
from clickwatch.store.records import Packed
from clickwatch.values.events import Event

QUEUE_EVENTS = 100_000
JOIN_S = 0.4  # a waiting subscriber tries to connect every 0.1 to 0.2 s
QUIET_S = 0.3


class Publisher:
    def __init__(self, endpoint: str, network: NetworkSettings, store: StoreReader, farewell_s: float) -> None:
        self._farewell_s = farewell_s
        with ExitStack() as stack:
            sockets = stack.enter_context(Sockets(network))
            # XPUB is PUB that also shows who subscribes, so that a newcomer gets a status at once.
            self._socket = sockets.bind(zmq.XPUB, endpoint, options={zmq.SNDHWM: QUEUE_EVENTS, zmq.XPUB_VERBOSE: 1})
            self._socket.linger = round(farewell_s * 1000)
            beside = str(Endpoint.parse(endpoint).beside("catch-up", str(network.catch_up_port or "*")))
            requests = sockets.bind(zmq.REP, beside, options={zmq.SNDHWM: 4, zmq.RCVHWM: 4, zmq.LINGER: 100})
            self.endpoint = self._socket.get_string(zmq.LAST_ENDPOINT)
            self.catch_up_endpoint = requests.get_string(zmq.LAST_ENDPOINT)
            self.requests = CatchUp(requests, store)
            self.requests.start()
            stack.callback(self.requests.stop)
            self._opened = stack.pop_all()
        self._bound = time.monotonic()
        self._followed = False

    def wait_for_joiners(self) -> None:
        """Subscribers that were started first would otherwise miss the first events."""
        time.sleep(max(0, self._bound + JOIN_S - time.monotonic()))

    def newcomer(self) -> bool:
        """Whether anyone has subscribed to `status` by name since the last call."""
        found = False
        for _ in range(1000):
            if not self._socket.poll(0):
                break
            found |= self._socket.recv() == b"\x01status"
        self._followed |= found
        return found

    def send(self, events: Iterable[Packed]) -> None:
        send = self._socket.send
        for event in events:
            send(event.topic.encode(), zmq.SNDMORE)
            send(event.body)

    def send_status(self, status: Event) -> None:
        self._socket.send_multipart([b"status", msgpack.packb(status)])

    def close(self) -> None:
        """Stays up to `farewell_s` for subscribers that are catching up, and as long again to empty its queues."""
        began = time.monotonic()
        while self._followed and time.monotonic() < max(began, self.requests.last_asked) + QUIET_S:
            if time.monotonic() > began + self._farewell_s:
                break
            time.sleep(0.02)
        self._opened.close()
