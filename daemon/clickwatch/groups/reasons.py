"""Why clicks are noise, in the words that events give."""

from collections import Counter

import numpy as np

from clickwatch.values.clicks import GROUPS, NUISANCES

CLOCK = "a machine's regular pulses"
SPIKES = "the same spike again and again, as from a recorder"
KNOWN = "the ship's own noise, or a type marked as noise"
NO_SIGN = "too few clicks, or too little rhythm, to show an animal"
BY_LOOK = {
    "snaps": "broadband impulses, as from shrimp, bubbles, sand or a recorder",
    "pings": "narrow-band pings",
    "ringing": "ringing, as of chain or raindrops",
    "knocks": "low knocks, as from fish or piling",
}


def reasons(table: np.ndarray, present: set[str]) -> Counter[str]:
    """How many of these clicks, bar those of the groups that are present, are noise for each reason."""
    looks = np.bincount(table["nuisance"][table["group"] == 0], minlength=1 + len(NUISANCES))[1:]
    groups = np.bincount(table["group"], minlength=1 + len(GROUPS))[1:]
    unshown = sum(int(count) for group, count in zip(GROUPS, groups, strict=True) if group not in present)
    return Counter({NO_SIGN: unshown} | {BY_LOOK[name]: int(n) for name, n in zip(NUISANCES, looks, strict=True)})
