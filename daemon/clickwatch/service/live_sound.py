"""The live spectrogram and the latest clicks. They are made only when asked for, on the thread that answers."""

import time
from collections import deque
from typing import Any

import numpy as np

from clickwatch.values.audio import FULL_SCALE, Block
from clickwatch.values.clicks import HZ_PER_BIN, Clicks
from clickwatch.values.time import SECOND_US

WATCHED_S = 5  # after a request; with none, no audio is held
HELD_US = 3 * SECOND_US
COLUMN_S, FRAME_S = 0.02, 0.005  # frames that long resolve 200 Hz, enough for a whistle's shape
ROWS, LOW_HZ = 200, 2_000  # rows are even in log frequency, so that whistles and clicks both have room
FLOOR_DB = -200  # re full scale, in 1 Hz; a byte counts whole dB from here
HELD_STRETCHES, SHOWN_CLICKS, SHOWN_US = 30, 5, SECOND_US


class LiveSound:
    def __init__(self) -> None:
        self._blocks: deque[Block] = deque()
        self._clicks: deque[Clicks] = deque(maxlen=HELD_STRETCHES)
        self._watched_until = 0.0

    @property
    def is_watched(self) -> bool:
        return time.monotonic() < self._watched_until

    def add_audio(self, block: Block) -> None:
        if not self.is_watched:
            self._blocks.clear()
            return
        if self._blocks and not block.continues(self._blocks[-1]):
            self._blocks.clear()
        self._blocks.append(block)
        while self._blocks[0].end_us < block.end_us - HELD_US:
            self._blocks.popleft()

    def add_clicks(self, clicks: Clicks) -> None:
        if len(clicks):
            self._clicks.append(clicks)

    def answer(self, after_us: int) -> dict[str, Any]:
        self._watched_until = time.monotonic() + WATCHED_S
        blocks = list(self._blocks)
        return {
            "spectrogram": _spectrogram(blocks, after_us) if blocks else None,
            "clicks": _loudest(list(self._clicks)),
        }


def _spectrogram(blocks: list[Block], after_us: int) -> dict[str, Any] | None:
    """The whole columns of the first channel from that time on, or all that are held if it lies outside them."""
    last = blocks[-1]
    rate, step, size = last.rate, round(COLUMN_S * last.rate), 2 ** round(np.log2(FRAME_S * last.rate))
    from_us = max(after_us if after_us <= last.end_us else 0, last.end_us - HELD_US)
    blocks = [block for block in blocks if block.end_us > from_us] or [last]
    skipped = max(0, round((from_us - blocks[0].start_us) * rate / SECOND_US))
    samples = np.concatenate([block.samples[:, 0] for block in blocks])[skipped:]
    if (count := (len(samples) - size) // step) < 1:
        return None
    offsets = np.linspace(0, step, 2 * step // size + 1, endpoint=False).astype(int)  # overlapping, to miss no click
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[step * np.arange(count)[:, None] + offsets]
    window = np.hanning(size) / FULL_SCALE[samples.dtype]
    spectra = np.fft.rfft(np.nan_to_num(frames, posinf=0, neginf=0) * window)
    density = (np.abs(spectra) ** 2).mean(axis=1) * 2 / (rate * (np.hanning(size) ** 2).sum())
    edges = np.rint(np.geomspace(LOW_HZ, rate / 2, ROWS + 1) * size / rate).astype(int)
    rows = np.add.reduceat(density[:, :-1], edges[:-1], axis=1) / np.maximum(np.diff(edges), 1)
    levels = np.clip(10 * np.log10(rows + 10 ** (FLOOR_DB / 10)) - FLOOR_DB, 0, 255)
    start_us = blocks[0].cut(skipped).start_us
    return {
        "start_us": start_us,
        "end_us": start_us + round(count * step * SECOND_US / rate),
        "low_hz": LOW_HZ,
        "high_hz": rate / 2,
        "rows": ROWS,
        "levels": np.rint(levels).astype(np.uint8).tobytes(),
    }


def _loudest(held: list[Clicks]) -> list[dict[str, Any]]:
    """Of the last second that had clicks, loudest first."""
    if not held:
        return []
    last_us = int(held[-1].time_us[-1])
    clicks = Clicks.join([each for each in held if each.spectra.shape[1] == held[-1].spectra.shape[1]])
    clicks = clicks[(np.abs(clicks.time_us - last_us) < SHOWN_US) & ~clicks.table["echo"]]
    clicks = clicks[np.argsort(-clicks.table["level_db"])[:SHOWN_CLICKS]]
    return [
        {
            **{name: click[name].item() for name in ("time_us", "level_db", "peak_hz", "low_hz", "high_hz", "rate")},
            "wave": wave.tolist(),
            "spectrum_step_hz": HZ_PER_BIN,
            "spectrum_db": spectrum_db.tolist(),
        }
        for click, wave, spectrum_db in zip(clicks.table, clicks.waves, clicks.relative_spectra_db(), strict=True)
    ]
