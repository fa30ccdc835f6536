"""A stretch of simulated sea, to which sources are added."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil, inf
from pathlib import Path
from typing import Any

import numpy as np

from clickwatch.values.audio import Block
from clickwatch.values.time import SECOND_US, parse_time, sample_at, time_of
from clickwatch_replay.simulate.files import write_scenes
from clickwatch_replay.simulate.pulses import BEAKED_WHALE, BUBBLE, SPERM_WHALE, TYPES, Chirp, ClickType, Pulse
from clickwatch_replay.simulate.render import MARGIN_S, Recorder, SourceRenderer, SteadyNoise
from clickwatch_replay.simulate.rhythms import Echolocation, Impulses, Rhythm
from clickwatch_replay.simulate.source import Curve, Source, along
from clickwatch_replay.simulate.voyage import Voyage

START_US = parse_time("2024-06-01T12:00:00Z")
EDGE_S = 0.005  # no sound is cut by the scene's start or end


@dataclass
class Scene:
    """Each method that adds a source returns it, with its truth. All take `start_s`, `end_s` and `bearing_deg`.

    Levels are dB re 1 µPa: peak to peak for sounds, rms for noise. A level or a bearing may be a function of seconds.
    """

    seconds: float = 10
    rate: int = 200_000
    channels: int = 1
    start_us: int = START_US
    seed: int = 0
    noise_db: Curve = 92
    full_scale_db: float = 165
    spacing_m: float = 2.12
    voyage: Voyage | None = None
    sources: list[Source] = field(default_factory=list, init=False)
    _noises: list[SteadyNoise] = field(default_factory=list, init=False)

    @property
    def end_us(self) -> int:
        return self.start_us + round(self.seconds * SECOND_US)

    def dolphin(
        self,
        kind: str | ClickType = "E",
        *,
        level_db: Curve = 136,
        ici_s: float | None = None,
        roughness: float = 0.02,
        drift: float = 0.1,
        scan_db: float = 4,
        ringing_s: float = 0,
        echo_s: float | None = None,
        echo_gain: float = -0.4,
        fade_every_s: float | None = None,
        fade_s: float = 0.5,
        buzz_every_s: float | None = None,
        **where: Any,
    ) -> Source:
        """One animal of type A to G, or of your own `ClickType`.

        The interval is within 6 % of the type's unless given; `roughness` is its share of jitter from click to click
        and `drift` that of its slow swing. In a fade the animal turns away and is not heard. A buzz ends in a pause.
        """
        label, click_type = (kind, TYPES[kind]) if isinstance(kind, str) else (None, kind)
        ici_s = ici_s or click_type.ici_s * self._next_rng().uniform(0.94, 1.06)
        rhythm = Echolocation(ici_s, roughness, drift, scan_db, fade_every_s, fade_s, buzz_every_s)
        source = self._add("dolphin", click_type.pulse, rhythm, level_db, ringing_s=ringing_s, **where)
        source.label, source.facts["ici_s"] = label, ici_s
        if echo_s:
            if not 0 < echo_s < MARGIN_S - 0.05:
                raise ValueError(f"an echo comes within {MARGIN_S - 0.05} s")
            source.echoes = ((echo_s, echo_gain),)
        return source

    def passed_dolphin(
        self,
        kind: str | ClickType = "E",
        *,
        abeam_s: float,
        distance_m: float,
        swim_m_s: complex = 0,
        level_db: float = 142,
        **options: Any,
    ) -> Source:
        """A dolphin that the `voyage` tows the array past, `distance_m` to starboard, and `level_db` loud there."""
        if self.voyage is None:
            raise ValueError("give the scene a voyage first")
        seen = self.voyage.sight_line(abeam_s, distance_m, swim_m_s)
        source = self.dolphin(
            kind,
            level_db=lambda seconds: level_db - 20 * np.log10(np.abs(seen(seconds) / distance_m)),
            bearing_deg=lambda seconds: np.abs(np.angle(seen(seconds), deg=True)),
            **options,
        )
        source.facts |= {"distance_m": distance_m, "abeam_us": self.start_us + round(abeam_s * SECOND_US)}
        return source

    def sperm_whale(self, *, level_db: Curve = 140, ici_s: float | None = None, **where: Any) -> Source:
        """Clicks 0.5 to 2 s apart, each followed by weaker pulses from inside the head, which count as echoes."""
        rng = self._next_rng()
        rhythm = Echolocation(ici_s or rng.uniform(0.6, 1.7), roughness=0.03, drift=0.1, scan_db=3)
        head_s = rng.uniform(0.003, 0.007)
        pulses = tuple((head_s * number, 0.35**number) for number in (1, 2, 3))
        return self._add("sperm_whale", SPERM_WHALE, rhythm, level_db, echoes=pulses, ringing_s=0.001, **where)

    def beaked_whale(self, *, level_db: Curve = 134, ici_s: float = 0.35, **where: Any) -> Source:
        rhythm = Echolocation(ici_s, roughness=0.04, drift=0.1, scan_db=4)
        return self._add("beaked_whale", BEAKED_WHALE, rhythm, level_db, **where)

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
        self._noises.append(SteadyNoise(noise_db, source.start_s, source.end_s, bearing_deg, blade_hz))
        source.facts["blade_hz"] = blade_hz
        return source

    def echosounder(
        self, *, khz: float = 38, every_s: float = 0.5, ping_s: float = 0.0005, level_db: Curve = 140, **where: Any
    ) -> Source:
        rhythm = Echolocation(every_s, roughness=0, drift=0, scan_db=0.3)
        return self._add("echosounder", Chirp(khz, khz, ping_s, taper=0.3), rhythm, level_db, **where)

    def blocks(self, block_s: float = 1.0) -> Iterator[Block]:
        """The audio as int16 blocks. The samples are the same for any block size."""
        size, index = max(1, round(block_s * self.rate)), sample_at(self.start_us, self.rate)
        held: list[np.ndarray] = []
        for second, is_last in self._seconds():
            held.append(second)
            if sum(map(len, held)) < size and not is_last:
                continue
            samples = np.concatenate(held) if len(held) > 1 else second
            stop = len(samples) if is_last else len(samples) - len(samples) % size
            for first in range(0, stop, size):
                yield Block(samples[first : first + size], self.rate, time_of(index + first, self.rate), index + first)
            index += stop
            held = [samples[stop:]] if stop < len(samples) else []

    def samples(self) -> np.ndarray:
        """All the audio at once, shaped (frames, channels)."""
        return np.concatenate([second for second, _ in self._seconds()])

    def sentences(self) -> Iterator[str]:
        """What the ship's GPS says."""
        if self.voyage:
            yield from self.voyage.sentences(self.start_us, self.seconds, np.random.default_rng(self.seed))

    def write(self, folder: Path | str, file_s: float = 300) -> list[Path]:
        """Write WAV files, which are returned, with truth.json, settings.yaml and, on a voyage, gps.nmea."""
        return write_scenes(Path(folder), [self], file_s)

    def _next_rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.sources), 2])

    def _add(
        self,
        kind: str,
        pulse: Pulse,
        rhythm: Rhythm,
        level_db: Curve,
        start_s: float = 0,
        end_s: float = inf,
        bearing_deg: Curve | None = None,
        **fields: Any,
    ) -> Source:
        seed = (self.seed, len(self.sources))
        if bearing_deg is None:
            bearing_deg = np.random.default_rng([*seed, 3]).uniform(20, 160)
        span = max(start_s, EDGE_S), min(end_s, self.seconds - EDGE_S)
        self.sources.append(
            Source(kind, None, pulse, rhythm, level_db, bearing_deg, *span, seed, self.start_us, **fields)
        )
        return self.sources[-1]

    def _seconds(self) -> Iterator[tuple[np.ndarray, bool]]:
        recorder = Recorder(self.rate, self.channels, self.spacing_m, self.full_scale_db)
        renderers = [SourceRenderer(source, recorder) for source in self.sources]
        noises = [SteadyNoise(self.noise_db, 0, inf), *self._noises]
        rate, frames, margin = self.rate, round(self.seconds * self.rate), ceil(MARGIN_S * self.rate)
        # Sounds are added a margin ahead, since one may begin before its true time.
        buffer = np.zeros((self.channels, rate + 3 * margin), np.float32)
        for at_s in range(ceil(frames / rate)):
            for renderer in renderers:
                renderer.add(buffer, at_s - margin / rate, at_s + 1 + MARGIN_S)
            second = buffer[:, margin : margin + rate]
            for number, noise in enumerate(noises):
                noise.add(second, at_s, recorder, np.random.default_rng([self.seed, number, 4, at_s]))
            np.rint(second, out=second).clip(-(2**15), 2**15 - 1, out=second)
            samples = np.empty((rate, self.channels), np.int16)
            for channel, track in enumerate(second):
                samples[:, channel] = track
            yield samples[: frames - at_s * rate], (at_s + 1) * rate >= frames
            buffer[:, margin : 3 * margin] = buffer[:, margin + rate :]
            buffer[:, 3 * margin :] = 0
