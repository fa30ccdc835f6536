"""The settings and the plan of a replay. Nothing heavy is imported here, so that a dry run is quick."""

from collections.abc import Sequence
from pathlib import Path

from clickwatch.settings import Settings
from clickwatch.settings.load import load_settings
from clickwatch.values.errors import InputError
from clickwatch_replay.recordings.dating import parse_start
from clickwatch_replay.recordings.plan import Plan, plan

SAMPLE_BITS = {"PCM_16": 16, "PCM_24": 24, "PCM_32": 32}


def prepare(
    paths: Sequence[Path], start: str | None, config: str | Path | None, overrides: Sequence[str]
) -> tuple[Settings, Plan]:
    settings = load_settings(config, overrides)
    found = plan(paths, settings.replay, None if start is None else parse_start(start, settings.replay))
    calibration = settings.calibration
    if calibration.kind == "per_count" and not calibration.bits:  # full scale then depends on the sample width
        widths = {SAMPLE_BITS.get(piece.segment.audio.subtype) for piece in found.pieces}
        if len(widths) > 1 or None in widths:
            raise InputError("the curve is per count, but the files have no one integer width; set calibration.bits")
        settings = settings.model_copy(update={"calibration": calibration.model_copy(update={"bits": widths.pop()})})
    return settings, found
