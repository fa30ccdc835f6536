"""Reading and listening in this process."""

from collections.abc import Iterator

from tqdm import tqdm

from clickwatch.cli.archive.listening import Hear, Span, listen
from clickwatch.cli.archive.telling import advance
from clickwatch.service.station import Station
from clickwatch.values.audio import Block, Break
from clickwatch.values.clicks import Heard
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.stream import BLOCK_S, blocks, paced

PACED_BLOCK_S = 0.05  # of the wall clock


def audio_of(plan: Plan, speed: float | None, progress: tqdm) -> Iterator[Block | Break]:
    for item in paced(blocks(plan, min(BLOCK_S, PACED_BLOCK_S * speed) if speed else BLOCK_S), speed):
        yield item
        if isinstance(item, Block):
            advance(progress, len(item) / item.rate)


def hear_here(station: Station, progress: tqdm, speed: float | None = None) -> Hear:
    def polled(plan: Plan) -> Iterator[Block | Break]:
        for item in audio_of(plan, speed, progress):
            if isinstance(item, Block):
                station.note_audio(item)
            yield item
            station.poll()  # the heartbeat goes on through audio that gives nothing

    def hear(plan: Plan, span: Span) -> Iterator[Heard | Break]:
        return listen(polled(plan), station.settings, span)

    return hear
