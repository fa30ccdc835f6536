"""What libsndfile does not tell about a FLAC file."""

import io
import mmap
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import soundfile

from clickwatch_replay.recordings.samples import open_sound
from clickwatch_replay.recordings.wav import LARGEST_KEPT_CHUNK, MOST_CHUNKS, Wav, is_wav, read_wav

LONGEST = 2**36  # frames; the most that a header can state
APPLICATION, LAST_BLOCK = 2, 0x80
LAST_BLOCKS = 4  # that are tried: the very last may be cut short, and audio can look like a block's header by chance
SYNC = 0xF8 >> 1  # the second byte of a block, less its last bit
# By the codes in a block's header: its size, or how many further bytes give its size and its rate.
BLOCK_SIZES = {1: 192} | {code: 144 << code for code in range(2, 6)} | {code: 1 << code for code in range(8, 16)}
SIZE_BYTES, RATE_BYTES = {6: 1, 7: 2}, {12: 1, 13: 2, 14: 2}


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


def true_frames(path: Path, file: BinaryIO, stated: int) -> int:
    """A header may state too much, too little or no length at all. The last block that can be decoded does not."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        ends = []
        for end in islice(_block_ends(data), LAST_BLOCKS):
            if end == stated:
                return stated
            ends.append(end)
    for end in sorted(ends, reverse=True):
        with suppress(soundfile.LibsndfileError), open_sound(path, flac_frames=end) as sound:
            sound.seek(end - 1)
            return end
    return 0


def _block_ends(data: mmap.mmap) -> Iterator[int]:
    """The sample at which each block of audio ends, from the last block back. The layout is in RFC 9639, 9.1."""
    usual_size, at = int.from_bytes(data[8:10]), len(data)
    while (at := data.rfind(b"\xff", 0, at)) > 0:
        head = data[at : at + 16].ljust(16, b"\0")
        if head[1] >> 1 != SYNC or not (size_code := head[2] >> 4):
            continue
        ones = 8 - (head[4] ^ 0xFF).bit_length()  # the number is coded as UTF-8 is: these give its length in bytes
        number, after = head[4] & 0x7F >> ones, 4 + max(ones, 1)
        for byte in head[5:after]:
            number = number << 6 | byte & 0x3F
        size_bytes, rate_bytes = SIZE_BYTES.get(size_code, 0), RATE_BYTES.get(head[2] & 0x0F, 0)
        size = BLOCK_SIZES.get(size_code) or int.from_bytes(head[after : after + size_bytes]) + 1
        end = number * (1 if head[1] & 1 else usual_size) + size  # it counts either samples or blocks
        if end < LONGEST and _crc8(head[: after + size_bytes + rate_bytes + 1]) == 0:
            yield end


def _crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc << 1 ^ (0x107 if crc & 0x80 else 0)
    return crc
