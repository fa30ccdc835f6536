"""From paths to a plan: which samples to read, in what order, and at what times."""

import os
import re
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
from clickwatch_replay.recordings.dating import Dater, first_of
from clickwatch_replay.recordings.describe import describe
from clickwatch_replay.recordings.identity import require_one_recorder
from clickwatch_replay.recordings.misdated import without_misdated
from clickwatch_replay.recordings.timeline import Dated, Piece, lay_out

RECENT_LINES = 20
SUFFIXES = (".wav", ".flac", ".rf64", ".bwf")
SNIPPETS = (".dwv", ".bcl")  # from a SoundTrap's own click detector
OTHER_AUDIO = (".sud", ".aif", ".aiff", ".w64", *SNIPPETS)
ONLY_CONTINUOUS = "a SoundTrap's click snippets are not read, only its continuous WAV files"


@dataclass
class Plan:
    pieces: list[Piece]
    settings: ReplaySettings
    problems: list[str] = field(default_factory=list)  # a line for each file not read whole; reading adds to them
    notes: list[str] = field(default_factory=list)  # what was assumed or repaired
    segments: list[Dated] = field(default_factory=list)  # including those that overlaps leave out
    has_range: bool = False  # the user has asked for only part of the files' time

    @property
    def seconds(self) -> float:
        return sum(piece.seconds for piece in self.pieces)

    def report(self, problems: Sequence[str] = (), notes: Sequence[str] = ()) -> None:
        """Reading goes in order, so a line can only repeat a recent one."""
        self.problems += [line for line in problems if line not in self.problems[-RECENT_LINES:]]
        self.notes += [line for line in notes if line not in self.notes[-RECENT_LINES:]]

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
    for path in _audio_files(paths, found.problems, found.notes):
        with skipping(path):
            files[path] = describe(path)
    dater = Dater(files, settings, start_us)
    for path in files:
        with skipping(path):
            found.segments += _usable(dater.date(path), settings)
    if not found.segments:
        others = len(found.problems) - 1
        raise InputError(found.problems[0] + (f" (nor can {others} more be used)" if others else ""))
    found.segments = without_misdated(found.segments, found.problems, found.notes)
    require_one_recorder(found.segments, settings)
    found.pieces = with_gaps(_skip_starts(lay_out(found.segments), settings.skip_start_s))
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
        first = round(seconds * piece.segment.rate) - piece.segment.first
        if first <= piece.first:
            kept.append(piece)
        elif first < piece.stop:
            kept.append(replace(piece, first=first, gap="skipped" if kept else None))
    if not kept:
        raise InputError(f"replay.skip_start_s is {seconds:g}, which leaves no audio")
    return kept


def _usable(segments: list[Dated], settings: ReplaySettings) -> list[Dated]:
    segments = [dated for dated in segments if dated.segment.frames]
    if not segments:
        raise InputError("it holds no audio")
    for dated in segments:
        if not LOWEST_RATE <= dated.segment.rate <= HIGHEST_RATE:
            raise InputError(
                f"its rate, {dated.segment.rate} Hz, is outside {LOWEST_RATE} to {HIGHEST_RATE} Hz "
                f"(it starts at {format_time(dated.start_us)}, by its {dated.source})"
            )
    settings.check_channels(segments[0].segment.audio.channels)
    return segments


def _audio_files(paths: Sequence[Path], problems: list[str], notes: list[str]) -> list[Path]:
    """In name order. Adds to the problems and notes."""
    files: set[Path] = set()
    others: set[Path] = set()
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        path = Path(os.path.abspath(path))  # noqa: PTH100 (a link's own name may hold the time)
        if not path.is_dir():
            files.add(path)
            continue
        inside = set(_walk(path, problems))
        unusable = {file for file in inside if file.suffix.lower() in OTHER_AUDIO}
        if inside == unusable:
            suffix = max(unusable).suffix.lower() if unusable else ""
            advice = suffix and (
                f"; {ONLY_CONTINUOUS}" if suffix in SNIPPETS else f"; convert its {suffix} files to WAV"
            )
            raise InputError(problems[-1] if problems else f"{path}: no WAV or FLAC files in this folder{advice}")
        files |= inside - unusable
        others |= unusable
    converted = {file.stem for file in files}
    if snippets := {file for file in others if file.suffix.lower() in SNIPPETS}:
        notes.append(f"{first_of(snippets)}: {ONLY_CONTINUOUS}, whose band may be narrower.")
    if missed := [file for file in others - snippets if file.stem not in converted]:
        notes.append(f"Not heard until converted to WAV: {first_of(missed)}.")
    return sorted(files, key=_name_order)


def _walk(folder: Path, problems: list[str]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        problems.append(f"{error.filename}: {error.strerror}")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        # Hidden entries are not recordings: macOS writes a ._NAME.wav beside each file on a memory card.
        folders[:] = sorted(name for name in folders if not name.startswith((".", "$RECYCLE", "System Volume")))
        audio = (name for name in names if name.lower().endswith(SUFFIXES + OTHER_AUDIO))
        yield from (Path(parent, name) for name in audio if not name.startswith("."))


def _name_order(path: Path) -> list[str]:
    """Numbers sort by value: part2 comes before part10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
