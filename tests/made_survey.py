"""Stores with groups, written without audio: every cluster, detection and quiet minute is known."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from clickwatch.settings import Settings
from clickwatch.store.writer import StoreWriter
from clickwatch.values.clicks import FRAME, GROUPS, WAVE_SAMPLES, Clicks, Heard
from clickwatch.values.nodes import Node
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.time import BIN_US, MINUTE_US, SECOND_US
from made_clicks import KHZ, START_US, hump, made, mixed
from made_deployment import bin_event, detection_event, hearing, type_event

WAVE = np.round(127 * np.cos(2 * np.arange(WAVE_SAMPLES)) * np.hanning(WAVE_SAMPLES) ** 200).astype(np.int8)


class Source(NamedTuple):
    """A cluster, and a detection in each of its minutes unless it is noise."""

    label: str | None  # None for too few clicks to cluster
    minutes: tuple[int, ...] = (0,)
    group: str | None = "dolphin"
    clicks_a_minute: int = 50
    certainty: float | None = None


def minute_us(bin_number: int, minute: int = 0) -> int:
    return START_US + bin_number * BIN_US + minute * MINUTE_US


def make_survey(folder: Path, bins: dict[int, list[Source]], effort_s: float = 300) -> Path:
    """`bins` are by their number from `START_US`. Porpoises are above the band."""
    with StoreWriter(folder, Settings(station="reef")) as store:
        store.begin_run()
        whole = Output()
        for number, sources in bins.items():
            whole.add(output := _bin(number, sources, effort_s))
            whole.checkpoint = output.checkpoint
        store.write(whole)
    return folder


def _bin(number: int, sources: list[Source], effort_s: float) -> Output:
    start_us = minute_us(number)
    output, parts = Output(Checkpoint(start_us + round(effort_s * SECOND_US), start_us + BIN_US)), []
    for at, source in enumerate(sources):
        first_s = 300 * number + 1 + 0.01 * at
        times_s = [first_s + 60 * minute + 0.1 * np.arange(source.clicks_a_minute) for minute in source.minutes]
        group = 1 + GROUPS.index(source.group) if source.group else 0
        clicks = made(np.concatenate(times_s), 130 + at, hump(20 + 8 * at), group=group, wave_peak=0.1)
        parts.append(Clicks(clicks.table, clicks.spectra, np.tile(WAVE, (len(clicks), 1))))
        if source.label:
            _add_cluster(output, start_us, source, clicks, hump(20 + 8 * at))
    clicks = mixed(*parts)
    for minute in range(5):
        table = clicks.between(minute_us(number, minute), minute_us(number, minute + 1)).table
        for code in np.unique(table["group"][table["group"] > 0]):
            own_us = table["time_us"][table["group"] == code].tolist()
            output.events.append(detection_event(GROUPS[code - 1], own_us[0], own_us[-1], len(own_us)))
    frames = np.zeros(1, FRAME)
    frames["start_us"], frames["end_us"] = start_us, output.checkpoint.heard_until_us
    output.heard.append(Heard(frames, clicks))
    output.events.append(bin_event(start_us, click_count=len(clicks), **hearing(effort_s)))
    return output


def _add_cluster(output: Output, start_us: int, source: Source, clicks: Clicks, spectrum_db: np.ndarray) -> None:
    label, certainty, group = source.label, source.certainty, source.group
    fields = {"node": len(output.nodes), "certainty": certainty, "group": group, "click_count": len(clicks)}
    fields |= {"spectrum_low_hz": 0, "spectrum_step_hz": round(1000 * KHZ[1]), "spectrum_db": spectrum_db.tolist()}
    output.events.append(type_event(start_us, label, ici_counts=[0] * 10 + [len(clicks)] + [0] * 13, **fields))
    output.nodes.append(
        Node(start_us, len(clicks), 10e3, 46e3, spectrum_db, 0.1, label, certainty, {}, clicks.time_us, group)
    )
