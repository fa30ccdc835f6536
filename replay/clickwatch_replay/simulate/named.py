"""Ready-made scenes. Each is built from a blank one, and stretches to its length."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from clickwatch.values.fixes import KNOT_M_S
from clickwatch.values.time import BIN_US
from clickwatch_replay.simulate.scene import Scene
from clickwatch_replay.simulate.sea import Rig
from clickwatch_replay.simulate.voyage import Voyage

TRAINING_TYPES, BINS_PER_TYPE = "BDE", 8


def encounter(scene: Scene) -> list[Scene]:
    length = scene.seconds
    scene.dolphin("B", start_s=0.03 * length, end_s=0.8 * length, ici_s=0.118, ringing_s=0.001, echo_s=0.004)
    scene.dolphin("B", start_s=0.25 * length, end_s=0.65 * length, ici_s=0.133, level_db=132, ringing_s=0.001)
    scene.dolphin("E", start_s=0.4 * length, end_s=0.97 * length, ringing_s=0.001)
    scene.shrimp(per_s=0.5)
    return [scene]


def training(blank: Scene) -> list[Scene]:
    """A duty-cycled recorder on the day before the other scenes, so that one store can take both."""
    scenes = []
    for number, kind in enumerate(TRAINING_TYPES * BINS_PER_TYPE):
        scene = replace(blank, start_us=blank.start_us - (288 - number) * BIN_US, seed=1000 * (blank.seed + 1) + number)
        scene.dolphin(kind, level_db=130 + 2 * (number % 5), ringing_s=0.001)
        scene.shrimp(per_s=0.5)
        scenes.append(scene)
    return scenes


def reef(scene: Scene) -> list[Scene]:
    scene.dolphin("F", ringing_s=0.002, fade_every_s=11, buzz_every_s=17)
    scene.shrimp(per_s=30)
    return [scene]


def ship(scene: Scene) -> list[Scene]:
    def nearness_db(seconds: np.ndarray) -> np.ndarray:
        return -20 * np.log10(np.hypot(1, 8 * (seconds / scene.seconds - 0.5)))

    scene.ship(noise_db=lambda seconds: 112 + nearness_db(seconds), level_db=lambda seconds: 140 + nearness_db(seconds))
    scene.echosounder(level_db=lambda seconds: 148 + nearness_db(seconds))
    return [scene]


def whales(scene: Scene) -> list[Scene]:
    scene.sperm_whale()
    scene.beaked_whale()
    return [scene]


def coast(scene: Scene) -> list[Scene]:
    """Water deep enough for a sperm whale, near enough to the shore for a porpoise."""
    scene, length = replace(scene, rig=Rig(depth_m=30, water_m=900)), scene.seconds
    scene.swimmer("sperm_whale", range_m=3000, aspect_deg=25, start_s=0.05 * length, ringing_s=0.03)
    scene.swimmer("harbour_porpoise", range_m=90, aspect_deg=10, start_s=0.3 * length, end_s=0.6 * length)
    scene.chain()
    scene.shrimp(per_s=2)
    return [scene]


def quiet(scene: Scene) -> list[Scene]:
    return [scene]


def survey(blank: Scene) -> list[Scene]:
    voyage = Voyage()
    scene = replace(blank, channels=2, voyage=voyage)
    run_m = scene.seconds * voyage.speed_kn * KNOT_M_S
    scene.passed_dolphin("B", abeam_s=0.4 * scene.seconds, distance_m=round(0.2 * run_m, 1), ringing_s=0.001)
    scene.passed_dolphin("E", abeam_s=0.65 * scene.seconds, distance_m=-round(0.35 * run_m, 1), ringing_s=0.001)
    scene.ship(noise_db=96, level_db=124, per_s=8, bearing_deg=4)
    scene.echosounder(every_s=1, level_db=134, bearing_deg=3)
    return [scene]


@dataclass(frozen=True)
class Recipe:
    build: Callable[[Scene], list[Scene]]
    seconds: float = 60
    rate: int = 200_000


SCENES = {
    "encounter": Recipe(encounter),
    "training": Recipe(training, seconds=20),
    "reef": Recipe(reef),
    "ship": Recipe(ship),
    "whales": Recipe(whales),
    "coast": Recipe(coast, rate=384_000),
    "quiet": Recipe(quiet),
    "survey": Recipe(survey, seconds=180, rate=500_000),
}


def named_scenes(name: str, seed: int = 0, seconds: float | None = None, rate: int | None = None) -> list[Scene]:
    """The recordings of one of `SCENES`, in time order. Only `training` has more than one; `seconds` is for each."""
    recipe = SCENES[name]
    return recipe.build(Scene(seconds or recipe.seconds, rate or recipe.rate, seed=seed))
