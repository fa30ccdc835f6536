"""What one file holds, and when it says that it starts."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

import soundfile

from clickwatch.values.errors import InputError
from clickwatch_replay.recordings import harp, headers
from clickwatch_replay.recordings.samples import AudioFile, reason
from clickwatch_replay.recordings.stamps import Stamp
from clickwatch_replay.recordings.wav import Wav, info_texts, is_wav, read_wav

UNKNOWN_LENGTH, LONGEST_FLAC = 2**63 - 1, 2**36
SOUNDTRAP_NAME = re.compile(r"\.\d{12}")


@dataclass(frozen=True, slots=True)
class Take:
    """Unbroken samples in a file: all of it, or one raw file of an x.wav."""

    audio: AudioFile
    rate: int
    first: int
    frames: int
    after_us: int = 0  # how long after the file's start it starts


@dataclass(slots=True)
class Description:
    takes: list[Take]
    stamps: list[Stamp] = field(default_factory=list)  # the best first
    mended: bool = False  # its header gave the wrong length


def describe(path: Path) -> Description:
    try:
        with path.open("rb") as file:
            opening = file.read(12)
            if not opening:
                raise InputError("it is empty")
            found = _describe_wav(path, read_wav(file)) if is_wav(opening) else _describe_compressed(path)
    except (OSError, soundfile.LibsndfileError) as error:
        raise InputError(reason(error)) from None
    if SOUNDTRAP_NAME.search(path.name) and (logged := headers.from_soundtrap_log(path.with_suffix(".log.xml"))):
        found.stamps.insert(0, logged)
    return found


def _describe_wav(path: Path, wav: Wav) -> Description:
    audio = AudioFile(path, wav.channels, wav.subtype, wav.frame_bytes, wav.data_offset)
    mended = wav.data_bytes != wav.stated_bytes
    if b"harp" in wav.chunks:
        table = harp.raw_files(wav.chunks[b"harp"], wav.channels)
        return Description(_harp_takes(audio, wav, table), [table[0].stamp], mended)
    texts = info_texts(wav.chunks)
    guano = headers.guano_fields(wav.chunks.get(b"guan", b""))
    expansion = guano.get("TE", "")
    rate = wav.rate * (int(expansion) if re.fullmatch("[1-9][0-9]?", expansion) else 1)
    stamps = [
        headers.from_audiomoth(texts.get(b"ICMT", "")),
        headers.from_iso(guano.get("Timestamp", ""), "GUANO header"),
        headers.from_iso(texts.get(b"ICRD", ""), "INFO header"),
        headers.from_bwf(wav.chunks.get(b"bext", b""), wav.rate),
    ]
    return Description([Take(audio, rate, 0, wav.data_bytes // wav.frame_bytes)], list(filter(None, stamps)), mended)


def _harp_takes(audio: AudioFile, wav: Wav, table: list[harp.RawFile]) -> list[Take]:
    audio = replace(audio, gain=max(1, table[0].gain))
    takes, end = [], 0
    for raw in table:
        first, misaligned = divmod(raw.offset - wav.data_offset, wav.frame_bytes)
        if misaligned or first < end:
            raise InputError("its HARP table is damaged: raw files are out of place")
        end = first + raw.size // wav.frame_bytes
        frames = min(end, wav.data_bytes // wav.frame_bytes) - first
        after_us = (raw.stamp.moment - table[0].stamp.moment) // timedelta(microseconds=1)
        takes.append(Take(audio, raw.rate or wav.rate, first, max(0, frames), after_us))
    return takes


def _describe_compressed(path: Path) -> Description:
    with soundfile.SoundFile(path) as sound:
        unfinished = sound.frames == UNKNOWN_LENGTH
        frames = _last_reachable(path) if unfinished else sound.frames
        take = Take(AudioFile(path, sound.channels, sound.subtype), sound.samplerate, 0, frames)
        stamps = [headers.from_audiomoth(sound.comment), headers.from_iso(sound.date, "FLAC header")]
    return Description([take], list(filter(None, stamps)), unfinished)


def _last_reachable(path: Path) -> int:
    """A FLAC that was never closed states no length, but seeking works as far as its audio goes."""

    def is_beyond(frame: int) -> bool:
        with soundfile.SoundFile(path) as sound:  # one failed seek spoils a decoder
            try:
                sound.seek(frame + 1)
            except soundfile.LibsndfileError:
                return True
        return False

    return bisect_left(range(LONGEST_FLAC), True, key=is_beyond)
