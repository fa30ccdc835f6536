"""Click types on simulated schools at sea: `python benchmarks/accuracy_types.py [--seed N] [--fit]`.

It prints the figures in docs/validation.md, or with `--fit --seed 0` the CALIBRATION of types/classify.py.
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize

from clickwatch.detect.listener import Listener
from clickwatch.pipeline.analysis import Analysis
from clickwatch.settings.load import load_settings
from clickwatch.settings.types import TypeSettings
from clickwatch.types import edits
from clickwatch.types.agreement import Pair, by_certainty
from clickwatch.types.band import Band
from clickwatch.types.classify import CALIBRATION, Adaptive, Calibration, Classifier
from clickwatch.types.library import Library
from clickwatch.types.training import train
from clickwatch.values.nodes import Node
from clickwatch_replay.simulate import RIGS, Scene
from clickwatch_replay.simulate.pulses import TYPES, ClickType, Resonances

KINDS = (*TYPES, "cuviers", "sowerbys", "sperm_whale")
TRAINING_BINS, TESTING_BINS = 15, 10
TESTED = (("seafloor", 200_000), ("towed", 200_000), ("moored", 96_000))
UNSEEN_SHARE = 0.3  # of the schools that a library meets, as certainty assumes
COLOUR_DB, COLOUR_STEP = (
    1.5,
    12,
)  # each school's own bends, as from another population or hydrophone; 12 columns is 6 kHz

Bin = tuple[str, list[Node]]  # the kind of animal, and the nodes that are not noise


def school_type(kind: str, rng: np.random.Generator) -> ClickType:
    """Standard deviations: 2 % in frequency, 15 % in each peak's width, 2 dB in its height, 15 % in interval."""
    pulse, tuning = TYPES[kind].pulse, rng.lognormal(0, 0.02)
    assert isinstance(pulse, Resonances)
    peaks = tuple(
        (khz * tuning, width * rng.lognormal(0, 0.15), db + rng.normal(0, 2)) for khz, width, db in pulse.peaks
    )
    return ClickType(Resonances(peaks), TYPES[kind].ici_s * rng.lognormal(0, 0.15))


def simulated(kind: str, rig: str, rate: int, rng: np.random.Generator) -> Bin:
    dolphins = kind in TYPES
    scene = Scene(8 if dolphins else 20, rate, seed=int(rng.integers(2**31)), rig=RIGS[rig])
    animal, range_m = school_type(kind, rng) if dolphins else kind, rng.uniform(150, 700)
    for _ in range(rng.integers(2, 5) if dolphins else 1):
        scene.swimmer(animal, range_m=range_m * rng.uniform(0.8, 1.25), aspect_deg=rng.normal(0, 45))
    settings = load_settings(overrides=[f"calibration.full_scale_db={scene.full_scale_db}", "types.provisional=false"])
    listener, analysis = Listener(settings), Analysis(settings)
    for heard in [*(heard for block in scene.blocks(5) for heard in listener.feed(block)), *listener.flush()]:
        analysis.take(heard)
    analysis.finish()
    return kind, coloured([node for node in analysis.drain().nodes if node.group], rng)


def coloured(nodes: list[Node], rng: np.random.Generator) -> list[Node]:
    columns = np.arange(400)
    bends_db = CubicSpline(columns[::COLOUR_STEP], rng.normal(0, COLOUR_DB, len(columns[::COLOUR_STEP])))(columns)
    return [replace(n, spectrum_db=n.spectrum_db + bends_db[: len(n.spectrum_db)].astype(np.float32)) for n in nodes]


def simulate(seed: int) -> tuple[list[Bin], dict[tuple[str, int], list[Bin]]]:
    rng = np.random.default_rng(seed)
    training = [simulated(kind, "seafloor", 200_000, rng) for kind in KINDS * TRAINING_BINS]
    kinds = {rig: KINDS if rig == "seafloor" else tuple(TYPES) for rig, _ in TESTED}  # the whales dive deep
    return training, {site: [simulated(kind, *site, rng) for kind in kinds[site[0]] * TESTING_BINS] for site in TESTED}


def libraries(training: list[Bin]) -> tuple[Library, dict[str, Library], dict[str, str]]:
    """What is learned with no labels, the same without each kind, and the kind that each label stands for."""
    library = train([[node for _, nodes in training for node in nodes]], TypeSettings()).library
    truth = {id(node): kind for kind, nodes in training for node in nodes}
    kinds = {t.label: Counter(truth[id(node)] for node in t.members).most_common(1)[0][0] for t in library.templates}
    return library, {kind: edits.drop(library, [t for t in kinds if kinds[t] == kind]) for kind in KINDS}, kinds


def report(training: list[Bin], testing: dict[tuple[str, int], list[Bin]]) -> None:
    whole, lacking, kinds = libraries(training)
    print(f"{len(kinds)} types learned, of {len(set(kinds.values()))} kinds")
    pairs = []
    for (rig, rate), bins in testing.items():
        counts = Counter[str]()
        for number, (kind, nodes) in enumerate(bins):
            counts[f"{len(nodes)} nodes"] += 1
            for case, library in (("known", whole), ("unseen", lacking[kind])) if nodes else ():
                named = [verdict for verdict in Classifier(library, TypeSettings()).name(nodes) if verdict.template]
                found = {kinds[verdict.label] for verdict in named}
                counts[f"{case}: {'wrong' if found - {kind} else 'right' if found else 'unknown'}"] += 1
                if case == "known" or number < UNSEEN_SHARE * len(bins):
                    pairs += [Pair(kind, kinds[verdict.label], verdict.certainty) for verdict in named]
        print(f"{rig}, {rate // 1000} kHz:", dict(sorted(counts.items())))
    for level in by_certainty(pairs):
        print(f"certainty {level.low:.1f}-{level.high:.1f}: {level.agreed} of {level.nodes} right")


def fit(training: list[Bin], testing: dict[tuple[str, int], list[Bin]]) -> Calibration:
    """By maximum likelihood of whether each node's nearest type is the right one."""
    whole, lacking, kinds = libraries(training)
    trials = []
    for kind, node in ((kind, node) for bins in testing.values() for kind, nodes in bins for node in nodes):
        for weight, library in ((1 - UNSEEN_SHARE, whole), (UNSEEN_SHARE, lacking[kind])):
            if templates := [each for each in library.templates if node.group in each.groups]:
                method = Adaptive(templates, Band(node.low_hz, node.high_hz), node.group)
                distances = method.distances([node])
                best = distances.argmin(axis=1)
                right = kinds[method.templates[best[0]].label] == kind
                trials.append((weight, distances, method.leeway([node], best), right))

    def cost(logarithms: np.ndarray) -> float:
        tried = Calibration(*np.exp(logarithms))
        chances = (
            (weight, tried.certainties(distances, tried.limits(*leeway))[0], right)
            for weight, distances, leeway, right in trials
        )
        return -sum(weight * np.log((chance if right else 1 - chance) + 1e-3) for weight, chance, right in chances)

    return Calibration(*np.exp(minimize(cost, np.log(CALIBRATION), method="Nelder-Mead").x).round(3).tolist())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    scenes = simulate(arguments.seed)
    print(fit(*scenes)) if arguments.fit else report(*scenes)
