"""Evidence from counts. Evidence is the natural logarithm of a likelihood ratio."""

from math import log

ENOUGH = 12.5  # odds of about 270,000 to one, since every second of a deployment is tested
CLEAR = ENOUGH / 2  # about 500 to one, which shows no group but suffices to tell whose a run is


def excess(count: float, expected: float) -> float:
    """The evidence, by Poisson's law, that so many are not the few that chance gives."""
    return count * log(count / expected) - count + expected if count > expected else 0.0


def excess_share(count: float, among: int, share: float) -> float:
    """The evidence, by the binomial law, that so many are more than the usual share."""
    if count <= share * among:
        return 0.0
    rest = among - count
    return count * log(count / (share * among)) + (rest * log(rest / ((1 - share) * among)) if rest > 0 else 0)
