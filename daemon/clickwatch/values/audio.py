"""Audio as sources hand it over."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from clickwatch.values.time import sample_at, time_of

LOWEST_RATE, HIGHEST_RATE = 48_000, 1_000_000
FULL_SCALE = {np.dtype(np.int16): 2.0**15, np.dtype(np.int32): 2.0**31, np.dtype(np.float32): 1.0}
CLIPPED = 0.99  # of full scale
TOO_CLIPPED = 0.01  # of samples
LEAST_REACH = 0.6  # of the main band's top; a recorder's own anti-alias filter leaves more
LARGEST_NUDGE_US = 200  # between blocks of one stream; under the least time between clicks, so they stay in order


@dataclass(frozen=True)
class Block:
    """Unbroken samples, shaped (frames, channels), of a type in `FULL_SCALE`.

    `index` numbers the first sample. A source starts it at `sample_at(start_us, rate)`, which fixes the detector's
    grid in UTC, and then counts. To follow a drifting clock it nudges `start_us`, by up to 100 µs a block. A jump in
    `index` is a break in the audio.
    """

    samples: np.ndarray
    rate: int
    start_us: int
    index: int

    @classmethod
    def starting(cls, samples: np.ndarray, rate: int, start_us: int) -> "Block":
        """The first block of a stream. One-dimensional samples are one channel."""
        index = sample_at(start_us, rate)
        return cls(samples[:, None] if samples.ndim == 1 else samples, rate, time_of(index, rate), index)

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def skew_us(self) -> int:
        """How far UTC is ahead of the sample count."""
        return self.start_us - time_of(self.index, self.rate)

    @property
    def end_us(self) -> int:
        return time_of(self.index + len(self), self.rate) + self.skew_us

    @property
    def layout(self) -> tuple[int, np.dtype, int]:
        return self.rate, self.samples.dtype, self.samples.shape[1]

    def continues(self, last: "Block") -> bool:
        """Whether it follows that block with no break."""
        follows = self.layout == last.layout and self.index == last.index + len(last)
        return follows and abs(self.skew_us - last.skew_us) <= LARGEST_NUDGE_US

    def cut(self, first: int, stop: int | None = None) -> "Block":
        index = self.index + first
        return Block(self.samples[first:stop], self.rate, time_of(index, self.rate) + self.skew_us, index)


@dataclass(frozen=True)
class Break:
    """A source's word that its audio has stopped, and why. The next block ends the gap."""

    cause: str
    span_us: tuple[int, int] | None = None  # when samples did come, but held nothing


def is_resampled(reach_hz: ArrayLike, low_hz: float, high_hz: ArrayLike) -> np.ndarray:
    """Whether audio that holds nothing above `reach_hz` lacks much of a band that its sample rate promises."""
    return np.less(reach_hz, np.maximum(low_hz, np.multiply(LEAST_REACH, high_hz)))
