"""Summary nodes: what is kept of each cluster of clicks."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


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
    noise_reason: str | None = None  # why the clicks are no animal's, whatever a library says
    type_id: str | None = None  # of the type that gave it its label; None in format 1


def without_clicks(node: Node, **changes: Any) -> Node:
    """For keeping or sending many nodes, whose click times are most of their size."""
    return replace(node, click_times_us=np.empty(0, np.int64), **changes)
