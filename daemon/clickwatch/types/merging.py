"""Which trains and patches of one bin are of one type."""

import numpy as np

from clickwatch.types.metric import retunings
from clickwatch.values.jit import summing_helper, summing_kernel

# Two types are parted when their spectra are further apart than the errors of both means explain. What scatters a
# train's clicks also bends their mean, so its error follows from them. These were set on simulated schools at sea.
ERROR_PER_SCATTER = 1.75
ONE_HEADING = 25  # clicks; so few may all be heard from one angle, with the same notches, and count as wholly scattered
FAINT_DB, CLEAR_DB = 24, 46  # signal to noise. A faint animal often faces away, and some of its clicks are missed.
FAINT_ERROR, FAINT_PACE = 1.4, 0.2  # its error, and the weight of its slower interval, against 1 for a clear train
ODD_TRAINS = 0.07  # errors grow by this share of the logarithm of the number of trains, as some of many are always odd
LEAST_APART, PER_SPREAD = 0.06, 0.7  # added for how individuals differ, and for a type's trains' distance from its mean
OTHER_PACE, MOST_PACE_WEIGHT = 0.4, 2.0  # a difference in the interval's coordinate that adds 1, and the most added


def types_of(points: np.ndarray, snrs_db: np.ndarray, scatters: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Merge parts, the least different first, until there is evidence that all those left are different types.

    For each part, returns the number of the first of its type.
    """
    errors = ERROR_PER_SCATTER * (scatters + ONE_HEADING / sizes) * (1 + ODD_TRAINS * np.log(len(points) - 1))
    errors *= np.interp(snrs_db, (FAINT_DB, CLEAR_DB), (FAINT_ERROR, 1))
    plain, higher, _ = retunings(points)
    clarity = np.interp(snrs_db, (FAINT_DB, CLEAR_DB), (FAINT_PACE, 1))
    means, types = np.column_stack([plain[:, :-1], higher[:, :-1], points[:, -1], clarity]), np.arange(len(points))
    _merge(means, errors, types, np.empty((len(points), len(points))))
    return types


@summing_kernel
def _merge(means: np.ndarray, errors: np.ndarray, types: np.ndarray, evidence: np.ndarray) -> None:
    """A row of `means` holds a spectrum, the same a step higher, the interval's coordinate and its weight."""
    kept = gone = -1  # none yet, so all pairs are weighed
    while True:
        changed, least = kept, 1.0
        for one in range(len(types)):
            for other in range(one + 1, len(types) if types[one] == one else 0):
                if types[other] == other:
                    if changed in (-1, one, other):
                        evidence[one, other] = _evidence(means[one], means[other], errors[one] + errors[other])
                    if evidence[one, other] < least:
                        kept, gone, least = one, other, evidence[one, other]
        if least == 1:
            return
        share = errors[kept] / (errors[kept] + errors[gone])  # each counts by the inverse of its error
        errors[kept] *= 1 - share
        for column in range(means.shape[1]):
            means[kept, column] += share * (means[gone, column] - means[kept, column])
        for part in range(len(types)):
            types[part] = kept if types[part] == gone else types[part]


@summing_helper
def _evidence(one: np.ndarray, other: np.ndarray, error: float) -> float:
    """That two means are of two types, if it reaches 1. Either may be retuned, as in `retuned_distances`."""
    width = len(one) // 2 - 1
    plain = one_higher = other_higher = one_length = other_length = 0.0
    for column in range(width):
        plain += (one[column] - other[column]) ** 2
        one_higher += (one[width + column] - other[column]) ** 2
        other_higher += (one[column] - other[width + column]) ** 2
        one_length, other_length = one_length + one[column] ** 2, other_length + other[column] ** 2
    weight = min(((one[-2] - other[-2]) / OTHER_PACE) ** 2, MOST_PACE_WEIGHT)
    weight *= one[-1] if one[-2] > other[-2] else other[-1]
    spread = 1 - min(one_length, other_length)  # each part's spectrum has unit length
    return min(plain, one_higher, other_higher) * (1 + weight) / (LEAST_APART + error + PER_SPREAD * spread)
