"""From the text of `--to` to a destination. No message repeats that text, as it may hold a secret."""

import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

from clickwatch.forward.destination import Credentials, Destination
from clickwatch.forward.modem import Command, Spool
from clickwatch.publish.sockets import is_loopback
from clickwatch.values.errors import InputError

PORTS = {"http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}


def open_destination(url: str, credentials: Credentials, digests: bool, insecure: bool) -> Destination:
    scheme, _, rest = url.strip().partition(":")
    if scheme.lower() in PORTS:
        return _server(url.strip(), credentials, insecure)
    if scheme not in ("file", "exec") or not rest:
        raise InputError("--to must begin with https://, http://, mqtts://, mqtt://, file: or exec:")
    if not digests:
        raise InputError(f"{scheme}: takes only digests; add --digest")
    if scheme == "file":
        return Spool(Path(unquote(rest.removeprefix("//"))).expanduser())
    try:
        return Command(shlex.split(rest))
    except ValueError as error:
        raise InputError(f"cannot read the command after exec: ({error})") from None


def _server(url: str, credentials: Credentials, insecure: bool) -> Destination:
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port or PORTS[parts.scheme]
    except ValueError:
        host = ""
    if "@" in url.partition("//")[2].partition("/")[0]:
        raise InputError("others can read a command line: set CLICKWATCH_FORWARD_USER and CLICKWATCH_FORWARD_PASSWORD")
    if not host or " " in host:
        raise InputError("--to has no valid host and port; write it like https://example.org/events")
    tls = credentials.tls() if parts.scheme in ("https", "mqtts") else None
    if not tls and (credentials.ca_file or credentials.certificate):
        raise InputError(f"certificates need {parts.scheme}s://")
    if not (tls or insecure or is_loopback(host)) and (credentials.password or credentials.token):
        raise InputError(f"credentials would travel in the clear: use {parts.scheme}s://, or set network.insecure=true")
    if parts.scheme.startswith("http"):
        from clickwatch.forward.http import HttpServer

        return HttpServer(url, f"{parts.scheme}://{host}:{port}", credentials, tls)
    from clickwatch.forward.mqtt import Broker

    return Broker(host, port, unquote(url.partition(parts.netloc)[2]).strip("/"), credentials, tls)
