"""Finds clicks in any sequence of blocks, with a new detector for each unbroken stream, and marks whose they may be."""

from dataclasses import replace

import numpy as np

from clickwatch.detect.detector import Detector
from clickwatch.groups.look import mark_groups
from clickwatch.settings import Settings
from clickwatch.values.audio import FULL_SCALE, HIGHEST_RATE, LOWEST_RATE, Block, Break
from clickwatch.values.clicks import Heard
from clickwatch.values.errors import InputError
from clickwatch.values.memory import reuse_freed_memory

LOUDEST_FLOAT = 1e4  # times full scale


class Listener:
    def __init__(self, settings: Settings) -> None:
        reuse_freed_memory()
        self._settings = settings
        self._detector: Detector | None = None

    def feed(self, block: Block) -> list[Heard | Break]:
        if not len(block):
            return []
        if block.samples.dtype.kind == "f":
            block = _silence_damage(block)
        if self._detector and self._detector.continues_with(block):
            return _marked(self._detector.feed(block))
        _check(block)
        detector = Detector(self._settings, block)
        ended = self.flush()
        self._detector = detector
        return ended + _marked(detector.feed(block))

    def flush(self) -> list[Heard | Break]:
        """Search the last moment of a stream that has ended."""
        detector, self._detector = self._detector, None
        return _marked(detector.flush()) if detector else []


def _marked(results: list[Heard | Break]) -> list[Heard | Break]:
    for result in results:
        if isinstance(result, Heard) and len(result.clicks):
            mark_groups(result.clicks)
    return results


def _check(block: Block) -> None:
    if not LOWEST_RATE <= block.rate <= HIGHEST_RATE:
        raise InputError(f"the sample rate is {block.rate} Hz; clickwatch needs {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    if block.samples.dtype not in FULL_SCALE:
        raise InputError(f"samples are {block.samples.dtype}; clickwatch needs int16, int32 or float32")


def _silence_damage(block: Block) -> Block:
    """NaN and absurd values become digital silence, which counts as not heard."""
    samples = block.samples
    if samples.min() > -LOUDEST_FLOAT and samples.max() < LOUDEST_FLOAT:
        return block
    return replace(block, samples=np.where(np.abs(samples) < LOUDEST_FLOAT, samples, 0))
