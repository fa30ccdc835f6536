"""Reproduces the counting figures in docs/validation.md: `python benchmarks/accuracy_trains.py [SUITE ...]`."""

import argparse
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from clickwatch.detect.listener import Listener
from clickwatch.pipeline.analysis import Analysis
from clickwatch.settings import Settings
from clickwatch.settings.load import load_settings
from clickwatch.trains.stream import COUNT_US
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Clicks, Heard
from clickwatch.values.events import NOISE, Event
from clickwatch.values.time import SECOND_US
from clickwatch_replay.simulate import RIGS, Scene

SAME_CLICK_US = 200
AUDIBLE_DB = 23  # peak to peak, over the background
SURELY_HEARD = 5  # audible clicks, with some in each half of the time counted
Rng = np.random.Generator


def plain(rng: Rng, animals: int, channels: int = 1) -> Scene:
    """96 kHz; dolphins of one type at steady levels, among shrimp; echoes in four clips of ten."""
    scene = Scene(9, 96_000, channels, seed=int(rng.integers(2**31)))
    kind, echoes = rng.choice(list("AEFG")), rng.random() < 0.4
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


def swimming(rig: str, kinds: str, rate: int, seconds: int, range_m: float, rng: Rng, animals: int) -> Scene:
    """Animals of one kind that scan with narrow beams, pause and buzz, heard with the sea's echoes."""
    scene, kind = Scene(seconds, rate, rig=RIGS[rig], seed=int(rng.integers(2**31))), rng.choice(kinds.split())
    for _ in range(animals):
        buzz_every_s = rng.uniform(8, 15) if "dolphin" in kinds and rng.random() < 0.3 else None
        ranged = range_m * rng.uniform(0.5, 1.5)
        scene.swimmer(kind, range_m=ranged, fade_every_s=rng.uniform(6, 25), buzz_every_s=buzz_every_s)
    return scene


DOLPHINS = "A D F common_dolphin rissos_dolphin pilot_whale"
# name: (scene, true counts, clips of each)
SUITES: dict[str, tuple[Callable[[Rng, int], Scene], range, int]] = {
    "plain": (plain, range(1, 5), 15),
    "moored": (partial(swimming, "moored", DOLPHINS, 96_000, 18, 300), range(1, 5), 6),
    "towed": (partial(swimming, "towed", DOLPHINS, 96_000, 18, 300), range(1, 5), 6),
    "seafloor": (partial(swimming, "seafloor", DOLPHINS, 96_000, 18, 300), range(1, 5), 6),
    "porpoises": (partial(swimming, "moored", "harbour_porpoise", 384_000, 18, 60), range(1, 3), 6),
    "beaked": (partial(swimming, "seafloor", "cuviers blainvilles", 200_000, 45, 600), range(1, 4), 4),
    "sperm": (partial(swimming, "seafloor", "sperm_whale", 96_000, 45, 2500), range(1, 4), 4),
    "crowd": (plain, range(6, 13, 2), 5),
    "bearings": (partial(plain, channels=2), range(6, 9, 2), 8),
}


def settings_for(scene: Scene, method: str = "tracker") -> Settings:
    overrides = [f"calibration.full_scale_db={scene.full_scale_db}", f"trains.method={method}"]
    return load_settings(None, overrides + [f"array.spacing_m={scene.spacing_m}"] * (scene.channels > 1))


def listen(scene: Scene) -> list[Heard | Break]:
    listener = Listener(settings_for(scene))
    return [item for block in scene.blocks() for item in listener.feed(block)] + listener.flush()


def detected(scene: Scene) -> Clicks:
    return Clicks.join([item.clicks for item in listen(scene) if isinstance(item, Heard)])


def analyse(heard: list[Heard | Break], settings: Settings) -> list[Event]:
    analysis = Analysis(settings)
    for item in heard:
        analysis.take(item)
    analysis.finish()
    return analysis.drain().events


def matches(times_us: np.ndarray, true_us: np.ndarray) -> np.ndarray:
    return true_us.searchsorted(times_us + SAME_CLICK_US) > true_us.searchsorted(times_us - SAME_CLICK_US)


def judge(scene: Scene, events: list[Event]) -> Counter[str]:
    """A count is right if it lies between the animals that are surely heard and those that click at all."""
    animals, tally = [source for source in scene.sources if source.group], Counter[str]()
    counts = {event["start_us"]: event for event in events if event["topic"] == "animals"}
    audible = [each.times_us[each.levels_db > scene.noise_db + AUDIBLE_DB] for each in animals]
    for start_us in range(scene.start_us, scene.start_us + int(scene.seconds * SECOND_US), COUNT_US):
        halves = [np.diff(times.searchsorted(start_us + np.arange(3) * COUNT_US // 2)) for times in audible]
        least = sum(half.all() and half.sum() >= SURELY_HEARD for half in halves)
        most = sum(np.any(np.abs(each.times_us - start_us - COUNT_US // 2) < COUNT_US) for each in animals)
        said = counts.get(start_us, {"count": 0, "at_least": False})
        if least or said["count"]:
            over, under = said["count"] > most, said["count"] < least
            tally.update(counts=1, over=int(over), under=int(under), at_least=said["at_least"])

    trains = [event for event in events if event["topic"] == "train" and event["label"] != NOISE]
    heard = np.array([time for event in events if event["topic"] == "clicks" for time in event["time_us"]])
    direct = np.any([matches(heard, each.times_us) for each in animals], axis=0)
    echo = np.any([matches(heard, np.sort(each.echo_times_us)) for each in animals], axis=0) & ~direct
    in_train = np.isin(heard, [time for train in trains for time in train["click_times_us"]])
    marked = np.isin(heard, [time for train in trains for time in train["echo_times_us"]])
    tally.update(direct=direct.sum(), covered=(direct & in_train).sum(), mistaken=(direct & marked).sum())
    tally.update(echoes=echo.sum(), marked=(echo & marked).sum(), in_train=in_train.sum())
    for train in trains:
        tally["pure"] += max(matches(np.array(train["click_times_us"]), each.times_us).sum() for each in animals)
    return tally


# heading: (part, whole)
COLUMNS = {
    "Too high": ("over", "counts"),
    "Too low": ("under", "counts"),
    "At least": ("at_least", "counts"),
    "Purity": ("pure", "in_train"),
    "Coverage": ("covered", "direct"),
    "Echoes marked": ("marked", "echoes"),
    "Clicks mistaken": ("mistaken", "direct"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--seed", type=int, default=101)
    arguments = parser.parse_args()
    print("| Scenes | Counts |", " | ".join(COLUMNS), "|\n|---" + "|--:" * (len(COLUMNS) + 1) + "|")
    for name in arguments.suites or SUITES:
        make, numbers, repeats = SUITES[name]
        rng = np.random.default_rng([arguments.seed, *name.encode()])
        tallies = {method: Counter[str]() for method in ("tracker", "hamilton-2021")[: 1 + (name == "plain")]}
        for number in list(numbers) * repeats:
            scene = make(rng, number)
            items = listen(scene)
            for method, total in tallies.items():
                total.update(judge(scene, analyse(items, settings_for(scene, method))))
        for method, total in tallies.items():
            shares = (f"{100 * total[part] / max(total[whole], 1):.0f} %" for part, whole in COLUMNS.values())
            title = f"`{name}`" + ", published" * (method != "tracker")
            print(f"| {title} | {total['counts']} |", " | ".join(shares), "|", flush=True)
