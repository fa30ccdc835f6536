"""What the measuring half gives out: small values that can be pickled, and hold no single click's spectrum."""

from typing import NamedTuple

import numpy as np

from clickwatch.types.summary import Cluster
from clickwatch.values.events.sounds import AnimalsEvent, BinEvent, DetectionEvent
from clickwatch.values.nodes import Node
from clickwatch.values.packed_event import PackedEvent


class Count(NamedTuple):
    event: AnimalsEvent


class Detection(NamedTuple):
    event: DetectionEvent


class TrainSummary(NamedTuple):
    id: int  # its first click that this run heard, so the one value here that depends on where the run began
    times_us: np.ndarray
    echo_times_us: np.ndarray
    ici_s: float
    level_db: float
    buzzes: list[list[int]]
    group: str | None  # None for noise
    noise: str | None  # why it is noise, if it is
    sketch: Node | None  # what a library needs to name it, unless it is too short
    bearings: list[tuple[int, float]]  # time and degrees, every few seconds; empty without a steady bearing


class BinSummary(NamedTuple):
    event: BinEvent  # with no place or audible time yet
    middle_us: int  # of the time heard
    frames: np.ndarray  # FRAME, with those that are alike joined


class Clusters(NamedTuple):
    start_us: int  # of the bin
    clusters: list[Cluster]
    final: bool


class Tick(NamedTuple):
    time_us: int  # each whole second while listening, and any time during a gap
    listening: bool


class AudioStopped(NamedTuple):
    time_us: int  # 0 if nothing was ever heard
    cause: str


class AudioResumed(NamedTuple):
    time_us: int


class Progress(NamedTuple):
    """The measuring half's part of a `Checkpoint`."""

    heard_until_us: int = 0
    closed_until_us: int = 0
    stopped: bool = True
    detected_until_us: int = 0


# A `clicks` event is complete, and goes straight to the store.
Measurement = (
    PackedEvent | Count | Detection | TrainSummary | BinSummary | Clusters | Tick | AudioStopped | AudioResumed
)
