"""The daemon's part of the `status` event."""

from dataclasses import asdict
from typing import Any

from clickwatch.audio.clock import utc_us
from clickwatch.audio.quality import FAULTS, Channel
from clickwatch.service.intake import Intake
from clickwatch.values.time import format_time, parse_time

CLOCK_SET_SINCE_US = parse_time("2025-01-01")
TOO_LATE_S = 10
IMPAIRED = ("resampled", "clipping")


class Health:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._channels: list[Channel] = []

    def fields(self, bad_messages: int, other_problems: list[str | None]) -> dict[str, Any]:
        intake, station = self._intake, self._intake.station
        detector = station.settings.detector
        self._channels = intake.monitor.measure(detector.low_hz, detector.high_hz) or self._channels
        channels = [] if intake.cause else self._channels
        station.impaired = intake.lag_s is not None and any(each.state in IMPAIRED for each in channels[:1])
        checkpoint = station.checkpoint
        is_hearing = not (intake.cause or intake.behind_s or checkpoint.stopped)
        frame = station.last_heard.frames[-1] if is_hearing and station.last_heard else None
        problems = [
            self._deafness(is_hearing),
            *(f"channel {number} {FAULTS[each.state]}" for number, each in enumerate(channels) if each.state != "ok"),
            *self._timing_problems(),
            intake.recorder.problem if intake.recorder else None,
            *other_problems,
        ]
        return {
            "state": "listening" if is_hearing else "not listening",
            "problems": [problem for problem in problems if problem],
            "rate": intake.monitor.rate or None,
            "channels": [asdict(channel) for channel in channels],
            "noise_db": None if frame is None else round(float(frame["noise_db"]), 1),
            "threshold_db": None if frame is None else round(float(frame["threshold_db"]), 1),
            "level_reference": station.settings.calibration.level_reference,
            "lag_s": None if intake.lag_s is None else round(intake.lag_s, 3),
            "drops": intake.drops,
            "dropped_s": round(intake.dropped_s, 3),
            "clock_shift_s": intake.shift_s,
            "bad_messages": bad_messages,
        }

    def _deafness(self, is_hearing: bool) -> str | None:
        if is_hearing:
            return None
        gap = self._intake.station.checkpoint.gap
        since = f" since {format_time(gap['start_us'])}" if gap and gap["start_us"] else ""
        return f"not listening{since}: {self._intake.cause or (gap['cause'] if gap else 'no audio yet')}"

    def _timing_problems(self) -> list[str]:
        intake, problems = self._intake, []
        if intake.shift_s:
            problems.append(f"the clock is wrong: times are its reading plus {intake.shift_s} s")
        elif utc_us() < CLOCK_SET_SINCE_US:
            problems.append(f"the clock is not set: it reads {format_time(utc_us())}")
        if intake.behind_s:
            problems.append(f"the clock is {intake.behind_s:.0f} s behind the store; audio is left out until then")
        if intake.lag_s is not None and abs(intake.lag_s) > TOO_LATE_S:
            side = "behind" if intake.lag_s > 0 else "ahead of"
            problems.append(f"the audio is {abs(intake.lag_s):.0f} s {side} this machine's clock")
        return problems
