"""Runs every stage once on made-up clicks, so that numba has compiled before real audio waits for it."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from clickwatch.audio.live import Layout
from clickwatch.detect.listener import Listener
from clickwatch.groups.presence import presence_in
from clickwatch.pipeline.analysis import Analysis
from clickwatch.service.compiling import compile_separator, tracker_compiling
from clickwatch.settings import Settings
from clickwatch.types.library import Library
from clickwatch.values.audio import FULL_SCALE, Block, Break
from clickwatch.values.clicks import GROUPS, Clicks, Heard
from clickwatch.values.errors import InputError
from clickwatch.values.time import BIN_US

SECONDS = 12
USUAL_RATE, WIDE_RATE = 200_000, 384_000  # the second reaches every band
ANIMALS = ((8, 0.3, 0.2), (11, 0.6, 0.4))  # clicks a second, place of the peak in the band, amplitude


def usual_layout(settings: Settings) -> Layout:
    """Audio that suits the settings, for when they give no rate."""
    return Layout.of(settings, max(USUAL_RATE, round(2.5 * settings.detector.low_hz)))


def other_layouts(settings: Settings) -> list[Layout]:
    """With the usual one, these reach all the code that any sender's audio can."""
    usual = usual_layout(settings)
    return [Layout(max(usual.rate, WIDE_RATE), usual.channels, str(dtype)) for dtype in FULL_SCALE]


def warm_up(settings: Settings, layout: Layout, library: Library | None = None, others: Sequence[Layout] = ()) -> None:
    """Raises InputError if the settings do not suit `layout`."""
    with tracker_compiling(settings.trains) as wait:
        heard = [each for each in warm_up_detector(settings, layout, SECONDS) if isinstance(each, Heard)]
        for each in heard:  # some stages run only for an animal, so the classifier is overruled
            table = each.clicks.table
            table["group"], table["likeness"] = 1, [250 * (group == GROUPS[0]) for group in GROUPS]
        presence_in(Clicks.join([each.clicks for each in heard]))
        for other in others:
            with suppress(InputError):  # such audio will be refused
                warm_up_detector(settings, other)
        wait()
    compile_separator(settings.trains)
    analysis = Analysis(settings, library)
    for each in heard:
        analysis.take(each)
    analysis.finish()


def warm_up_detector(settings: Settings, layout: Layout, seconds: int = 1) -> list[Heard | Break]:
    listener, second = Listener(settings), _one_second(settings, layout)
    blocks = (Block.starting(second, layout.rate, BIN_US + count * 1_000_000) for count in range(seconds))
    return [heard for block in blocks for heard in listener.feed(block)] + listener.flush()


def _one_second(settings: Settings, layout: Layout) -> np.ndarray:
    low_hz, high_hz = settings.detector.band_at(layout.rate)
    chance = np.random.default_rng(0)
    samples = chance.standard_normal(layout.rate, np.float32) * 1e-3
    time_s = np.arange(-32, 33) / layout.rate
    for clicks, place, amplitude in ANIMALS:
        click = np.exp(-((time_s / 20e-6) ** 2)) * np.cos(2 * np.pi * (low_hz + place * (high_hz - low_hz)) * time_s)
        # Clicks that never vary would be taken for a machine's.
        for first in (np.arange(clicks) + place + chance.uniform(-0.04, 0.04, clicks)) * layout.rate // clicks:
            samples[int(first) : int(first) + len(click)] += amplitude * chance.uniform(0.5, 1) * click
    scaled = (samples * FULL_SCALE[np.dtype(layout.format)]).astype(layout.format)
    return np.repeat(scaled[:, None], len(layout.order) or layout.channels, axis=1)
