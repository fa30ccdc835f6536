"""A recorder's duty cycle, recognised by its regularity, so that its planned pauses are not called time lost."""

from collections.abc import Sequence

import numpy as np

from clickwatch.values.time import SECOND_US

DUTY_CYCLE = "duty cycle"
PLANNED_CAUSES = ("no audio", "skipped")  # a fault that recurs, such as a restart, is no plan
JITTER_US, JITTER_SHARE = 3 * SECOND_US, 0.2  # recorders take a second or two to wake; a short pause may vary less


def lost_us(heard: Sequence[tuple[int, int]]) -> np.ndarray:
    """For each pause between two stretches of listening, the time in it that was meant to be recorded.

    A schedule shows itself in two pauses of one length, around or beside two recordings of one length.
    """
    starts, ends = np.array(heard, np.int64).reshape(-1, 2).T
    on, off = ends - starts, starts[1:] - ends[:-1]
    same_on = _alike(on[:-1], on[1:])
    regular = np.flatnonzero(_alike(off[:-1], off[1:]) & (same_on[:-1] | same_on[1:]))
    if not len(regular):
        return off
    nearest = regular[((regular[:-1] + regular[1:] + 1) / 2).searchsorted(np.arange(len(off)))]
    planned_on, planned_off = on[nearest + 1], off[nearest]
    in_schedule = _alike(on[:-1], planned_on) | _alike(on[1:], planned_on)
    missed = np.rint(np.maximum(off - planned_off, 0) * (planned_on / (planned_on + planned_off))).astype(np.int64)
    return np.where(in_schedule & _alike(off, planned_off), 0, np.where(in_schedule & (off > planned_off), missed, off))


def _alike(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.abs(one - other) <= np.minimum(JITTER_US, JITTER_SHARE * np.maximum(one, other))
