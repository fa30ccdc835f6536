"""A stretch of simulated sea, and the audio that a recorder makes of its sources."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil, inf
from pathlib import Path
from typing import Any

import numpy as np

from clickwatch.values.audio import Block
from clickwatch.values.time import SECOND_US, parse_time, sample_at, time_of
from clickwatch_replay.simulate.files import write_scenes
from clickwatch_replay.simulate.pulses import Pulse
from clickwatch_replay.simulate.render import MARGIN_S, Recorder, SourceRenderer, SteadyNoise
from clickwatch_replay.simulate.rhythms import Rhythm
from clickwatch_replay.simulate.sea import RIGS, Rig
from clickwatch_replay.simulate.source import Curve, Source
from clickwatch_replay.simulate.tones import Tones
from clickwatch_replay.simulate.voyage import Voyage

START_US = parse_time("2024-06-01T12:00:00Z")
EDGE_S = 0.005  # no sound is cut by the scene's start or end


@dataclass
class Recording:
    """Levels are dB re 1 µPa: peak to peak for sounds, rms for noise. Each may be a function of seconds."""

    seconds: float = 10
    rate: int = 200_000
    channels: int = 1
    start_us: int = START_US
    seed: int = 0
    noise_db: Curve = 92
    full_scale_db: float = 165
    spacing_m: float = 2.12
    voyage: Voyage | None = None
    rig: Rig = RIGS["moored"]
    sources: list[Source] = field(default_factory=list, init=False)
    _noises: list[SteadyNoise | Tones] = field(default_factory=list, init=False)

    @property
    def end_us(self) -> int:
        return self.start_us + round(self.seconds * SECOND_US)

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
            Source(kind, None, pulse, rhythm, level_db, bearing_deg, *span, seed, self.start_us, self.rate, **fields)
        )
        return self.sources[-1]

    def _seconds(self) -> Iterator[tuple[np.ndarray, bool]]:
        recorder = Recorder(self.rate, self.channels, self.spacing_m, self.full_scale_db)
        renderers = [SourceRenderer(source, recorder, route) for source in self.sources for route in source.routes]
        noises: list[SteadyNoise | Tones] = [SteadyNoise(self.noise_db, 0, inf), *self._noises]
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
