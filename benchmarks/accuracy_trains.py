"""Reproduces the figures in docs/counting.md: `python benchmarks/accuracy_trains.py [SUITE ...] [--seed N]`."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from clickwatch.detect.listener import Listener
from clickwatch.settings.load import load_settings
from clickwatch.settings.trains import TrainSettings
from clickwatch.trains import highest_count, separate
from clickwatch.values.clicks import Clicks, Heard
from clickwatch.values.trains import Separated
from clickwatch_replay.simulate import Scene

SAME_CLICK_US = 200
Rng = np.random.Generator


def clip(rng: Rng, rate: int, channels: int = 1) -> Scene:
    return Scene(rng.uniform(6, 11), rate, channels, seed=int(rng.integers(2**31)))


def plain(rng: Rng, animals: int, channels: int = 1) -> Scene:
    """96 kHz; animals of one type that turn away now and then, among shrimp; echoes in four clips of ten."""
    scene, kind, echoes = clip(rng, 96_000, channels), rng.choice(list("AEFG")), rng.random() < 0.4
    for bearing_deg in (np.arange(animals) + rng.uniform(0.2, 0.8, animals)) * 140 / max(animals, 1) + 20:
        scene.dolphin(
            kind,
            level_db=rng.uniform(130, 144),
            roughness=0.015,
            fade_every_s=rng.uniform(4, 12),
            fade_s=rng.uniform(0.2, 0.7),
            echo_s=rng.uniform(0.001, 0.006) if echoes else None,
            bearing_deg=bearing_deg,
        )
    scene.shrimp(per_s=rng.uniform(1, 10))
    return scene


def hard(rng: Rng, animals: int) -> Scene:
    """200 kHz; ringing clicks, slower types, rougher rhythm, buzzes, and echoes up to 30 ms late."""
    scene, kind, echoes = clip(rng, 200_000), rng.choice(list("ABCE")), rng.random() < 0.4
    for _ in range(animals):
        scene.dolphin(
            kind,
            level_db=rng.uniform(130, 146),
            roughness=rng.uniform(0.02, 0.05),
            drift=0.2,
            ringing_s=rng.uniform(0.001, 0.003),
            fade_every_s=rng.uniform(4, 12),
            fade_s=rng.uniform(0.2, 0.8),
            buzz_every_s=rng.uniform(3, 7) if rng.random() < 0.3 else None,
            echo_s=rng.uniform(0.002, 0.03) if echoes else None,
        )
    scene.shrimp(per_s=rng.uniform(1, 10))
    return scene


def towed(rng: Rng, animals: int) -> Scene:
    """As `plain`, spread over the arc of two hydrophones."""
    return plain(rng, animals, channels=2)


def noise(rng: Rng, animals: int) -> Scene:
    """A minute of dense shrimp, or of a cavitating ship with its echosounder."""
    scene = Scene(60, 96_000, seed=int(rng.integers(2**31)))
    if rng.random() < 0.5:
        scene.shrimp(per_s=10 ** rng.uniform(0.5, 2.5))
    else:
        scene.ship(per_s=10 ** rng.uniform(1, 2.3), blade_hz=rng.uniform(5, 25), level_db=138)
        scene.echosounder(every_s=rng.uniform(0.1, 1), level_db=145)
    for _ in range(animals):
        scene.dolphin("E", level_db=142, start_s=17, end_s=28)
    return scene


# name: (scene, true counts, clips of each)
SUITES: dict[str, tuple[Callable[[Rng, int], Scene], range, int]] = {
    "plain": (plain, range(5), 20),
    "hard": (hard, range(5), 20),
    "crowd": (plain, range(5, 13), 10),
    "towed": (towed, range(6, 15, 2), 20),
    "noise": (noise, range(2), 20),
}


def detected(scene: Scene) -> Clicks:
    overrides = [f"calibration.full_scale_db={scene.full_scale_db}"]
    if scene.channels > 1:
        overrides.append(f"array.spacing_m={scene.spacing_m}")
    listener = Listener(load_settings(None, overrides))
    heard = [item for block in scene.blocks() for item in listener.feed(block)] + listener.flush()
    return Clicks.join([item.clicks for item in heard if isinstance(item, Heard)])


def clips(suite: str, seed: int) -> Iterator[tuple[Clicks, list[np.ndarray]]]:
    """The clicks detected in each clip, and each animal's true click times."""
    make, counts, repeats = SUITES[suite]
    rng = np.random.default_rng([seed, *suite.encode()])
    for animals in list(counts) * repeats:
        scene = make(rng, animals)
        yield detected(scene), [source.times_us for source in scene.sources if source.kind == "dolphin"]


def matches(times_us: np.ndarray, true_us: np.ndarray) -> int:
    return int(np.sum(true_us.searchsorted(times_us + SAME_CLICK_US) > true_us.searchsorted(times_us - SAME_CLICK_US)))


def report(results: list[tuple[Separated, list[np.ndarray]]]) -> str:
    """A clip's count is its highest; purity and coverage judge its trains click by click."""
    confusion: Counter[tuple[int, int, bool]] = Counter()
    pure = covered = grouped = trains = bounded = 0
    for separated, truth in results:
        count, at_least = highest_count(separated)
        confusion[len(truth), count, at_least] += 1
        low = max((event["count_low"] for event in separated.counts), default=0)
        high = np.inf if at_least else max((event["count_high"] for event in separated.counts), default=0)
        bounded += low <= len(truth) <= high
        for train in separated.trains:
            if not train.machine:
                shares = [matches(train.clicks.time_us, true_us) for true_us in truth] or [0]
                pure, covered, grouped = pure + max(shares), covered + sum(shares), grouped + len(train.clicks)
                trains += 1
    errors = np.array([count - true for true, count, _ in confusion.elements()])
    truths = [true_us for _, truth in results for true_us in truth]
    columns = sorted({key[1:] for key in confusion}, key=lambda column: column[::-1])
    lines = [
        f"exact {np.mean(errors == 0):.2f}, mean error {np.abs(errors).mean():.2f}, "
        f"within bounds {bounded / len(results):.2f}, purity {pure / max(grouped, 1):.3f}, "
        f"coverage {covered / sum(map(len, truths)):.3f}, trains an animal {trains / len(truths):.2f}",
        "| True | " + " | ".join(f"≥ {count}" if at_least else str(count) for count, at_least in columns) + " |",
        "|---" * (len(columns) + 1) + "|",
    ]
    for true in sorted({key[0] for key in confusion}):
        lines.append(f"| {true} | " + " | ".join(str(confusion[true, *column] or "") for column in columns) + " |")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--seed", type=int, default=101)
    arguments = parser.parse_args()
    for name in arguments.suites or SUITES:
        heard_clips = list(clips(name, arguments.seed))
        for method in ("tracker", "hamilton-2021") if name in ("plain", "hard") else ("tracker",):
            settings = TrainSettings(method=method)
            print(
                f"\n{name}, {method}:", report([(separate(clicks, settings), truth) for clicks, truth in heard_clips])
            )
