"""Binding and connecting safely: loopback by default, and CURVE with an allow-list beyond it."""

import errno
import ipaddress
import socket as system
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import zmq
from zmq.utils.z85 import Z85CHARS

from clickwatch.publish.connections import ConnectionLimit
from clickwatch.settings.network import NetworkSettings
from clickwatch.values.errors import InputError

LOOPBACK = "127.0.0.1"
LINGER_MS = 1500
SMALL_MESSAGE = 16 * 1024


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    place: str  # a host, or the path of an ipc socket
    port: str = ""

    @classmethod
    def parse(cls, text: str) -> "Endpoint":
        """Takes `tcp://HOST:PORT`, `HOST:PORT`, `ipc://PATH`, or a bare port, which is on loopback."""
        scheme, _, rest = text.strip().rpartition("://")
        if scheme == "ipc" and rest:
            return cls(scheme, rest)
        host, _, port = rest.rpartition(":")
        if scheme not in ("", "tcp") or not (port == "*" or (port.isdecimal() and int(port) < 2**16)):
            raise InputError(f"{text!r} is not an endpoint; write it like tcp://127.0.0.1:5556 or ipc:///run/events")
        return cls("tcp", LOOPBACK if host in ("", "localhost") else host, port)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.place}" + (f":{self.port}" if self.port else "")

    @property
    def local(self) -> bool:
        return self.scheme == "ipc" or is_loopback(self.place)

    def beside(self, name: str, port: str) -> "Endpoint":
        """Somewhere for a second socket that the same peers can reach."""
        return replace(self, port=port) if self.port else replace(self, place=f"{self.place}.{name}")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass
class _AllowList:
    keys: set[bytes]

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self.keys


class Sockets:
    """Makes sockets, and closes them all on leaving. Each socket is for one thread at a time."""

    def __init__(self, network: NetworkSettings | None = None) -> None:
        self._network = network or NetworkSettings()
        self._context = zmq.Context()
        self._guard: zmq.auth.thread.ThreadAuthenticator | None = None
        self._limits: list[ConnectionLimit] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._guard:
            self._guard.stop()
        while self._limits:
            self._limits.pop().close()
        self._context.destroy()

    def bind(
        self, kind: int, endpoint: str, max_bytes: int = SMALL_MESSAGE, options: Mapping[int, int | bytes] = {}
    ) -> zmq.Socket:
        """A peer that sends a frame over `max_bytes` is disconnected. `socket.last_endpoint` tells a port of `*`."""
        where, network = Endpoint.parse(endpoint), self._network
        if not (where.local or network.allowed_keys or network.insecure):
            raise InputError(
                f"{where} can be reached from other machines: set network.secret_key and network.allowed_keys "
                "(see `clickwatch keys --help`), or opt out with network.insecure=true"
            )
        if network.secret_key and not (network.allowed_keys or network.server_key):
            raise InputError("network.allowed_keys is not set, so network.secret_key would protect nothing")
        if where.scheme == "ipc" and _taken(where.place):  # ZeroMQ would take the path over without a word.
            raise InputError(f"cannot listen on {where}: the address is already in use")
        socket = self._socket(kind, where, max_bytes, options)
        if network.allowed_keys:
            self._admit_only_allowed(socket, network.allowed_keys)
        self._limits.append(ConnectionLimit(socket))
        try:
            socket.bind(str(where))
        except zmq.ZMQError as error:
            busy = error.errno == errno.EADDRINUSE
            cause = "the address is already in use" if busy else zmq.strerror(error.errno or 0)
            raise InputError(f"cannot listen on {where}: {cause}") from None
        return socket

    def connect(
        self, kind: int, endpoint: str, max_bytes: int = SMALL_MESSAGE, options: Mapping[int, int | bytes] = {}
    ) -> zmq.Socket:
        where = Endpoint.parse(endpoint)
        socket = self._socket(kind, where, max_bytes, options)
        network = self._network
        # With the daemon's own config, as for `status` on the station, the server's key is our own.
        if server_key := network.server_key or network.secret_key:
            socket.curve_publickey, socket.curve_secretkey = self._own_keys()
            socket.curve_serverkey = _read_keys(server_key)[0]
        try:
            socket.connect(str(where))
        except zmq.ZMQError as error:
            raise InputError(f"cannot connect to {where}: {zmq.strerror(error.errno or 0)}") from None
        return socket

    def _socket(self, kind: int, where: Endpoint, max_bytes: int, options: Mapping[int, int | bytes]) -> zmq.Socket:
        socket = self._context.socket(kind)
        usual: dict[int, int | bytes] = {
            zmq.LINGER: LINGER_MS,
            zmq.MAXMSGSIZE: max_bytes,
            zmq.IPV6: where.place.startswith("["),
            zmq.TCP_KEEPALIVE: 1,  # finds a peer that lost power
            zmq.TCP_KEEPALIVE_IDLE: 10,
            zmq.TCP_KEEPALIVE_INTVL: 5,
        }
        for option, value in {**usual, **options}.items():
            socket.set(option, value)
        return socket

    def _admit_only_allowed(self, socket: zmq.Socket, folder: Path) -> None:
        from zmq.auth.thread import ThreadAuthenticator  # brings in asyncio

        socket.curve_publickey, socket.curve_secretkey = self._own_keys()
        socket.curve_server = True
        if self._guard:
            return
        if not (clients := {_read_keys(file)[0] for file in folder.glob("*.key")}):
            raise InputError(f"network.allowed_keys: {folder} holds no .key file, so no client could connect")
        self._guard = ThreadAuthenticator(self._context)
        self._guard.start()
        self._guard.configure_curve_callback(credentials_provider=_AllowList({*clients, self._own_keys()[0]}))

    def _own_keys(self) -> tuple[bytes, bytes]:
        if not self._network.secret_key:
            raise InputError("network.secret_key is not set; `clickwatch keys` makes one")
        public, secret = _read_keys(self._network.secret_key)
        if not secret:
            raise InputError(f"{self._network.secret_key} holds no secret key; use the .key_secret file")
        return public, secret


def _read_keys(file: Path) -> tuple[bytes, bytes | None]:
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(file)
    except OSError as error:
        raise InputError(f"cannot read the key {file}: {error.strerror or 'no such file'}") from None
    except ValueError:
        public, secret = b"", None
    if not all(len(key) == 40 and set(key) <= set(Z85CHARS) for key in (public, secret or public)):
        raise InputError(f"{file} is not a key file; `clickwatch keys` makes them")
    return public, secret


def _taken(path: str) -> bool:
    """By anything but the socket of a process that has died."""
    with system.socket(system.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0 if Path(path).is_socket() else Path(path).exists()
