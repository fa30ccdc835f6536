"""Live sources: a sound card behind a child process, and raw samples on a pipe."""

import fcntl
import logging
import os
import re
import select
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import msgpack
import numpy as np

from clickwatch.audio.child import BLOCKS_PER_S, monotonic_us
from clickwatch.audio.clock import SampleClock, utc_us
from clickwatch.settings import Settings
from clickwatch.values.audio import Block, Break
from clickwatch.values.errors import InputError

log = logging.getLogger(__name__)

REOPEN_S = 3.0  # from one attempt's start to the next
PIPE_BYTES = 2**20
OVERFLOW = Break("overflow")
FILE_HEADER = re.compile(rb"(RIFF|RF64)....WAVE|fLaC[\0\x80]\0\0\x22", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    rate: int
    channels: int
    format: str
    order: tuple[int, ...] = ()  # the channels that are passed on; empty for all

    @classmethod
    def of(cls, settings: Settings, default_rate: int | None = None) -> "Layout":
        capture = settings.capture
        if (rate := capture.rate or default_rate) is None:
            raise InputError("give the sample rate with --rate HZ, or set capture.rate")
        channels = capture.channels or (settings.array.hydrophones if settings.array.spacing_m else 1)
        return cls(rate, channels, capture.format, capture.channel_order)

    @property
    def frame_bytes(self) -> int:
        return self.channels * np.dtype(self.format).itemsize

    def samples(self, data: bytes) -> np.ndarray:
        samples = np.frombuffer(data, self.format).reshape(-1, self.channels)
        return samples.take(self.order, axis=1) if self.order else samples


class DeviceSource:
    """Opens the device again whenever it fails or stalls, for as long as it takes."""

    ended = is_early = False

    def __init__(self, settings: Settings) -> None:
        if settings.capture.device is None:
            raise InputError("name the input with --device NAME, or set capture.device; see `clickwatch devices`")
        self._settings, self._name, self._layout = settings.capture, settings.capture.device, Layout.of(settings)
        self._clock = SampleClock(self._layout.rate)
        self._child: subprocess.Popen[bytes] | None = None
        self._reports = msgpack.Unpacker()
        self._opened_at = self._deadline = -float("inf")
        self._is_flowing = False
        self._fault: str | None = None

    def fileno(self) -> int | None:
        """What to wait on; None between attempts."""
        return self._child.stdout.fileno() if self._child and self._child.stdout else None

    def read(self) -> list[Block | Break]:
        """What has arrived. Never waits, and must be called a few times a second."""
        if (pipe := self.fileno()) is None:
            if time.monotonic() - self._opened_at >= REOPEN_S:
                self._open()
            return []
        try:
            data = os.read(pipe, PIPE_BYTES)
        except BlockingIOError:
            if time.monotonic() < self._deadline:
                return []
            return self._fail("device stalled" if self._is_flowing else "device did not start")
        if not data:
            return self._fail("capture process ended")
        self._reports.feed(data)
        items = [item for report in self._reports for item in self._take(report)]
        timeout_s = self._settings.stall_s if self._is_flowing else self._settings.open_timeout_s
        self._deadline = time.monotonic() + timeout_s
        return items

    def close(self) -> None:
        child, self._child = self._child, None
        if child and child.stdout:
            child.kill()
            child.stdout.close()
            with suppress(subprocess.TimeoutExpired):  # one stuck in a driver is reaped by the next Popen
                child.wait(0.5)

    def _open(self) -> None:
        layout = self._layout
        arguments = (self._name, layout.rate, layout.channels, layout.format, self._settings.spool_s)
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "clickwatch.audio.child", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # ALSA prints a screenful on every attempt
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        assert self._child.stdout
        os.set_blocking(self._child.stdout.fileno(), False)
        _enlarge_pipe(self._child.stdout.fileno())
        self._reports = msgpack.Unpacker()
        self._opened_at = time.monotonic()
        self._deadline = self._opened_at + self._settings.open_timeout_s
        self._clock.restart()

    def _take(self, report: dict) -> list[Block | Break]:
        if report.get("fatal"):
            raise InputError(report["error"])
        if "error" in report:
            return self._fail(report["error"])
        if "samples" not in report:
            return []
        if not self._is_flowing:
            log.info("capturing from %r at %d Hz", self._name, self._layout.rate)
            self._is_flowing, self._fault = True, None
        if report["lost"]:
            self._clock.restart()
        dated = self._clock.date(self._layout.samples(report["samples"]), report["arrived_us"], _utc_offset_us())
        return [OVERFLOW, *dated] if report["lost"] else dated

    def _fail(self, cause: str) -> list[Block | Break]:
        self.close()
        if cause != self._fault:
            log.warning("%s; trying again every %g s", cause, REOPEN_S)
        self._is_flowing, self._fault = False, cause
        return [Break(cause)]


class PipeSource:
    """Interleaved little-endian samples from an acquisition program, dated as they arrive."""

    def __init__(self, pipe: int, settings: Settings) -> None:
        self._pipe, self._layout, self._stall_s = pipe, Layout.of(settings), settings.capture.stall_s
        self._block_bytes = self._layout.rate // BLOCKS_PER_S * self._layout.frame_bytes
        self._clock = SampleClock(self._layout.rate, may_be_early=True)
        self._pending = bytearray()
        self._deadline = time.monotonic() + settings.capture.open_timeout_s
        self.ended = False
        _enlarge_pipe(pipe)

    def fileno(self) -> int:
        return self._pipe

    @property
    def is_early(self) -> bool:
        return self._clock.is_early

    def read(self) -> list[Block | Break]:
        if not select.select([self._pipe], [], [], 0)[0]:
            if time.monotonic() < self._deadline:
                return []
            self._deadline = time.monotonic() + self._stall_s
            last = self._date_pending()
            if not self.is_early:
                self._clock.restart()
            return [*last, Break("input stalled")]
        data = os.read(self._pipe, self._block_bytes - len(self._pending))
        self._pending += data
        self._deadline = time.monotonic() + self._stall_s
        self.ended = not data
        return self._date_pending() if self.ended or len(self._pending) == self._block_bytes else []

    def close(self) -> None:
        """The pipe is the caller's."""

    def _date_pending(self) -> list[Block | Break]:
        whole = len(self._pending) - len(self._pending) % self._layout.frame_bytes
        data = bytes(self._pending[:whole])
        del self._pending[:whole]
        if FILE_HEADER.match(data):  # read as samples, it would make a click and could swap the channels
            raise InputError("the pipe holds a WAV or FLAC file; send raw samples (`arecord -t raw`), or use `replay`")
        return self._clock.date(self._layout.samples(data), monotonic_us(), _utc_offset_us()) if data else []


def _utc_offset_us() -> int:
    return utc_us() - monotonic_us()


def _enlarge_pipe(pipe: int) -> None:
    """Let a whole block pass in one wake-up, where the system allows it."""
    with suppress(OSError, AttributeError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
