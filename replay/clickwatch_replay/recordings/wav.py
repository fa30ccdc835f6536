"""Where things are in a WAV file.

libsndfile hides the chunks that hold times, and silently drops audio when a size field is stale or has wrapped.
"""

import os
import struct
from dataclasses import dataclass
from typing import BinaryIO

from clickwatch.values.errors import InputError

KEPT_CHUNKS = (b"fmt ", b"ds64", b"harp", b"bext", b"guan", b"LIST")
MOST_CHUNKS, LARGEST_KEPT_CHUNK = 1000, 2**23
WRAP = 2**32
ID3V1_BYTES = 128
PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
SUBTYPES = {
    (PCM, 1): "PCM_U8",
    (PCM, 2): "PCM_16",
    (PCM, 3): "PCM_24",
    (PCM, 4): "PCM_32",
    (FLOAT, 4): "FLOAT",
    (FLOAT, 8): "DOUBLE",
}

Chunks = dict[bytes, bytes]


@dataclass(frozen=True, slots=True)
class Wav:
    rate: int
    channels: int
    subtype: str  # as libsndfile names it
    frame_bytes: int
    data_offset: int
    data_bytes: int
    stated_bytes: int
    chunks: Chunks


def is_wav(opening: bytes) -> bool:
    return opening[:4] in (b"RIFF", b"RF64", b"BW64") and opening[8:12] == b"WAVE"


def read_wav(file: BinaryIO) -> Wav:
    length = file.seek(0, os.SEEK_END)
    chunks: Chunks = {}
    position = 12
    for _ in range(MOST_CHUNKS):
        name, size = _chunk_at(file, position)
        if name in (b"data", None):
            break
        position = _keep(file, position, name, size, chunks)
    if name != b"data":
        raise InputError("its header is damaged: no audio chunk")
    offset = position + 8
    if size == WRAP - 1 and len(chunks.get(b"ds64", b"")) >= 16:
        size = int.from_bytes(chunks[b"ds64"][8:16], "little")
    data_bytes = _true_size(file, offset, size, length, chunks)
    return Wav(*_format(chunks.get(b"fmt ", b"")), offset, data_bytes, size, chunks)


def info_texts(chunks: Chunks) -> dict[bytes, str]:
    """The entries of the LIST/INFO chunk."""
    body, texts, position = chunks.get(b"LIST", b""), {}, 4
    while position + 8 <= len(body):
        name, size = struct.unpack_from("<4sI", body, position)
        texts[name] = body[position + 8 : position + 8 + size].decode("latin-1").strip("\0 ")
        position += 8 + size + size % 2
    return texts


def _chunk_at(file: BinaryIO, position: int) -> tuple[bytes | None, int]:
    file.seek(position)
    head = file.read(8)
    if len(head) < 8 or not all(32 <= letter < 127 for letter in head[:4]):
        return None, 0
    return head[:4], int.from_bytes(head[4:], "little")


def _keep(file: BinaryIO, position: int, name: bytes | None, size: int, chunks: Chunks) -> int:
    """Keep a chunk if it is of use, and return where the next one starts."""
    if name in KEPT_CHUNKS and size <= LARGEST_KEPT_CHUNK:
        body = file.read(size)
        if name != b"LIST" or body.startswith(b"INFO"):
            chunks[name] = body
    return _padded(file, position + 8 + size, size)


def _padded(file: BinaryIO, end: int, size: int) -> int:
    """Odd chunks should be followed by a zero, which some writers leave out."""
    if size % 2 == 0:
        return end
    file.seek(end)
    return end + (file.read(1) == b"\0")


def _true_size(file: BinaryIO, offset: int, stated: int, length: int, chunks: Chunks) -> int:
    """The stated size, which wraps at 4 GiB, is right if only chunks follow. Otherwise audio runs to the end."""
    room = length - offset
    if stated < room:
        size = stated + (room - stated) // WRAP * WRAP
        trailing = _trailing_chunks(file, _padded(file, offset + size, size), length)
        if trailing is not None:
            chunks.update(trailing)
            return size
    return room


def _trailing_chunks(file: BinaryIO, position: int, length: int) -> Chunks | None:
    chunks: Chunks = {}
    for _ in range(MOST_CHUNKS):
        name, size = _chunk_at(file, position)
        if position + 8 > length or (name and name.startswith(b"TAG") and length - position == ID3V1_BYTES):
            return chunks
        if name is None or position + 8 + size > length:
            # Audio may look like a chunk's name by chance, but hardly like a known name with a size that fits.
            return chunks if chunks or (name in KEPT_CHUNKS and size <= LARGEST_KEPT_CHUNK) else None
        position = _keep(file, position, name, size, chunks)
    return None


def _format(body: bytes) -> tuple[int, int, str, int]:
    if len(body) < 16:
        raise InputError("its header is damaged: no format chunk")
    code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", body)
    if code == EXTENSIBLE:
        code = int.from_bytes(body[24:26], "little")
    width = (bits + 7) // 8
    if not 0 < channels <= 1024 or rate == 0:
        raise InputError(f"its header is damaged: {channels} channels at {rate} Hz")
    if (code, width) not in SUBTYPES:
        raise InputError(f"its samples (format {code}, {bits} bits) are neither PCM nor float")
    return rate, channels, SUBTYPES[code, width], channels * width
