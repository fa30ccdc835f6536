"""Typing a bin, training and reclassifying."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from accuracy_trains import detected
from clickwatch.settings import Settings
from clickwatch.settings.types import TypeSettings
from clickwatch.store.library_file import read_library
from clickwatch.store.reader import StoreReader
from clickwatch.store.writer import StoreWriter
from clickwatch.trains import separate
from clickwatch.types.clusterer import Clusterer, Evidence
from clickwatch.types.namer import Namer
from clickwatch.values.clicks import Clicks
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.time import BIN_US
from clickwatch_replay.simulate import START_US, Scene
from harness import Row, clickwatch, cpu_seconds

SKETCH = "gulf-of-mexico-sketch"


def _scipy_graph(clicks: Clicks) -> None:
    """The paper's first steps the plain way, before any clustering."""
    similarity = np.exp(-pdist(np.diff(clicks[:5_000].relative_spectra_db()[:, 20:141]), "correlation"))
    np.flatnonzero(similarity > np.quantile(similarity, 0.95))


def _type_bin(clusterer: Clusterer, namer: Namer, clicks: Clicks, trains: list) -> None:
    dolphins = {"group": "dolphin", "start_us": START_US, "end_us": START_US + BIN_US, "final": True}
    namer.final(START_US, clusterer.final(START_US, clicks, Evidence(trains, [dolphins])))


def bench_bins(scratch: Path) -> list[Row]:
    scene = Scene(300)
    for kind in "BDDEEFGG":
        scene.dolphin(kind, ringing_s=0.001)
    scene.shrimp(per_s=5)
    heard = detected(scene)
    plain = cpu_seconds(partial(_scipy_graph, heard))
    rows = []
    for count, method in ((5_000, "adaptive"), (50_000, "adaptive"), (5_000, "frasier-2017")):
        clicks = heard[:count]
        trains = separate(clicks, Settings().trains).trains
        settings = TypeSettings(method=method)
        type_bin = partial(_type_bin, Clusterer(settings), Namer(settings, read_library(SKETCH)))
        type_bin(clicks[:200], [])  # compiles
        seconds = cpu_seconds(partial(type_bin, clicks, trains))
        note = "target 0.25 s" if (count, method) == (5_000, "adaptive") else ""
        rows.append(
            Row(f"type a bin of {len(clicks):,} clicks, {method}", seconds, "SciPy's graph of 5,000", plain, note)
        )
    return rows


def _store(folder: Path, count: int, seed: int) -> Path:
    """One node of 500 clicks a bin, scattered about the sketched types."""
    rng = np.random.default_rng(seed)
    members = [member for template in read_library(SKETCH).templates for member in template.members[4:12]]
    with StoreWriter(folder, Settings()) as writer:
        writer.begin_run()
        for first in range(0, count, 1_000):
            nodes = []
            for number in range(first, first + 1_000):
                node, start_us = members[rng.integers(len(members))], START_US + number * BIN_US
                spectrum_db = node.spectrum_db + rng.normal(0, 0.5, len(node.spectrum_db)).astype(np.float32)
                times_us = start_us + np.arange(500) * 100_000
                nodes.append(
                    replace(node, start_us=start_us, click_count=500, spectrum_db=spectrum_db, click_times_us=times_us)
                )
            writer.write(Output(Checkpoint(), nodes=nodes))
    return folder


def _read_nodes(*stores: Path) -> int:
    return sum(1 for store in stores for _ in StoreReader(store).nodes())


def bench_libraries(scratch: Path) -> list[Row]:
    sites = [_store(scratch / f"site{number}", 1_000, number) for number in range(5)]
    large, library = _store(scratch / "large", 100_000, 5), scratch / "library.json"
    clickwatch("train", sites[0], "--out", library)  # compiles
    jobs = (
        ("train on 5,000 nodes", sites, ("train", *sites, "--out", library), "target 10 s"),
        ("reclassify 100,000 nodes", [large], ("reclassify", large, "--templates", library), "target 30 s"),
    )
    return [
        Row(
            job,
            cpu_seconds(partial(clickwatch, *arguments)),
            "reading the nodes",
            cpu_seconds(partial(_read_nodes, *stores)),
            note,
        )
        for job, stores, arguments, note in jobs
    ]
