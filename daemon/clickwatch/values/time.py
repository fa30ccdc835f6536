"""Stream time: integer microseconds since 1970 UTC, and the grids fixed in it."""

import re
from datetime import UTC, datetime, timedelta

from clickwatch.values.errors import InputError

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
BIN_US = 300 * SECOND_US
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US
SEAM_US = 1_000  # stretches of audio this close together have no gap between them
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def floor_to(time_us: int, step_us: int) -> int:
    return time_us - time_us % step_us


def sample_at(time_us: int, rate: int) -> int:
    """The number of the nearest sample, had sampling begun in 1970."""
    return (time_us * rate + SECOND_US // 2) // SECOND_US


def time_of(sample: int, rate: int) -> int:
    """The inverse of `sample_at`."""
    return (sample * SECOND_US + rate // 2) // rate


def to_us(moment: datetime) -> int:
    """A moment with no zone is UTC, whatever the host's zone."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)


def to_datetime(time_us: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(time_us))


def parse_time(text: str) -> int:
    try:
        moment = datetime.fromisoformat(re.sub(r"(?i) ?(UTC|GMT|Z)$", "Z", text.strip()))
        return to_us(moment.astimezone(UTC) if moment.tzinfo else moment)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time; write it like 2024-06-01T12:00:00Z") from None


def format_time(time_us: int) -> str:
    return f"{to_datetime(time_us):%Y-%m-%d %H:%M:%S}Z"
