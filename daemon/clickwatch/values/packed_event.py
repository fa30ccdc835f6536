"""An event whose fields are in msgpack already, for a topic with too many values to pack one by one."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgpack

from clickwatch.values.events import TOPICS


class PackedEvent(Mapping[str, Any]):
    """It reads as any other event, but slowly: storing and publishing it need only its attributes."""

    __slots__ = ("fields", "time_us", "topic")

    def __init__(self, topic: str, time_us: int, fields: bytes) -> None:
        """`fields` has a key and a value for each of the topic's own fields, and no header."""
        self.topic, self.time_us, self.fields = topic, time_us, fields

    def __reduce__(self) -> tuple:
        return PackedEvent, (self.topic, self.time_us, self.fields)

    def __getitem__(self, key: str) -> Any:
        if key == "topic":
            return self.topic
        return msgpack.unpackb(msgpack.Packer().pack_map_header(len(self) - 1) + self.fields)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(("topic", *TOPICS[self.topic].fields))

    def __len__(self) -> int:
        return 1 + len(TOPICS[self.topic].fields)
