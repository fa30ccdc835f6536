"""A start time, with where it came from and how far to trust it."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US, to_us

# How far the stated times of two files may disagree with their samples when no audio is missing between them.
WHOLE_SECONDS, MILLISECONDS, EXACT = SECOND_US, 20_000, 25
YEARS = range(1970, 2100)


@dataclass(frozen=True, slots=True)
class Stamp:
    moment: datetime  # with a zone only if its source states one
    source: str
    slack_us: int = WHOLE_SECONDS

    def time_us(self, zone: tzinfo | None) -> int:
        if self.moment.tzinfo or zone is None:
            return to_us(self.moment)
        local = self.moment.replace(tzinfo=zone)
        if local.utcoffset() != local.replace(fold=1).utcoffset():
            raise InputError(
                f"the clocks of {zone} changed at {self.moment}; set replay.zone to the recorder's offset, like UTC+2"
            )
        return to_us(local)


def slack_of(fraction_digits: int) -> int:
    """Of a time written with this many decimals of a second."""
    return EXACT if fraction_digits >= 6 else max(MILLISECONDS, WHOLE_SECONDS // 10**fraction_digits)
