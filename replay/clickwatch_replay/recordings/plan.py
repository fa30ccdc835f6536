"""From paths to a plan: which samples to read, in what order, and at what times."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from clickwatch.settings.replay import ReplaySettings
from clickwatch.values.audio import HIGHEST_RATE, LOWEST_RATE
from clickwatch.values.errors import InputError
from clickwatch.values.time import format_time
from clickwatch_replay.recordings.dating import Dater
from clickwatch_replay.recordings.describe import describe
from clickwatch_replay.recordings.finding import audio_files
from clickwatch_replay.recordings.identity import require_one_recorder
from clickwatch_replay.recordings.timeline import Dated, Piece, lay_out

RECENT = 20


@dataclass
class Plan:
    pieces: list[Piece]
    settings: ReplaySettings
    problems: list[str] = field(default_factory=list)  # a line for each file not read whole; reading adds to them
    notes: list[str] = field(default_factory=list)  # what was assumed or mended
    takes: list[Dated] = field(default_factory=list)  # those that others cover too

    @property
    def seconds(self) -> float:
        return sum(piece.seconds for piece in self.pieces)

    def report(self, problems: Sequence[str] = (), notes: Sequence[str] = ()) -> None:
        """Reading goes in order, so a line can only repeat a recent one."""
        self.problems += [line for line in problems if line not in self.problems[-RECENT:]]
        self.notes += [line for line in notes if line not in self.notes[-RECENT:]]

    def between(self, start_us: int, end_us: int) -> "Plan":
        """A part of the plan, with problems and notes of its own. Every sample keeps its time."""
        first = bisect_right(self.pieces, start_us, key=lambda piece: piece.end_us)
        stop = bisect_left(self.pieces, end_us, key=lambda piece: piece.start_us)
        pieces = (piece.between(start_us, end_us) for piece in self.pieces[first:stop])
        return Plan([piece for piece in pieces if piece.first < piece.stop], self.settings)


def plan(paths: Sequence[Path], settings: ReplaySettings, start_us: int | None = None) -> Plan:
    """Raises InputError if a path is missing or no file can be used."""
    found = Plan([], settings)

    @contextmanager
    def skipping(path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            found.problems.append(f"{path}: {error}")

    files = {}
    for path in audio_files(paths, found.problems, found.notes):
        with skipping(path):
            files[path] = describe(path)
    dater = Dater(files, settings, start_us)
    for path in files:
        with skipping(path):
            found.takes += _usable(dater.date(path), settings)
    if not found.takes:
        others = len(found.problems) - 1
        raise InputError(found.problems[0] + (f" (nor can {others} more be used)" if others else ""))
    require_one_recorder(found.takes, settings)
    found.pieces = with_gaps(_skip_starts(lay_out(found.takes), settings.skip_start_s))
    found.notes += dater.notes() + [f"{path}: {file.note}" for path, file in files.items() if file.note]
    return found


def with_gaps(pieces: list[Piece]) -> list[Piece]:
    """Mark the pieces that do not follow the one before."""
    marked = pieces[:1]
    for before, piece in pairwise(pieces):
        joined = piece.follows(before)
        marked.append(piece if joined == (piece.gap is None) else replace(piece, gap=None if joined else "no audio"))
    return marked


def _skip_starts(pieces: list[Piece], seconds: float) -> list[Piece]:
    kept = []
    for piece in pieces:
        first = round(seconds * piece.take.rate) - piece.take.first
        if first <= piece.first:
            kept.append(piece)
        elif first < piece.stop:
            kept.append(replace(piece, first=first, gap="skipped" if kept else None))
    if not kept:
        raise InputError(f"replay.skip_start_s is {seconds:g}, which leaves no audio")
    return kept


def _usable(takes: list[Dated], settings: ReplaySettings) -> list[Dated]:
    takes = [dated for dated in takes if dated.take.frames]
    if not takes:
        raise InputError("it holds no audio")
    for dated in takes:
        if not LOWEST_RATE <= dated.take.rate <= HIGHEST_RATE:
            raise InputError(
                f"its rate, {dated.take.rate} Hz, is outside {LOWEST_RATE} to {HIGHEST_RATE} Hz "
                f"(it starts at {format_time(dated.start_us)}, by its {dated.source})"
            )
    if settings.channel >= (channels := takes[0].take.audio.channels):
        raise InputError(f"replay.channel is {settings.channel}, but it has only {channels}, counted from 0")
    return takes
