"""The numbers in the report's tables."""

import hashlib
from collections import defaultdict
from typing import Any

import numpy as np

from clickwatch.exports.sweep import Row
from clickwatch.overview.results import Results
from clickwatch.store.library_file import parse_library
from clickwatch.store.records import Run

UNREPORTED = ("network",)  # says nothing of the results, and names key files


def gaps_by_cause(gaps: list[Row]) -> list[tuple[str, int, float]]:
    lengths = defaultdict(list)
    for gap in gaps:
        lengths[gap["cause"]].append(gap["duration_s"])
    return sorted(((cause, len(each), sum(each)) for cause, each in lengths.items()), key=lambda row: -row[2])


def bins_by_animals(results: Results) -> list[tuple[int, int]]:
    counts, bins = np.unique(results.slots["max_animals"].astype(int), return_counts=True)
    return list(zip(counts.tolist(), bins.tolist(), strict=True))


def level_percentiles(results: Results, field: str) -> list[float]:
    levels = results.slots[field]
    return np.percentile(levels[np.isfinite(levels)], (5, 50, 95)).tolist()


def runs(results: Results) -> list[dict[str, Any]]:
    """Each run with its library, and its settings: all for the first, and then those that changed."""
    described: list[dict[str, Any]] = []
    before: dict[str, Any] = {}
    for run in results.reader.runs():
        settings = _flat({name: value for name, value in run.settings.items() if name not in UNREPORTED})
        changed = {name: value for name, value in settings.items() if name not in before or before[name] != value}
        described.append({"run": run, "settings": changed, **_library(run)})
        before = settings
    return described


def _library(run: Run) -> dict[str, Any]:
    if not run.library:
        return {"library": None}
    return {"library": parse_library(run.library), "sha256": hashlib.sha256(run.library).hexdigest()}


def _flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
