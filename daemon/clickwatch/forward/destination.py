"""What every destination has in common: how it is opened, and how it fails."""

import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from clickwatch.values.errors import InputError

TIMEOUT_S = 30  # of silence; a satellite link's round trip is a few seconds


class Payload(NamedTuple):
    topic: str
    store_id: str
    body: bytes  # an event, as JSON


class Unreachable(Exception):
    """Nothing can be delivered for now, whatever it holds."""

    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s  # that the other side asked for


class Refused(Exception):
    """The other side said no. If not `certain` that the content is the reason, the server itself may be at fault."""

    def __init__(self, cause: str, certain: bool = True) -> None:
        super().__init__(cause)
        self.certain = certain


class Destination:
    name: str  # for the log, so it holds nothing secret
    most_messages = 1

    def send(self, messages: Sequence[Payload]) -> None:
        """Returns once all are acknowledged, or raises Unreachable or Refused. They are all of one store."""
        raise NotImplementedError

    def idle(self) -> None:
        """Called about once a second."""

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class Credentials:
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    certificate: Path | None = None

    def tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.certificate:
                context.load_cert_chain(self.certificate, password="")  # a locked key must fail, and not prompt
        except OSError as error:
            files = " or ".join(str(file) for file in (self.ca_file, self.certificate) if file)
            raise InputError(f"cannot use {files} as a PEM certificate: {error.strerror}") from None
        return context
