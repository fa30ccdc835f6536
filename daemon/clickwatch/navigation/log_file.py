"""Fixes from a log kept beside the audio."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from clickwatch.navigation.faults import Reachable, after_rollover
from clickwatch.navigation.nmea import Decoder, Reading
from clickwatch.values.errors import InputError
from clickwatch.values.fixes import FIX
from clickwatch.values.time import BIN_US, SECOND_US, format_time

MOST_BYTES = 2 * 2**30
CHUNK = 2**18

log = logging.getLogger(__name__)


class LoggedFixes:
    """Gives the whole log every time, in time order, so that results cannot depend on how the audio is cut."""

    def __init__(self, path: Path, stale_s: float) -> None:
        if not path.is_file():
            hint = f"; for a serial port write serial:{path}" if path.is_char_device() else ""
            raise InputError(f"position.nmea: {path} is not a log file{hint}")
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"position.nmea: {path} is over {MOST_BYTES // 2**30} GiB; split it")
        self._path, self._decoder = path, Decoder()
        fixes = np.fromiter((reading for reading in self._readings() if reading.dated), FIX)
        self._fixes, self._is_dated = _reachable_only(fixes[np.argsort(fixes["time_us"], kind="stable")]), False
        if dropped := len(fixes) - len(self._fixes):
            log.warning("%s: dropped %d fix(es) that the ship could not have reached", path, dropped)
        times_us = self._fixes["time_us"][np.isfinite(self._fixes["latitude"])]
        if not len(times_us):
            raise InputError(f"position.nmea: {path} has no dated fix; it needs RMC, or GGA or GLL with ZDA, as ASCII")
        self._span_us: tuple[int, int] | None = None
        if len(times_us) > 1 and (every_s := np.median(np.diff(times_us)) / SECOND_US) > stale_s:
            log.warning(
                "%s has a fix every %.0f s; raise position.stale_s to have positions between them", path, every_s
            )
        if self._decoder.bad_sentences:
            log.warning("%s: skipped %d bad sentence(s)", path, self._decoder.bad_sentences)

    def take(self, stream_us: int, shift_us: int = 0) -> np.ndarray:
        if stream_us and not self._is_dated:
            self._date_by(stream_us)
        if self._span_us and stream_us and not self._span_us[0] - BIN_US <= stream_us <= self._span_us[1] + BIN_US:
            first, last, now = map(format_time, (*self._span_us, stream_us))
            log.warning("%s runs from %s to %s, so audio at %s has no position", self._path, first, last, now)
            self._span_us = None
        return self._fixes

    def health(self) -> dict[str, Any]:
        return {"bad_sentences": self._decoder.bad_sentences}

    def close(self) -> None:
        pass

    def _date_by(self, stream_us: int) -> None:
        fixes, self._is_dated = self._fixes.copy(), True
        fixes["time_us"] = after_rollover(fixes["time_us"], stream_us)
        if (fixes["time_us"] != self._fixes["time_us"]).any():
            log.warning("%s is dated 1,024 weeks early, as by a GPS past its rollover; that is corrected", self._path)
        self._fixes = fixes[np.argsort(fixes["time_us"], kind="stable")]
        self._span_us = int(self._fixes["time_us"][0]), int(self._fixes["time_us"][-1])

    def _readings(self) -> Iterator[Reading]:
        with self._path.open("rb") as file:
            while chunk := file.read(CHUNK):
                yield from self._decoder.feed(chunk)
        yield from self._decoder.feed(b"\n")


def _reachable_only(fixes: np.ndarray) -> np.ndarray:
    """Forwards, as they would be judged live, and then backwards, which catches a wild first fix."""
    for _ in range(2):
        fixes = fixes[np.fromiter(map(Reachable(), map(Reading._make, map(np.void.item, fixes))), bool)][::-1]
    return fixes
