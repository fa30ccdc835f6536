"""What the raw samples say about the input: its level, and whether it is dead, stuck, clipped or resampled."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

import numpy as np

from clickwatch.detect.reach import SEGMENT, reach_hz
from clickwatch.values.audio import CLIPPED, FULL_SCALE, TOO_CLIPPED, Block, is_resampled

KEPT_FRAMES = 2**14

State = Literal["ok", "dead", "constant", "resampled", "clipping"]
FAULTS: dict[State, str] = {
    "dead": "is dead: every sample is zero",
    "constant": "is constant: every sample has the same value",
    "resampled": "is resampled or filtered: it has nothing in the upper click band",
    "clipping": "is clipping",
}


@dataclass(frozen=True)
class Channel:
    state: State
    level_dbfs: float | None  # rms, less any offset
    peak_dbfs: float | None
    clipped_share: float
    reaches_hz: int | None  # the highest frequency that holds any sound

    def __str__(self) -> str:
        if self.reaches_hz is None:
            return self.state
        levels = f"level {self.level_dbfs} dBFS, peak {self.peak_dbfs} dBFS, {self.clipped_share:.2%} clipped"
        return f"{levels}, sound up to {self.reaches_hz / 1000:.0f} kHz"


class InputMonitor:
    """Counts clipping in every sample, and keeps the latest samples to look at when asked."""

    def __init__(self) -> None:
        self._recent: deque[np.ndarray] = deque()
        self._layout: tuple | None = None
        self._kept = self._frames = 0
        self._clipped = np.zeros(0)
        self.rate = 0

    def add(self, block: Block) -> None:
        samples = block.samples
        if (layout := block.layout) != self._layout:
            self._layout, self.rate = layout, block.rate
            self._recent.clear()
            self._kept = self._frames = 0
            self._clipped = np.zeros(samples.shape[1])
        limit = CLIPPED * FULL_SCALE[samples.dtype]
        if not (samples.max() < limit and samples.min() > -limit):  # negated so that NaN counts as clipped
            self._clipped += len(samples) - ((samples < limit) & (samples > -limit)).sum(axis=0)
        self._frames += len(samples)
        self._recent.append(samples)
        self._kept += len(samples)
        while self._kept - len(self._recent[0]) >= KEPT_FRAMES:
            self._kept -= len(self._recent.popleft())

    def measure(self, low_hz: float, high_hz: float) -> list[Channel] | None:
        """Each channel since the last call; None if too little audio has come."""
        if not self._frames or self._kept < SEGMENT:
            return None
        raw = np.concatenate([samples[-KEPT_FRAMES:] for samples in self._recent])[-KEPT_FRAMES:]
        scaled = np.where(np.isfinite(raw), raw, 0).T.astype(float, order="C") / FULL_SCALE[raw.dtype]
        shares = self._clipped / self._frames
        self._clipped, self._frames = np.zeros_like(self._clipped), 0
        band = (low_hz, min(high_hz, self.rate / 2))
        return [
            _assess(row, float(share), self.rate, band, raw.dtype) for row, share in zip(scaled, shares, strict=True)
        ]


def _assess(samples: np.ndarray, clipped: float, rate: int, band: tuple[float, float], dtype: np.dtype) -> Channel:
    lowest, highest = samples.min(), samples.max()
    peak_dbfs = _decibels(max(highest, -lowest))
    if lowest == highest:
        return Channel("constant" if highest else "dead", None, peak_dbfs, round(clipped, 6), None)
    reaches_hz = reach_hz(samples, rate, dtype)
    state: State = "ok"
    if is_resampled(reaches_hz, *band):
        state = "resampled"
    elif clipped > TOO_CLIPPED:
        state = "clipping"
    return Channel(state, _decibels(samples.std()), peak_dbfs, round(clipped, 6), reaches_hz)


def _decibels(amplitude: float) -> float | None:
    return round(20 * float(np.log10(amplitude)), 1) if amplitude else None
