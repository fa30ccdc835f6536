"""The part of a stream that the detector still needs. A block is read where it lies, and only its end is copied."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from clickwatch.values.audio import FULL_SCALE, Block
from clickwatch.values.jit import helper, kernel, variable
from clickwatch.values.lanes import LANES, full, load_alternate, multiply, store

FIRST_CHANNEL = variable(0)  # in which clicks are sought


class Source(NamedTuple):
    """Interleaved samples, in two parts."""

    earlier: np.ndarray
    newest: np.ndarray
    channels: int
    first: int  # sample numbers: of `earlier`, of `newest`, and past the end
    middle: int
    stop: int
    scale: np.float32


class Excerpts(NamedTuple):
    """The audio round some clicks. It is read as it is needed, unless it had to be altered first."""

    source: Source
    centres: np.ndarray
    altered: np.ndarray = np.empty((0, 0, 0), np.float32)  # shaped as by `Samples.around`


class Samples:
    def __init__(self, first: Block) -> None:
        self._parts = [first.samples[:0].ravel()]
        self._channels, self._scale = first.samples.shape[1], np.float32(1 / FULL_SCALE[first.samples.dtype])
        self._first = self.stop = first.index
        self._windows = np.empty(0, np.float32)  # kept, since new memory costs more than filling it

    def add(self, samples: np.ndarray) -> None:
        """Call `keep_from` before the caller can reuse the array."""
        self._parts.append(samples.ravel())
        self.stop += len(samples)

    def source(self) -> Source:
        if len(self._parts) != 2:
            self._parts = [np.concatenate([self._parts[0][:0], *self._parts[:-1]]), self._parts[-1]]
        earlier, newest = (part.view() for part in self._parts)
        earlier.flags.writeable = newest.flags.writeable = False  # some blocks are, and each kind would be compiled
        middle = self._first + len(earlier) // self._channels
        return Source(earlier, newest, self._channels, self._first, middle, self.stop, self._scale)

    def keep_from(self, index: int) -> None:
        spare = max(index - self._first, 0) * self._channels
        self._first = max(index, self._first)
        while spare > len(self._parts[0]):
            spare -= len(self._parts.pop(0))
        self._parts[0] = self._parts[0][spare:]
        self._parts[-1] = self._parts[-1].copy()

    def around(self, centres: np.ndarray, reach: int, channels: int) -> np.ndarray:
        """Floats shaped (centres, channels, 2 * reach), which last until the next call."""
        size = len(centres) * channels * 2 * reach
        if len(self._windows) < size:
            self._windows = np.empty(size, np.float32)
        windows = self._windows[:size].reshape(len(centres), channels, 2 * reach)
        _fill_windows(self.source(), centres - reach, windows)
        return windows


@kernel
def _fill_windows(source: Source, starts: np.ndarray, windows: np.ndarray) -> None:
    for row in range(len(starts)):
        for channel in range(windows.shape[1]):
            read(source, starts[row], windows[row, channel], channel)


@helper
def read(source: Source, start: int, out: np.ndarray, channel: int) -> None:
    """Floats with full scale at 1. Past either end of the stream its end sample repeats, which makes no step."""
    done, scale, channels = 0, source.scale, source.channels
    while done < len(out):
        index = min(max(start + done, source.first), source.stop - 1)
        part, first, stop = source.newest, source.middle, source.stop
        if index < source.middle:
            part, first, stop = source.earlier, source.first, source.middle
        run = min(len(out) - done, stop - index) if index == start + done else 1
        at = (index - first) * channels + channel
        if channels == 1:  # a step that is known when compiling lets the loop vectorise
            for i in range(run):
                out[uint64(done + i)] = np.float32(part[uint64(at + i)]) * scale
        else:
            # Two channels are read LANES at a time, but not their last sample, since the item after it is read too.
            whole = (run - 1) // LANES * LANES if channels == 2 else 0
            for i in range(0, whole, LANES):
                store(out, done + i, multiply(full(scale), load_alternate(part, at + 2 * i)))
            for i in range(whole, run):
                out[uint64(done + i)] = np.float32(part[uint64(at + channels * i)]) * scale
        done += run
