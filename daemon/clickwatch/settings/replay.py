"""Reading recorders' files."""

import re
from datetime import timedelta, timezone, tzinfo
from typing import TYPE_CHECKING, Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator, model_validator

from clickwatch.settings.section import Section
from clickwatch.values.errors import InputError

if TYPE_CHECKING:
    import numpy as np

PATTERN_FIELDS = {
    "Y": r"(?P<year>\d{4})",
    "y": r"(?P<year>\d\d)",
    "m": r"(?P<month>\d\d)",
    "b": r"(?P<month_name>[A-Za-z]{3})",
    "d": r"(?P<day>\d\d)",
    "j": r"(?P<day_of_year>\d{3})",
    "H": r"(?P<hour>\d\d)",
    "M": r"(?P<minute>\d\d)",
    "S": r"(?P<second>\d\d)",
    "f": r"(?P<fraction>\d{1,6})",
    "z": r"(?P<zone>Z|[+-]\d\d:?\d\d)",
    "s": r"(?P<unix>\d{9,10})",
    "%": "%",
}


class ReplaySettings(Section):
    channel: int = Field(0, ge=0, le=255)
    """The channel to listen to, counted from 0. An array's further hydrophones are on the channels after it."""
    channels: tuple[Annotated[int, Field(ge=0, le=255)], ...] = Field((), max_length=8)
    """An array's channels, from the forward hydrophone back, such as [3, 2]. The first is listened to."""
    zone: str | None = None
    """Zone of times that state none, such as UTC-3, UTC+5:30 or Europe/Paris. Without it they are UTC."""
    name_pattern: str | None = Field(None, max_length=200)
    """Where the time stands in a file's name, such as "%d-%m-%Y_%H%M%S". Common recorders need none."""
    time_from: Literal["auto", "name", "header", "start"] = "auto"
    """Trust only names, only headers and logs, or only --start."""
    skip_start_s: float = Field(0, ge=0, le=3600)
    """Skip this much audio at the start of every file."""
    skip_tones: bool = True
    """Skip calibration tones where they are found at the start of a file."""

    @property
    def pattern(self) -> re.Pattern[str] | None:
        return compile_pattern(self.name_pattern) if self.name_pattern else None

    def check_channels(self, available: int, hydrophones: int = 1) -> None:
        named = f"replay.channels is {list(self.channels)}" if self.channels else f"replay.channel is {self.channel}"
        if max(self.channels or [self.channel]) >= available:
            raise InputError(f"{named}, but the audio has only {available}, counted from 0")
        if (len(self.channels) or available - self.channel) < hydrophones:
            raise InputError(
                f"the array needs {hydrophones} channels, but {named} and the audio has {available}; "
                "list them from the forward hydrophone back, like replay.channels=[3,2]"
            )

    def chosen(self, samples: "np.ndarray") -> "np.ndarray":
        """The columns that the pipeline gets, with the one to listen to first."""
        return samples[:, self.channels] if self.channels else samples[:, self.channel :]

    @model_validator(mode="after")
    def _channels_agree(self) -> Self:
        if len(set(self.channels)) < len(self.channels):
            raise ValueError("channels names one channel twice")
        if self.channels and self.channel not in (0, self.channels[0]):
            raise ValueError("give channel or channels, not both")
        object.__setattr__(self, "channel", (*self.channels, self.channel)[0])
        return self

    @field_validator("zone")
    @classmethod
    def _zone_exists(cls, zone: str | None) -> str | None:
        if zone is not None:
            parse_zone(zone)
        return zone

    @field_validator("name_pattern")
    @classmethod
    def _pattern_gives_a_time(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            compile_pattern(pattern)
        return pattern


def parse_zone(text: str) -> tzinfo:
    text = text.strip().replace("−", "-")
    if text.upper() in ("Z", "UTC", "GMT", "0"):
        return timezone(timedelta(0))
    offset = re.fullmatch(r"(?:UTC|GMT)? ?([+-]?)(\d\d(?=\d\d$)|\d\d?(?=:|$)):?([0-5]\d)?", text, re.IGNORECASE)
    if offset and int(offset[2]) <= 14:
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-ahead if offset[1] == "-" else ahead)
    try:
        if text != "localtime":  # the host's zone, on some systems
            return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        pass
    raise ValueError(f"{text!r} is not a zone; write it like UTC-3, UTC+5:30 or Europe/Paris")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A strftime pattern as an expression to search names with; `strptime` can only match a whole string."""

    def translate(part: re.Match[str]) -> str:
        if part[1] is None:
            return ".*?" if part[0][0] == "*" else re.escape(part[0])
        if part[1] not in PATTERN_FIELDS:
            raise ValueError(f"%{part[1]} is not known; use {' '.join('%' + code for code in PATTERN_FIELDS)}")
        return PATTERN_FIELDS[part[1]]

    if pattern.count("*") > 4:
        raise ValueError("a pattern may hold at most four *")
    expression = re.sub(r"%(.?)|\*+|[^%*]+", translate, pattern.strip("*"))
    try:
        compiled = re.compile(rf"(?<!\d){expression}(?!\d)", re.IGNORECASE)
    except re.error:
        raise ValueError("a pattern may give each part of the time only once") from None
    fields = set(compiled.groupindex)
    has_day = "day_of_year" in fields or ("day" in fields and fields & {"month", "month_name"})
    if not ("unix" in fields or (has_day and {"year", "hour"} <= fields)):
        raise ValueError("a pattern needs the year, the day and the time, like %Y%m%d_%H%M%S")
    return compiled
