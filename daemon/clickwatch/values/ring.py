"""A ring of the latest samples, addressed by their running index."""

import numpy as np


class Ring:
    def __init__(self, capacity: int, channels: int, dtype: np.dtype, index: int = 0) -> None:
        self.samples = np.empty((channels, capacity), dtype)
        self.capacity = capacity
        self.first = index  # of the stream, even once overwritten
        self.stop = index

    def write(self, samples: np.ndarray) -> None:
        """Append up to `capacity` frames, shaped (frames, channels)."""
        at = self.stop % self.capacity
        fits = min(len(samples), self.capacity - at)
        self.samples[:, at : at + fits] = samples[:fits].T
        if fits < len(samples):
            self.samples[:, : len(samples) - fits] = samples[fits:].T
        self.stop += len(samples)

    def around(self, centres: np.ndarray, reach: int) -> np.ndarray:
        """Floats shaped (centres, channels, 2 * reach). Past either end of the stream, its end sample repeats."""
        windows = np.empty((len(centres), len(self.samples), 2 * reach), np.float32)
        for window, start in zip(windows, (centres - reach).tolist(), strict=True):
            at = start % self.capacity
            if self.first <= start <= self.stop - 2 * reach and at + 2 * reach <= self.capacity:
                window[:] = self.samples[:, at : at + 2 * reach]
            else:
                indices = np.arange(start, start + 2 * reach).clip(self.first, self.stop - 1)
                window[:] = self.samples[:, indices % self.capacity]
        return windows
