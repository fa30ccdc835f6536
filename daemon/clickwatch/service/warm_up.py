"""Runs every stage once on made-up clicks, so that numba has compiled before real audio waits for it."""

import numpy as np

from clickwatch.audio.live import Layout
from clickwatch.detect.listener import Listener
from clickwatch.pipeline.analysis import Analysis
from clickwatch.settings import Settings
from clickwatch.types.library import Library
from clickwatch.values.audio import FULL_SCALE, Block
from clickwatch.values.time import BIN_US

SECONDS = 12
ANIMALS = ((8, 0.3, 0.2), (11, 0.6, 0.4))  # clicks a second, place of the peak in the band, amplitude


def warm_up(settings: Settings, layout: Layout, library: Library | None = None, analyse: bool = True) -> None:
    """Raises InputError if the settings do not suit this audio."""
    listener, analysis = Listener(settings), Analysis(settings, library)
    second = _one_second(settings, layout)
    for count in range(SECONDS):
        for heard in listener.feed(Block.starting(second, layout.rate, BIN_US + count * 1_000_000)):
            if analyse:
                analysis.take(heard)
    analysis.finish()


def _one_second(settings: Settings, layout: Layout) -> np.ndarray:
    low_hz, high_hz = settings.detector.band_at(layout.rate)
    samples = np.random.default_rng(0).standard_normal(layout.rate, np.float32) * 1e-3
    time_s = np.arange(-32, 33) / layout.rate
    for clicks, place, amplitude in ANIMALS:
        click = np.exp(-((time_s / 20e-6) ** 2)) * np.cos(2 * np.pi * (low_hz + place * (high_hz - low_hz)) * time_s)
        for first in (np.arange(clicks) + place) * layout.rate // clicks:
            samples[int(first) : int(first) + len(click)] += amplitude * click
    scaled = (samples * FULL_SCALE[np.dtype(layout.format)]).astype(layout.format)
    return np.repeat(scaled[:, None], layout.channels, axis=1)
