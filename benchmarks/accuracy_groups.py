"""How often each group is found, how soon, and how often a nuisance passes for an animal, on simulated seas.

    python benchmarks/accuracy_groups.py [SEED]

Every species swims at six ranges out to the edge of hearing, every other time beside a nuisance. A scene counts if six
clicks are audible, and the delay runs from the first of them. The other groups then swim beside dolphins, and each
nuisance is heard alone at three sample rates.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from clickwatch.detect.listener import Listener
from clickwatch.pipeline.analysis import Analysis
from clickwatch.settings import Settings
from clickwatch.values.events import NOISE, Event
from clickwatch_replay.simulate import RIGS, SPECIES, Scene

SECONDS, AUDIBLE_DB, LEAST_CLICKS = 20, 26, 6
# The sample rates, the rigs, and the nearest and farthest range in metres.
SEAS = {
    "dolphin": ((48_000, 96_000, 200_000), ("moored", "towed"), (150, 1500)),
    "nbhf": ((384_000, 500_000), ("moored", "drifting"), (30, 250)),
    "beaked": ((200_000,), ("seafloor",), (300, 2000)),
    "sperm": ((48_000, 96_000), ("towed", "seafloor"), (1500, 12_000)),
}
NUISANCES: dict[str, Callable[[Scene, np.random.Generator], object]] = {
    "shrimp": lambda scene, rng: scene.shrimp(per_s=rng.uniform(1, 80), ringing_s=0.001),
    "chain": lambda scene, rng: scene.chain(),
    "sand": lambda scene, rng: scene.sand(per_s=rng.uniform(10, 150)),
    "recorder spikes": lambda scene, rng: scene.recorder_spikes(every_s=rng.uniform(0.02, 0.25)),
    "memory card": lambda scene, rng: scene.memory_card(level_db=rng.uniform(118, 140)),
    "echosounder": lambda scene, rng: scene.echosounder(
        khz=rng.choice([khz for khz in (12, 18, 38, 50, 70, 120, 150) if khz < scene.rate / 2200]),
        every_s=rng.uniform(0.1, 2),
        ping_s=rng.choice([1e-4, 3e-4, 1e-3]),
        jitter_s=0.0005,
        roll_db=8,
        seabed_s=rng.uniform(0.02, 0.09),
    ),
    "ship": lambda scene, rng: scene.ship(blade_hz=rng.uniform(4, 25), per_s=rng.uniform(5, 50)),
    "rain": lambda scene, rng: scene.rain(),
    "fish knocks": lambda scene, rng: scene.fish_knocks(every_s=rng.uniform(0.05, 0.5)),
    "seal scarer": lambda scene, rng: scene.seal_scarer(),
}


def animal_scenes(rng: np.random.Generator) -> Iterator[Scene]:
    for name, species in SPECIES.items():
        rates, rigs, ranges_m = SEAS[species.group]
        for number, range_m in enumerate(np.geomspace(*ranges_m, 18 if species.group == "sperm" else 6)):
            rate, rig = rates[number % len(rates)], RIGS[rng.choice(rigs)]
            scene = Scene(SECONDS, rate, seed=int(rng.integers(2**30)), noise_db=88, rig=rig)
            scene.wind(noise_db=95)
            ringing = {"ringing_s": 0.12, "ringing_db": -3} if species.group == "sperm" and number % 3 else {}
            scene.swimmer(name, range_m=range_m, start_s=rng.uniform(2, 3), **ringing)
            if number % 2:
                NUISANCES[rng.choice(list(NUISANCES))](scene, rng)
            yield scene


def company_scenes(rng: np.random.Generator) -> Iterator[Scene]:
    """A whale or porpoise well within hearing, beside one to four dolphins of one species."""
    for group in ("nbhf", "beaked", "sperm"):
        rates, rigs, (near_m, far_m) = SEAS[group]
        for number in range(20):
            scene = Scene(SECONDS, rates[-1], seed=int(rng.integers(2**30)), noise_db=88, rig=RIGS[rng.choice(rigs)])
            whale, dolphin = (rng.choice([n for n in SPECIES if SPECIES[n].group == g]) for g in (group, "dolphin"))
            scene.swimmer(whale, range_m=rng.uniform(near_m, far_m / 2), start_s=rng.uniform(2, 3))
            for _ in range(1 + number % 4):
                scene.swimmer(dolphin, range_m=rng.uniform(100, 700))
            yield scene


def nuisance_scenes(rng: np.random.Generator) -> Iterator[tuple[str, Scene]]:
    for name, add in NUISANCES.items():
        for rate in (48_000, 96_000, 384_000) * 2:
            scene = Scene(SECONDS, rate, seed=int(rng.integers(2**30)), noise_db=88)
            scene.wind(noise_db=95)
            add(scene, rng)
            yield name, scene


def events_of(scene: Scene) -> list[tuple[int, Event]]:
    """Each with the stream time at which it was given out."""
    listener, analysis, events = Listener(Settings()), Analysis(Settings()), []
    for block in scene.blocks(0.25):
        for heard in listener.feed(block):
            analysis.take(heard)
        events += [(block.end_us, event) for event in analysis.drain().events]
    analysis.finish()
    return events + [(scene.end_us, event) for event in analysis.drain().events]


def claims_an_animal(event: Event) -> bool:
    """Even a provisional detection does."""
    return event["topic"] == "detection" or bool(event.get("count")) or event.get("label", NOISE) != NOISE


def print_groups(scenes: Iterator[Scene], note: str = "") -> None:
    """A row for each group that a scene's first animal is of."""
    results = defaultdict(list)
    for scene in scenes:
        animal = scene.sources[0]
        audible_us = animal.times_us[animal.levels_db > scene.noise_db + AUDIBLE_DB]
        if len(audible_us) >= LEAST_CLICKS:
            detections = [(time_us, event) for time_us, event in events_of(scene) if event["topic"] == "detection"]
            own = [(time_us, event) for time_us, event in detections if event["group"] == animal.group]
            delay_s = (own[0][0] - audible_us[0]) / 1e6 if own else np.nan
            wrong = {event["group"] for _, event in detections} - {source.group for source in scene.sources}
            results[animal.group + note].append((any(event["final"] for _, event in own), bool(wrong), delay_s))
    for group, rows in results.items():
        found, wrong, delays_s = np.transpose(rows)
        median_s, most_s = np.nanpercentile(delays_s, [50, 90])
        print(f"| {group} | {len(rows)} | {found.sum():.0f} | {wrong.sum():.0f} | {median_s:.1f} s | {most_s:.1f} s |")


def main(seed: int) -> None:
    rng = np.random.default_rng(seed)
    print("| Group | Scenes | Found | Also a wrong group | Median delay | Nine in ten within |")
    print("|---|--:|--:|--:|--:|--:|")
    print_groups(animal_scenes(rng))
    print_groups(company_scenes(np.random.default_rng([seed, 1])), ", beside dolphins")
    alarms = [
        (name, any(claims_an_animal(event) for _, event in events_of(scene))) for name, scene in nuisance_scenes(rng)
    ]
    raised = [name for name, alarm in alarms if alarm]
    print(f"\nFalse alarms in {len(raised)} of {len(alarms)} scenes with no animal", *raised, sep="; ")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
