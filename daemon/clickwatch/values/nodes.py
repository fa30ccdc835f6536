"""What typing a bin gives to the stages after it."""

from dataclasses import dataclass, field

import numpy as np

from clickwatch.values.events import Event


@dataclass(frozen=True)
class Node:
    """A summary node: one cluster of clicks in one bin. It holds all that a library needs to name it."""

    start_us: int  # of its bin
    click_count: int
    low_hz: float
    high_hz: float
    spectrum_db: np.ndarray  # float32 mean, peak at 0 dB; column k is k * HZ_PER_BIN
    modal_ici_s: float | None
    label: str
    certainty: float | None
    traits: dict[str, float] = field(default_factory=dict)  # further measures, such as coherence and sweep
    click_times_us: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # its members
    group: str | None = None  # of toothed whales; None for noise, and in format 1


@dataclass
class Typed:
    events: list[Event] = field(default_factory=list)  # `type.<label>.` and `discovery`
    nodes: list[Node] = field(default_factory=list)  # only when the bin closes
    memory: bytes | None = None  # what discovery must find again after a restart, when it has changed
