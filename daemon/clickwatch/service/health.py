"""The daemon's part of the `status` event. Asking for it changes nothing."""

from dataclasses import asdict

from clickwatch.audio.quality import FAULTS
from clickwatch.service.intake import Intake
from clickwatch.service.live_time import CLOCK_SET_SINCE_US
from clickwatch.service.station import InputHealth
from clickwatch.values.time import format_time

TOO_LATE_S = 10


class Health:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def fields(self, bad_messages: int, other_problems: list[str | None]) -> InputHealth:
        intake, station = self._intake, self._intake.station
        channels = [] if intake.cause else intake.channels
        is_hearing = not (intake.cause or station.checkpoint.stopped)
        frame = intake.last_heard.frames[-1] if is_hearing and intake.last_heard else None
        problems = [
            None if is_hearing else self._why_not_listening(),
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
            "lag_s": None if intake.lag_s is None else round(intake.lag_s, 3),
            "drops": intake.drops,
            "dropped_s": round(intake.dropped_s, 3),
            "clock_shift_s": intake.time.shift_s,
            "bad_messages": bad_messages,
        }

    def _why_not_listening(self) -> str:
        gap = self._intake.station.checkpoint.gap
        since = f" since {format_time(gap['start_us'])}" if gap and gap["start_us"] else ""
        return f"not listening{since}: {self._intake.cause or (gap['cause'] if gap else 'no audio yet')}"

    def _timing_problems(self) -> list[str]:
        intake, problems = self._intake, []
        if shift_s := intake.time.shift_s:
            cause = "the store has already heard the clock's time" if intake.time.is_trusted else "the clock is wrong"
            problems.append(f"{cause}: times are its reading plus {shift_s} s")
        elif (reading_us := intake.station.clock.time_ns() // 1000) < CLOCK_SET_SINCE_US:
            problems.append(f"the clock is not set: it reads {format_time(reading_us)}")
        if intake.lag_s is not None and abs(intake.lag_s) > TOO_LATE_S:
            side = "behind" if intake.lag_s > 0 else "ahead of"
            problems.append(f"the audio is {abs(intake.lag_s):.0f} s {side} this machine's clock")
        return problems
