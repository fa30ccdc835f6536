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

    def read(self, indices: np.ndarray) -> np.ndarray:
        """Samples shaped (channels, *indices.shape). Past either end of the stream, its end sample repeats."""
        return self.samples.take(indices.clip(self.first, self.stop - 1) % self.capacity, axis=1)
