"""Fitting a plan to what a store already holds, and finding what is left to hear."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath

from clickwatch.archive.spans import OPEN_END_US, Span
from clickwatch.store.records import AudioFile
from clickwatch.values.time import sample_at, time_of
from clickwatch_replay.recordings.identity import fingerprint
from clickwatch_replay.recordings.plan import Plan, with_gaps
from clickwatch_replay.recordings.timeline import Piece

SAME_FILE_SLACKS = 4  # a file is the stored one if their times differ by at most this many times its rounding
NEGLIGIBLE_S = 0.001  # less audio than this is left over from rounding times


def unheard_spans(plan: Plan, heard: list[tuple[int, int]], stopped_us: int) -> list[Span]:
    """The span that starts where the store stopped comes first, while its open bin and trains can be continued."""
    edges = [0, *(edge for span in heard for edge in span), OPEN_END_US]
    spans = []
    for start_us, end_us in zip(edges[::2], edges[1::2], strict=True):
        cuts = [stopped_us] if start_us < stopped_us < end_us else []  # it stopped while the input was dead
        spans += [Span(*pair) for pair in pairwise([start_us, *cuts, end_us])]
    with_audio = (span for span in spans if plan.between(*span).seconds > NEGLIGIBLE_S)
    return sorted(with_audio, key=lambda span: span.start_us != stopped_us)


def files_to_record(plan: Plan, files: list[AudioFile], heard: list[tuple[int, int]]) -> list[AudioFile]:
    """The store's rows for the plan. Adds a note if other audio has taken the time of files that it lacks."""
    known = {(PurePath(file.path).stem, file.start_us) for file in files}
    pieces = [piece for piece in plan.pieces if (piece.segment.audio.stored_path.stem, piece.start_us) not in known]
    taken_s: Counter[int] = Counter()
    for span in heard:
        taken_s.update({id(piece.dated): piece.seconds for piece in Plan(pieces, plan.settings).between(*span).pieces})
    if taken_s.total() > NEGLIGIBLE_S:
        plan.notes.insert(0, f"{taken_s.total():,.1f} s is left out, as the store has already heard that time.")
    return [
        AudioFile(
            path=str(piece.segment.audio.stored_path),
            first=piece.segment.first + piece.first,
            start_us=piece.start_us,
            end_us=piece.end_us,
            samples=piece.stop - piece.first,
            rate=piece.segment.rate,
            fingerprint=fingerprint(piece.segment, plan.settings.channel),
        )
        for piece in plan.pieces
        if taken_s[id(piece.dated)] < piece.seconds - NEGLIGIBLE_S
    ]


def align(pieces: list[Piece], rows: Sequence[AudioFile]) -> list[Piece]:
    """Files replayed before keep their times, and their neighbours join them.

    A file's time depends by up to a second on which files come with it, so otherwise audio would be lost or doubled.
    """
    if not rows:
        return pieces
    by_name = defaultdict(list)
    for row in rows:
        by_name[PurePath(row.path).stem, row.first].append(row)  # wherever the file has since been moved
    starts, ends = sorted(row.start_us for row in rows), sorted(row.end_us for row in rows)

    def as_stored(piece: Piece) -> Piece | None:
        for row in by_name.get((piece.segment.audio.stored_path.stem, piece.segment.first + piece.first), ()):
            if abs(row.start_us - piece.start_us) <= SAME_FILE_SLACKS * piece.dated.slack_us:
                return _at_stored_time(piece, row)
        return None

    aligned = []
    for run in _unbroken_runs(pieces):
        stored = [as_stored(piece) for piece in run]
        shifts = (same.start_us - piece.start_us for piece, same in zip(run, stored, strict=True) if same)
        shift_us = next(shifts, None)
        if shift_us is None:
            shift_us = _shift_to_edge(ends, run[0].start_us, run[0].dated.slack_us)
        if shift_us is None:
            shift_us = _shift_to_edge(starts, run[-1].end_us, run[-1].dated.slack_us) or 0
        for piece, same in zip(run, stored, strict=True):
            if same:
                shift_us = same.end_us - piece.end_us
            aligned.append(same or replace(piece, index=piece.index + sample_at(shift_us, piece.segment.rate)))
    return with_gaps(aligned)


def _unbroken_runs(pieces: list[Piece]) -> Iterator[list[Piece]]:
    firsts = [number for number, piece in enumerate(pieces) if number == 0 or piece.gap]
    return (pieces[first:stop] for first, stop in zip(firsts, [*firsts[1:], len(pieces)], strict=True))


def _shift_to_edge(edges: list[int], time_us: int, slack_us: int) -> int | None:
    """How far it is to the nearest start or end of a stored file, if rounding can explain that distance."""
    at = bisect_left(edges, time_us)
    nearest_us = min((edge - time_us for edge in edges[max(at - 1, 0) : at + 1]), key=abs)
    return nearest_us if abs(nearest_us) < slack_us else None


def _at_stored_time(piece: Piece, row: AudioFile) -> Piece:
    if (piece.start_us, piece.end_us) == (row.start_us, row.end_us):
        return piece
    first = sample_at(row.start_us, row.rate)
    skew_us = row.start_us - time_of(first, row.rate)
    slew_us = row.end_us - time_of(first + row.samples, row.rate) - skew_us
    return replace(piece, index=first - piece.first, skew_us=skew_us, slew_us=slew_us)
