"""Short distances on the Earth. An offset is complex: metres north, plus i times metres east."""

from cmath import rect
from math import cos, radians

METRES_PER_DEGREE = 111_195

LatLon = tuple[float, float]  # latitude, longitude


def towards(course_deg: float, metres: float = 1) -> complex:
    return rect(metres, radians(course_deg))


def offset(origin: LatLon, place: LatLon) -> complex:
    east_deg = wrapped(place[1] - origin[1]) * cos(radians((origin[0] + place[0]) / 2))
    return complex(place[0] - origin[0], east_deg) * METRES_PER_DEGREE


def moved(origin: LatLon, by: complex) -> LatLon:
    latitude = min(max(origin[0] + by.real / METRES_PER_DEGREE, -90), 90)
    return latitude, wrapped(origin[1] + by.imag / METRES_PER_DEGREE / cos(radians((origin[0] + latitude) / 2)))


def wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180
