"""A store of a long deployment, made up bin by bin, since simulating its audio would take hours."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clickwatch.settings.load import load_settings
from clickwatch.store.writer import StoreWriter
from clickwatch.values.clicks import FRAME, GROUPS, HZ_PER_BIN, Clicks, Heard
from clickwatch.values.events import type_topic
from clickwatch.values.events.sounds import OUT_OF_BAND
from clickwatch.values.nodes import Node
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.time import BIN_US, MINUTE_US, parse_time
from clickwatch_replay.simulate.pulses import TYPES

START_US = parse_time("2024-06-01")
DAY_BINS = 288
KILOHERTZ = np.arange(181) * HZ_PER_BIN / 1000
DRAWN = slice(20, None, 2)  # the columns that events carry
HABITS = {"B": ("B", 1, 1.1), "E": ("E", 21, 0.9), "auto-1": ("D", 12, 0.5), "unknown": ("C", 6, 0.2)}  # hour, a day


@dataclass
class Truth:
    """A value for each five minutes."""

    listening: np.ndarray
    noise_db: np.ndarray
    present: dict[str, np.ndarray]

    @property
    def masked(self) -> np.ndarray:
        return self.listening & (self.noise_db > 101)


def bin_event(start_us: int, **fields: object) -> dict:
    return {
        "topic": "bin",
        "start_us": start_us,
        "end_us": start_us - start_us % BIN_US + BIN_US,
        "effort_s": 300.0,
        "masked_s": 0.0,
        "click_count": 0,
        "thinned_count": 0,
        "reference_count": 0,
        "reference_level_db": 120.0,
        "noise_db": 92.0,
        "threshold_db": 113.0,
        "level_reference": "dB re 1 uPa",
        "max_animals": 0,
        "at_least": False,
        "latitude": None,
        "longitude": None,
        "course_deg": None,
    } | fields


def type_event(start_us: int, label: str, **fields: object) -> dict:
    return {
        "topic": type_topic(label),
        "label": label,
        "certainty": None if label == "unknown" else 0.9,
        "final": True,
        "node": 0,
        "start_us": start_us,
        "click_count": 500,
        "modal_ici_s": 0.1,
    } | fields


def hearing(effort_s: float) -> dict:
    """The fields of a `bin` event that say what could have been heard."""
    seconds = np.clip(effort_s - 60.0 * np.arange(5), 0, 60).tolist()
    audible_s = {group: [0.0] * 5 if group == "nbhf" else seconds for group in GROUPS}
    return {"effort_s": effort_s, "audible_s": audible_s, "inaudible": {"nbhf": OUT_OF_BAND}}


def detection_event(group: str, start_us: int, end_us: int, click_count: int) -> dict:
    fields = {"group": group, "start_us": start_us, "end_us": end_us, "click_count": click_count}
    return {"topic": "detection", **fields, "final": True, "retracted": False}


def make_deployment(
    folder: Path, days: int, station: str = "Shelf edge", provisionals: int = 0, groups: bool = False
) -> Truth:
    """`provisionals` is how many early labels come before each final one. Without `groups`, it is like format 1."""
    rng = np.random.default_rng(days)
    truth = _truth(rng, days)
    heading = np.cumsum(rng.normal(0, 0.03, len(truth.listening)))
    places = np.array([28, -88]) + np.cumsum(0.0005 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
    masked, settings = truth.masked, load_settings(overrides=["calibration.full_scale_db=165"])
    output = Output(Checkpoint(*[START_US + len(truth.listening) * BIN_US] * 2))
    for slot in np.flatnonzero(truth.listening).tolist():
        start_us, noise_db = START_US + slot * BIN_US, round(float(truth.noise_db[slot]), 2)
        nodes = [_node(rng, start_us, label) for label, present in truth.present.items() if present[slot]]
        fields = {"noise_db": noise_db, "threshold_db": noise_db + 19, "masked_s": 300.0 * bool(masked[slot])}
        fields |= {"click_count": sum(node.click_count for node in nodes), "max_animals": len(nodes) * (1 + slot % 3)}
        if groups:
            fields |= {"audible_s": hearing(300 - fields["masked_s"])["audible_s"], "inaudible": {"nbhf": OUT_OF_BAND}}
            for minute_us in range(start_us, start_us + BIN_US, MINUTE_US) if nodes else ():
                event = detection_event("dolphin", minute_us + 1, minute_us + 2, fields["click_count"] // 5)
                output.events += [event | {"final": False}, event]
        output.events.append(
            bin_event(start_us, latitude=places[slot, 0].item(), longitude=places[slot, 1].item(), **fields)
        )
        for position, node in enumerate(nodes):
            event = _event_of(node, position)
            output.events += [event | {"final": False, "node": None}] * provisionals + [event]
        output.nodes += nodes
    for first, stop in _stretches(np.any(list(truth.present.values()), axis=0)):
        fields = {"click_count": 700 * (stop - first), "max_animals": 1 + first % 4, "at_least": False}
        fields |= dict(zip(("latitude", "longitude"), places[first].tolist(), strict=True))
        output.events.append({"topic": "encounter", **_span(first, stop), "final": True, "truncated": False, **fields})
    for first, stop in _stretches(~truth.listening):
        output.events.append({"topic": "gap", **_span(first, stop), "final": True, "cause": "device lost"})
    for first, stop in _stretches(truth.listening):
        frames = np.zeros(1, FRAME)
        frames[["start_us", "end_us"]] = tuple(_span(first, stop).values())
        output.heard.append(Heard(frames, Clicks.empty()))
    with StoreWriter(folder, settings.model_copy(update={"station": station})) as store:
        store.begin_run()
        store.write(output)
    return truth


def _truth(rng: np.random.Generator, days: int) -> Truth:
    slots = np.arange(days * DAY_BINS)
    listening = np.ones(len(slots), bool)
    for first in rng.integers(12, len(slots) - DAY_BINS // 2, 1 + days // 8):
        listening[first : min(first + rng.integers(6, min(400, len(slots) // 6)), len(slots) - 12)] = False
    noise_db = 92 + 2.5 * np.sin(slots / 700) + rng.normal(0, 0.4, len(slots))
    for middle in rng.integers(0, len(slots), 1 + days // 2):
        noise_db += 16 * np.exp(-(((slots - middle) / rng.uniform(6, 30)) ** 2))
    present = {}
    for label, (_, hour, a_day) in HABITS.items():
        present[label] = np.zeros(len(slots), bool)
        for _ in range(int(np.ceil(a_day * days))):
            first = rng.integers(days) * DAY_BINS + round(12 * rng.normal(hour, 2)) % DAY_BINS
            present[label][first : first + rng.integers(3, 30)] = True
        present[label] &= listening & (noise_db <= 101)
    return Truth(listening, noise_db, present)


def _stretches(held: np.ndarray) -> list[list[int]]:
    return np.flatnonzero(np.diff(held, prepend=False, append=False)).reshape(-1, 2).tolist()


def _span(first: int, stop: int) -> dict[str, int]:
    return {"start_us": START_US + first * BIN_US, "end_us": START_US + stop * BIN_US}


def _node(rng: np.random.Generator, start_us: int, label: str) -> Node:
    kind = TYPES[HABITS[label][0]]
    shifted = KILOHERTZ * rng.normal(1, 0.012)
    power = sum(
        10 ** (db / 10) / (1 + (2 * (shifted - peak) / width) ** 2) ** 2 for peak, width, db in kind.pulse.peaks
    )
    spectrum = (10 * np.log10(power + 10 ** rng.normal(-3, 0.2)) + rng.normal(0, 0.2, len(power))).astype(np.float32)
    ici_s, certainty = kind.ici_s * rng.lognormal(0, 0.12), None if label == "unknown" else 0.9
    return Node(start_us, int(rng.integers(60, 1500)), 10e3, 90e3, spectrum - spectrum.max(), ici_s, label, certainty)


def _event_of(node: Node, position: int) -> dict:
    spectrum = node.spectrum_db[DRAWN].astype(float).round(1).tolist()
    steps = np.arange(24) + 0.5 - 10 * np.log10(node.modal_ici_s / 0.01)
    return type_event(
        node.start_us,
        node.label,
        node=position,
        click_count=node.click_count,
        modal_ici_s=node.modal_ici_s,
        spectrum_low_hz=node.low_hz,
        spectrum_step_hz=2 * HZ_PER_BIN,
        spectrum_db=spectrum,
        template_spectrum_db=spectrum,
        ici_counts=(node.click_count / 2 * np.exp(-(steps**2))).astype(int).tolist(),
    )
