"""A Kalman filter for a bearing that sweeps as the ship goes by.

On a straight pass the bearing's cotangent changes at a steady rate, which carries a track through the fast swing abeam.
"""

from collections.abc import Sequence
from math import atan2, degrees, inf, log, radians, sin, tan
from typing import NamedTuple

from clickwatch.values.time import SECOND_US
from clickwatch.vessel.earth import wrapped
from clickwatch.vessel.ship_path import Pose

BEARING_SD_DEG = 1.0  # of one point, abeam: a towed array snakes, and a group has width
BEARING_NOISE = 0.04  # deg² a second, added to the bearing's variance
RATE_NOISE, RATE_NOISE_SHARE = 2e-5, 2e-3  # (deg/s)² a second added to the rate's, and the share of its square
RATE_NOISE_GROWTH = 0.5  # and the share of the square of the change foreseen, for a close pass
USUAL_RATE, USUAL_RATE_SD = 0.1, 0.15  # deg/s abeam, before anything is known
STEADY_DEG = 1.0  # a smaller change of heading between points is the GPS's noise


class Bearing(NamedTuple):
    time_us: int
    bearing_deg: float
    array: Pose | None


class BearingFilter(NamedTuple):
    time_us: int
    heading_deg: float | None
    bearing: float
    rate: float
    bearing_variance: float
    covariance: float
    rate_variance: float

    @classmethod
    def starting(cls, points: Sequence[Bearing]) -> "BearingFilter":
        """A prior for a new track: wide in bearing, and wide enough in rate for what these points show."""
        (first_us, first, _), (last_us, last, _) = points[0], points[-1]
        shown = max(abs(last - first) - BEARING_SD_DEG, 0) * SECOND_US / max(last_us - first_us, SECOND_US)
        abeam = _sine(first)
        return cls(first_us, None, first, USUAL_RATE * abeam**2, 60.0**2, 0, (USUAL_RATE_SD * abeam + shown) ** 2)

    def through(self, points: Sequence[Bearing], to_beat: float = -inf) -> tuple["BearingFilter", float]:
        """The filter after those points, and their log-likelihood. That only falls, so it stops under `to_beat`."""
        state, likelihood = self, 0.0
        for time_us, bearing, array in points:
            state, step = state._predicted(time_us, array.course_deg if array else None)._updated(bearing)
            likelihood += step
            if likelihood < to_beat:
                break
        return state, likelihood

    def _predicted(self, time_us: int, heading_deg: float | None) -> "BearingFilter":
        """Trains are reported as they end, so time may also step a little backwards."""
        seconds, before = (time_us - self.time_us) / SECOND_US, _sine(self.bearing)
        cotangent = 1 / tan(radians(min(max(self.bearing, 1), 179)))
        bearing = degrees(atan2(1, cotangent - radians(self.rate) * seconds / before**2))
        growth = (_sine(bearing) / before) ** 2
        lever, span = seconds * growth, abs(seconds)
        # A turn moves the bearing as far, one way or the other: the animal's side is not known.
        turn = 0.0 if heading_deg is None or self.heading_deg is None else abs(wrapped(heading_deg - self.heading_deg))
        turned = (2 * max(turn - STEADY_DEG, 0)) ** 2
        rate_noise = (RATE_NOISE / before + RATE_NOISE_SHARE * self.rate**2 * growth) * span + turned / (span + 10) ** 2
        rate_noise += RATE_NOISE_GROWTH * (self.rate * (growth - 1)) ** 2
        carried = self.bearing_variance + lever * (2 * self.covariance + lever * self.rate_variance)
        return BearingFilter(
            time_us,
            heading_deg,
            bearing,
            self.rate * growth,
            carried + BEARING_NOISE * span + rate_noise * seconds**2 / 3 + turned,
            growth * (self.covariance + lever * self.rate_variance) + rate_noise * seconds / 2,
            growth**2 * self.rate_variance + rate_noise,
        )

    def _updated(self, bearing: float) -> tuple["BearingFilter", float]:
        spread = self.bearing_variance + BEARING_SD_DEG**2 / max(_sine(bearing), 0.25)
        miss, gain, rate_gain = bearing - self.bearing, self.bearing_variance / spread, self.covariance / spread
        seen = BearingFilter(
            self.time_us,
            self.heading_deg,
            self.bearing + gain * miss,
            self.rate + rate_gain * miss,
            (1 - gain) * self.bearing_variance,
            (1 - gain) * self.covariance,
            self.rate_variance - rate_gain * self.covariance,
        )
        return seen, -(miss**2 / spread + log(spread)) / 2


def _sine(bearing: float) -> float:
    return max(sin(radians(bearing)), 0.05)
