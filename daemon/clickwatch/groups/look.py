"""Whose each click may be, from its look alone. The small network is fitted by scripts/fit_look.py."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from clickwatch.groups.features import FEATURES, fill_features
from clickwatch.values.clicks import GROUPS, NUISANCES, WAVE_SAMPLES, Clicks
from clickwatch.values.jit import helper, kernel
from clickwatch.values.lanes import LANES, add_scaled, at_least, full, load, store

WEIGHTS = "look.json"
# A click with less of a chance gets no group. Whales are counted by their click rate, which strays would raise.
LEAST_CHANCES = np.array([0.1 if group == "dolphin" else 0.4 for group in GROUPS])
GROUP_COUNT, CLASSES = len(GROUPS), len(GROUPS) + len(NUISANCES)
WHOLE = 255  # a `likeness` that is certain


def mark_groups(clicks: Clicks) -> None:
    """Fill in the table's `likeness`, `group` and `nuisance`."""
    if clicks.waves.shape[1] != WAVE_SAMPLES:
        raise ValueError("clicks without their waves have no look")
    _classify(clicks.table, clicks.spectra, clicks.waves, _layers())


def mark_unknown(clicks: Clicks) -> None:
    """Clicks of format 1 have no look. They may be dolphins', which their rhythm must show."""
    table, unmarked = clicks.table, clicks.table["nuisance"] == 0
    table["group"][unmarked], table["likeness"][unmarked, 0] = 1, 0.6 * WHOLE


@cache
def _layers() -> tuple[np.ndarray, ...]:
    """Each has a row for each output: a weight for each input, and then a bias."""
    layers = json.loads(files(__package__).joinpath(WEIGHTS).read_bytes())
    return tuple(np.array(layer, np.float32).T.copy() for layer in layers)


@helper
def _apply(layer: np.ndarray, inputs: np.ndarray, least: np.float32, outputs: np.ndarray) -> None:
    """Inputs and outputs have a row each, and a lane for each click. Outputs are at least `least`."""
    count = layer.shape[1] - 1
    for output in range(len(layer)):
        total = full(layer[output, count])
        for index in range(count):
            total = add_scaled(total, layer[output, index], load(inputs, index * LANES))
        store(outputs, output * LANES, at_least(total, least))


@kernel
def _classify(table: np.ndarray, spectra: np.ndarray, waves: np.ndarray, layers: tuple[np.ndarray, ...]) -> None:
    """Each click has a lane to itself, since a matrix product's rounding depends on how many there are."""
    (first, second, last), energy = layers, np.zeros(WAVE_SAMPLES + 1, np.int32)
    inputs, inner = np.zeros((FEATURES, LANES), np.float32), np.empty((len(first), LANES), np.float32)
    outer, outputs = np.empty((len(second), LANES), np.float32), np.empty((len(last), LANES), np.float32)
    for start in range(0, len(table), LANES):
        stop = min(start + LANES, len(table))
        fill_features(table[start:stop], spectra[start:stop], waves[start:stop], energy, inputs)
        _apply(first, inputs, np.float32(0), inner)
        _apply(second, inner, np.float32(0), outer)
        _apply(last, outer, np.float32(-np.inf), outputs)
        for lane in range(stop - start):
            _mark(table[start + lane], outputs[:, lane])


@helper
def _mark(click: Any, odds: np.ndarray) -> None:
    """From the logarithms of each class's odds, which are overwritten."""
    group, nuisance, total = 0, GROUP_COUNT, 0.0
    for each in range(CLASSES):
        if each < GROUP_COUNT and odds[each] > odds[group]:
            group = each
        if each > GROUP_COUNT and odds[each] > odds[nuisance]:
            nuisance = each
    top = max(odds[group], odds[nuisance])
    for each in range(CLASSES):
        odds[each] = np.exp(odds[each] - top)
        total += odds[each]
    for each in range(GROUP_COUNT):
        click.likeness[each] = round(WHOLE * odds[each] / total)
    click.group = 1 + group if odds[group] >= LEAST_CHANCES[group] * total else 0
    click.nuisance = 1 + nuisance - GROUP_COUNT
