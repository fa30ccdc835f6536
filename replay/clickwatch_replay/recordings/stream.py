"""Reading a plan as blocks of audio."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from clickwatch.settings.replay import ReplaySettings
from clickwatch.values.audio import Block, Break
from clickwatch.values.errors import InputError
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.samples import reading
from clickwatch_replay.recordings.timeline import Piece
from clickwatch_replay.recordings.tones import LONGEST_S, tones_end

BLOCK_S = 20.0  # each block costs every stage some fixed time
PACED_BLOCK_S = 0.05  # of the wall clock
MOST_SAMPLES = 2**22  # in a block, over all channels


def blocks(plan: Plan, block_s: float = BLOCK_S) -> Iterator[Block | Break]:
    """The plan's audio, with a Break at each gap. A file that fails part-way is added to the plan's problems."""
    for piece in plan.pieces:
        if piece.gap:
            yield Break(piece.gap)
        frame = _after_tones(piece, plan)
        if frame > piece.first:
            yield Break("start-up tones")
        while frame < piece.stop:
            try:
                for block in _read(piece, frame, plan.settings, block_s):
                    frame += len(block)
                    yield block
            except InputError:
                plan.report(problems=[f"part of {piece.segment.audio.path}: it cannot be read"])
                yield Break("corrupt file")
                frame = (frame // piece.segment.rate + 1) * piece.segment.rate  # what follows may be intact


def paced(stream: Iterable[Block | Break], speed: float | None) -> Iterator[Block | Break]:
    """Hold each block until it would have been recorded at `speed` times real time. Gaps take no time."""
    due = time.monotonic()
    for item in stream:
        if speed and isinstance(item, Block):
            due += len(item) / item.rate / speed
            time.sleep(max(0.0, due - time.monotonic()))
        yield item


def paced_blocks(plan: Plan, speed: float | None, advance: Callable[[float], object]) -> Iterator[Block | Break]:
    """Blocks short enough to play smoothly at `speed`. `advance` is told the seconds in each."""
    for item in paced(blocks(plan, min(BLOCK_S, PACED_BLOCK_S * speed) if speed else BLOCK_S), speed):
        yield item
        if isinstance(item, Block):
            advance(len(item) / item.rate)


def _after_tones(piece: Piece, plan: Plan) -> int:
    segment, end = piece.segment, 0
    if plan.settings.skip_tones and piece.first < LONGEST_S * segment.rate:
        with suppress(InputError):  # reading will report it
            end = tones_end(segment, plan.settings.channel)
    if end > piece.first:
        plan.report(notes=[f"{segment.audio.path}: skipped {end / segment.rate:.2f} s of start-up tones."])
    return max(end, piece.first)


def _read(piece: Piece, frame: int, settings: ReplaySettings, block_s: float) -> Iterator[Block]:
    segment = piece.segment
    if segment.audio.data_offset is None:
        block_s = min(block_s, 1)  # Damage fails a whole read; this way it costs the same seconds for any block size.
    size = max(1, min(round(block_s * segment.rate), MOST_SAMPLES // segment.audio.channels))
    with reading(segment.audio, segment.first + frame) as read:
        while frame < piece.stop:
            samples = read(min(size - frame % size, piece.steady_until(frame) - frame))
            yield Block(settings.chosen(samples), segment.rate, piece.time_at(frame), piece.index + frame)
            frame += len(samples)
