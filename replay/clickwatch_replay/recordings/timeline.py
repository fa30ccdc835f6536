"""Placing segments on one clock: which of them join, and how to follow a recorder's drift."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from clickwatch.values.time import SECOND_US, sample_at, time_of
from clickwatch_replay.recordings.describe import Segment

STEP_US, STEPS_PER_S = 100, 2  # drift is followed in small steps of the time; no sample is added or dropped
DRIFT = STEP_US * STEPS_PER_S / SECOND_US  # the fastest drift that can be followed


@dataclass(frozen=True, slots=True)
class Dated:
    """A segment with the time that its file states."""

    segment: Segment
    start_us: int
    slack_us: int
    source: str

    @property
    def duration_us(self) -> int:
        return time_of(self.segment.frames, self.segment.rate)

    @property
    def end_us(self) -> int:
        return self.start_us + self.duration_us


@dataclass(frozen=True, slots=True)
class Piece:
    """Frames `first` to `stop` of a segment. Any part of it keeps the same times."""

    dated: Dated
    index: int  # of the segment's frame 0 in the stream
    skew_us: int  # at that frame
    first: int
    stop: int
    slew_us: int = 0  # added to the skew in steps from that frame on
    gap: str | None = None  # the cause of the gap before it, if there is one

    @property
    def segment(self) -> Segment:
        return self.dated.segment

    @property
    def start_us(self) -> int:
        return self.time_at(self.first)

    @property
    def end_us(self) -> int:
        return time_of(self.index + self.stop, self.segment.rate) + self.skew_at(self.stop - 1)

    @property
    def seconds(self) -> float:
        return (self.stop - self.first) / self.segment.rate

    @property
    def _step_frames(self) -> int:
        return self.segment.rate // STEPS_PER_S

    def skew_at(self, frame: int) -> int:
        most = frame // self._step_frames * STEP_US
        return self.skew_us + max(-most, min(self.slew_us, most))

    def time_at(self, frame: int) -> int:
        return time_of(self.index + frame, self.segment.rate) + self.skew_at(frame)

    def frame_at(self, time_us: int) -> int:
        """The first of its frames that is not earlier."""
        return bisect_left(range(self.stop), time_us, self.first, key=self.time_at)

    def steady_until(self, frame: int) -> int:
        """Where the next step of the skew falls, which no block may cross."""
        if self.skew_at(frame) == self.skew_us + self.slew_us:
            return self.stop
        return min(self.stop, (frame // self._step_frames + 1) * self._step_frames)

    def between(self, start_us: int, end_us: int) -> "Piece":
        first = self.frame_at(start_us) if start_us > self.start_us else self.first
        stop = self.frame_at(end_us) if end_us < self.end_us else self.stop
        return replace(self, first=first, stop=stop, gap=self.gap if first == self.first else None)

    def follows(self, before: "Piece") -> bool:
        if self.segment.rate != before.segment.rate:
            return abs(self.start_us - before.end_us) <= STEP_US
        return self.index + self.first == before.index + before.stop


def lay_out(segments: Sequence[Dated]) -> list[Piece]:
    """Pieces in time order. Where segments overlap the earlier one is heard; one that is wholly covered is left out."""
    segments = _uncovered(sorted(segments, key=lambda dated: (dated.start_us, -dated.duration_us)))
    pieces: list[Piece] = []
    drifting = False
    for dated, adjacent in zip(segments, _adjacent(segments), strict=True):
        piece = None
        if adjacent:
            before = pieces[-1]
            slack_us = max(dated.slack_us, before.dated.slack_us)
            late_us = dated.start_us - before.end_us
            if abs(late_us) <= 2 * _tolerance_us(before.dated, dated):
                # Time is counted in samples until it differs from the stated time by more than rounding.
                drifting = drifting or abs(late_us) >= slack_us
                if drifting:
                    pieces[-1] = before = replace(before, slew_us=late_us)
                piece = _after(before, dated, 0)
        if piece is None:
            drifting = False
            piece = Piece(dated, sample_at(dated.start_us, dated.segment.rate), 0, 0, dated.segment.frames)
            if pieces and piece.start_us < pieces[-1].end_us:
                piece = _after(pieces[-1], dated, piece.frame_at(pieces[-1].end_us))
        if piece.first < piece.stop:
            pieces.append(piece)
    return pieces


def _after(before: Piece, dated: Dated, first: int) -> Piece:
    rate = dated.segment.rate
    if rate == before.segment.rate:
        index, skew_us = before.index + before.stop, before.skew_at(before.stop - 1)
    else:
        index, skew_us = sample_at(before.end_us, rate) + 1, 0
    return Piece(dated, index - first, skew_us, first, dated.segment.frames)


def _uncovered(segments: list[Dated]) -> list[Dated]:
    kept: list[Dated] = []
    for dated in segments:
        # A short file may seem to end inside the one before only because their names round.
        covered = kept and dated.end_us <= kept[-1].end_us and kept[-1].end_us - dated.start_us >= dated.slack_us
        if not (covered or (kept and dated.start_us == kept[-1].start_us)):
            kept.append(dated)
    return kept


def _tolerance_us(before: Dated, after: Dated, span_us: int | None = None) -> float:
    return max(before.slack_us, after.slack_us) + DRIFT * (span_us or before.duration_us)


def _adjacent(segments: list[Dated]) -> list[bool]:
    """Whether each segment starts where the one before ends, as far as their stated times can tell."""

    def step_sign(pair: tuple[Dated, Dated]) -> int | None:
        step_us = pair[1].start_us - pair[0].end_us
        return None if abs(step_us) > _tolerance_us(*pair) else (step_us > 0) - (step_us < 0)

    adjacent = [False] * bool(segments)
    for sign, group in groupby(pairwise(segments), step_sign):
        # Rounding errors cancel. Small steps that have one sign and add up are a duty cycle.
        pairs = list(group)
        total_us = sum(after.start_us - before.end_us for before, after in pairs)
        allowed_us = _tolerance_us(*pairs[0], sum(before.duration_us for before, _ in pairs))
        adjacent += [sign is not None and abs(total_us) <= allowed_us] * len(pairs)
    return adjacent
