"""What one file holds, and when it says that it starts."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

import soundfile

from clickwatch.values.errors import InputError
from clickwatch.values.time import time_of
from clickwatch_replay.recordings import flac, harp, stamps
from clickwatch_replay.recordings.samples import Recording, open_sound, reason
from clickwatch_replay.recordings.stamps import Stamp
from clickwatch_replay.recordings.wav import Wav, info_texts, is_wav, read_wav

WRONG_LENGTH = "its header gives the wrong length; it is read to its end."
TRIGGERED_NAME = re.compile(r"\d{6}T\.WAV$")
SOUNDTRAP_NAME = re.compile(r"\.\d{12}")


@dataclass(frozen=True, slots=True)
class Segment:
    """Unbroken samples in a file: all of it, or raw files of an x.wav."""

    audio: Recording
    rate: int
    first: int
    frames: int
    after_us: int = 0  # how long after the file's start it starts

    def runs_into(self, other: "Segment") -> bool:
        end_us = self.after_us + time_of(self.frames, self.rate)
        alike = (self.audio, self.rate) == (other.audio, other.rate)
        return alike and (self.first + self.frames, end_us) == (other.first, other.after_us)


@dataclass(slots=True)
class Description:
    segments: list[Segment]
    stamps: list[Stamp]  # the best first
    note: str | None = None


def describe(path: Path) -> Description:
    if TRIGGERED_NAME.search(path.name):
        raise InputError("its quiet parts were cut out; expand it first with the AudioMoth Configuration App")
    try:
        with path.open("rb") as file:
            opening = file.read(12)
            if not opening:
                raise InputError("it is empty")
            found = _describe_wav(path, read_wav(file)) if is_wav(opening) else _describe_flac(path, file, opening)
    except (OSError, soundfile.LibsndfileError) as error:
        raise InputError(reason(error)) from None
    if SOUNDTRAP_NAME.search(path.name) and (logged := stamps.from_soundtrap_log(path.with_suffix(".log.xml"))):
        found.stamps.insert(0, logged)
    return found


def _describe_wav(path: Path, wav: Wav) -> Description:
    audio = Recording(path, wav.channels, wav.subtype, wav.frame_bytes, wav.data_offset)
    found = _by_header(Segment(audio, wav.rate, 0, wav.data_bytes // wav.frame_bytes), wav)
    found.note = WRONG_LENGTH if wav.data_bytes != wav.stated_bytes else None
    return found


def _describe_flac(path: Path, file: BinaryIO, opening: bytes) -> Description:
    with open_sound(path) as sound:
        frames = flac.true_frames(path, file, sound.frames) if opening.startswith(b"fLaC") else sound.frames
        audio = Recording(path, sound.channels, sound.subtype, true_frames=None if frames == sound.frames else frames)
        whole = Segment(audio, sound.samplerate, 0, frames)
        tags = [stamps.from_audiomoth(sound.comment), stamps.from_iso(sound.date, "FLAC header")]
    original = flac.original_wav(file)
    found = _by_header(whole, original) if original else Description([whole], list(filter(None, tags)))
    if audio.true_frames is not None:
        found.note = WRONG_LENGTH
    elif not original and path.name.lower().endswith(".x.flac"):
        found.note = "it has lost its HARP table, so any gaps inside it cannot be seen."
    return found


def _by_header(whole: Segment, wav: Wav) -> Description:
    if b"harp" in wav.chunks:
        table = harp.raw_files(wav.chunks[b"harp"], wav.channels)
        return Description(_harp_segments(whole, wav, table), [table[0].stamp])
    texts = info_texts(wav.chunks)
    guano = stamps.guano_fields(wav.chunks.get(b"guan", b""))
    if re.fullmatch("[1-9][0-9]?", expansion := guano.get("TE", "")):
        whole = replace(whole, rate=whole.rate * int(expansion))
    stated = [
        stamps.from_audiomoth(texts.get(b"ICMT", "")),
        stamps.from_iso(guano.get("Timestamp", ""), "GUANO header"),
        stamps.from_iso(texts.get(b"ICRD", ""), "INFO header"),
        stamps.from_bwf(wav.chunks.get(b"bext", b""), wav.rate),
    ]
    return Description([whole], list(filter(None, stated)))


def _harp_segments(whole: Segment, wav: Wav, table: list[harp.RawFile]) -> list[Segment]:
    # Triton marks its 32-bit files as float, yet writes and reads integers.
    subtype = "PCM_32" if whole.audio.subtype == "FLOAT" else whole.audio.subtype
    segments: list[Segment] = []
    end = 0
    for raw in table:
        first, misaligned = divmod(raw.offset - wav.data_offset, wav.frame_bytes)
        if misaligned or first < end:
            raise InputError("its HARP table is damaged: raw files are out of place")
        end = first + raw.size // wav.frame_bytes
        after_us = (raw.stamp.moment - table[0].stamp.moment) // timedelta(microseconds=1)
        audio = replace(whole.audio, subtype=subtype, gain=max(1, raw.gain))
        segment = Segment(audio, raw.rate or whole.rate, first, max(0, min(end, whole.frames) - first), after_us)
        if segments and segments[-1].runs_into(segment):  # joining them keeps the plan of a long archive small
            segments[-1] = replace(segments[-1], frames=segments[-1].frames + segment.frames)
        else:
            segments.append(segment)
    return segments
