"""What else is in the sea and the recorder, and must not pass for a toothed whale's clicks."""

from math import inf
from typing import Any

import numpy as np

from clickwatch_replay.simulate.pulses import BUBBLE, Chirp, Impulse, Resonances, Struck
from clickwatch_replay.simulate.recording import Recording
from clickwatch_replay.simulate.render import SteadyNoise
from clickwatch_replay.simulate.rhythms import Bounces, Echolocation, Impulses
from clickwatch_replay.simulate.source import Curve, Source, along
from clickwatch_replay.simulate.tones import Tones

SHIP_CORNER_HZ, WIND_CORNER_HZ = 12_000, 1_000  # their noise falls above these


class Nuisances(Recording):
    def shrimp(self, *, per_s: float = 15, level_db: Curve = 128, **where: Any) -> Source:
        """Snaps at random times from all round."""
        where.setdefault("bearing_deg", lambda seconds: np.degrees(np.arccos(seconds * 1e6 % 2 - 1)))
        return self._add("shrimp", BUBBLE, Impulses(per_s, spread_db=5), level_db, variety_db=7, **where)

    def ship(
        self, *, noise_db: Curve = 104, level_db: Curve = 132, blade_hz: float = 11, per_s: float = 25, **where: Any
    ) -> Source:
        """Steady noise, and cavitation that comes with each blade."""
        source = self._add("ship", BUBBLE, Impulses(per_s, 4, blade_hz), level_db, variety_db=4, **where)
        bearing_deg = float(along(source.bearing_deg, np.array([source.start_s]))[0])
        self._noises.append(SteadyNoise(noise_db, source.start_s, source.end_s, SHIP_CORNER_HZ, bearing_deg, blade_hz))
        source.facts["blade_hz"] = blade_hz
        return source

    def echosounder(
        self,
        *,
        khz: float = 38,
        every_s: float = 0.5,
        ping_s: float = 0.0005,
        level_db: Curve = 140,
        jitter_s: float = 0,
        roll_db: float = 0.3,
        seabed_s: float | None = None,
        **where: Any,
    ) -> Source:
        """Pings on a timer. Their level swings by `roll_db` as the boat rolls, and the seabed answers `seabed_s` on."""
        rhythm = Echolocation(every_s, roughness=0, drift=0, scan_db=roll_db, jitter_s=jitter_s)
        echoes = ((seabed_s, 0.3),) if seabed_s else ()
        return self._add("echosounder", Chirp(khz, khz, ping_s, taper=0.3), rhythm, level_db, echoes=echoes, **where)

    def recorder_spikes(
        self,
        *,
        every_s: float = 0.06,
        burst_s: float = 3,
        burst_every_s: float = 9,
        level_db: Curve = 130,
        **where: Any,
    ) -> Source:
        """Bursts of one electrical spike at a loose beat, as when a disk writes."""
        rhythm = Echolocation(every_s, 0.025, 0.03, 0.2, burst_every_s, burst_every_s - burst_s)
        return self._add("recorder", self._spike(), rhythm, level_db, variety_db=0, **where)

    def memory_card(
        self, *, every_s: float = 0.5, jitter_s: float = 0.004, level_db: Curve = 128, **where: Any
    ) -> Source:
        """The same tick each time that a buffer is written."""
        rhythm = Echolocation(every_s, roughness=0, drift=0, scan_db=0.3, jitter_s=jitter_s)
        return self._add("recorder", self._spike(), rhythm, level_db, variety_db=0, **where)

    def chain(self, *, wave_s: float = 5, level_db: Curve = 138, **where: Any) -> Source:
        """A shackle that bounces with each wave, and rings at a few pitches of its own."""
        rng = self._next_rng()
        pulse = Struck(tuple(rng.uniform(3, min(50, self.rate / 2300), rng.integers(2, 7))), rng.uniform(0.001, 0.005))
        return self._add("chain", pulse, Bounces(wave_s), level_db, variety_db=4, **where)

    def sand(self, *, per_s: float = 60, surge_s: float = 7, level_db: Curve = 119, **where: Any) -> Source:
        """Grains that hit the housing in each surge. They are short and alike, and peak high in the band."""
        khz = min(140, self.rate / 2500) * self._next_rng().uniform(0.7, 1)
        pulse = Impulse(((khz / 10, -25), (khz / 2, -8), (khz, 0), (2 * khz, -15)))
        return self._add("sand", pulse, Impulses(per_s, 4, surge_s=surge_s), level_db, ripple_db=2.5, **where)

    def rain(self, *, per_s: float = 40, level_db: Curve = 120, **where: Any) -> Source:
        """Drops near the hydrophone, each trapping a bubble that rings at its own pitch, mostly near 14 kHz."""
        pulse = Struck((3, 6, 9, 12, 13, 14, 15, 16, 18, 21), 0.0004)
        return self._add("rain", pulse, Impulses(per_s, 4), level_db, variety_db=12, **where)

    def fish_knocks(self, *, every_s: float = 0.12, level_db: Curve = 140, **where: Any) -> Source:
        """Short, even runs of low knocks."""
        rhythm = Echolocation(every_s, 0.04, 0.15, 3, fade_every_s=40 * every_s, fade_s=28 * every_s)
        pulse = Resonances(((0.9, 0.7, 0), (1.8, 1.2, -10)), length_s=0.008)
        return self._add("fish", pulse, rhythm, level_db, **where)

    def wind(self, *, noise_db: Curve = 104) -> None:
        """Noise that falls with frequency, as the sea's own does."""
        self._noises.append(SteadyNoise(noise_db, 0, inf, WIND_CORNER_HZ))

    def whistles(self, *, every_s: float = 1.5, level_db: Curve = 120, start_s: float = 0, end_s: float = inf) -> None:
        """Whistles between 7 and 17 kHz that fill half of the time. The level is rms."""
        self._tones(level_db, start_s, end_s, 12, 5, min(every_s / 2, 1), every_s, 0.03)

    def seal_scarer(self, *, khz: float = 14, level_db: Curve = 140, start_s: float = 0, end_s: float = inf) -> None:
        """Half-second tones, nearly back to back. The level is rms."""
        self._tones(level_db, start_s, end_s, khz, 0, 0.5, 0.7, 0.005)

    def _tones(self, level_db: Curve, start_s: float, end_s: float, *shape: float) -> None:
        seed = (self.seed, len(self._noises), 6)
        self._noises.append(Tones(level_db, start_s, min(end_s, self.seconds), seed, *shape))

    def _spike(self) -> Impulse:
        """Each recorder's wiring gives its spikes a colour of their own."""
        khz = np.array([1, 4, 9, 16, 28, 45, 70, 110, 180])
        return Impulse(tuple(zip(khz, self._next_rng().normal(-0.06 * khz, 4), strict=True)))
