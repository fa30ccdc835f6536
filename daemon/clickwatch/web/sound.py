"""Fetching a station's live spectrogram and latest clicks, only when a page asks."""

import base64
import threading
from typing import Any

import msgpack
import zmq

from clickwatch.publish.sockets import Endpoint, Sockets
from clickwatch.settings.network import NetworkSettings
from clickwatch.values.errors import InputError

PATIENCE_S = 3
LARGEST_ANSWER = 1_000_000


class SoundClient:
    """Any thread may ask."""

    def __init__(self, endpoint: str, network: NetworkSettings | None) -> None:
        self._endpoint, self._sockets, self._lock = Endpoint.parse(endpoint), Sockets(network), threading.Lock()
        self._socket: zmq.Socket | None = None

    def ask(self, catch_up: str, after_us: int) -> dict[str, Any]:
        address = str(self._endpoint.beside("catch-up", Endpoint.parse(catch_up).port))
        with self._lock:
            socket = self._socket or self._sockets.connect(zmq.REQ, address, LARGEST_ANSWER, {zmq.LINGER: 0})
            socket.send(msgpack.packb({"sound_after_us": after_us}))
            self._socket = socket if socket.poll(PATIENCE_S * 1000) else None
            if not self._socket:  # A restarted station may have another port.
                socket.close()
                raise InputError("the station does not answer on its catch-up port")
            answer = msgpack.unpackb(socket.recv())
        if "error" in answer:
            raise InputError("this station sends no live sound")
        if spectrogram := answer["spectrogram"]:
            spectrogram["levels"] = base64.b64encode(spectrogram["levels"]).decode()
        return answer

    def close(self) -> None:
        with self._lock:
            self._sockets.close()
