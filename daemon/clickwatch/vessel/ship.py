"""The ship's own noise. Bow-riding dolphins hold its bearing too, so the bearing alone never decides."""

import numpy as np

from clickwatch.values.clicks import Clicks

RAGGED = 0.15


def sounds_like_machinery(clicks: Clicks) -> bool:
    intervals = np.diff(clicks.time_us)
    return bool(np.median(np.abs(np.diff(np.log(np.maximum(intervals, 1))))) > RAGGED)
