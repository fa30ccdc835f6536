"""Reproduces the figures for varied animals in docs/types.md: `python benchmarks/accuracy_types.py [--seed N]`."""

import argparse
from collections import Counter

import numpy as np

from accuracy_trains import detected
from clickwatch.settings.trains import TrainSettings
from clickwatch.settings.types import TypeSettings
from clickwatch.trains import separate
from clickwatch.types import edits
from clickwatch.types.agreement import Pair, by_certainty
from clickwatch.types.classify import Classifier
from clickwatch.types.clusterer import Clusterer
from clickwatch.types.learn import learn
from clickwatch.types.sources import false_source
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node
from clickwatch_replay.simulate import Scene
from clickwatch_replay.simulate.pulses import TYPES, ClickType, Resonances

KINDS = (*TYPES, "sperm_whale", "beaked_whale")
FALSE_SOURCES = ("shrimp", "ship", "echosounder")
TRAINING_BINS, TESTING_BINS = 20, 30
SECONDS = {"sperm_whale": 60, "beaked_whale": 20, "echosounder": 20}


def individual(kind: str, rng: np.random.Generator) -> ClickType:
    """Standard deviations: 2 % in frequency, 15 % in each peak's width, 2 dB in its height, 15 % in interval."""
    pulse, tuning = TYPES[kind].pulse, rng.lognormal(0, 0.02)
    assert isinstance(pulse, Resonances)
    peaks = tuple(
        (khz * tuning, width * rng.lognormal(0, 0.15), db + rng.normal(0, 2)) for khz, width, db in pulse.peaks
    )
    return ClickType(Resonances(peaks), TYPES[kind].ici_s * rng.lognormal(0, 0.15))


def nodes_of(kind: str, rate: int, rng: np.random.Generator) -> list[Node]:
    """One bin's nodes that are not noise."""
    scene = Scene(SECONDS.get(kind, 10), rate, seed=int(rng.integers(2**31)))
    for _ in range(1 if kind in FALSE_SOURCES else rng.integers(1, 3)):
        level_db = rng.uniform(126, 146)
        if kind in TYPES:
            echo_s = rng.uniform(0.001, 0.008) if rng.random() < 0.3 else None
            ringing_s = rng.choice([0, 0.001, 0.002])
            scene.dolphin(individual(kind, rng), level_db=level_db, ringing_s=ringing_s, echo_s=echo_s)
        else:
            getattr(scene, kind)(level_db=level_db)
    if rng.random() < 0.3:
        scene.shrimp(per_s=rng.uniform(1, 10))
    clicks = detected(scene)
    clusters = Clusterer(TypeSettings()).final(scene.start_us, clicks, separate(clicks, TrainSettings()).trains)
    return [cluster.node for cluster in clusters if not false_source(cluster.node)]


def report(training: list[tuple[str, Node]], testing: dict[int, list[tuple[str, list[Node]]]]) -> None:
    settings = TypeSettings()
    library = learn([[node for _, node in training]], settings)
    truth = {id(node): kind for kind, node in training}
    kinds = {t.label: Counter(truth[id(node)] for node in t.members).most_common(1)[0][0] for t in library.templates}
    print(f"{len(kinds)} types learned, of {len(set(kinds.values()))} kinds")
    whole = Classifier(library, settings)
    lacking = {
        kind: Classifier(edits.drop(library, [label for label in kinds if kinds[label] == kind]), settings)
        for kind in KINDS
    }
    pairs = []
    for rate, bins in testing.items():
        counts = Counter[str]()
        for kind, nodes in bins:
            if kind in FALSE_SOURCES:
                counts["false source: " + ("an animal" if nodes else "only noise")] += 1
                continue
            for case, classifier in (("known", whole), ("unseen", lacking[kind])):
                named = [verdict for verdict in classifier.name(nodes) if verdict.label != UNKNOWN]
                found = {kinds[verdict.label] for verdict in named}
                outcome = "wrong" if found - {kind} else "right" if found else "unknown" if nodes else "missed"
                counts[f"{case}: {outcome}"] += 1
                pairs += [Pair(kind, kinds[verdict.label], verdict.certainty) for verdict in named]
        print(f"{rate // 1000} kHz:", dict(sorted(counts.items())))
    for level in by_certainty(pairs):
        print(f"certainty {level.low:.1f}-{level.high:.1f}: {level.agreed} of {level.nodes} right")


def simulate(seed: int) -> tuple[list[tuple[str, Node]], dict[int, list[tuple[str, list[Node]]]]]:
    rng = np.random.default_rng(seed)
    training = [(kind, node) for kind in KINDS * TRAINING_BINS for node in nodes_of(kind, 200_000, rng)]
    tested = (*KINDS, *FALSE_SOURCES) * TESTING_BINS
    return training, {rate: [(kind, nodes_of(kind, rate, rng)) for kind in tested] for rate in (200_000, 96_000)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=101)
    report(*simulate(parser.parse_args().seed))
