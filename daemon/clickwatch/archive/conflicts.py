"""Refusing, before anything is written, a replay that would spoil what a store already holds."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from clickwatch.archive.resume import SAME_FILE_SLACKS
from clickwatch.settings import Settings
from clickwatch.settings.replay import ReplaySettings
from clickwatch.store.database import FILE_NAME
from clickwatch.store.reader import StoreReader
from clickwatch.store.records import AudioFile
from clickwatch.store.writer import require_same_unit
from clickwatch.values.errors import InputError
from clickwatch.values.time import format_time, time_of
from clickwatch_replay.recordings.describe import describe
from clickwatch_replay.recordings.identity import coincide, fingerprint, origin, same_audio
from clickwatch_replay.recordings.misdated import is_plausible
from clickwatch_replay.recordings.plan import Plan
from clickwatch_replay.recordings.stamps import series_of
from clickwatch_replay.recordings.timeline import Piece

ANALYSIS_SECTIONS = ("calibration", "detector", "trains", "bins", "types", "array")
SERIAL_NUMBER = re.compile(r"\d{4}")
ADVICE = "give another --store"


def check_store(store: Path, plan: Plan, settings: Settings) -> None:
    if not (store / FILE_NAME).exists():
        return
    reader = StoreReader(store)
    last_bin, files = reader.latest("bin"), reader.files()
    require_same_unit(reader, settings)
    if last_bin and is_plausible(last_bin["start_us"]) and not is_plausible(start_us := plan.pieces[0].start_us):
        raise InputError(
            f"{plan.pieces[0].segment.audio.path} is dated {format_time(start_us)}, as by a clock that was not set; "
            f"date it with --start and replay.time_from=start, or {ADVICE}"
        )
    repeats = _holds_any(plan, files, store) if files else False
    if reader.heard() and (changes := _changed_settings(reader, settings)):
        if repeats:
            raise InputError(f"{store} holds these files, heard with {changes}; use the same settings, or {ADVICE}")
        plan.notes.insert(0, f"The store's earlier audio was heard with other settings: {changes}.")


def _changed_settings(reader: StoreReader, settings: Settings) -> str:
    stored, given = reader.settings(), settings.model_dump(mode="json")
    return ", ".join(
        f"{section}.{key}={'null' if value is None else value!s:.40}"
        for section in ANALYSIS_SECTIONS
        for key, value in stored.get(section, {}).items()
        if value != given[section].get(key, value) and key != "curve"  # a path; curve_points are compared
    )


def _holds_any(plan: Plan, files: list[AudioFile], store: Path) -> bool:
    """Whether the store has any of the files. Refuses one that it has at another time, or whose time is taken."""
    by_content = defaultdict(list)
    for file in sorted(files, key=_frame_zero_us):
        by_content[file.fingerprint].append(file)
    by_name = {(file.fingerprint, Path(file.path).stem): file for file in files}
    repeats = False
    for piece in plan.pieces:
        path = piece.segment.audio.stored_path
        content = fingerprint(piece.segment, plan.settings.channel)
        if _is_in_place(piece, by_content.get(content, [])):
            repeats = True
        elif moved := by_name.get((content, path.stem)):
            raise InputError(
                f"{store} already holds {path.name}, at {format_time(moved.start_us)}, so it would count twice; "
                f"to date it {format_time(piece.start_us)}, {ADVICE}"
            )
        elif other := _conflicting_file(piece, files, plan):
            raise InputError(
                f"{store} holds other audio for the time of {path}, from {other.path}; "
                f"for each recorder or channel, {ADVICE}"
            )
    return repeats


def _frame_zero_us(file: AudioFile) -> int:
    """When the file's first frame fell, whichever part of it was heard."""
    return file.start_us - time_of(file.first, file.rate)


def _is_in_place(piece: Piece, copies: list[AudioFile]) -> bool:
    frame_zero_us = piece.time_at(0) - time_of(piece.segment.first, piece.segment.rate)
    slack_us = SAME_FILE_SLACKS * piece.dated.slack_us
    at = bisect_left(copies, frame_zero_us - slack_us, key=_frame_zero_us)
    return at < len(copies) and _frame_zero_us(copies[at]) <= frame_zero_us + slack_us


def _conflicting_file(piece: Piece, files: list[AudioFile], plan: Plan) -> AudioFile | None:
    path = piece.segment.audio.stored_path
    for at in range(bisect_right(files, piece.start_us, key=lambda file: file.end_us), len(files)):
        file, stored = files[at], Path(files[at].path)
        if file.start_us >= piece.end_us:
            break
        is_other = stored == path or origin(stored, plan.settings) != origin(path, plan.settings)
        overlap = coincide((file.start_us, file.end_us), (piece.start_us, piece.end_us), piece.dated.slack_us)
        if is_other and overlap and not _is_same_recording(piece, file, plan.settings):
            return file
    return None


def _is_same_recording(piece: Piece, file: AudioFile, settings: ReplaySettings) -> bool:
    """By their samples while the stored file is still there, and otherwise by the serial number in their names."""
    try:
        segments = describe(Path(file.path)).segments
    except InputError:
        series = series_of(Path(file.path), settings.pattern)
        return bool(SERIAL_NUMBER.search(series)) and series == series_of(piece.segment.audio.path, settings.pattern)
    for segment in segments:
        holds_row = segment.first <= file.first < segment.first + segment.frames
        if holds_row and fingerprint(segment, settings.channel) == file.fingerprint:
            start_us = file.start_us - time_of(file.first - segment.first, file.rate)
            return same_audio(replace(piece.dated, segment=segment, start_us=start_us), piece.dated, settings.channel)
    return False
