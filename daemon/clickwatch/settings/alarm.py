"""What raises the alarm, and what clears it."""

import shlex
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from clickwatch.settings.section import Section


class AlarmSettings(Section):
    """The alarm of `run`. With neither `groups` nor `types`, it rises for any toothed whale."""

    enabled: bool = True
    """With false, there is no alarm of any kind."""
    groups: list[Literal["dolphin", "nbhf", "beaked", "sperm"]] = Field([], max_length=4)
    """Raise it for these groups: `dolphin`, `nbhf`, `beaked` or `sperm`."""
    types: list[str] = Field([], max_length=200)
    """Raise it for the click types with these labels. A type is known later than its group."""
    quiet_s: float = Field(1_200, ge=10, le=86_400)
    """Time with no clicks before the all-clear. Only time in which the animals could have been heard counts."""
    repeat_s: float = Field(120, ge=10, le=86_400)
    """An acknowledged alarm rises again when the animals return after this long."""
    no_audio_s: float = Field(10, ge=2, le=86_400)
    """Raise the input alarm after this long with no audio."""
    masked_s: float = Field(60, ge=2, le=86_400)
    """Raise the input alarm after this long with audio in which none of the chosen animals could be heard."""
    command: list[str] = Field([], max_length=100)
    """A program and its arguments, run at each step with the `alarm` event as JSON on its standard input."""

    @field_validator("groups", "types", "command", mode="before")
    @classmethod
    def _words(cls, value: object, info: ValidationInfo) -> object:
        """People write one name, or a command, without the brackets of a list."""
        if not isinstance(value, str):
            return [] if value is None else value
        return shlex.split(value) if info.field_name == "command" else value.replace(",", " ").split()
