"""Where the ship and its array were. An answer for one time uses no later fix, so live and replay agree."""

from cmath import phase
from math import degrees, isnan
from typing import NamedTuple

import numpy as np

from clickwatch.values.fixes import NO_FIXES
from clickwatch.values.time import SECOND_US
from clickwatch.vessel.earth import LatLon, moved, offset, towards

KEPT = 7200  # fixes before the newest batch: at one a second, far more than a bin or a tow reaches back
BASELINE_US = 10 * SECOND_US  # for a course worked out from positions
SMOOTHING_US = 20 * SECOND_US  # a course swings with every wave, and the array does not
STEERAGE_M_S = 0.25  # any slower, and a GPS course is noise
TOWING_M_S = 1.0  # any slower, and the array sinks and wanders


class Pose(NamedTuple):
    latitude: float
    longitude: float
    course_deg: float  # NaN when unknown
    speed_m_s: float

    @property
    def place(self) -> LatLon:
        return self.latitude, self.longitude


class ShipPath:
    def __init__(self, stale_s: float, tow_m: float) -> None:
        self._stale_us, self._tow_m = round(stale_s * SECOND_US), tow_m
        self._fixes, self._times_us = NO_FIXES, NO_FIXES["time_us"]

    def add(self, fixes: np.ndarray) -> None:
        """Fixes in time order. If the clock has stepped back, they replace those held for the same times."""
        if len(fixes):
            earlier = self._fixes[: self._latest(int(fixes["time_us"][0]) - 1) + 1][-KEPT:]
            self._fixes = np.concatenate([earlier, fixes]) if len(earlier) else fixes
            self._times_us = self._fixes["time_us"]

    def ship(self, time_us: int) -> Pose | None:
        """The latest fix, carried forward to that time, unless it is lost or stale."""
        if not (fix := self._fresh(time_us)):
            return None
        fixed_us, pose = fix
        if isnan(pose.course_deg + pose.speed_m_s) and (before := self._fresh(fixed_us - BASELINE_US)):
            velocity = offset(before[1].place, pose.place) * SECOND_US / (fixed_us - before[0])
            pose = Pose(*pose.place, degrees(phase(velocity)) % 360, abs(velocity))
        if not pose.speed_m_s >= STEERAGE_M_S or isnan(pose.course_deg):
            return pose._replace(course_deg=np.nan)
        run = towards(pose.course_deg, pose.speed_m_s * (time_us - fixed_us) / SECOND_US)
        return Pose(*moved(pose.place, run), pose.course_deg, pose.speed_m_s)

    def array(self, time_us: int) -> Pose | None:
        """The array follows in the wake: it is where the ship was, one tow length ago, and points as the ship did."""
        now = self.ship(time_us)
        if not now or not now.speed_m_s >= TOWING_M_S:
            return None
        then_us = time_us - round(self._tow_m / now.speed_m_s * SECOND_US)
        heading_deg = self._mean_course(then_us - SMOOTHING_US, min(then_us + SMOOTHING_US, time_us), now.course_deg)
        if isnan(heading_deg):
            return None
        # Measured back from the ship, so that a change of speed or a short history does not misplace it.
        then = self.ship(then_us)
        astern = offset(now.place, then.place) if then and self._tow_m else towards(heading_deg, -1)
        place = moved(now.place, astern * self._tow_m / (abs(astern) or 1))
        return Pose(*place, heading_deg, now.speed_m_s)

    def _mean_course(self, start_us: int, end_us: int, otherwise: float) -> float:
        courses = self._fixes["course_deg"][self._latest(start_us) + 1 : self._latest(end_us) + 1].tolist()
        if known := [towards(course) for course in courses if not isnan(course)]:
            return degrees(phase(sum(known))) % 360
        first, last = self.ship(start_us), self.ship(end_us)
        return degrees(phase(offset(first.place, last.place))) % 360 if first and last else otherwise

    def _latest(self, time_us: int) -> int:
        return int(self._times_us.searchsorted(time_us, "right")) - 1

    def _fresh(self, time_us: int) -> tuple[int, Pose] | None:
        if (row := self._latest(time_us)) < 0:
            return None
        fixed_us, *values = self._fixes[row].item()
        return None if time_us - fixed_us > self._stale_us or isnan(values[0]) else (fixed_us, Pose(*values))
