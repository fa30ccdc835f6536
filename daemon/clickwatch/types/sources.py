"""What a summary node's own measures say about its source, before any library is asked."""

from collections.abc import Sequence
from enum import IntEnum
from statistics import mode

from clickwatch.types.band import Band
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.nodes import Node

COHERENT = 0.42  # recorded dolphins reach 0.5, and recorded snaps and knocks 0.3
UNRELATED = 0.2  # a propeller keeps a rhythm, but its bubbles stay under this
MOSTLY_IN_TRAINS = 0.35
STEADY_BEAT = 0.5
LOW_PEAK_HZ = 20_000
SLOW_S = 0.4  # slower than a dolphin or a propeller's blades


class Family(IntEnum):
    """Nodes of different families never match, however alike their spectra."""

    DOLPHIN = 0
    SPERM_WHALE = 1
    BEAKED_WHALE = 2


def peak_hz(node: Node) -> float:
    columns = Band(node.low_hz, node.high_hz).columns
    return float((columns.start + node.spectrum_db[columns].argmax()) * HZ_PER_BIN)


def family(node: Node) -> Family:
    if node.traits.get("duration_us", 0) >= 100 and node.traits.get("sweep_khz_per_ms", 0) >= 30:
        return Family.BEAKED_WHALE
    if (node.modal_ici_s or 0) >= SLOW_S and peak_hz(node) <= LOW_PEAK_HZ:
        return Family.SPERM_WHALE
    return Family.DOLPHIN


def false_source(node: Node) -> str | None:
    """Why the clicks are not an animal's, if they are not. The published method measures none of this."""
    traits = node.traits
    if "coherence" not in traits:
        return None
    if traits["machine"] > 0.5:
        return "a machine's regular pulses"
    if traits["duration_us"] >= 300 and traits["bandwidth_hz"] <= 6_000:
        return "narrow-band pings"
    if traits["coherence"] < COHERENT and traits["in_trains"] < MOSTLY_IN_TRAINS and traits["beat"] < STEADY_BEAT:
        return "no common spectrum and no rhythm"
    return "no common spectrum, as in cavitation" if cavitating(node, traits["coherence"]) else None


def cavitating(node: Node, coherence: float) -> bool:
    """A dolphin with a plain spectrum has little coherence too, but its peak is higher."""
    return coherence < UNRELATED and (node.modal_ici_s or 0) < SLOW_S and peak_hz(node) <= LOW_PEAK_HZ


def likely_species(nodes: Sequence[Node]) -> str | None:
    names = {Family.SPERM_WHALE: "perhaps sperm whale", Family.BEAKED_WHALE: "perhaps beaked whale"}
    return names.get(mode(map(family, nodes)))
