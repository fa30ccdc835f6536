"""What libsndfile does not tell about a FLAC file."""

import io
from bisect import bisect_left
from pathlib import Path
from typing import BinaryIO

import soundfile

from clickwatch_replay.recordings.samples import open_sound
from clickwatch_replay.recordings.wav import LARGEST_KEPT_CHUNK, MOST_CHUNKS, Wav, is_wav, read_wav

UNKNOWN_LENGTH, LONGEST = 2**63 - 1, 2**36
APPLICATION, LAST_BLOCK = 2, 0x80


def original_wav(file: BinaryIO) -> Wav | None:
    """The header that `flac --keep-foreign-metadata` keeps, a chunk to a block, with any HARP table in it."""
    file.seek(0)
    if file.read(4) != b"fLaC":
        return None
    kept = bytearray()
    for _ in range(MOST_CHUNKS):
        head = file.read(4)
        if len(head) < 4 or len(kept) > LARGEST_KEPT_CHUNK:
            break
        size = int.from_bytes(head[1:], "big")
        end = file.tell() + size
        if head[0] & ~LAST_BLOCK == APPLICATION and size > 4 and file.read(4) == b"riff":
            chunk = file.read(size - 4)
            kept += b"data\0\0\0\0" if chunk.startswith(b"data") else chunk  # the audio is not here
        if head[0] & LAST_BLOCK:
            break
        file.seek(end)
    return read_wav(io.BytesIO(kept)) if is_wav(bytes(kept[:12])) else None


def reachable_frames(path: Path) -> int:
    """A file that was never closed states no length, but seeking works as far as its audio goes."""

    def is_last(frame: int) -> bool:
        with open_sound(path) as sound:  # one failed seek spoils a decoder
            try:
                sound.seek(frame + 1)
            except soundfile.LibsndfileError:
                return True
        return False

    return bisect_left(range(LONGEST), True, key=is_last)
