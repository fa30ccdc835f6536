"""Telling a copy of a recording from another recorder's audio, which may have the same name and time."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clickwatch.settings.replay import ReplaySettings
from clickwatch.values.audio import FULL_SCALE
from clickwatch.values.errors import InputError
from clickwatch.values.time import sample_at
from clickwatch_replay.recordings.describe import Take
from clickwatch_replay.recordings.names import series_of
from clickwatch_replay.recordings.samples import reading
from clickwatch_replay.recordings.timeline import Dated

PROBE_FRAMES = 256
CLOCK_ERROR = 0.1  # of a file's length: more than one recorder's files overlap by


def fingerprint(take: Take, channel: int) -> int:
    """It outlasts renaming, lossless compression and growth. It is taken past the first second, which may be blank."""
    return zlib.crc32(_probe(take, min(take.rate, take.frames // 2), PROBE_FRAMES, channel))


def coincide(one: tuple[int, int], other: tuple[int, int], slack_us: int) -> bool:
    """Whether two spans overlap by more than a recorder's clock explains."""
    overlap_us = min(one[1], other[1]) - max(one[0], other[0])
    return overlap_us > slack_us + CLOCK_ERROR * min(one[1] - one[0], other[1] - other[0])


def origin(path: Path, settings: ReplaySettings) -> tuple[Path, str]:
    return path.parent, series_of(path, settings.pattern)


def require_one_recorder(takes: Sequence[Dated], settings: ReplaySettings) -> None:
    """Two recorders as one stream would lose half of the audio, and blend two places."""
    latest: Dated | None = None  # to end, so far
    for dated in sorted(takes, key=lambda dated: dated.start_us):
        if latest and _are_rivals(latest, dated, settings):
            raise InputError(
                f"{latest.take.audio.path} and {dated.take.audio.path} hold different audio for the same time; "
                "give one recorder's files at a time, each with its own --store"
            )
        latest = latest if latest and latest.end_us >= dated.end_us else dated


def _are_rivals(before: Dated, after: Dated, settings: ReplaySettings) -> bool:
    slack_us = max(before.slack_us, after.slack_us)
    if not coincide((before.start_us, before.end_us), (after.start_us, after.end_us), slack_us):
        return False
    if origin(before.take.audio.path, settings) == origin(after.take.audio.path, settings):
        return False
    middle_us = (after.start_us + min(before.end_us, after.end_us)) // 2
    probe = _probe(after.take, sample_at(middle_us - after.start_us, after.take.rate), PROBE_FRAMES, settings.channel)
    reach = sample_at(2 * slack_us, before.take.rate) + PROBE_FRAMES
    first = max(0, sample_at(middle_us - before.start_us, before.take.rate) - reach)
    around = _probe(before.take, first, 2 * reach, settings.channel)
    return bool(around) and probe not in around


def _probe(take: Take, first: int, frames: int, channel: int) -> bytes:
    """Empty where the file is damaged, which reading will report."""
    try:
        with reading(take.audio, take.first + first) as read:
            samples = read(min(frames, take.frames - first))[:, channel]
    except InputError:
        return b""
    return np.divide(samples, FULL_SCALE[samples.dtype], dtype=np.float32).tobytes()
