"""Reading a plan as blocks of audio."""

import time
from collections.abc import Iterable, Iterator

import numpy as np

from clickwatch.values.audio import Block, Break
from clickwatch.values.errors import InputError
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.samples import reading
from clickwatch_replay.recordings.timeline import Piece


def blocks(plan: Plan, block_s: float = 1.0) -> Iterator[Block | Break]:
    """The plan's audio, with a Break at each gap. A file that fails part-way is added to the plan's problems."""
    before = None
    for piece in plan.pieces:
        if before and not piece.follows(before):
            yield Break(piece.cause)
        before = piece
        try:
            yield from _read(piece, plan.settings.channel, block_s)
        except InputError as error:
            plan.problems.append(f"{piece.take.audio.path}: {error}")
            before = None
            yield Break("corrupt file")


def paced(stream: Iterable[Block | Break], speed: float | None) -> Iterator[Block | Break]:
    """Hold each block until it would have been recorded at `speed` times real time. Gaps take no time."""
    due = time.monotonic()
    for item in stream:
        if speed and isinstance(item, Block):
            due += len(item) / item.rate / speed
            time.sleep(max(0.0, due - time.monotonic()))
        yield item


def _read(piece: Piece, channel: int, block_s: float) -> Iterator[Block]:
    take, frame = piece.take, piece.first
    size = max(1, round(block_s * take.rate))
    with reading(take.audio, take.first + frame) as read:
        while frame < piece.stop:
            samples = read(min(size, piece.steady_until(frame) - frame))
            if channel:
                samples = np.roll(samples, -channel, axis=1)
            yield Block(samples, take.rate, piece.time_at(frame), piece.index + frame)
            frame += len(samples)
