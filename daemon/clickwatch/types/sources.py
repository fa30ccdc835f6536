"""What a summary node says about its source, before any library is asked."""

from collections.abc import Sequence
from statistics import mode

from clickwatch.types.band import Band
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.nodes import Node

# Nodes of format 1 have no group and no reason, and are judged by their traits as they were then.
COHERENT, UNRELATED = 0.42, 0.2  # correlation of the clicks with their mean shape
MOSTLY_IN_TRAINS, STEADY_BEAT = 0.35, 0.5  # shares of the clicks
LOW_PEAK_HZ, HIGH_PEAK_HZ = 20_000, 100_000
SLOW_S = 0.4  # slower than a dolphin or a propeller's blades
LIKELY_SPECIES = {"sperm": "perhaps sperm whale", "beaked": "perhaps beaked whale"}


def peak_hz(node: Node) -> float:
    columns = Band(node.low_hz, node.high_hz).columns
    return float((columns.start + node.spectrum_db[columns].argmax()) * HZ_PER_BIN)


def group_of(node: Node) -> str:
    """The group of toothed whales that made the clicks, if any did."""
    if node.group:
        return node.group
    if node.high_hz > HIGH_PEAK_HZ and peak_hz(node) >= HIGH_PEAK_HZ:
        return "nbhf"
    if node.traits.get("duration_us", 0) >= 100 and node.traits.get("sweep_khz_per_ms", 0) >= 30:
        return "beaked"
    return "sperm" if (node.modal_ici_s or 0) >= SLOW_S and peak_hz(node) <= LOW_PEAK_HZ else "dolphin"


def false_source(node: Node) -> str | None:
    """Why the clicks are not an animal's, if they are not. The published method measures none of this."""
    traits = node.traits
    if "coherence" not in traits:
        return node.noise_reason
    if traits["machine"] > 0.5:
        return "a machine's regular pulses"
    if traits["duration_us"] >= 300 and traits["bandwidth_hz"] <= 6_000:
        return "narrow-band pings"
    if traits["coherence"] < COHERENT and traits["in_trains"] < MOSTLY_IN_TRAINS and traits["beat"] < STEADY_BEAT:
        return "no common spectrum and no rhythm"
    cavitating = traits["coherence"] < UNRELATED and (node.modal_ici_s or 0) < SLOW_S and peak_hz(node) <= LOW_PEAK_HZ
    return "no common spectrum, as in cavitation" if cavitating else None


def likely_species(nodes: Sequence[Node]) -> str | None:
    return LIKELY_SPECIES.get(mode(map(group_of, nodes)))
