"""Scenes as a recorder would have left them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import soundfile
import yaml

from clickwatch.values.time import SECOND_US, to_datetime

if TYPE_CHECKING:
    from clickwatch_replay.simulate.recording import Recording

TRUTH, SETTINGS, GPS_LOG = "truth.json", "settings.yaml", "gps.nmea"


def write_scenes(
    folder: Path,
    scenes: Sequence["Recording"],
    file_s: float = 300,
    advance: Callable[[float], object] = lambda _: None,
) -> list[Path]:
    """Write scenes of one recorder and return their WAV files. `advance` is told each stretch of seconds written."""
    if file_s % 1 or any(scene.start_us % SECOND_US for scene in scenes):
        raise ValueError("file names hold whole seconds")
    folder.mkdir(parents=True, exist_ok=True)
    paths = [path for scene in scenes for path in _write_audio(folder, scene, int(file_s), advance)]
    (folder / TRUTH).write_text(json.dumps({"scenes": [_truth(scene) for scene in scenes]}), encoding="utf-8")
    (folder / SETTINGS).write_text(yaml.safe_dump(_settings(scenes[0])), encoding="utf-8")
    if scenes[0].voyage:
        with (folder / GPS_LOG).open("w", encoding="ascii", newline="\r\n") as log:
            log.writelines(f"{sentence}\n" for scene in scenes for sentence in scene.sentences())
    return paths


def _write_audio(folder: Path, scene: "Recording", file_s: int, advance: Callable[[float], object]) -> list[Path]:
    paths = []
    for number, blocks in groupby(enumerate(scene.blocks(1)), lambda second: second[0] // file_s):
        start = to_datetime(scene.start_us + number * file_s * SECOND_US)
        paths.append(folder / f"sim_{start:%Y%m%dT%H%M%S}Z.wav")
        with soundfile.SoundFile(paths[-1], "w", scene.rate, scene.channels, "PCM_16") as sound:
            for _, block in blocks:
                sound.write(block.samples)
                advance(len(block) / scene.rate)
    return paths


def _truth(scene: "Recording") -> dict[str, Any]:
    return {
        "start_us": scene.start_us,
        "end_us": scene.end_us,
        "rate": scene.rate,
        "voyage": asdict(scene.voyage) if scene.voyage else None,
        "sources": [source.truth() for source in scene.sources],
    }


def _settings(scene: "Recording") -> dict[str, Any]:
    settings: dict[str, Any] = {"calibration": {"full_scale_db": scene.full_scale_db}}
    if scene.channels > 1:
        settings["array"] = {"spacing_m": scene.spacing_m}
    if scene.voyage:
        settings.setdefault("array", {})["tow_m"] = scene.voyage.tow_m
        settings["position"] = {"nmea": GPS_LOG}
    return settings
