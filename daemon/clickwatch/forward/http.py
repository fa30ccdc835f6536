"""To `https://` or `http://`, events are POSTed as a JSON array.

The `Clickwatch-Store` header gives the store's id. Any 2xx reply acknowledges the events, and redirects are not
followed. To tell a refused event from a failing server, the last event delivered or an empty array is posted again. If
the server calls every request malformed, one event is given up each hour.
"""

import ssl
from collections.abc import Sequence
from contextlib import suppress

import urllib3
from urllib3.exceptions import HTTPError, ProtocolError, ReadTimeoutError

from clickwatch.forward.destination import TIMEOUT_S, Credentials, Destination, Payload, Refused, Unreachable

ABOUT_THE_CONTENT = (400, 409, 413, 415, 422)
PERHAPS_THE_CONTENT = (403, 404, 406, 410, 451, 500)  # a filter, or a handler that fails on one event
READ_BYTES = 4096  # of a reply; a short one is read to its end so that the connection can be used again


class HttpServer(Destination):
    most_messages = 500

    def __init__(self, url: str, name: str, credentials: Credentials, tls: ssl.SSLContext | None) -> None:
        self._url, self.name = url, name
        self._headers = {"Content-Type": "application/json", "User-Agent": "clickwatch"}
        if credentials.token:
            self._headers["Authorization"] = f"Bearer {credentials.token}"
        elif credentials.user:
            pair = f"{credentials.user}:{credentials.password or ''}"
            self._headers |= urllib3.make_headers(basic_auth=pair, basic_auth_encoding="utf-8")
        # With no retries, redirects are not followed: one could turn the POST into a GET that is answered with 200.
        self._pool = urllib3.PoolManager(ssl_context=tls, timeout=TIMEOUT_S, retries=False)

    def send(self, messages: Sequence[Payload]) -> None:
        body = b"[" + b",".join(message.body for message in messages) + b"]"
        headers = self._headers | ({"Clickwatch-Store": messages[0].store_id} if messages else {})
        try:
            reply = self._pool.request("POST", self._url, body=body, headers=headers, preload_content=False)
        except (ProtocolError, ReadTimeoutError) as error:  # A handler may crash or hang on one event.
            raise Refused(_cause(error), certain=False) from None
        except HTTPError as error:
            raise Unreachable(_cause(error)) from None
        with suppress(HTTPError), reply:
            reply.read(READ_BYTES, decode_content=False)
        if reply.status in ABOUT_THE_CONTENT + PERHAPS_THE_CONTENT:
            raise Refused(f"HTTP {reply.status}", certain=reply.status in ABOUT_THE_CONTENT)
        if not 200 <= reply.status < 300:
            raise Unreachable(f"HTTP {reply.status}", _asked_wait_s(reply))

    def close(self) -> None:
        self._pool.clear()


def _cause(error: HTTPError) -> str:
    """The system's words; the library's own may quote the address, with any secret in it."""
    causes = (error.__cause__, error.__context__, *error.args)
    return next((str(cause) for cause in causes if isinstance(cause, OSError)), type(error).__name__)


def _asked_wait_s(reply: urllib3.BaseHTTPResponse) -> float:
    try:
        return urllib3.Retry().get_retry_after(reply) or 0
    except (HTTPError, ValueError):
        return 0
