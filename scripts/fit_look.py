"""Fit the network that tells from a click's look whose it may be, and write its weights into the package.

    python scripts/fit_look.py

It learns from the project's simulator alone. Sources, sample rates, backgrounds and hydrophones are drawn from much
wider ranges than any one sea holds, so that the network must rely on what is common to a group.
"""

import json
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from clickwatch.detect.detector import Detector
from clickwatch.groups import look
from clickwatch.groups.features import features_of
from clickwatch.settings import Settings
from clickwatch.settings.load import load_settings
from clickwatch.values.audio import Block
from clickwatch.values.clicks import GROUPS, NUISANCES, Clicks, Heard
from clickwatch_replay.simulate import SPECIES, TYPES, Resonances, Rig, Scene, Source, Species
from clickwatch_replay.simulate.pulses import BUBBLE, SPERM_WHALE, Chirp, Impulse, Pulse, Struck

SEED, SCENES = 0, 1800
SLOTS, SLOT_S = 15, 0.2  # each source has a slot of a scene to itself
RATES = (48_000, 48_000, 48_000, 64_000, 96_000, 96_000, 144_000, 200_000, 200_000, 288_000, 384_000, 500_000)
PRESETS = (*[None] * 12, "frasier-2017", "hamilton-2021")
HIDDEN = (64, 32)
KHZ = np.geomspace(0.5, 250, 160)
Rng = np.random.Generator


def spread(rng: Rng, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def hump(rng: Rng, khz: float, below_db: float, above_db: float, floor_db: float, peaks: int = 0) -> Impulse:
    """A rounded spectrum that falls by so much in the first octave on each side, with narrow peaks and notches."""
    octaves = np.log2(KHZ / khz)
    level_db = -np.where(octaves < 0, below_db, above_db) * np.abs(octaves) ** rng.uniform(1, 2.2)
    level_db = np.maximum(level_db, floor_db - 9 * np.maximum(np.abs(octaves) - 1.5, 0))
    for _ in range(peaks):
        level_db += rng.uniform(-6, 9) * np.exp(-0.5 * ((KHZ - rng.uniform(0.35, 1.3) * khz) / (0.04 * khz)) ** 2)
    return Impulse(tuple(zip(KHZ, level_db, strict=True)))


def dolphin(rng: Rng, top_khz: float) -> Pulse:
    khz = spread(rng, 16, 60) if rng.random() < 0.8 else spread(rng, 60, 120)
    if rng.random() < 0.2 and khz < 60:
        side_peaks = [(khz * rng.uniform(0.4, 1.6), spread(rng, 2, 16), rng.uniform(-12, 0)) for _ in range(3)]
        return Resonances(((khz, khz * rng.uniform(0.22, 0.6), 0), *side_peaks[: rng.integers(4)]))
    return hump(rng, khz, spread(rng, 5, 30), spread(rng, 6, 40), rng.uniform(-45, -22), rng.integers(5))


def porpoise(rng: Rng, top_khz: float) -> Pulse:
    khz = rng.uniform(112, min(146, 0.95 * top_khz))
    if rng.random() < 0.3:
        glide_khz = rng.normal(0, 4)
        return Chirp(khz - glide_khz, khz + glide_khz, spread(rng, 70e-6, 600e-6))
    side_peak = (khz + rng.normal(0, 9), spread(rng, 4, 20), rng.uniform(-25, -3))
    return Resonances(((khz, spread(rng, 2.2, 24), 0), side_peak), length_s=0.0016)


def beaked_whale(rng: Rng, top_khz: float) -> Pulse:
    khz, length_s = spread(rng, 24, min(70, top_khz)), spread(rng, 280e-6, 750e-6)
    half_khz = min(spread(rng, 50, 170) * length_s * 500, 0.7 * khz)
    return Chirp(khz - half_khz, khz + half_khz, length_s)


def sperm_whale(rng: Rng, top_khz: float) -> Pulse:
    khz = spread(rng, 3, 15)
    if rng.random() < 0.25:
        return Resonances(((khz, khz * rng.uniform(0.3, 0.8), 0), (spread(rng, 3, 18), 3, rng.uniform(-12, 0))), 0.002)
    return hump(rng, khz, spread(rng, 3, 14), spread(rng, 7, 35), rng.uniform(-60, -35), rng.integers(3))


def impulse(rng: Rng, top_khz: float) -> Pulse:
    """Snaps, cavitation, a recorder's spikes, and now and then sand."""
    if rng.random() < 0.2:
        return BUBBLE
    if rng.random() < 0.12:
        return hump(rng, top_khz * rng.uniform(0.5, 1), spread(rng, 1.5, 14), spread(rng, 2, 14), rng.uniform(-30, -10))
    if rng.random() < 0.15:
        return hump(rng, spread(rng, 2.5, 9), spread(rng, 2, 10), spread(rng, 3, 8), rng.uniform(-25, -12))
    knots = np.geomspace(1, 210, 12)
    level_db = -rng.uniform(0, 4.5) * np.log2(1 + (knots / spread(rng, 4, 60)) ** 2) + rng.normal(0, 2.5, len(knots))
    if top_khz > 125 and rng.random() < 0.4:  # a hydrophone's own resonance
        level_db[-2] += rng.uniform(4, 16)
    return Impulse(tuple(zip(knots, level_db - rng.uniform(0, 6) * np.log2(1 + (3 / knots) ** 2), strict=True)))


def ping(rng: Rng, top_khz: float) -> Pulse:
    """The shortest are left to the test of timing, since they look just like a porpoise's click."""
    khz = spread(rng, 2.5, min(170, 0.95 * top_khz)) if rng.random() < 0.7 else rng.uniform(0.3, 0.95) * top_khz
    length_s = spread(rng, 600e-6 if 105 < khz < 150 else max(200e-6, 0.005 / khz), 0.008)
    glide = rng.uniform(-0.25, 0.25) if length_s > 0.0015 and rng.random() < 0.3 else 0
    return Chirp(khz * (1 - glide), khz * (1 + glide), length_s, taper=spread(rng, 0.03, 0.5))


def ringing(rng: Rng, top_khz: float) -> Pulse:
    highest_khz = min(0.9 * top_khz, spread(rng, 12, 90))
    pitches_khz = rng.uniform(2, highest_khz, rng.integers(1, 7))
    return Struck(tuple(pitches_khz), max(spread(rng, 0.0005, 0.004), 0.005 / pitches_khz.min()))


def knock(rng: Rng, top_khz: float) -> Pulse:
    if rng.random() < 0.5:
        return hump(rng, spread(rng, 0.5, 1.2), 6, spread(rng, 5, 14), -70)
    return Resonances(((spread(rng, 0.7, 1.9), spread(rng, 0.4, 1.2), 0),), length_s=0.008)


# For each class: how to draw a pulse, its share of the sources, and the least half sample rate in kHz that records it.
DRAWS: dict[str, tuple[Callable[[Rng, float], Pulse], float, float]] = {
    "dolphin": (dolphin, 6, 20),
    "nbhf": (porpoise, 7, 125),
    "beaked": (beaked_whale, 3.5, 45),
    "sperm": (sperm_whale, 5, 0),
    "snaps": (impulse, 4, 0),
    "pings": (ping, 2.5, 0),
    "ringing": (ringing, 3.5, 0),
    "knocks": (knock, 1, 0),
}
KNOWN = {group: [each.pulse for each in SPECIES.values() if each.group == group] for group in GROUPS}
KNOWN["dolphin"] += [each.pulse for each in TYPES.values()]
KNOWN["sperm"].append(SPERM_WHALE)
# The largest radius of the head, and the farthest range, in metres.
SWIMS = {"dolphin": (0.09, 1500), "nbhf": (0.05, 400), "beaked": (0.16, 2500), "sperm": (0.45, 6000)}


def add_source(scene: Scene, name: str, start_s: float, rng: Rng) -> None:
    pulse, known = DRAWS[name][0](rng, scene.rate / 2000), KNOWN.get(name)
    if known and rng.random() < 0.15:
        pulse = known[rng.integers(len(known))]
    species = Species("dolphin", pulse, 0.012, 0, 0, 3000)  # the group would only add later pulses
    ringing_s, ringing_db = spread(rng, 0.0003, 0.003), rng.uniform(-30, -5)
    if name in ("sperm", "pings", "knocks") and rng.random() < 0.4:  # far sources, heard by many paths at once
        ringing_s, ringing_db = spread(rng, 0.004, 0.04), rng.uniform(-12, 14)
    elif name in ("dolphin", "sperm") and rng.random() < 0.35:  # near the surface, or far off the beam
        ringing_s, ringing_db = spread(rng, 0.001, 0.006), rng.uniform(-8, 10)
    elif name == "snaps" and rng.random() < 0.4:  # in shallow water, or a burst of noise
        ringing_s, ringing_db = spread(rng, 0.0003, 0.004), rng.uniform(-10, 10)
    elif rng.random() < 0.3:  # an echo off the surface
        ringing_s, ringing_db = spread(rng, 0.0002, 0.0015), rng.uniform(-8, -1)
    options = {
        "start_s": start_s,
        "end_s": start_s + SLOT_S - ringing_s - species.pulse.length_s - 0.01,
        "ici_s": species.ici_s + 1.2 * species.pulse.length_s + ringing_s,
        "ringing_s": ringing_s,
        "ringing_db": ringing_db,
        "ripple_db": rng.uniform(0, 5 if name == "snaps" else 2.5),
        "variety_db": 7 if species.pulse is BUBBLE else 2,
        "scan_db": 12,
        "level_db": 0,
    }
    if name in SWIMS and rng.random() < 0.6:
        head_m, far_m = SWIMS[name]
        place = {"range_m": spread(rng, far_m / 30, far_m), "depth_m": 3000, "aspect_deg": spread(rng, 2, 150)}
        source = scene.swimmer(replace(species, head_m=spread(rng, head_m / 3, head_m)), **place, **options)
    else:
        source = scene.animal(species, **options)
    if rng.random() < 0.45:  # reflections inside the head, or off something near
        longest_s = rng.choice([150e-6 if name in ("dolphin", "nbhf") else 600e-6, 0.002])
        source.echoes = tuple(
            (spread(rng, 15e-6, longest_s), rng.uniform(-0.8, 0.8)) for _ in range(rng.integers(1, 4))
        )
    if name == "sperm" and rng.random() < 0.5:  # a later pulse
        source.echoes += ((rng.uniform(0.002, 0.007), rng.uniform(0.1, 0.5)),)
    set_level(source, 106 + rng.gamma(2, 8) + (rng.uniform(0, 15) if name == "sperm" else 0))


def set_level(source: Source, level_db: float) -> None:
    levels_db = next(source.sounds())[:, 1]
    source.level_db = min(level_db, 158) - (np.median(levels_db) if len(levels_db) else 0)


def through_hydrophone(scene: Scene, rng: Rng) -> np.ndarray:
    """The audio after a random high-pass, tilt, resonances and anti-alias filter."""
    samples = scene.samples()[:, 0].astype(np.float32) / 2**15
    khz = np.fft.rfftfreq(len(samples), 1000 / scene.rate)
    gain_db = rng.normal(0, 1.2) * np.log2(KHZ / 20) - 10 * np.log10(1 + (spread(rng, 0.1, 6) / KHZ) ** 2)
    gain_db += np.interp(np.log(KHZ), np.linspace(0, 5.6, 14), rng.normal(0, 1.5, 14))
    gain_db -= 10 * np.log10(1 + (KHZ / (khz[-1] * rng.uniform(0.75, 1.3))) ** 24)
    gain = np.interp(khz, KHZ, 10 ** (gain_db / 20) / 4).astype(np.float32)
    return np.fft.irfft(np.fft.rfft(samples) * gain, len(samples))[:, None]


def labelled_clicks(seed: int, settings: dict[str | None, Settings]) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng([SEED, seed])
    rate = RATES[seed * len(RATES) // SCENES]
    scene = Scene(SLOTS * SLOT_S, rate, seed=seed, noise_db=rng.uniform(78, 92), rig=Rig(3000, 6000))
    if rng.random() < 0.7:
        scene.wind(noise_db=rng.uniform(85, 104))
    shares = np.array([share * (rate / 2000 > least_khz) for _, share, least_khz in DRAWS.values()])
    classes = rng.choice(len(DRAWS), SLOTS, p=shares / shares.sum())
    for slot, number in enumerate(classes):
        add_source(scene, list(DRAWS)[number], slot * SLOT_S + 0.005, rng)
    preset = PRESETS[rng.integers(len(PRESETS))] if rate >= 96_000 else None
    block = Block(through_hydrophone(scene, rng), rate, 0, 0)
    detector = Detector(settings[preset], block)
    clicks = Clicks.join([each.clicks for each in detector.feed(block) + detector.flush() if isinstance(each, Heard)])
    slots = (clicks.time_us // (SLOT_S * 1e6)).astype(int)
    # Ringing and repeats must not outweigh the clicks themselves.
    keep = rng.random(len(clicks)) < np.minimum(10 / np.bincount(slots)[slots], np.where(clicks.table["echo"], 0.3, 1))
    return features_of(clicks)[keep], classes[slots][keep]


def examples() -> tuple[np.ndarray, np.ndarray]:
    assert tuple(DRAWS) == (*GROUPS, *NUISANCES)
    settings = {preset: load_settings(preset) for preset in PRESETS}
    features, classes = zip(*(labelled_clicks(seed, settings) for seed in range(SCENES)), strict=True)
    return np.concatenate(features), np.concatenate(classes)


def fit(features: np.ndarray, classes: np.ndarray) -> None:
    mean, scale = features.mean(axis=0), features.std(axis=0).clip(min=0.1)
    network = MLPClassifier(HIDDEN, alpha=0.05, batch_size=512, max_iter=40, warm_start=True, random_state=SEED)
    for learning_rate in (0.003, 0.0004):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.set_params(learning_rate_init=learning_rate).fit((features - mean) / scale, classes)
    weights, biases = network.coefs_, network.intercepts_
    weights[0], biases[0] = weights[0] / scale[:, None], biases[0] - (mean / scale) @ weights[0]
    layers = [np.vstack(layer).astype(float).round(5).tolist() for layer in zip(weights, biases, strict=True)]
    Path(look.__file__).with_name(look.WEIGHTS).write_text(json.dumps(layers, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    fit(*examples())
