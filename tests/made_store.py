"""Stores written without audio, in which every click, train and label is known."""

from pathlib import Path

import numpy as np

from clickwatch.settings import Settings
from clickwatch.store.writer import StoreWriter, append_events
from clickwatch.values.clicks import FRAME, GROUPS, Heard
from clickwatch.values.events import type_topic
from clickwatch.values.events.sounds import OUT_OF_BAND
from clickwatch.values.nodes import Node
from clickwatch.values.output import Checkpoint, Output
from clickwatch.values.time import BIN_US, MINUTE_US, SECOND_US, floor_to
from clickwatch.values.trains import PART_US
from made_clicks import START_US, hump, made, mixed

PLACE = {"latitude": 28.5, "longitude": -88.25, "course_deg": None}


def at(seconds: float) -> int:
    return START_US + round(seconds * SECOND_US)


def add_bin(
    folder: Path, start_s, seconds=300.0, types=None, strays=(), masked_s=0.0, station="reef 1", groups=None, **fields
):
    """`types` maps labels to their clicks' times, in seconds after `start_s`. Each is a node and a train.

    The events are those of format 1 unless `groups` is given. It maps labels to their groups, and the groups that could
    not be heard to the reason; `nbhf` is out of band.
    """
    start_us, end_us = at(start_s), at(start_s + seconds)
    sources = {label: made(start_s + np.asarray(times), **fields) for label, times in (types or {}).items()}
    clicks = mixed(
        made([]), *sources.values(), *([made(start_s + np.asarray(strays), **fields)] if len(strays) else [])
    )
    frames = np.zeros(1, FRAME)
    frames[["start_us", "end_us", "noise_db", "threshold_db"]] = start_us, end_us, 90, 110
    output = Output(Checkpoint(end_us, end_us + BIN_US), heard=[Heard(frames, clicks)])
    of = {label: {} if groups is None else {"group": groups.get(label)} for label in sources}
    for label, source in sources.items():
        cuts = np.flatnonzero(np.diff(source.time_us // PART_US)) + 1
        parts = np.split(source.time_us, cuts)
        output.events += [train(times, source.time_us[0], label) | of[label] for times in parts]
    output.events.append(bin_event(start_us, seconds, masked_s, len(clicks), len(set(sources) - {"noise"})))
    if groups is not None:
        output.events[-1] |= _hearing(start_us, end_us, {"nbhf": OUT_OF_BAND} | groups)
        for group in GROUPS:
            times = [source.time_us for label, source in sources.items() if groups.get(label) == group]
            output.events += detections(group, np.sort(np.concatenate(times))) if times else []
    for node, (label, source) in enumerate(sources.items()):
        made_node = Node(start_us, len(source), 10e3, 46e3, hump(), 0.1, label, 0.9, {}, source.time_us, **of[label])
        output.nodes.append(made_node)
        output.events.append(
            {"topic": type_topic(label), "label": label, "certainty": 0.9, "final": True, "node": node}
            | {"start_us": start_us, "click_count": len(source), "modal_ici_s": 0.1, **of[label]}
        )
    with StoreWriter(folder, Settings(station=station, store={"noise_clicks_per_minute": None})) as writer:
        writer.begin_run()
        writer.write(output)


def _hearing(start_us, end_us, reasons):
    edges_us = floor_to(start_us, BIN_US) + MINUTE_US * np.arange(6)
    seconds = np.diff(edges_us.clip(start_us, end_us)) / SECOND_US
    return {
        "audible_s": {group: (seconds * (group not in reasons)).tolist() for group in GROUPS},
        "inaudible": {group: reasons[group] for group in GROUPS if group in reasons},
        "reach_hz": 48_000.0,
        "reference_level_db": 120.0,
    }


def detections(group, times_us):
    minutes = np.split(np.asarray(times_us), np.flatnonzero(np.diff(np.asarray(times_us) // MINUTE_US)) + 1)
    fields = {"topic": "detection", "group": group, "final": True, "retracted": False}
    return [fields | {"start_us": int(each[0]), "end_us": int(each[-1]), "click_count": len(each)} for each in minutes]


def train(times_us, train_id, label=None):
    span = {"id": int(train_id), "start_us": int(times_us[0]), "end_us": int(times_us[-1])}
    fields = {"click_times_us": times_us.tolist(), "ici_s": 0.1, "level_db": 130.0, "label": label, "track_id": None}
    return {"topic": "train"} | span | fields


def bin_event(start_us, effort_s=300.0, masked_s=0.0, click_count=0, max_animals=0):
    return (
        {"topic": "bin", "start_us": start_us, "end_us": floor_to(start_us, BIN_US) + BIN_US, "effort_s": effort_s}
        | {"masked_s": masked_s, "click_count": click_count, "thinned_count": 0, "reference_count": None}
        | {
            "noise_db": 90.0,
            "threshold_db": 110.0,
            "level_reference": "dB re 1 uPa",
            "max_animals": max_animals,
            "at_least": False,
        }
        | PLACE
    )


def encounter(start_s, end_s):
    end_us = None if end_s is None else at(end_s)
    return {"topic": "encounter", "start_us": at(start_s), "end_us": end_us, "final": end_s is not None}


def correct(folder, start_s, label, corrected):
    append_events(folder, [{"topic": "correction", "start_us": at(start_s), "label": label, "corrected": corrected}])


def relabel(folder, start_s, node, label):
    event = {"topic": "relabel", "start_us": at(start_s), "node": node, "label": label, "certainty": 0.7}
    append_events(folder, [event])
