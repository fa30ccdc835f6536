"""Serving the dashboard from a background thread."""

import asyncio
import socket
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aiohttp import web

from clickwatch.publish.sockets import LOOPBACK, is_loopback
from clickwatch.settings.network import NetworkSettings
from clickwatch.values.errors import InputError
from clickwatch.web.routes import application
from clickwatch.web.stations import Stations
from clickwatch.web.tokens import checked_token, kept_token, new_token

LAST_REQUESTS_S = 0.2


@contextmanager
def serving(
    endpoints: Sequence[str] = (),
    stores: Sequence[str | Path] = (),
    *,
    host: str = LOOPBACK,
    port: int = 0,
    token: str | None = None,
    token_file: Path | None = None,
    network: NetworkSettings | None = None,
) -> Iterator[str]:
    """Gives the address to open, with its token. Port 0 is any free one.

    On loopback, unless a token is given, anyone may read, and the token for writing is kept in `token_file`.
    """
    private = token is not None or not is_loopback(host)
    if token is not None:
        token = checked_token(token)
    else:
        token = kept_token(token_file) if token_file and not private else new_token()
    with Stations(endpoints, stores, network) as stations, _listen(host, port) as listener:
        runner = web.AppRunner(application(stations, token, private), access_log=None, shutdown_timeout=LAST_REQUESTS_S)
        with _background_loop() as run:
            run(runner.setup())
            try:
                run(web.SockSite(runner, listener).start())
                yield _address(host, listener.getsockname()[1], token)
            finally:
                run(runner.cleanup())


@contextmanager
def _background_loop() -> Iterator[Callable[[Coroutine], object]]:
    """Gives a function that runs a coroutine there and waits for it. The caller's thread may have a loop of its own."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="dashboard", daemon=True)
    thread.start()
    try:
        yield lambda job: asyncio.run_coroutine_threadsafe(job, loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot serve on {host} port {port}: {reason}; choose another --host or --port") from None


def _address(host: str, port: int, token: str) -> str:
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}/?token={token}"
