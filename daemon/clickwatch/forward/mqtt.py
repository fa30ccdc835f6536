"""To `mqtts://` or `mqtt://`, each event is published as JSON at QoS 1, with the user property `store_id`.

With `mqtts://example.org/buoys/7`, its topic is such as `buoys/7/alarm` or `buoys/7/type/T2`. The broker must speak
MQTT 5, because earlier versions acknowledge even a message that has been thrown away.
"""

import ssl
import time
from collections.abc import Callable, Sequence
from typing import Any

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from clickwatch.forward.destination import TIMEOUT_S, Credentials, Destination, Payload, Refused, Unreachable
from clickwatch.values.errors import InputError

KEEP_ALIVE_S, HANG_UP_S = 300, 120  # an idle connection is closed before it has to be kept alive, which costs bytes
HEADER_BYTES = 64  # of a PUBLISH packet, beside its topic, store id and payload
ABOUT_THE_MESSAGE = ("Not authorized", "Topic name invalid", "Packet too large", "Payload format invalid")
PERHAPS_THE_MESSAGE = ("Unspecified error", "Implementation specific error")


class Broker(Destination):
    """Each event is acknowledged before the next is sent, so that one which is refused is not overtaken."""

    most_messages = 1

    def __init__(self, host: str, port: int, prefix: str, credentials: Credentials, tls: ssl.SSLContext | None) -> None:
        if set(prefix) & set("+#\0"):
            raise InputError("an MQTT topic cannot hold + or #")
        self.name = f"mqtt{'s' if tls else ''}://{host}:{port}"
        self._address, self._prefix = (host, port), prefix or "clickwatch"
        self._credentials, self._tls = credentials, tls
        self._client: Client | None = None
        self._answer: tuple[ReasonCode, Properties | None] | None = None
        self._used_at = 0.0
        self._most_bytes = float("inf")

    def send(self, messages: Sequence[Payload]) -> None:
        client = None
        try:
            client = self._client or self._connect()
            for message in messages:
                self._publish(client, message)
        except OSError as error:
            self.close()  # A client that was kept would resend by itself, and out of turn.
            # Some brokers refuse a message by hanging up, or with a reason that the standard does not allow there.
            if client and isinstance(error, ConnectionError):
                raise Refused(str(error), certain=False) from None
            raise Unreachable(str(error)) from None
        finally:
            self._used_at = time.monotonic()

    def idle(self) -> None:
        if self._client and (time.monotonic() > self._used_at + HANG_UP_S or self._client.loop(0)):
            self.close()

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
        self._client = None

    def _connect(self) -> Client:
        client = self._client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False)
        client.on_connect = client.on_publish = self._note_answer
        client.connect_timeout = TIMEOUT_S
        secret = self._credentials.password or self._credentials.token
        if self._credentials.user or secret:
            client.username_pw_set(self._credentials.user or "clickwatch", secret)
        if self._tls:
            client.tls_set_context(self._tls)
        reason, properties = self._ask(client, lambda: client.connect(*self._address, KEEP_ALIVE_S))
        if reason.is_failure:
            raise ConnectionRefusedError(f"the broker says: {reason}")
        self._most_bytes = getattr(properties, "MaximumPacketSize", float("inf"))
        return client

    def _publish(self, client: Client, message: Payload) -> None:
        topic = f"{self._prefix}/{message.topic.rstrip('.').replace('.', '/')}"
        if len(message.body) + len(topic.encode()) + len(message.store_id) + HEADER_BYTES > self._most_bytes:
            raise Refused(f"the broker takes at most {self._most_bytes} bytes")  # and would only hang up
        properties = Properties(PacketTypes.PUBLISH)
        properties.UserProperty = ("store_id", message.store_id)
        reason, _ = self._ask(client, lambda: client.publish(topic, message.body, qos=1, properties=properties))
        if str(reason) in ABOUT_THE_MESSAGE + PERHAPS_THE_MESSAGE:
            raise Refused(f"the broker says: {reason}", certain=str(reason) in ABOUT_THE_MESSAGE)
        if reason.is_failure:
            raise Unreachable(f"the broker says: {reason}")

    def _ask(self, client: Client, request: Callable[[], object]) -> tuple[ReasonCode, Properties | None]:
        self._answer = None
        request()
        deadline = time.monotonic() + TIMEOUT_S
        while not self._answer:
            failed = client.loop(1)
            if not self._answer and (failed or time.monotonic() > deadline):
                raise ConnectionError("the connection was lost") if failed else TimeoutError("timed out")
        return self._answer

    def _note_answer(
        self, _client: Client, _data: Any, _detail: Any, reason: ReasonCode, properties: Properties | None
    ) -> None:
        self._answer = reason, properties
