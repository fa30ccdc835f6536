"""The audio files among the paths that the user gave."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from clickwatch.values.errors import InputError

SUFFIXES = (".wav", ".flac", ".rf64", ".bwf")
OTHER_AUDIO = (".sud", ".aif", ".aiff", ".w64")


def audio_files(paths: Sequence[Path], problems: list[str], notes: list[str]) -> list[Path]:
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
            advice = f"; convert its {min(unusable).suffix} files to WAV" if unusable else ""
            raise InputError(problems[-1] if problems else f"{path}: no WAV or FLAC files in this folder{advice}")
        files |= inside - unusable
        others |= unusable
    converted = {file.stem for file in files}
    if missed := [file for file in others if file.stem not in converted]:
        more = f" and {len(missed) - 1:,} more like it" if missed[1:] else ""
        notes.append(f"Not heard until converted to WAV: {min(missed)}{more}.")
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
        # Hidden entries are a desktop's litter: macOS writes a ._NAME.wav beside each file on a memory card.
        folders[:] = sorted(name for name in folders if not name.startswith((".", "$RECYCLE", "System Volume")))
        audio = (name for name in names if name.lower().endswith(SUFFIXES + OTHER_AUDIO))
        yield from (Path(parent, name) for name in audio if not name.startswith("."))


def _name_order(path: Path) -> list[str]:
    """As people count: part2 before part10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
