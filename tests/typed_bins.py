"""Simulated bins and made-up summary nodes, for testing click types."""

from dataclasses import replace
from functools import cache

import numpy as np

from clickwatch.pipeline.analysis import Analysis
from clickwatch.store.library_file import read_library
from clickwatch.values.time import BIN_US
from clickwatch_replay.simulate import START_US, Scene
from listening import calibrated, listen, on_topic


@cache
def sketch():
    return read_library("gulf-of-mexico-sketch")


def made_nodes(label, count, rng):
    """Nodes of one of the sketched types, each from another bin and with its own ripple."""
    base = sketch()[label].members[8]
    columns = np.arange(len(base.spectrum_db))
    nodes = []
    for number in range(count):
        ripple = np.interp(columns, columns[::14], rng.normal(0, 0.8, len(columns[::14])))
        spectrum_db, ici_s = (base.spectrum_db + ripple).astype(np.float32), base.modal_ici_s * rng.lognormal(0, 0.1)
        nodes.append(
            replace(base, start_us=number * BIN_US, click_count=200, spectrum_db=spectrum_db, modal_ici_s=ici_s)
        )
    return nodes


def scene_of(*kinds, number=0, seconds=8, rate=200_000, **options):
    """Each kind is a dolphin type's letter or a method of `Scene`."""
    scene = Scene(seconds, rate, start_us=START_US + number * BIN_US, seed=number)
    for kind in kinds:
        scene.dolphin(kind, **options) if len(kind) == 1 else getattr(scene, kind)()
    return scene


def analysed(scenes, library=None, *overrides, memory=None, preset=None):
    settings = calibrated(*overrides, preset=preset)
    analysis = Analysis(settings, library, memory)
    for item in listen((block for scene in scenes for block in scene.blocks()), settings):
        analysis.take(item)
    analysis.finish()
    return analysis.drain()


def finals(output):
    return [event for event in on_topic(output.events, "type.") if event["final"]]


def labels(output):
    return [event["label"] for event in finals(output)]
