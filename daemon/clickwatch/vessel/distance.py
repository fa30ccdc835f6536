"""Perpendicular distance from the trackline, by crossing a track's bearings."""

from cmath import phase
from collections.abc import Sequence
from dataclasses import dataclass
from math import degrees, hypot, nan, radians, sqrt

import numpy as np

from clickwatch.values.time import SECOND_US
from clickwatch.vessel.bearing_filter import BEARING_SD_DEG, Bearing
from clickwatch.vessel.earth import LatLon, moved, offset, towards, wrapped
from clickwatch.vessel.ship_path import Pose

STRAIGHT_DEG = 5  # the array's heading stays this close to a leg's mean
WORST_DRIFT = 0.1  # share of the sweep that may be the array's own turning
FEWEST_POINTS, LEAST_SWEEP_DEG = 5, 15
WORST_MISS_DEG = 4  # rms
POSITION_SD_M = 3
WORST_SHARE, WORST_NEAR_M = 0.15, 10  # the largest deviation allowed: this share of the distance, or this much
MOST_STEPS, SETTLED_M = 8, 0.01  # of the fit
INDEPENDENT_POINTS = 8  # a snaking array errs alike from one point to the next, so more do not average away

NO_POSITION, TURN, NARROW, MISFIT = "no position or way", "turn", "too little sweep", "bearings do not cross"

Leg = list[tuple[Bearing, Pose]]


@dataclass(frozen=True)
class Crossing:
    distance_m: float
    sd_m: float
    abeam_us: int
    port: LatLon
    starboard: LatLon


def cross_bearings(points: Sequence[Bearing], swim_m_s: float) -> Crossing | str:
    """The crossing from the track's best straight leg, or the reason why there is none."""
    legs = _straight_legs(points)
    if not legs:
        return NO_POSITION
    if len(legs) == 1:
        return _cross(legs[0], swim_m_s)
    # With a turn in it, the trackline is known only where the array really went by.
    results = [_cross(leg, swim_m_s) for leg in legs if leg[0][0].bearing_deg < 85 and leg[-1][0].bearing_deg > 95]
    crossings = [result for result in results if isinstance(result, Crossing)]
    return min(crossings, key=lambda crossing: crossing.sd_m / crossing.distance_m) if crossings else TURN


def _straight_legs(points: Sequence[Bearing]) -> list[Leg]:
    legs: list[Leg] = []
    heading = 0j
    for point in points:
        if point.array is None:
            continue
        if not legs or abs(wrapped(point.array.course_deg - degrees(phase(heading)))) > STRAIGHT_DEG:
            legs.append([])
            heading = 0j
        legs[-1].append((point, point.array))
        heading += towards(point.array.course_deg)
    return legs


def _cross(leg: Leg, swim_m_s: float) -> Crossing | str:
    bearings = np.radians([point.bearing_deg for point, _ in leg])
    if len(leg) < FEWEST_POINTS or np.degrees(np.ptp(bearings)) < LEAST_SWEEP_DEG:
        return NARROW
    headings = np.radians([wrapped(pose.course_deg - leg[0][1].course_deg) for _, pose in leg])
    swing = bearings - bearings.mean()
    if abs(swing @ headings) > WORST_DRIFT * (swing @ swing):
        return TURN
    origin = leg[0][1].place
    places = np.array([offset(origin, pose.place) for _, pose in leg])
    ahead = towards(np.angle(places[-1], deg=True))
    along = (places / ahead).real
    abeam_m, distance_m, miss, sd_m = _fit(along, bearings)
    if not (distance_m > 0 and np.degrees(miss) <= WORST_MISS_DEG):
        return MISFIT
    if not sd_m <= max(WORST_SHARE * distance_m, WORST_NEAR_M):
        return NARROW
    speed_m_s = float(np.mean([pose.speed_m_s for _, pose in leg]))
    nearest = int(np.abs(along - abeam_m).argmin())
    foot = places[nearest] + ahead * (abeam_m - along[nearest])
    return Crossing(
        distance_m,
        hypot(sd_m, distance_m * swim_m_s / speed_m_s),
        leg[nearest][0].time_us + round((abeam_m - along[nearest]) / speed_m_s * SECOND_US),
        moved(origin, complex(foot - 1j * ahead * distance_m)),
        moved(origin, complex(foot + 1j * ahead * distance_m)),
    )


def _fit(along: np.ndarray, bearings: np.ndarray) -> tuple[float, float, float, float]:
    """Where along the leg the source lies and how far off, the rms miss in radians, and that distance's deviation."""
    sine, cosine = np.sin(bearings), np.cos(bearings)
    trust = np.maximum(sine, 0.05)  # a line of hydrophones measures poorly near its axis
    # The point nearest to all the lines of bearing starts Gauss-Newton on the angles, which is unbiased.
    abeam_m, off_m, _ = _least_squares(sine * trust, -cosine * trust, along * sine * trust)
    for _ in range(MOST_STEPS):
        forward = abeam_m - along
        squared = forward**2 + (off_m * off_m + 1)
        # Close by, a few metres of error in the array's position outweigh the bearing's own.
        close = 1 / np.hypot(1, POSITION_SD_M * off_m / radians(BEARING_SD_DEG) / squared)
        misses = (bearings - np.arctan2(off_m, forward)) * close
        weights = trust / np.hypot(1, misses * trust / radians(2 * BEARING_SD_DEG))  # a stray point counts little
        scale = weights * close / squared
        ahead_m, out_m, spread = _least_squares(-off_m * scale, forward * scale, misses * weights)
        abeam_m, off_m = abeam_m + ahead_m, off_m + out_m
        if not hypot(ahead_m, out_m) > SETTLED_M:
            break
    miss = sqrt(np.square(misses * trust).sum() / (trust @ trust))
    variance = spread * max(miss, radians(BEARING_SD_DEG)) ** 2 * max(1, len(along) / INDEPENDENT_POINTS)
    return abeam_m, off_m, miss, sqrt(variance)


def _least_squares(first: np.ndarray, second: np.ndarray, wanted: np.ndarray) -> tuple[float, float, float]:
    """How much of each column best gives `wanted`, and the second amount's variance for unit errors; or else NaN.

    NumPy's solvers take ten times as long over two unknowns.
    """
    rows = np.array([first, second, wanted])
    (first_squared, shared, on_first), (_, second_squared, on_second), _ = (rows @ rows.T).tolist()
    if not (determinant := first_squared * second_squared - shared * shared) > 0:
        return nan, nan, nan
    return (
        (second_squared * on_first - shared * on_second) / determinant,
        (first_squared * on_second - shared * on_first) / determinant,
        first_squared / determinant,
    )
