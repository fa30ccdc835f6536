"""Files as recorders write them, built from their published layouts."""

import struct
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile

from clickwatch.settings.replay import ReplaySettings
from clickwatch.values.audio import Block
from clickwatch.values.time import SECOND_US, parse_time, to_datetime
from clickwatch_replay.recordings.plan import Plan, plan
from clickwatch_replay.recordings.stream import blocks

RATE = 48_000
NOON = parse_time("2024-06-01T12:00:00Z")
NAME = "site_20240601_120000.wav"


def noise(seconds: float, channels: int = 1, rate: int = RATE, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).normal(0, 20, (round(seconds * rate), channels)).astype("<i2")


def named(after_s: float, suffix: str = ".wav") -> str:
    return f"site_{to_datetime(NOON + round(after_s * SECOND_US)):%Y%m%d_%H%M%S}{suffix}"


def write(path: Path, samples: np.ndarray, rate: int = RATE, subtype: str = "PCM_16", **options) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype, **options)
    return path


def chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def info(**texts: str) -> bytes:
    return chunk(b"LIST", b"INFO" + b"".join(chunk(key.encode(), text.encode() + b"\0") for key, text in texts.items()))


def bext(date: str, clock: str, samples_since_midnight: int = 0) -> bytes:
    return chunk(b"bext", bytes(320) + (date + clock).encode() + struct.pack("<Q", samples_since_midnight) + bytes(256))


def wav(samples, rate=RATE, *, first=b"", before=b"", after=b"", stated: int | None = None) -> bytes:
    channels, width = samples.shape[1], samples.itemsize
    layout = struct.pack("<HHIIHH", 1, channels, rate, rate * channels * width, channels * width, 8 * width)
    size = struct.pack("<I", samples.nbytes if stated is None else stated)
    body = b"WAVE" + first + chunk(b"fmt ", layout) + before + b"data" + size + samples.tobytes() + after
    return b"RIFF" + struct.pack("<I", len(body)) + body


def xwav(raws: list[tuple[datetime, np.ndarray]], rate=RATE, *, version=1, gain=1, format_rate=None) -> bytes:
    per_channel = bytes(4 * raws[0][1].shape[1] if version == 2 else 0)
    head = struct.pack(
        "<B10s4s4s8sB8sHiih", version, b"V2", b"DL41", b"FR05", b"SoCal01", 1, b"1", len(raws), 0, 0, 900
    )
    table = head + per_channel + bytes(8)
    offset = 44 + len(table) + len(raws) * (32 + len(per_channel)) + 8
    for at, samples in raws:
        clock = (at.year - 2000, at.month, at.day, at.hour, at.minute, at.second, at.microsecond // 1000)
        table += struct.pack("<6BHIIIIB7x", *clock, offset, samples.nbytes, 0, rate, gain) + per_channel
        offset += samples.nbytes
    return wav(np.concatenate([samples for _, samples in raws]), format_rate or rate, before=chunk(b"harp", table))


def with_wav_header(flac: bytes, original: bytes) -> bytes:
    """As `flac --keep-foreign-metadata` stores an x.wav's: after the stream's own block, a block for each chunk."""
    data = original.index(b"data")
    chunks = (original[:12], original[12:36], original[36:data], original[data : data + 8])
    return flac[:42] + b"".join(b"\2" + (4 + len(part)).to_bytes(3) + b"riff" + part for part in chunks) + flac[42:]


def soundtrap_log(audio_start: str, snippet_start: str) -> str:
    configurations = '<CFG ID="4"><SUFFIX> wav </SUFFIX></CFG><CFG ID="12"><SUFFIX> dwv </SUFFIX></CFG>'
    event = '<PROC_EVENT ID="{}"><WavFileHandler SamplingStartTimeUTC="{}"/></PROC_EVENT>'
    return f"<ST>{configurations}{event.format(12, snippet_start)}{event.format(4, audio_start)}</ST>"


def planned(path: Path, start_us: int | None = None, **settings) -> Plan:
    return plan([path], ReplaySettings(**settings), start_us)


def samples_of(found: Plan) -> np.ndarray:
    return np.concatenate([item.samples for item in blocks(found) if isinstance(item, Block)])


def spans_of(found: Plan) -> list[tuple[float, float]]:
    """Each unbroken stretch of the stream, in seconds after noon."""
    spans, index = [], None
    for block in blocks(found):
        if isinstance(block, Block):
            start_us = spans.pop()[0] if block.index == index else block.start_us
            spans.append((start_us, block.end_us))
            index = block.index + len(block)
    return [(round((start - NOON) / SECOND_US, 3), round((end - NOON) / SECOND_US, 3)) for start, end in spans]
