"""Reading a file's samples in their own type."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from clickwatch.values.audio import FULL_SCALE
from clickwatch.values.errors import InputError

NATIVE = {"PCM_16": "<i2", "PCM_32": "<i4", "FLOAT": "<f4"}
DECODED_AS = {"PCM_S8": "int16", "PCM_U8": "int16", "PCM_16": "int16", "PCM_24": "int32", "PCM_32": "int32"}

Read = Callable[[int], np.ndarray]


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    channels: int
    subtype: str
    frame_bytes: int = 0
    data_offset: int | None = None  # None when compressed
    gain: int = 1  # by which the recorder multiplied its samples
    true_frames: int | None = None  # of a FLAC file whose header is wrong

    @property
    def stored_path(self) -> Path:
        """A store holds text, and a name from an old disk may not be valid UTF-8."""
        return Path(os.fsencode(self.path).decode(errors="replace"))


class _FlacOfLength(io.FileIO):
    """A FLAC file as if its header stated another length, which is the low 36 bits of bytes 21 to 25."""

    def __init__(self, path: Path, frames: int) -> None:
        super().__init__(path)
        head = self.read(26)
        self._head = head[:21] + (int.from_bytes(head[21:]) >> 36 << 36 | frames).to_bytes(5)
        self.seek(0)

    def readinto(self, buffer: Any) -> int:
        head = self._head[self.tell() :]
        count = super().readinto(buffer) or 0
        memoryview(buffer)[: min(len(head), count)] = head[:count]
        return count


@contextmanager
def open_sound(path: Path, flac_frames: int | None = None) -> Iterator[soundfile.SoundFile]:
    """libsndfile believes a FLAC header, so `flac_frames` overrules it."""
    if flac_frames is None:
        with soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path) as sound:  # it may not be UTF-8
            yield sound
    else:
        with _FlacOfLength(path, flac_frames) as file, soundfile.SoundFile(file) as sound:
            yield sound


@contextmanager
def reading(audio: Recording, first: int) -> Iterator[Read]:
    """Gives a function that returns the next so many frames, or raises InputError."""

    def checked(samples: np.ndarray, frames: int) -> np.ndarray:
        if len(samples) < frames:
            raise InputError("it ends early")
        if audio.gain > 1:
            return np.divide(samples, FULL_SCALE[samples.dtype] * audio.gain, dtype=np.float32)
        return samples

    try:
        if audio.data_offset is None:
            with open_sound(audio.path, audio.true_frames) as sound:
                if first:
                    sound.seek(first)
                dtype = DECODED_AS.get(audio.subtype, "float32")
                yield lambda frames: checked(sound.read(frames, dtype, always_2d=True), frames)
        else:
            with audio.path.open("rb") as file:
                file.seek(audio.data_offset + first * audio.frame_bytes)
                yield lambda frames: checked(_read_plain(file, audio, frames), frames)
    except (OSError, soundfile.LibsndfileError) as error:
        raise InputError(reason(error)) from None


def reason(error: Exception) -> str:
    if isinstance(error, soundfile.LibsndfileError):
        return error.error_string.removeprefix("Error : ").rstrip(".") or "it cannot be decoded"
    return getattr(error, "strerror", None) or str(error)


def _read_plain(file: io.BufferedReader, audio: Recording, frames: int) -> np.ndarray:
    data = np.empty(frames * audio.frame_bytes, np.uint8)
    filled = file.readinto(data.data)
    data = data[: filled - filled % audio.frame_bytes]
    if audio.subtype in NATIVE:
        return data.view(NATIVE[audio.subtype]).reshape(-1, audio.channels)
    if audio.subtype == "PCM_24":
        return _widened(data).reshape(-1, audio.channels)
    layout = {"format": "RAW", "subtype": audio.subtype, "endian": "LITTLE", "channels": audio.channels}
    dtype = DECODED_AS.get(audio.subtype, "float32")
    return soundfile.read(io.BytesIO(data.data), dtype=dtype, always_2d=True, samplerate=1, **layout)[0]


def _widened(data: np.ndarray) -> np.ndarray:
    """24-bit samples as the top of 32. Reading overlapping words is several times as fast as libsndfile."""
    samples = np.empty(len(data) // 3, np.int32)
    if len(samples):
        samples[0] = int.from_bytes(data[:3], "little", signed=True) << 8
        np.bitwise_and(np.ndarray(len(samples) - 1, "<i4", data, offset=2, strides=3), -256, out=samples[1:])
    return samples
