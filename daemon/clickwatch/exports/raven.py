"""Raven selection tables."""

import re
from collections.abc import Iterator
from itertools import groupby
from math import isnan
from pathlib import Path
from typing import NamedTuple

from clickwatch.exports.job import Job
from clickwatch.exports.table_files import DEFUSED, FORMULA
from clickwatch.results.clicks import train_rows
from clickwatch.results.selection import Overlaps, Row, Selection
from clickwatch.store.records import AudioFile
from clickwatch.values.audio import HIGHEST_RATE, LOWEST_RATE
from clickwatch.values.time import SECOND_US, floor_to, format_time, to_datetime
from clickwatch.values.trains import PART_US

MARGIN_S = 0.001  # a click's time is that of its peak
STANDARD = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")
IN_FILE = ("Begin Path", "File Offset (s)")
OURS = ("Annotation", "Automatic", "Corrected", "Species", "Clicks", "ICI (s)", "Level (dB)", "Train", "UTC")


class FileOffset(NamedTuple):
    path: str
    in_file_s: float
    in_sequence_s: float


def export_raven(job: Job) -> None:
    for selection in job.selections:
        _export_station(job, selection, job.station_file(selection, "trains.selections.txt"))


def _export_station(job: Job, selection: Selection, path: Path) -> None:
    replayed = selection.reader.files()
    pieces = list(_sequence(replayed or _as_one_recording(selection), selection))
    rates = {piece["audio"].rate for piece in pieces}
    nyquist_hz = min(rates) / 2 if replayed and rates else HIGHEST_RATE / 2
    channel = selection.settings.get("replay", {}).get("channel", 0) + 1
    files, count, live = Overlaps(pieces), 0, 0
    with job.files.open(path) as file:
        file.write(_line([*STANDARD, *(IN_FILE if replayed else ()), *OURS]))
        for train in train_rows(selection):
            if not (under := files.over(train["start_us"], train["end_us"] + 1)):
                live += 1
                continue
            begin, end = _place(under[0], train["start_us"], -MARGIN_S), _place(under[-1], train["end_us"], MARGIN_S)
            count += 1
            cells = [count, "Spectrogram 1", channel, f"{begin.in_sequence_s:.6f}", f"{end.in_sequence_s:.6f}"]
            cells += _band(train, nyquist_hz if replayed or not isnan(train["high_hz"]) else LOWEST_RATE / 2)
            cells += [begin.path, f"{begin.in_file_s:.6f}"] if replayed else []
            file.write(_line(cells + _own_cells(train, selection)))
    job.wrote(path, count, "selection")
    if pieces and replayed:
        job.notes.append(f"Times count from the start of {pieces[0]['audio'].path} and run on through later files.")
    elif pieces:
        job.notes.append(
            f"No files were replayed into this store: times count the audio heard from "
            f"{format_time(pieces[0]['start_us'])}."
        )
    if len(rates) > 1:
        job.notes.append("The files differ in sample rate, and Raven opens only one rate at once: export a range each.")
    if live:
        job.notes.append(f"{live:,} trains were heard live and not in a file, so they are left out.")


def _as_one_recording(selection: Selection) -> list[AudioFile]:
    """What was heard live, as if each stretch were a file with a sample every microsecond."""
    return [AudioFile("", 0, start, end, end - start, SECOND_US) for start, end in selection.reader.heard()]


def _sequence(parts: list[AudioFile], selection: Selection) -> Iterator[Row]:
    """The parts of the files that the range touches, each with the length of the files before its own."""
    start_us, before_s = floor_to(selection.start_us, PART_US), 0.0
    for file in _files(parts):
        if file[0].start_us < selection.end_us and file[-1].end_us > start_us:
            for part in file:
                yield {"start_us": part.start_us, "end_us": part.end_us, "audio": part, "before_s": before_s}
            before_s += (file[-1].first + file[-1].samples) / file[-1].rate


def _files(parts: list[AudioFile]) -> Iterator[list[AudioFile]]:
    file: list[AudioFile] = []
    for _, same in groupby(parts, lambda part: part.start_us):
        part, *copies = same
        if copies:  # replayed again after being moved
            part = max([part, *copies], key=lambda copy: Path(copy.path).exists())
        if file and (part.path != file[-1].path or part.first <= file[-1].first):
            yield file
            file = []
        file.append(part)
    yield from filter(None, [file])


def _place(piece: Row, time_us: int, margin_s: float) -> FileOffset:
    """By the share of the part that has passed, since its clock may have been stretched to meet the next file's."""
    part: AudioFile = piece["audio"]
    frame = (time_us - part.start_us) / (part.end_us - part.start_us) * part.samples + margin_s * part.rate
    in_file_s = (part.first + min(max(frame, 0), part.samples)) / part.rate
    return FileOffset(part.path, in_file_s, piece["before_s"] + in_file_s)


def _band(train: Row, nyquist_hz: float) -> list[float]:
    """The whole band where the clicks are no longer stored, or lie above what the sequence can show."""
    if train["low_hz"] < nyquist_hz:
        return [train["low_hz"], min(train["high_hz"], nyquist_hz)]
    return [0.0, nyquist_hz]


def _own_cells(train: Row, selection: Selection) -> list[object]:
    texts = train["label"], train["automatic"], train["corrected"], selection.naming(train["label"])["species"]
    return [
        *(re.sub(FORMULA, DEFUSED, text or "").replace('"', "'") for text in texts),
        *(train[name] for name in ("click_count", "ici_s", "level_db", "train_id")),
        f"{to_datetime(train['start_us']):%Y-%m-%dT%H:%M:%S.%fZ}",
    ]


def _line(cells: list[object]) -> bytes:
    """The format has no quoting, so a cell can hold no tab and no line break."""
    return "\t".join(re.sub(r"[\t\r\n]", " ", str(cell)) for cell in cells).encode() + b"\n"
