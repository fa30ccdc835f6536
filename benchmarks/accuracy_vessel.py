"""Prints the vessel figures in docs/validation.md: `python benchmarks/accuracy_vessel.py [SUITE ...] [--seed N]`."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from clickwatch.detect.listener import Listener
from clickwatch.navigation.nmea import Decoder
from clickwatch.pipeline.analysis import Analysis
from clickwatch.settings.load import load_settings
from clickwatch.values.events import NOISE, Event
from clickwatch.values.fixes import FIX
from clickwatch_replay.simulate import Scene, Voyage

PASSES, CLIPS = 40, 10
Rng = np.random.Generator


def events_of(scene: Scene, topic: str) -> list[Event]:
    settings = load_settings("towed-array", ["position.nmea=given below"])
    listener, analysis = Listener(settings), Analysis(settings)
    analysis.locate(np.array(Decoder().feed("\n".join(scene.sentences()).encode()), FIX))
    for block in [*scene.blocks(5), None]:
        for heard in listener.feed(block) if block else listener.flush():
            analysis.take(heard)
    analysis.finish()
    return [event for event in analysis.drain().events if event["topic"] == topic]


def towed(rng: Rng, seconds: float, rate: int = 96_000) -> Scene:
    voyage = Voyage(speed_kn=rng.uniform(8, 11), course_deg=rng.uniform(0, 360), snake_deg=1.5)
    return Scene(seconds, rate, channels=2, seed=int(rng.integers(2**31)), voyage=voyage)


def bearings(rng: Rng, animals: int) -> str:
    """Ringing animals of one type at 500 kHz."""
    errors = []
    for _ in range(CLIPS):
        scene, kind = towed(rng, 5, 500_000), rng.choice(list("ABCDEFG"))
        for _ in range(animals):
            scene.dolphin(kind, level_db=rng.uniform(126, 140), ringing_s=0.002, bearing_deg=rng.uniform(15, 165))
        events = events_of(scene, "clicks")
        times_us, found = (
            np.array([x for event in events for x in event[key]], float) for key in ("time_us", "bearing_deg")
        )
        for dolphin in scene.sources:
            apart_us = np.abs(dolphin.times_us[:, None] - times_us)
            errors += list(np.abs(found[apart_us.argmin(axis=1)] - dolphin.bearings_deg)[apart_us.min(axis=1) < 100])
    error = np.array(errors)
    return (
        f"{len(error)} clicks, median error {np.nanmedian(error):.3f}°, within 1° {np.mean(error <= 1):.1%}, "
        f"null {np.isnan(error).mean():.1%}, wrong {np.mean(error > 1):.1%}"
    )


def passes(rng: Rng, animals: int, swim_m_s: float) -> str:
    """Dolphins 50 to 800 m off, silent for a third of the time, past a noisy ship and a snaking array."""
    errors, covered, extra = [], [], 0
    for _ in range(PASSES // animals):
        scene = towed(rng, 360)
        for _ in range(animals):
            scene.passed_dolphin(
                rng.choice(list("ABCEF")),
                abeam_s=rng.uniform(100, 260),
                distance_m=rng.uniform(50, 800) * rng.choice([-1, 1]),
                swim_m_s=complex(*rng.normal(0, swim_m_s, 2)),
                level_db=rng.uniform(130, 142),
                ringing_s=0.001,
                fade_every_s=(cycle_s := rng.uniform(20, 70)),
                fade_s=cycle_s / 3,
            )
        scene.ship(noise_db=96, level_db=126, per_s=10, bearing_deg=4)
        scene.echosounder(every_s=1, bearing_deg=3)
        tracks = [track for track in events_of(scene, "track") if track["final"] and track["distance_m"]]
        extra += max(0, len(tracks) - animals)
        for dolphin in scene.sources[:animals]:
            true_m = abs(dolphin.facts["distance_m"])
            track = min(tracks, key=partial(_bearing_miss, dolphin), default={"distance_m": np.nan, "distance_sd_m": 0})
            errors.append(abs(track["distance_m"] / true_m - 1))
            covered.append(abs(track["distance_m"] - true_m) <= 2 * track["distance_sd_m"])
    error = np.array(errors)
    return (
        f"{len(error)} animals, within 10 % {np.mean(error <= 0.1):.0%}, median error {np.nanmedian(error):.1%}, "
        f"within 2 sd {np.mean(covered):.0%}, no distance {np.isnan(error).sum()}, extra distances {extra}"
    )


def _bearing_miss(dolphin, track: Event) -> float:
    return np.median(
        np.abs(np.interp(track["times_us"], dolphin.times_us, dolphin.bearings_deg) - track["bearings_deg"])
    )


def ship(rng: Rng, bow_riders: bool) -> str:
    """What becomes of trains from dead ahead."""
    labels = []
    for _ in range(2 * CLIPS):
        scene = towed(rng, 60, 200_000)
        if bow_riders:
            scene.dolphin(rng.choice(list("ABCDEFG")), roughness=rng.uniform(0.01, 0.1), ringing_s=0.002, bearing_deg=4)
        else:
            scene.ship(noise_db=96, blade_hz=rng.uniform(6, 20), per_s=rng.uniform(8, 80), bearing_deg=4)
            scene.echosounder(khz=rng.choice([18, 38, 70]), every_s=rng.uniform(0.3, 1), bearing_deg=3)
        labels += [train["label"] for train in events_of(scene, "train")]
    return f"{labels.count(NOISE)} of {len(labels)} trains are noise"


SUITES: dict[str, Callable[[Rng], str]] = {
    "bearings-2": partial(bearings, animals=2),
    "bearings-6": partial(bearings, animals=6),
    "passes-1": partial(passes, animals=1, swim_m_s=0),
    "passes-3": partial(passes, animals=3, swim_m_s=0),
    "passes-swimming": partial(passes, animals=1, swim_m_s=0.5),
    "ship": partial(ship, bow_riders=False),
    "bow-riders": partial(ship, bow_riders=True),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES), metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--seed", type=int, default=101)
    arguments = parser.parse_args()
    for name in arguments.suites:
        print(f"{name}: {SUITES[name](np.random.default_rng(arguments.seed))}", flush=True)
