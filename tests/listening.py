"""Running audio through the pipeline with no store, for tests."""

from itertools import pairwise

import numpy as np

from clickwatch.detect.listener import Listener
from clickwatch.pipeline.analysis import Analysis
from clickwatch.settings.load import load_settings
from clickwatch.values.audio import Block
from clickwatch.values.clicks import Clicks, Heard
from clickwatch_replay.simulate import START_US


def calibrated(*overrides, preset=None):
    return load_settings(preset, ["calibration.full_scale_db=165", *overrides])


def whole(scene):
    return Block.starting(scene.samples(), scene.rate, scene.start_us)


def as_block(samples, rate=200_000, start_s=0):
    return Block.starting(samples, rate, START_US + round(start_s * 1e6))


def cut_at(block, points):
    return [block.cut(first, stop) for first, stop in pairwise([0, *sorted(points), len(block)])]


def listen(blocks, settings=None):
    listener = Listener(settings or calibrated())
    return [item for block in blocks for item in listener.feed(block)] + listener.flush()


def detect(blocks, settings=None):
    return Clicks.join([item.clicks for item in listen(blocks, settings) if isinstance(item, Heard)])


def events_of(blocks, settings=None):
    settings = settings or calibrated()
    analysis = Analysis(settings)
    for item in listen(blocks, settings):
        analysis.take(item)
    analysis.finish()
    return analysis.drain().events


def on_topic(events, prefix):
    return [event for event in events if event["topic"].startswith(prefix)]


def share_near(times_us, among_us, tolerance_us=200):
    return np.mean(np.abs(np.subtract.outer(times_us, among_us)).min(axis=1) <= tolerance_us)
