"""The process that holds the device, so that a driver that hangs can be killed.

It writes msgpack maps to standard output: {} on starting, then {samples, arrived_us, lost}, or {error, fatal}.
It must start quickly and stay small, so it imports neither NumPy nor numba.
"""

import os
import queue
import sys
import time
from contextlib import suppress
from typing import Any, BinaryIO

import msgpack

from clickwatch.audio.portaudio import Unsupported, choose, inputs, require_rate, sounddevice
from clickwatch.values.errors import InputError

BLOCKS_PER_S = 10
LARGEST_RING_BYTES = 128 * 2**20
STEADY_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def monotonic_us() -> int:
    """It runs on while the machine sleeps, so that a sleep is lost audio, and not a step of the system clock."""
    return time.clock_gettime_ns(STEADY_CLOCK) // 1000


class BlockRing:
    """Slots that PortAudio's thread fills and the main thread empties. When all are full, new audio is lost."""

    def __init__(self, block_bytes: int, slots: int) -> None:
        self._free = [bytearray(block_bytes) for _ in range(slots)]
        self._filled: queue.SimpleQueue[tuple[bytearray, int, bool]] = queue.SimpleQueue()
        self._lost = False

    def callback(self, samples: Any, frames: int, times: Any, status: Any) -> None:
        if status.input_overflow or not self._free:  # after an overflow the hole may lie inside this block
            self._lost = True
            return
        slot = self._free.pop()
        memoryview(slot)[:] = samples
        self._filled.put((slot, monotonic_us(), self._lost))
        self._lost = False

    def take(self, timeout_s: float) -> dict[str, Any]:
        slot, arrived_us, lost = self._filled.get(timeout=timeout_s)
        report = {"samples": bytes(slot), "arrived_us": arrived_us, "lost": lost}
        self._free.append(slot)
        return report


def capture(out: BinaryIO, name: str, rate: int, channels: int, dtype: str, spool_s: float) -> None:
    parent = os.getppid()
    require_rate(rate)
    device = choose(name, inputs())
    if channels > device["max_input_channels"]:
        raise InputError(f"{device['name']!r} has {device['max_input_channels']} channels, not {channels}")
    frames = rate // BLOCKS_PER_S
    block_bytes = frames * channels * (2 if dtype == "int16" else 4)
    ring = BlockRing(block_bytes, min(round(spool_s * BLOCKS_PER_S), LARGEST_RING_BYTES // block_bytes))
    stream = sounddevice().RawInputStream(
        rate, frames, device["index"], channels, dtype, callback=ring.callback, dither_off=True
    )
    if abs(stream.samplerate / rate - 1) > 1e-3:
        raise InputError(f"{device['name']!r} runs at {stream.samplerate:.0f} Hz, not {rate}")
    stream.start()
    while os.getppid() == parent:
        try:
            _report(out, ring.take(timeout_s=0.5))
        except queue.Empty:
            if not stream.active:
                raise InputError("device stopped") from None


def _report(out: BinaryIO, fields: dict[str, Any]) -> None:
    out.write(msgpack.packb(fields))
    out.flush()


def main() -> None:
    name, rate, channels, dtype, spool_s = sys.argv[1:]
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers print
    with suppress(BrokenPipeError):
        _report(out, {})
        try:
            capture(out, name, int(rate), int(channels), dtype, float(spool_s))
        except Exception as error:
            _report(out, {"error": str(error), "fatal": isinstance(error, Unsupported)})
    os._exit(1)  # closing a stream whose device has gone can hang


if __name__ == "__main__":
    main()
