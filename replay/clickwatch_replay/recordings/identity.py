"""Telling a copy of a recording from another recorder's audio, which may have the same name and time."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clickwatch.settings.replay import ReplaySettings
from clickwatch.values.audio import FULL_SCALE
from clickwatch.values.errors import InputError
from clickwatch.values.time import sample_at
from clickwatch_replay.recordings.describe import Segment
from clickwatch_replay.recordings.samples import reading
from clickwatch_replay.recordings.stamps import series_of
from clickwatch_replay.recordings.timeline import Dated

PROBE_FRAMES = 256
CLOCK_ERROR = 0.1  # share of a file's length; one recorder's files never overlap by more


def fingerprint(segment: Segment, channel: int) -> int:
    """A checksum that survives renaming, lossless compression and growth. It skips the first second, often blank."""
    return zlib.crc32(_probe(segment, min(segment.rate, segment.frames // 2), PROBE_FRAMES, channel))


def coincide(one: tuple[int, int], other: tuple[int, int], slack_us: int) -> bool:
    """Whether two spans overlap by more than a recorder's clock explains."""
    overlap_us = min(one[1], other[1]) - max(one[0], other[0])
    return overlap_us > slack_us + CLOCK_ERROR * min(one[1] - one[0], other[1] - other[0])


def origin(path: Path, settings: ReplaySettings) -> tuple[Path, str]:
    """What tells one recorder's files from another's, short of their audio."""
    return path.parent, series_of(path, settings.pattern)


def require_one_recorder(segments: Sequence[Dated], settings: ReplaySettings) -> None:
    """Two recorders as one stream would lose half of the audio, and blend two places."""
    latest: Dated | None = None  # the one that ends last so far
    for dated in sorted(segments, key=lambda dated: dated.start_us):
        if latest and _conflict(latest, dated, settings):
            raise InputError(
                f"{latest.segment.audio.path} and {dated.segment.audio.path} hold different audio for the same time; "
                "give one recorder's files at a time, each with its own --store"
            )
        latest = latest if latest and latest.end_us >= dated.end_us else dated


def _conflict(before: Dated, after: Dated, settings: ReplaySettings) -> bool:
    slack_us = max(before.slack_us, after.slack_us)
    if not coincide((before.start_us, before.end_us), (after.start_us, after.end_us), slack_us):
        return False
    if origin(before.segment.audio.path, settings) == origin(after.segment.audio.path, settings):
        return False
    return not same_audio(before, after, settings.channel)


def same_audio(one: Dated, other: Dated, channel: int) -> bool:
    """Whether two segments hold the same samples in the middle of their overlap."""
    before, after = sorted((one, other), key=lambda dated: dated.start_us)
    slack_us = max(before.slack_us, after.slack_us)
    middle_us = (after.start_us + min(before.end_us, after.end_us)) // 2
    probe = _probe(after.segment, sample_at(middle_us - after.start_us, after.segment.rate), PROBE_FRAMES, channel)
    margin = sample_at(2 * slack_us, before.segment.rate) + PROBE_FRAMES
    first = max(0, sample_at(middle_us - before.start_us, before.segment.rate) - margin)
    around = _probe(before.segment, first, 2 * margin, channel)
    return not around or probe in around


def _probe(segment: Segment, first: int, frames: int, channel: int) -> bytes:
    """Empty where the file is damaged, which reading will report."""
    try:
        with reading(segment.audio, segment.first + first) as read:
            samples = read(min(frames, segment.frames - first))[:, channel]
    except InputError:
        return b""
    return np.divide(samples, FULL_SCALE[samples.dtype], dtype=np.float32).tobytes()
