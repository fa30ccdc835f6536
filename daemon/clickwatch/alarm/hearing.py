"""Whether the station can hear the animals that it watches for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clickwatch.settings.alarm import AlarmSettings
from clickwatch.values.clicks import GROUPS
from clickwatch.values.time import SECOND_US

RECOVERY_S = 4  # of good listening makes up for any loss
NOTICED_S = 2  # a group that has been inaudible for longer is reported


class Stretch(NamedTuple):
    """A stretch of audio."""

    start_us: int
    end_us: int
    audible_s: Mapping[str, float]  # by group
    reasons: Mapping[str, str]  # for the groups that were not audible throughout


class InputWatch:
    """`loss` grows to 1 while nothing can be heard and shrinks while it can, so a stuttering input is lost too."""

    def __init__(self, settings: AlarmSettings, watched: Sequence[str]) -> None:
        self._settings, self._watched = settings, watched
        self.loss = 0.0
        self.audible_until_us = 0
        self._deaf_s = dict.fromkeys(GROUPS, 0.0)  # since each group was last audible
        self._reasons: dict[str, str] = {}
        self._ever_audible: set[str] = set()

    @property
    def inaudible(self) -> dict[str, str]:
        return {group: self.reason(group) for group in self._watched if self._deaf_s[group] > NOTICED_S}

    def reason(self, group: str | None = None) -> str:
        return self._reasons.get(group or self._watched[0], "noise")

    def needed(self, group: str | None) -> Sequence[str]:
        """What must be audible for silence to mean that the animal has gone, even if its group is not known."""
        return [group] if group else sorted(self._ever_audible) or GROUPS

    def deaf_s(self, group: str | None) -> float:
        return max(self._deaf_s[each] for each in self.needed(group))

    def is_lost_after(self, silent_s: float) -> bool:
        """An input that is still recovering gets half the time, so that a pause between blocks is not a loss."""
        return silent_s >= self._settings.no_audio_s * max(1 - self.loss, 0.5)

    def skip(self, gap_s: float) -> None:
        self.loss = min(1, self.loss + gap_s / self._settings.no_audio_s)

    def listen(self, stretch: Stretch) -> bool:
        """Returns whether any watched group was audible."""
        length_s = (stretch.end_us - stretch.start_us) / SECOND_US
        audible = {group for group, seconds in stretch.audible_s.items() if seconds}
        self._ever_audible |= audible
        self._reasons |= stretch.reasons
        self._deaf_s = {group: 0 if group in audible else deaf_s + length_s for group, deaf_s in self._deaf_s.items()}
        if best_s := max(stretch.audible_s.get(group, 0) for group in self._watched):
            self.audible_until_us = stretch.end_us
        self.loss = min(1, max(0, self.loss + (length_s - best_s) / self._settings.masked_s - best_s / RECOVERY_S))
        return bool(best_s)
