"""A ship that tows the hydrophones, and its GPS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pynmea2

from clickwatch.values.fixes import KNOT_M_S
from clickwatch.values.time import SECOND_US, to_datetime

METRES_PER_DEGREE = 111_195


@dataclass(frozen=True)
class Voyage:
    """A straight course with at most one turn. Places are complex: metres north, plus i times metres east."""

    speed_kn: float = 10
    course_deg: float = 60
    latitude: float = 27.5
    longitude: float = -88.5
    tow_m: float = 274
    turn_at_s: float = 0
    turn_deg: float = 0  # to starboard, at a degree a second
    gps_error_m: float = 2
    snake_deg: float = 0  # how far the array yaws to each side, twice a minute

    def heading(self, seconds: np.ndarray) -> np.ndarray:
        turned_deg = np.sign(self.turn_deg) * np.clip(seconds - self.turn_at_s, 0, abs(self.turn_deg))
        return np.exp(1j * np.radians(self.course_deg + turned_deg))

    def ship(self, seconds: np.ndarray) -> np.ndarray:
        before = np.minimum(seconds, self.turn_at_s)
        after = np.maximum(seconds - self.turn_at_s - abs(self.turn_deg), 0)
        first, now = np.exp(1j * np.radians(self.course_deg)), self.heading(seconds)
        arc = (now - first) / (1j * np.radians(np.sign(self.turn_deg) or 1))
        return self.speed_kn * KNOT_M_S * (before * first + arc + after * now)

    def sight_line(
        self, abeam_s: float, distance_m: float, swim_m_s: complex = 0
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Where an animal is from the array, as metres ahead plus i times metres to starboard.

        The array follows in the ship's wake. `swim_m_s` is along the track, plus i times to starboard.
        """
        lag_s = self.tow_m / (self.speed_kn * KNOT_M_S)
        then = np.array([abeam_s - lag_s])

        def seen(seconds: np.ndarray) -> np.ndarray:
            animal = self.ship(then) + self.heading(then) * (1j * distance_m + swim_m_s * (seconds - abeam_s))
            yaw = np.exp(1j * np.radians(self.snake_deg) * np.sin(2 * np.pi * seconds / 30))
            return (animal - self.ship(seconds - lag_s)) / (self.heading(seconds - lag_s) * yaw)

        return seen

    def degrees(self, place: complex) -> tuple[float, float]:
        latitude = self.latitude + place.real / METRES_PER_DEGREE
        shrink = np.cos(np.radians((latitude + self.latitude) / 2))
        return latitude, (self.longitude + place.imag / METRES_PER_DEGREE / shrink + 180) % 360 - 180

    def sentences(self, start_us: int, seconds: float, rng: np.random.Generator) -> Iterator[str]:
        """An RMC sentence for each second."""
        for second in range(int(seconds) + 1):
            now, moment = np.array([second]), to_datetime(start_us + second * SECOND_US)
            latitude, longitude = self.degrees(self.ship(now)[0] + complex(*rng.normal(0, self.gps_error_m, 2)))
            course_deg = (np.angle(self.heading(now)[0], deg=True) + rng.normal(0, 0.5)) % 360
            place = (*_minutes(latitude, 2, "NS"), *_minutes(longitude, 3, "EW"))
            motion = (f"{self.speed_kn:.1f}", f"{course_deg:.1f}")
            yield str(pynmea2.RMC("GP", "RMC", (f"{moment:%H%M%S}", "A", *place, *motion, f"{moment:%d%m%y}", "", "")))


def _minutes(degrees: float, digits: int, sides: str) -> tuple[str, str]:
    whole, minutes = divmod(round(abs(degrees) * 60, 4), 60)
    return f"{whole:0{digits}.0f}{minutes:07.4f}", sides[int(degrees < 0)]
