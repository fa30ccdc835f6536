"""Fitting a plan to what a store already holds."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from clickwatch.store.records import AudioFile as Row
from clickwatch.values.time import sample_at, time_of
from clickwatch_replay.recordings.identity import fingerprint
from clickwatch_replay.recordings.plan import with_gaps
from clickwatch_replay.recordings.timeline import Piece

SAME_FILE_SLACKS = 4


def row_of(piece: Piece, channel: int) -> Row:
    take = piece.take
    return Row(
        path=str(take.audio.stored_path),
        first=take.first + piece.first,
        start_us=piece.start_us,
        end_us=piece.end_us,
        samples=piece.stop - piece.first,
        rate=take.rate,
        fingerprint=fingerprint(take, channel),
    )


def align(pieces: list[Piece], rows: Sequence[Row]) -> list[Piece]:
    """Files replayed before keep their times, and their neighbours join them.

    A file's time depends by up to a second on which files come with it, so otherwise slivers would be lost or doubled.
    """
    if not rows:
        return pieces
    by_name = defaultdict(list)
    for row in rows:
        by_name[PurePath(row.path).stem, row.first].append(row)  # wherever the file has since been moved
    starts, ends = sorted(row.start_us for row in rows), sorted(row.end_us for row in rows)

    def pinned(piece: Piece) -> Piece | None:
        for row in by_name.get((piece.take.audio.stored_path.stem, piece.take.first + piece.first), ()):
            if abs(row.start_us - piece.start_us) <= SAME_FILE_SLACKS * piece.dated.slack_us:
                return _pin(piece, row)
        return None

    aligned = []
    for run in _runs(pieces):
        pins = [pinned(piece) for piece in run]
        shifts = (pin.start_us - piece.start_us for piece, pin in zip(run, pins, strict=True) if pin)
        shift_us = next(shifts, None)
        if shift_us is None:
            shift_us = _reach(ends, run[0].start_us, run[0].dated.slack_us)
        if shift_us is None:
            shift_us = _reach(starts, run[-1].end_us, run[-1].dated.slack_us) or 0
        for piece, pin in zip(run, pins, strict=True):
            if pin:
                shift_us = pin.end_us - piece.end_us
            aligned.append(pin or replace(piece, index=piece.index + sample_at(shift_us, piece.take.rate)))
    return with_gaps(aligned)


def _runs(pieces: list[Piece]) -> Iterator[list[Piece]]:
    firsts = [number for number, piece in enumerate(pieces) if number == 0 or piece.gap]
    return (pieces[first:stop] for first, stop in zip(firsts, [*firsts[1:], len(pieces)], strict=True))


def _reach(edges: list[int], time_us: int, slack_us: int) -> int | None:
    """How far to the nearest edge, if rounding can explain it."""
    at = bisect_left(edges, time_us)
    nearest_us = min((edge - time_us for edge in edges[max(at - 1, 0) : at + 1]), key=abs)
    return nearest_us if abs(nearest_us) < slack_us else None


def _pin(piece: Piece, row: Row) -> Piece:
    if (piece.start_us, piece.end_us) == (row.start_us, row.end_us):
        return piece
    first = sample_at(row.start_us, row.rate)
    skew_us = row.start_us - time_of(first, row.rate)
    slew_us = row.end_us - time_of(first + row.samples, row.rate) - skew_us
    return replace(piece, index=first - piece.first, skew_us=skew_us, slew_us=slew_us)
