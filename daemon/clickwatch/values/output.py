"""What the pipeline gives to the store."""

from dataclasses import dataclass, field
from typing import NamedTuple

from clickwatch.values.clicks import Heard
from clickwatch.values.events import Event
from clickwatch.values.events.sounds import EncounterEvent
from clickwatch.values.nodes import Node
from clickwatch.values.trains import MEMORY_US


@dataclass(frozen=True)
class Checkpoint:
    """With the Heard since `needs_from_us`, all that it takes to carry on after a crash. Plain values only."""

    heard_until_us: int = 0
    closed_until_us: int = 0  # audio before this is in a closed bin
    stopped: bool = True  # trains were flushed at heard_until_us
    gap: Event | None = None  # the open one
    encounters: list[EncounterEvent] = field(default_factory=list)  # the open ones
    tracks: list = field(default_factory=list)  # the open bearing tracks
    train_ids: list = field(default_factory=list)  # the end and id of each recent train
    usual_levels: list = field(default_factory=list)  # how loud the site has been, in each band
    detected_until_us: int = 0  # detections before this are final

    @property
    def needs_from_us(self) -> int:
        return self.closed_until_us - MEMORY_US


class ClickFile(NamedTuple):
    """Clicks that a worker has written into the store's folder."""

    first_us: int
    last_us: int
    click_count: int
    name: str


@dataclass
class Output:
    """Must be stored whole or not at all."""

    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    events: list[Event] = field(default_factory=list)
    heard: list[Heard] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    memory: bytes | None = None  # discovery's, when it has changed
    click_count: int = 0  # heard; a worker leaves some out of `heard`
    click_files: list[ClickFile] = field(default_factory=list)

    def add(self, later: "Output") -> None:
        """All but its checkpoint."""
        self.events += later.events
        self.heard += later.heard
        self.nodes += later.nodes
        self.click_count += later.click_count
        self.click_files += later.click_files
        self.memory = later.memory or self.memory
