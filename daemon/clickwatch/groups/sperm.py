"""Signs of sperm whales other than a slow rhythm, which codas, creaks and crowds lack: pulses, ringing and company."""

import numpy as np

from clickwatch.groups.cues import alike
from clickwatch.groups.machines import LEAST_CLICKS
from clickwatch.groups.odds import ENOUGH, excess, excess_share
from clickwatch.groups.pulses import BY_CHANCE, SERIES, same_spacing
from clickwatch.groups.statistics import gaps

STRAY_PULSES = 0.05  # clicks in a window of noise that are expected to have a given spacing
# Noise can give each of these signs, so each gives no more evidence than this: two pulses, as any steady echo makes;
# and ringing, or lookalikes all around.
MOST_PAIRS, MOST_HINT = 5, 4
NOISE_CHANCE, NOISE_RINGS = 0.6, 0.1  # the mean chance of snaps that pass for sperm whales, and the share that ring
# A crowd has this many clicks, of which this share ring, with this mean chance and no longer silence.
CROWD_CLICKS, CROWD_RINGS, CROWD_CHANCE, CROWD_GAP_US = 12, 0.4, 0.8, 2_000_000


def paired(cues: np.ndarray) -> float:
    """The evidence of a second pulse that keeps its spacing."""
    return min(_one_head(cues.compress(cues["pulses"] > 1)), MOST_PAIRS)


def in_company(look: float, own: np.ndarray, with_others: np.ndarray) -> float:
    """Correct the evidence of a run's look. Lookalikes count against it, but they may be echoes and companions."""
    company = excess_share(float(with_others["chance"].sum()), len(with_others), NOISE_CHANCE)
    ringing = excess_share(int(own["rings"].sum()), len(own), NOISE_RINGS)
    return max(look, min(company, MOST_HINT)) + min(ringing, MOST_HINT)


def pulsed(cues: np.ndarray) -> np.ndarray | None:
    """The clicks whose series of pulses suffice to show a whale, if there are enough."""
    series = cues.compress(cues["pulses"] == SERIES)
    return same_spacing(series) if _one_head(series) >= ENOUGH else None


def is_crowd(cues: np.ndarray, window: np.ndarray) -> bool:
    """Whether these are from far whales, too many for a rhythm. A chain rings too, but it rests between waves."""
    if len(cues) < CROWD_CLICKS or np.count_nonzero(cues["rings"]) < CROWD_RINGS * len(cues):
        return False
    gaps_us, chances = gaps(cues["time_us"]), alike(cues, window)[1]["chance"]
    unbroken = gaps_us.sum() > 2 * CROWD_GAP_US and gaps_us.max() < CROWD_GAP_US
    return bool(unbroken and chances.sum() > CROWD_CHANCE * len(chances))


def _one_head(cues: np.ndarray) -> float:
    """The evidence that so many of these do not share a spacing by chance."""
    if len(cues) < LEAST_CLICKS or (count := len(same_spacing(cues))) < LEAST_CLICKS:
        return 0.0
    return excess(count, STRAY_PULSES + BY_CHANCE * (len(cues) - count))
