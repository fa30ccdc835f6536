"""Raw audio in rotating WAV files that `replay` can date by name."""

import glob
import logging
import re
import shutil
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import soundfile

from clickwatch.settings import Settings
from clickwatch.values.audio import Block
from clickwatch.values.time import to_datetime

log = logging.getLogger(__name__)

SUBTYPES = {"int16": "PCM_16", "int32": "PCM_32", "float32": "FLOAT"}
LARGEST_FILE_BYTES = 2**30  # well inside WAV's 4 GiB
HEADER_BYTES = 256
LEFT_FREE_BYTES = 2 * 10**9  # for the store and the system; at most a fifth of the disk
RETRY_S = 10


class Recorder:
    """Plain WAV, since libsndfile can read one whose writer was killed, but not RF64 or FLAC."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._file_s = folder, settings.capture.record_file_s
        self._prefix = re.sub(r"[^\w-]+", "-", settings.station).strip("-") or "station"
        self._quota_bytes = round(settings.capture.record_quota_gb * 1e9)
        ours = f"{glob.escape(self._prefix)}_{'[0-9]' * 8}_{'[0-9]' * 6}_{'[0-9]' * 6}Z.wav"
        self._kept = deque((path, path.stat().st_size) for path in sorted(folder.glob(ours)))
        self._file: soundfile.SoundFile | None = None
        self._last: Block | None = None
        self._stop_index = 0
        self._retry_at = 0.0
        self.problem: str | None = None

    def write(self, block: Block) -> None:
        """A failure is kept in `problem`, and never stops the listening."""
        if time.monotonic() < self._retry_at:
            return
        try:
            self._write(block)
            self.problem = None
        except (OSError, soundfile.SoundFileError, AssertionError) as error:  # soundfile asserts on a short write
            problem = f"cannot record in {self._folder}: {str(error) or 'the disk is full'}"
            if not self.problem:
                log.error("%s", problem)
            self.problem, self._retry_at = problem, time.monotonic() + RETRY_S
            self.close()

    def close(self) -> None:
        """End the file. The next block starts another."""
        file, self._file = self._file, None
        if file is not None:
            with suppress(OSError, soundfile.SoundFileError):
                file.close()
            with suppress(OSError):
                self._kept.append((Path(file.name), Path(file.name).stat().st_size))

    def _write(self, block: Block) -> None:
        if not (self._last and block.continues(self._last)):
            self.close()
        self._last = block
        while len(block):
            if self._file is None:
                self._file = self._open(block)
            room = self._stop_index - block.index
            self._file.write(block.samples[:room])
            if len(block) >= room:
                self.close()
            block = block.cut(room)

    def _open(self, block: Block) -> soundfile.SoundFile:
        channels, dtype = block.samples.shape[1], block.samples.dtype
        frame_bytes, period = channels * dtype.itemsize, self._file_s * block.rate
        frames = min(period - block.index % period, min(LARGEST_FILE_BYTES, self._quota_bytes // 4) // frame_bytes)
        self._stop_index = block.index + frames
        self._make_room(frames * frame_bytes + HEADER_BYTES)
        path = self._folder / f"{self._prefix}_{to_datetime(block.start_us):%Y%m%d_%H%M%S_%f}Z.wav"
        return soundfile.SoundFile(str(path), "x", block.rate, channels, SUBTYPES[dtype.name])

    def _make_room(self, size: int) -> None:
        """Delete this station's oldest recordings, and nothing else."""
        self._kept = deque(entry for entry in self._kept if entry[0].exists())  # some may have been collected
        disk = shutil.disk_usage(self._folder)
        used = sum(size for _, size in self._kept)
        allowed = min(self._quota_bytes, used + disk.free - min(LEFT_FREE_BYTES, disk.total // 5))
        if size > allowed:
            raise OSError("the disk is nearly full")
        while used + size > allowed:
            path, freed = self._kept.popleft()
            path.unlink(missing_ok=True)
            used -= freed
