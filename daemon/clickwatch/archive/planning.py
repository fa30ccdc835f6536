"""The settings and the plan of a replay. Nothing heavy is imported here, so that a dry run is quick."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clickwatch.settings import Settings
from clickwatch.settings.load import load_settings
from clickwatch.values.errors import InputError
from clickwatch.values.time import format_time
from clickwatch_replay.recordings.dating import LATEST_US, parse_start
from clickwatch_replay.recordings.plan import Plan, plan

SAMPLE_BITS = {"PCM_16": 16, "PCM_24": 24, "PCM_32": 32}


def prepare(
    paths: Sequence[Path],
    start: str | None,
    config: str | Path | None,
    overrides: Sequence[str],
    since: str | None = None,
    until: str | None = None,
) -> tuple[Settings, Plan]:
    settings = load_settings(config, overrides)
    start_us, since_us, until_us = (
        None if text is None else parse_start(text, settings.replay) for text in (start, since, until)
    )
    found = plan(paths, settings.replay, start_us)
    if since or until:
        _keep_between(found, since_us or 0, LATEST_US if until_us is None else until_us)
    if settings.array.spacing_m:
        for channels in {piece.segment.audio.channels for piece in found.pieces}:
            settings.replay.check_channels(channels, settings.array.hydrophones)
    calibration = settings.calibration
    if calibration.kind == "per_count" and not calibration.bits:  # full scale then depends on the sample width
        widths = {SAMPLE_BITS.get(piece.segment.audio.subtype) for piece in found.pieces}
        if len(widths) > 1 or None in widths:
            raise InputError("the curve is per count, but the files have no one integer width; set calibration.bits")
        settings = settings.model_copy(update={"calibration": calibration.model_copy(update={"bits": widths.pop()})})
    return settings, found


def _keep_between(whole: Plan, since_us: int, until_us: int) -> None:
    part = whole.between(since_us, until_us)
    if not part.pieces:
        first, last = format_time(whole.pieces[0].start_us), format_time(whole.pieces[-1].end_us)
        raise InputError(f"no audio lies in that time range; the files run from {first} to {last}")
    whole.notes.append(f"{whole.seconds - part.seconds:,.1f} s outside the time range is left out.")
    whole.pieces = [replace(part.pieces[0], gap=None), *part.pieces[1:]]
    whole.segments, whole.has_range = [piece.dated for piece in whole.pieces], True
