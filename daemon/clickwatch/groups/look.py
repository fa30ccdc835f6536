"""Whose each click may be, from its look alone. The small network is fitted by scripts/fit_look.py."""

import json
from functools import cache
from importlib.resources import files

import numpy as np

from clickwatch.groups.features import features_of
from clickwatch.values.clicks import GROUPS, NUISANCES, Clicks
from clickwatch.values.jit import helper, kernel
from clickwatch.values.lanes import LANES, add_scaled, load, store

WEIGHTS = "look.json"
# A click with less of a chance gets no group. Whales are counted by their click rate, which strays would raise.
LEAST_CHANCES = np.array([0.1 if group == "dolphin" else 0.4 for group in GROUPS])
GROUP_COUNT, CLASSES = len(GROUPS), len(GROUPS) + len(NUISANCES)
WHOLE = 255  # a `likeness` that is certain


def mark_groups(clicks: Clicks) -> None:
    """Fill in the table's `likeness`, `group` and `nuisance`."""
    first, second, last = _layers()
    _classify(features_of(clicks.table, clicks.spectra, clicks.waves), first, second, last, clicks.table)


def mark_unknown(clicks: Clicks) -> None:
    """Clicks of format 1 have no look. They may be dolphins', which their rhythm must show."""
    table, unmarked = clicks.table, clicks.table["nuisance"] == 0
    table["group"][unmarked], table["likeness"][unmarked, 0] = 1, 0.6 * WHOLE


@cache
def _layers() -> tuple[np.ndarray, ...]:
    """Each has a row of weights for each input, and then a row of biases. Rows are padded to whole LANES."""
    layers = json.loads(files(__package__).joinpath(WEIGHTS).read_bytes())
    return tuple(np.pad(np.array(layer, np.float32), ((0, 0), (0, -len(layer[0]) % LANES))) for layer in layers)


@helper
def _apply(layer: np.ndarray, inputs: np.ndarray, least: float, outputs: np.ndarray) -> None:
    """Inputs under `least` count as that."""
    biases = len(layer) - 1
    for first in range(0, len(outputs), LANES):
        total = load(layer[biases], first)
        for index in range(biases):
            total = add_scaled(total, max(inputs[index], np.float32(least)), load(layer[index], first))
        store(outputs, first, total)


@kernel
def _classify(features: np.ndarray, first: np.ndarray, second: np.ndarray, last: np.ndarray, table: np.ndarray) -> None:
    """One click at a time, since a matrix product's rounding depends on how many there are."""
    inner, outer = np.empty(first.shape[1], np.float32), np.empty(second.shape[1], np.float32)
    odds = np.empty(last.shape[1], np.float32)
    for index in range(len(table)):
        click = table[index]
        _apply(first, features[index], -np.inf, inner)
        _apply(second, inner, 0.0, outer)
        _apply(last, outer, 0.0, odds)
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
