"""How a swimming animal's clicks reach the hydrophone: through its beam and the water, and off surface and seabed."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from clickwatch_replay.simulate.rhythms import SmoothRandom

SOUND_SPEED_M_S = 1500.0
BEHIND_DB = -38  # the beam far off its axis; measured dolphins and porpoises give -30 to -45
SCAN_DEG, SCAN_PERIOD_S = 14, 2.5  # how far and how often the head swings
WAVE_PERIOD_S = 6
CLEARANCE_M = 2  # animals stay this far from the surface and the seabed


class Route(IntEnum):
    DIRECT = 0
    SURFACE = 1
    SEABED = 2


REFLECTION_DB = {Route.DIRECT: 0, Route.SURFACE: -5, Route.SEABED: -13}


@dataclass(frozen=True)
class Rig:
    """Where the hydrophone hangs. `wave_m` is how far the surface rises and falls."""

    depth_m: float = 20
    water_m: float = 40
    wave_m: float = 0.5


RIGS = {"moored": Rig(), "towed": Rig(12, 2500), "drifting": Rig(120, 2000), "seafloor": Rig(1100, 1102)}


def absorption_db_per_km(khz: np.ndarray) -> np.ndarray:
    """Thorp's formula for cold sea water."""
    square = khz**2
    return 0.11 * square / (1 + square) + 44 * square / (4100 + square) + 2.75e-4 * square + 0.003


class Swim:
    """An animal that swims a wide circle at one depth and swings its head. Places are complex, in metres from the rig.

    It starts `range_m` away, heading `aspect_deg` to one side of the hydrophone and pitched towards it.
    """

    def __init__(
        self, rig: Rig, range_m: float, depth_m: float, aspect_deg: float, head_m: float, rng: np.random.Generator
    ) -> None:
        self._rig, self._range_m, self._head_m = rig, range_m, head_m
        self.depth_m = float(np.clip(depth_m, CLEARANCE_M, rig.water_m - CLEARANCE_M))
        self._course = np.pi + np.radians(aspect_deg)
        self._speed_m_s, self._turn_per_s = rng.uniform(1, 2.5), rng.choice([-1, 1]) * rng.uniform(0.003, 0.03)
        self._pitch = np.arctan2(rig.depth_m - self.depth_m, range_m) * rng.uniform(0.6, 1)
        self._yawing, self._nodding = SmoothRandom(rng, SCAN_PERIOD_S), SmoothRandom(rng, 1.5 * SCAN_PERIOD_S)
        self._waves = SmoothRandom(rng, WAVE_PERIOD_S)
        # Reflections inside the head: each has a delay, in head radii of travel, and a strength.
        self._inner_delays, self._inner_gains = rng.uniform(0.5, 4, 2), rng.uniform(-0.7, 0.7, 2)

    def ray(self, route: Route, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The length of a route in metres, and the angle in radians at which it leaves the beam's axis."""
        course = self._course + self._turn_per_s * seconds
        swum = self._speed_m_s * (np.exp(1j * course) - np.exp(1j * self._course)) / (1j * self._turn_per_s)
        across = -(self._range_m + swum)
        mirrored_depth_m = {
            Route.DIRECT: self._rig.depth_m,
            Route.SURFACE: -self._rig.depth_m + 2 * self._rig.wave_m * self._waves(seconds),
            Route.SEABED: 2 * self._rig.water_m - self._rig.depth_m,
        }[route]
        down = mirrored_depth_m - self.depth_m
        metres = np.hypot(np.abs(across), down)
        yaw = course + np.radians(SCAN_DEG) * self._yawing(seconds)
        pitch = self._pitch + np.radians(SCAN_DEG / 2) * self._nodding(seconds)
        along = (across * np.exp(-1j * yaw)).real * np.cos(pitch) + down * np.sin(pitch)
        return metres, np.arccos(np.clip(along / metres, -1, 1))

    def response(self, khz: np.ndarray, metres: np.ndarray, off_axis: np.ndarray) -> np.ndarray:
        """The gain from 1 m on the axis to the hydrophone, with a row for each click.

        The beam narrows with frequency as a piston's does. Off it, reflections inside the head break up the click.
        """
        chord = 2 * np.sin(off_axis / 2)[:, None]
        radians = 2000 * np.pi * khz * self._head_m / SOUND_SPEED_M_S
        beam = 1 / np.sqrt(1 + (radians * chord / 1.6) ** 4) + 10 ** (BEHIND_DB / 20)
        inner = sum(
            gain * np.minimum(2 * chord, 1) * np.exp(-1j * radians * delay * (1 + chord) / 3)
            for delay, gain in zip(self._inner_delays, self._inner_gains, strict=True)
        )
        water = 10 ** (-np.outer(metres / 1000, absorption_db_per_km(khz)) / 20) / metres[:, None]
        return beam * (1 + inner) * water
